#include "harness/qemu/stepped_target.h"

#include <fmt/format.h>

#include <set>

#include "harness/qemu/llvm_profile.h"
#include "harness/qemu/tripwire.h"
#include "proxy/compare/log.h"
#include "proxy/error.h"
#include "proxy/qtest/binary.h"
#include "proxy/text.h"

namespace ringside::qemu {
namespace {

namespace compare = proxy::compare;
using target::Patience;

/// A device's helpers, which may not run until later, lie beside it.
std::vector<std::string> folders_of_devices(const LibqemuDevice& qemu) {
  std::vector<std::string> globs;
  for (std::size_t i = 0; qemu.device_file(i) != nullptr; ++i) {
    globs.push_back(support::Path(qemu.device_file(i)).replace_filename("*"));
  }
  return globs;
}

std::size_t whole_lines(std::size_t size) { return (size + 63) / 64 * 64; }

/// From 1, or 0 if it is not known. Ringside 0.1.0 stored it only in words.
std::size_t failing_step(const target::Execution& failure) {
  std::string number = failure.place.substr(0, failure.place.find(' '));
  for (const std::string& line : failure.details) {
    if (number.empty() && line.starts_with("it failed ")) {
      number = line.substr(0, line.find(':'));
      number.erase(0, number.rfind(' ') + 1);
    }
  }
  return proxy::parse_number(number).value_or(0);
}

}  // namespace

std::vector<std::string> with_firmware(const proxy::Platform& platform,
                                       std::vector<std::string> arguments) {
  if (!platform.firmware_folder.empty()) {
    arguments.insert(arguments.end(),
                     {"-L", std::string(platform.firmware_folder)});
  }
  return arguments;
}

SteppedTarget::SteppedTarget(const proxy::Platform& platform,
                             const std::string& flavour,
                             std::vector<std::string> arguments,
                             const std::vector<std::string>& coverage)
    : machine_(flavour), bus_(machine_, platform), ram_start_(platform.ram) {
  machine_.boot(with_firmware(platform, std::move(arguments)));
  const LibqemuDevice& qemu = *machine_.library().device;
  const std::vector<std::string> chosen =
      coverage.empty() ? folders_of_devices(qemu) : coverage;
  std::vector<const char*> globs;
  globs.reserve(chosen.size());
  for (const std::string& glob : chosen) {
    globs.push_back(glob.c_str());
  }
  map_size_ = whole_lines(qemu.select_coverage(globs.data(), globs.size()));
  if (const compare::Log* log = compare::Log::inherit()) {
    qemu.watch_compares(&log->wanted, compare::Log::record);
  }
  if (!platform.is_pc()) {
    // A board may show its RAM a second time, higher up.
    bool found = false;
    visit_regions([&](const LibqemuMapping& region) {
      if (region.is_ram && !std::exchange(found, true)) {
        ram_start_ = proxy::GuestAddress{region.start};
      }
    });
  }
}

void SteppedTarget::add_details() {
  map_size_ = whole_lines(machine_.library().device->add_details());
}

void SteppedTarget::visit_regions(
    std::function<void(const LibqemuMapping&)> visit) {
  machine_.call([&] {
    machine_.library().device->list_regions(
        [](void* context, const LibqemuMapping* region) {
          (*static_cast<decltype(visit)*>(context))(*region);
        },
        &visit);
  });
}

void SteppedTarget::take_snapshot() {
  if (machine_.fault()) {
    throw proxy::HarnessError("QEMU failed while being set up: " +
                              machine_.fault()->what);
  }
  const snapshot::Tracking tracking = snapshot::choose_tracking();
  memory_.emplace(machine_.seal(), tracking);
  start_ = checkpoint();
}

void SteppedTarget::write_coverage(const support::Path& file) {
  const auto write_profile = machine_.library().write_profile;
  reset();
  if (write_profile == nullptr || !write_profile(file.c_str())) {
    throw proxy::HarnessError("could not write " + file.string());
  }
  const LibqemuDevice& qemu = *machine_.library().device;
  std::set<std::string> files;
  for (std::size_t i = 0; qemu.device_file(i) != nullptr; ++i) {
    files.insert(qemu.device_file(i));
  }
  for (std::size_t edge = 1; edge < taken_.size(); ++edge) {
    if (taken_[edge] && *qemu.file_of_edge(edge) != '\0') {
      files.insert(qemu.file_of_edge(edge));
    }
  }
  support::write_file(list_of_files_used(file),
                      fmt::to_string(fmt::join(files, "\n")));
}

std::string SteppedTarget::last_words() const {
  const auto lines = proxy::split_lines(proxy::trim(machine_.output()));
  std::string_view line = lines.empty() ? "the device is broken" : lines.back();
  constexpr std::string_view kPrefix = "qemu: ";
  return std::string(
      line.substr(line.starts_with(kPrefix) ? kPrefix.size() : 0));
}

void SteppedTarget::play(std::size_t end, const auto& take) {
  while (progress_.steps < end && !machine_.fault()) {
    machine_.begin_step();
    take(progress_.steps++);
  }
}

void SteppedTarget::begin(proxy::ByteView input, Patience patience) {
  step_count_ = decode(input, nullptr);
  progress_ = {.did_work = progress_.did_work};
  machine_.begin_run(patience);
}

target::Outcome SteppedTarget::finish(Patience patience, Listener* listener) {
  if (patience == Patience::kBrief && is_heavy()) {
    return target::Abandoned{};
  }
  machine_.limit_time();
  play(step_count_, [&](std::size_t step) {
    apply(step);
    if (listener != nullptr && !machine_.fault()) {
      listener->at_step();
    }
  });
  after_run();
  return machine_.fault()                 ? machine_.outcome_of_fault()
         : progress_.rejected || broken() ? target::Outcome(target::Rejected{})
                                          : target::Finished{};
}

target::Outcome SteppedTarget::run(proxy::ByteView input, Patience patience) {
  begin(input, patience);
  return finish(patience, nullptr);
}

target::Execution SteppedTarget::explain(proxy::ByteView input,
                                         Patience patience) {
  target::Execution execution;
  explain_into(execution, input, patience);
  return execution;
}

void SteppedTarget::explain_into(target::Execution& execution,
                                 proxy::ByteView input, Patience patience) {
  begin(input, patience);
  const bool was_broken = broken();
  play(step_count_, [&](std::size_t step) {
    explain_step(step, execution);
    if (machine_.fault()) {
      execution.details.push_back("it failed " +
                                  describe(step, number_of(step)));
      execution.place = std::to_string(number_of(step));
    } else if (const auto work = machine_.slow_work()) {
      execution.details.push_back(
          fmt::format("step {}: slow work, not a hang: it ended after {} edges",
                      number_of(step), *work));
    }
  });
  if (!machine_.fault() && broken() && !was_broken &&
      execution.verdict == target::Verdict::kOk) {
    execution.verdict = target::Verdict::kRejected;
    execution.title = last_words();
  }
  diagnosis_.complete(execution);
  if (machine_.library().write_profile != nullptr) {
    taken_.resize(std::min(map_size_, map_.size()));
    for (std::size_t edge = 0; edge < taken_.size(); ++edge) {
      taken_[edge] = taken_[edge] || map_[edge] != 0;
    }
  }
}

bool SteppedTarget::reaches(proxy::ByteView input,
                            const target::Execution& failure) {
  begin(input, Patience::kFull);
  const std::size_t number = failing_step(failure);
  if (number == 0 || number > step_count_) {
    return false;
  }
  const auto take = [this](std::size_t step) { apply(step); };
  play(number - 1, take);
  const Tripwire wire(diagnosis_.failing_code(failure));
  play(number, take);
  return wire.tripped();
}

bool SteppedTarget::ends_later(proxy::ByteView input) {
  begin(input, Patience::kFull);
  machine_.go_by_time_alone();
  play(step_count_, [this](std::size_t step) { apply(step); });
  return machine_.has_worked_long() && !machine_.fault();
}

proxy::Bytes SteppedTarget::transcribe(proxy::ByteView input) {
  begin(input, Patience::kFull);
  proxy::qtest::Commands commands = setup_;
  play(step_count_, [&](std::size_t step) { transcribe_step(step, commands); });
  return proxy::qtest::encode(commands);
}

target::Checkpoint SteppedTarget::checkpoint() {
  return std::make_shared<Saved>(Saved{memory_->checkpoint(), save_driver(),
                                       progress_, machine_.work_left()});
}

void SteppedTarget::restore(const target::Checkpoint& checkpoint) {
  const auto& saved = *static_cast<const Saved*>(checkpoint.get());
  memory_->restore(saved.memory);
  restore_driver(saved.driver);
  progress_ = saved.progress;
}

std::span<const target::Stream> SteppedTarget::load(proxy::ByteView input) {
  boundaries_.stream = {0, input};
  boundaries_.ends.clear();
  step_count_ = decode(input, &boundaries_);
  return {&boundaries_.stream, 1};
}

void SteppedTarget::rewind(const target::Checkpoint& checkpoint) {
  restore(checkpoint ? checkpoint : start_);
  machine_.begin_run(Patience::kBrief);
  if (const auto* saved = static_cast<const Saved*>(checkpoint.get())) {
    machine_.set_work_left(saved->work_left);
  }
}

void SteppedTarget::position(std::vector<target::Cursor>& cursors) const {
  const std::size_t end = boundaries_.ends[progress_.steps - 1];
  cursors.push_back(
      {0, end,
       boundaries_.is_padded && end == boundaries_.stream.bytes.size()});
}

}  // namespace ringside::qemu
