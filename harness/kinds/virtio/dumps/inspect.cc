#include "harness/kinds/virtio/dumps/inspect.h"

#include <fmt/format.h>

#include "harness/dump/threads.h"
#include "harness/kinds/virtio/dumps/device_kinds.h"
#include "harness/kinds/virtio/dumps/diagnosis.h"
#include "harness/kinds/virtio/dumps/survey.h"
#include "harness/support/json_file.h"
#include "harness/target/execution_json.h"

namespace ringside::virtio_dump {
namespace {

using nlohmann::json;

/// In the text. JSON has them all, and so has the text of those with flaws.
constexpr std::size_t kChainsShown = 8;
constexpr std::size_t kDescriptorsShown = 12;

struct Sureness {
  const char* word;
  const char* reason;
};
constexpr Sureness kSurenesses[] = {
    {"given", "named by the monitor"},
    {"certain", "certain: the guest's Linux lists it"},
    {"likely", "likely: it has the shape and the history of a ring"},
    {"possible", "possible: it has only the shape of a ring"}};

const Sureness& sureness_of(const Virtqueue& queue) {
  return kSurenesses[static_cast<std::size_t>(queue.evidence)];
}

std::string describe(const DescriptorReport& d) {
  return fmt::format("{}{}: {} bytes at {:#x}, {}",
                     d.in_indirect_table ? "  " : "", d.index, d.length,
                     d.address,
                     (d.flags & wire::kIndirect) != 0 ? "an indirect table"
                     : (d.flags & wire::kWrite) != 0  ? "writable"
                                                      : "readable");
}

class Inspector {
 public:
  explicit Inspector(const Survey& survey) : survey_(survey) {}

  target::Inspection run() {
    add_summary();
    add_threads();
    json& devices = json_["devices"] = json::array();
    for (const DumpedDevice& device : survey_.devices) {
      devices.push_back(add_device(device));
    }
    json& strays = json_["unlisted_rings"] = json::array();
    if (!survey_.strays.empty()) {
      say("\nRings that the guest's Linux does not list, as the firmware "
          "leaves "
          "them\nand as a driver in user space has them. --rings can name "
          "one.");
    }
    for (const Virtqueue& queue : survey_.strays) {
      say("  " + describe_ring(queue.ring));
      strays.push_back(to_json(queue));
    }
    return {text_, support::json_text(json_)};
  }

 private:
  void say(const std::string& line) { text_ += line + '\n'; }

  void add_summary() {
    const dump::GuestDump& dump = survey_.dump;
    const std::uint64_t ram = survey_.memory ? survey_.memory->size() : 0;
    json_ = {{"form", dump.form},
             {"ram", ram},
             {"layout", survey_.layout},
             {"truncated", dump.is_cut}};
    say(ram == 0 ? dump.form
                 : fmt::format("{}, with {} MiB of guest RAM", dump.form,
                               ram >> 20));
    if (ram != 0 && !survey_.layout.empty()) {
      say("It holds no addresses; the layout that fits best is " +
          survey_.layout + '.');
    }
    if (dump.is_cut) {
      say("The file has been cut short. This is what it still has.");
    }
    if (survey_.devices.empty()) {
      say("No virtqueue was found. " + std::string(survey_.advice()));
    }
  }

  void add_threads() {
    if (!survey_.dump.process) {
      return;
    }
    json& threads = json_["threads"] = json::array();
    say("");
    for (const dump::Thread& thread :
         dump::threads_in(*survey_.dump.file, *survey_.dump.process)) {
      threads.push_back({{"id", thread.id},
                         {"running", thread.running},
                         {"function", thread.function},
                         {"backtrace", thread.backtrace}});
      say(fmt::format(
          "thread {}: {} in {}", thread.id,
          thread.running ? "running" : "waiting for the kernel",
          thread.function.empty() ? "unknown code" : thread.function));
      for (const std::string& line : target::describe(
               thread.running ? thread.backtrace : target::Backtrace())) {
        say("  " + line);
      }
    }
  }

  json add_device(const DumpedDevice& device) {
    json queues = json::array();
    std::string title = name_of_type(device.type);
    title += device.path.empty() ? "" : " at " + device.path;
    title += device.features ? fmt::format(", features {:#x}", *device.features)
                             : "";
    say('\n' + title);
    for (const Virtqueue& queue : device.queues) {
      queues.push_back(add_queue(device, queue));
    }
    return {{"type", device.type},
            {"name", name_of_type(device.type)},
            {"path", device.path},
            {"features", device.features ? json(*device.features) : json()},
            {"queues", queues}};
  }

  static std::string describe_ring(const wire::Ring::Setup& ring) {
    return fmt::format("{}, {} entries at {:#x}",
                       ring.packed ? "packed" : "split", ring.size,
                       value_of(ring.descriptors));
  }

  static json to_json(const Virtqueue& queue) {
    return {{"number", queue.number ? json(*queue.number) : json()},
            {"packed", queue.ring.packed},
            {"size", queue.ring.size},
            {"descriptors", value_of(queue.ring.descriptors)},
            {"available", value_of(queue.ring.available)},
            {"used", value_of(queue.ring.used)},
            {"sureness", sureness_of(queue).word}};
  }

  json add_queue(const DumpedDevice& device, const Virtqueue& queue) {
    const Memory& memory = *survey_.memory;
    const QueueState state = read_state(memory, queue);
    const Diagnosis diagnosis = diagnose(memory, device, queue, state);
    const auto role = role_of(memory, device, queue, state.pending);
    say(fmt::format("  queue {}: {} ({})",
                    queue.number ? std::to_string(*queue.number) : "?",
                    describe_ring(queue.ring), sureness_of(queue).reason));
    if (role && device.type == 0) {
      say("    its requests look like those of " + name_of_type(role->type));
    }
    say(fmt::format("    available index {}, used index {}, {} pending",
                    state.available_index, state.used_index,
                    state.pending.size()));
    say("    " + diagnosis.text);
    json result = to_json(queue);
    result.update({{"available_index", state.available_index},
                   {"used_index", state.used_index},
                   {"unclaimed", state.unclaimed},
                   {"verdict", diagnosis.verdict},
                   {"explanation", diagnosis.text},
                   {"chains", add_chains(state, role)}});
    return result;
  }

  json add_chains(const QueueState& state, const std::optional<Role>& role) {
    json chains = json::array();
    std::size_t requests = 0;
    for (const PendingChain& chain : state.pending) {
      const std::string request =
          role ? describe_request(*survey_.memory, *role, chain) : "";
      chains.push_back({{"head", chain.head},
                        {"request", request},
                        {"flaw", chain.flaw},
                        {"gap", chain.gap},
                        {"descriptors", chain.descriptors}});
      if (!chain.flaw.empty() ||
          (!chain.waits_for_data() && ++requests <= kChainsShown)) {
        say_chain(chain, request);
      }
    }
    if (requests > kChainsShown) {
      say(fmt::format("    and {} more, which --json lists",
                      requests - kChainsShown));
    }
    return chains;
  }

  void say_chain(const PendingChain& chain, const std::string& request) {
    say(fmt::format("    chain {}{}{}", chain.head, request.empty() ? "" : ", ",
                    request));
    const std::size_t count = chain.descriptors.size();
    for (std::size_t i = 0; i < count; ++i) {
      if (i + 1 < kDescriptorsShown || i + 1 == count) {
        say("      " + describe(chain.descriptors[i]));
      } else if (i + 2 == count) {
        say(fmt::format("        ... {} more", count - kDescriptorsShown));
      }
    }
    if (!chain.flaw.empty()) {
      say("      malformed: " + chain.flaw);
    }
    if (!chain.gap.empty()) {
      say("      " + chain.gap);
    }
  }

  const Survey& survey_;
  std::string text_;
  json json_;
};

}  // namespace

std::optional<target::Inspection> inspect(const target::DumpFiles& files,
                                          const target::Options& options) {
  if (!options.target.empty()) {
    return std::nullopt;
  }
  const Survey survey(files);
  if (!options.settings.empty() ||
      (survey.dump.is_32_bit_arm && survey.devices.empty())) {
    throw proxy::UserError(files.dump, "", "a dump of firmware needs --image");
  }
  if (survey.devices.empty() && survey.dump.is_raw) {
    throw proxy::UserError(
        files.dump, "",
        fmt::format("no dump's header, and no virtqueue in it as raw memory. "
                    "{} A dump of firmware needs --image.",
                    survey.advice()));
  }
  return Inspector(survey).run();
}

}  // namespace ringside::virtio_dump
