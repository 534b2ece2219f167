#include "harness/kinds/libvirt/commands.h"

#include <algorithm>
#include <set>

#include "harness/cli/common.h"
#include "harness/cli/duration.h"
#include "harness/cli/fuzz.h"
#include "harness/kinds/libvirt/kind.h"
#include "harness/support/interrupt.h"
#include "harness/support/json_file.h"

namespace ringside::libvirt {
namespace {

using namespace cli;

using nlohmann::json;
using proxy::UserError;

/// Of each device in turn, when the campaign has no end.
constexpr const char* kTurn = "5m";

json to_json(const Device& device) {
  return {{"name", device.name},
          {"device", device.what},
          {"fuzzable", !device.target.empty()},
          {"target", device.target},
          {"qemu_args", device.qemu_args},
          {"note", device.note}};
}

/// Those that differ only in name, as a dozen root ports do, share a line.
std::string describe_unfuzzable(const Domain& domain) {
  std::string text;
  std::set<std::string> seen;
  for (const Device& device : domain.devices) {
    if (!device.target.empty() ||
        !seen.insert(device.what + device.note).second) {
      continue;
    }
    const auto others =
        std::count_if(domain.devices.begin(), domain.devices.end(),
                      [&](const Device& other) {
                        return other.target.empty() &&
                               other.what == device.what &&
                               other.note == device.note;
                      }) -
        1;
    text += fmt::format(
        "  {:<22} {}{}: {}\n", device.name, device.what,
        others == 0 ? "" : fmt::format(" (and {} more)", others), device.note);
  }
  return text.empty() ? "" : "Cannot be fuzzed:\n" + proxy::printable(text);
}

/// Of those with the same target, only the first.
std::vector<Device> distinct_devices(const Domain& domain) {
  std::vector<Device> devices;
  std::set<std::string> seen;
  for (const Device& device : domain.devices) {
    if (!device.target.empty() &&
        seen.insert(device.target + device.qemu_args).second) {
      devices.push_back(device);
    }
  }
  if (devices.empty()) {
    throw UserError("none of the domain's devices can be fuzzed\n" +
                    describe_unfuzzable(domain));
  }
  return devices;
}

Arguments share_of(Arguments arguments, std::uint64_t count) {
  if (arguments.executions) {
    arguments.executions = (*arguments.executions + count - 1) / count;
  }
  if (!arguments.time && !arguments.executions) {
    arguments.time = kTurn;
  }
  return arguments;
}

/// In seconds. What one device overruns is taken from the `count` that are
/// left.
std::string share_of_time(const std::string& time,
                          std::chrono::steady_clock::time_point start,
                          std::int64_t count) {
  using namespace std::chrono_literals;
  const auto left =
      start + parse_duration(time) - std::chrono::steady_clock::now();
  return std::to_string(std::max<std::int64_t>((left / count + 500ms) / 1s, 1));
}

json add_up(const json& campaigns) {
  json total = {{"stability", nullptr}, {"findings", json::array()}};
  std::uint64_t executions = 0;
  std::uint64_t corpus = 0;
  double seconds = 0;
  for (const json& one : campaigns) {
    executions += one["executions"].get<std::uint64_t>();
    corpus += one["corpus"].get<std::uint64_t>();
    seconds += one["seconds"].get<double>();
    if (const json& own = one["stability"];
        !own.is_null() &&
        (total["stability"].is_null() || own < total["stability"])) {
      total["stability"] = own;
    }
    for (const json& finding : one["findings"]) {
      total["findings"].push_back(finding);
    }
  }
  total.update({{"executions", executions},
                {"execs_per_second", seconds > 0 ? executions / seconds : 0},
                {"corpus", corpus},
                {"seconds", seconds},
                {"devices", campaigns}});
  return total;
}

int list_devices(const Arguments& arguments) {
  auto domain = find_domain(arguments.target.target);
  if (!domain) {
    throw UserError(arguments.target.target, "",
                    "expected a file of domain XML, or libvirt:URI/DOMAIN");
  }
  try_devices(*domain, arguments.target);
  json list = json::array();
  std::string text = fmt::format("Devices of {}:\n", domain->name);
  for (const Device& device : domain->devices) {
    list.push_back(to_json(device));
    if (!device.target.empty()) {
      text += fmt::format("  {:<22} {}", device.name, device.target);
      text += device.qemu_args.empty()
                  ? "\n"
                  : fmt::format(" --qemu-args \"{}\"\n", device.qemu_args);
      text += device.note.empty() ? ""
                                  : fmt::format("{:25}({})\n", "", device.note);
    }
  }
  print(arguments.json ? support::json_text(list)
                       : proxy::printable(text) + describe_unfuzzable(*domain));
  return kNothingFound;
}

/// Gives each device a campaign in a folder of its own under `folder`, and an
/// equal share of the time or the executions.
Summary fuzz_all(Domain domain, const Arguments& arguments,
                 const support::Path& folder) {
  if (arguments.seeds) {
    throw UserError("seeds are for one device; name it with --device");
  }
  const auto start = std::chrono::steady_clock::now();
  try_devices(domain, arguments.target);
  const std::vector<Device> devices = distinct_devices(domain);
  Arguments share = share_of(arguments, devices.size());
  const bool endless = !arguments.time && !arguments.executions;
  Summary total;
  json campaigns = json::object();
  std::map<std::string, std::string> texts;
  for (std::size_t turn = 0; endless || turn < devices.size(); ++turn) {
    const Device& device = devices[turn % devices.size()];
    note(fmt::format("fuzzing {} ({})", device.name, device.what));
    share.target = options_for(device, arguments.target);
    share.output = folder / device.name;
    if (arguments.time) {
      share.time =
          share_of_time(*arguments.time, start, std::ssize(devices) - turn);
    }
    const Summary summary = fuzz_one(share);
    campaigns[device.name] = summary.json;
    texts[device.name] = summary.text;
    total.found |= summary.found;
    // An interrupt leaves later devices with nothing anyway.
    if (!summary.error.empty() && (turn == 0 || !support::interrupted())) {
      total.error = device.name + ": " + summary.error;
    }
    if (support::interrupted() || (arguments.until_finding && summary.found)) {
      break;
    }
  }
  if (total.found) {
    total.error.clear();
  }
  total.json = add_up(campaigns);
  total.json["folder"] = absolute(folder).string();
  total.json["not_fuzzed"] = json::array();
  for (const Device& device : domain.devices) {
    if (device.target.empty()) {
      total.json["not_fuzzed"].push_back(to_json(device));
    }
  }
  for (const auto& [name, text] : texts) {
    total.text += fmt::format("{}: {}", name, text);
  }
  total.text += describe_unfuzzable(domain);
  return total;
}

std::optional<int> fuzz_domain(const Arguments& arguments) {
  const auto domain = arguments.target.setting(kDevice)
                          ? std::nullopt
                          : find_domain(arguments.target.target);
  if (!domain) {
    return std::nullopt;
  }
  if (arguments.tasks) {
    throw UserError("--slurm is for one device; name it with --device");
  }
  std::unique_ptr<campaign::NewFolder> made;
  return conclude(
      fuzz_all(*domain, arguments, choose_folder(arguments, "domain", made)),
      arguments);
}

}  // namespace

void add_commands(CommandLine& line) {
  line.intercept("fuzz", fuzz_domain);
  line.intercept("targets", [](const Arguments& given) {
    return given.target.target.empty() ? std::nullopt
                                       : std::optional(list_devices(given));
  });
}

}  // namespace ringside::libvirt
