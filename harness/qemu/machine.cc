#include "harness/qemu/machine.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "harness/qemu/added_devices.h"
#include "harness/qemu/address_space.h"
#include "harness/qemu/sanitizer.h"
#include "harness/support/installation.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::qemu {
namespace {

using proxy::HarnessError;

// Work is counted in edges of device code. A block request takes about 400, and
// a virtio reset 10,000. With the code around them, an edge takes about 8 ns.
constexpr std::int64_t kBriefWork = 60'000;
constexpr std::int64_t kHastyWork = 1'000'000;
constexpr std::int64_t kEndlessWork = 50'000'000;
/// Longer than the guard's watchdog takes to prove a hang. A proof by edges may
/// need several times that, where each does a DMA or a sanitizer checks it.
constexpr std::chrono::seconds kLongestRun{4};
constexpr int kStretchForEdges = 8;
/// A tight loop gets through kEndlessWork in a tenth of a second. A plain QEMU
/// runs one four times as fast, so what outlasts this stalls it for a second.
constexpr std::chrono::seconds kShortestHang{4};

/// Stacks taken over the second half of a step's limit. The frames that all of
/// them share end at the loop.
constexpr std::int64_t kLoopSamples = 128;

/// A jump of the available index can ask for this many requests, and no more.
/// A 16-bit count of blocks has the same bound.
constexpr std::uint64_t kLongestBacklog = 65536;

constexpr std::size_t kMostOutput = std::size_t{64} * 1024;
/// Room for every edge, until the target has a map of its own.
constexpr std::size_t kBootMapSize = std::size_t{1} << 20;

Machine& machine_of(void* context) { return *static_cast<Machine*>(context); }

const Libqemu* load(const support::Path& path) {
  check_address_space();
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw HarnessError(
        fmt::format("{}; {}", dlerror(), support::how_to_repair()));
  }
  const auto* library = static_cast<const Libqemu*>(dlsym(handle, "libqemu"));
  if (library == nullptr || library->abi != LIBQEMU_ABI) {
    throw HarnessError(path.string() + " is out of date; " +
                       support::how_to_repair());
  }
  return library;
}

/// For QEMU's "'igb' is not a valid device model name".
std::string advice_on(std::string_view error, const support::Path& library) {
  const std::size_t end = error.find("' is not a valid device model name");
  if (end == std::string_view::npos) {
    return "";
  }
  const std::size_t start = error.rfind('\'', end - 1) + 1;
  const support::Path folder = library.parent_path();
  return "; this build leaves it out, so " +
         how_to_add(std::string(error.substr(start, end - start)),
                    folder == support::qemu_folder() ? "" : folder.filename());
}

}  // namespace

Machine::Machine(const std::string& flavour)
    : path_(support::flavour_library(flavour)),
      library_(load(path_)),
      boot_map_(kBootMapSize),
      meter_{.map = boot_map_.data(), .budget = kEndlessWork},
      host_{this, &meter_,
            [](void* self, const char* text, std::size_t size) {
              machine_of(self).log({text, size});
            },
            [](void* self, LibqemuStop why, const char* message) {
              machine_of(self).stop(why, message);
            },
            [](void* self) { machine_of(self).budget_spent(); }} {
  library_errors_.reset(fopencookie(
      this, "w", {.write = [](void* self, const char* text, std::size_t size) {
        machine_of(self).log({text, size});
        return static_cast<ssize_t>(size);
      }}));
  std::setvbuf(library_errors_.get(), nullptr, _IONBF, 0);
  library_->attach(&host_);
  listen_to_sanitizers([this](Fault fault) {
    guard_.record(std::move(fault));
    meter_.budget = 0;
  });
}

void Machine::boot(std::vector<std::string> arguments) {
  arguments_ = std::move(arguments);
  arguments_.insert(arguments_.begin(), "qemu");
  for (std::string& argument : arguments_) {
    argv_.push_back(argument.data());
  }
  argv_.push_back(nullptr);
  call([&] {
    library_->boot(static_cast<int>(arguments_.size()), argv_.data());
  });
  if (fault()) {
    // QEMU's last error names the program; hints after it do not.
    std::string_view reason = fault()->what;
    for (const std::string_view line : proxy::split_lines(output_)) {
      if (fault()->what.starts_with("exit") && line.starts_with("qemu: ")) {
        reason = line;
      }
    }
    throw proxy::UserError("QEMU did not start: " + proxy::printable(reason) +
                           advice_on(reason, path_));
  }
}

std::vector<snapshot::Area> Machine::seal() {
  library_->seal();
  LibqemuArea areas[LIBQEMU_MAX_AREAS];
  std::vector<snapshot::Area> result;
  for (const LibqemuArea& area : std::span(areas, library_->areas(areas))) {
    result.push_back({static_cast<std::uint8_t*>(area.start), area.size,
                      area.anonymous, area.guard_stride});
  }
  return result;
}

void Machine::begin_run(target::Patience patience) {
  guard_.clear_fault();
  guard_.limit_time(std::nullopt);
  goes_by_time_ = has_worked_long_ = false;
  output_.clear();
  patience_ = patience;
  meter_.budget = kBriefWork;
  begin_step();
}

void Machine::limit_time() { guard_.limit_time(kLongestRun, kStretchForEdges); }

void Machine::go_by_time_alone() {
  guard_.limit_time(kShortestHang);
  goes_by_time_ = true;
}

std::int64_t Machine::work_done() const { return kBriefWork - meter_.budget; }

void Machine::allow_for_memory(std::uint64_t bytes) {
  // Cirrus's largest blit has 16 million pixels, and takes several edges each.
  constexpr std::uint64_t kEdgesAByte = 8;
  constexpr std::uint64_t kMostBytes = std::uint64_t{32} << 20;
  work_on_memory_ = kEdgesAByte * std::min(bytes, kMostBytes);
}

std::int64_t Machine::step_limit() const {
  return patience_ == target::Patience::kFull ? kEndlessWork + work_on_memory_
                                              : kHastyWork;
}

void Machine::begin_step() {
  if (patience_ != target::Patience::kBrief) {
    meter_.budget = granted_ = step_limit() / 2;
    samples_.clear();
    meter_.completed = meter_.streamed = meter_.long_tables = 0;
  }
}

std::optional<std::int64_t> Machine::slow_work() const {
  const std::int64_t work = granted_ - meter_.budget;
  return work > kBriefWork ? std::optional(work) : std::nullopt;
}

target::Outcome Machine::outcome_of_fault() const {
  switch (fault()->kind) {
    case Fault::Kind::kCrash:
    case Fault::Kind::kSanitizer:
    case Fault::Kind::kStackOverflow:
      return target::Crashed{};
    case Fault::Kind::kDeadlock:
    case Fault::Kind::kEndlessLoop:
      return target::Hung{};
    case Fault::Kind::kAbandoned:
      return target::Abandoned{};
    case Fault::Kind::kUnsupported:
      break;
  }
  throw HarnessError(fault()->what);
}

void Machine::log(std::string_view text) {
  // The end is kept, since that is where a crash explains itself.
  if (output_.size() > 2 * kMostOutput) {
    output_.erase(0, output_.size() - kMostOutput);
  }
  output_ += text;
}

void Machine::stop(LibqemuStop why, const char* message) {
  if (why == LIBQEMU_STOP_ASSERTION) {
    guard_.record({Fault::Kind::kCrash,
                   fmt::format("assertion '{}' failed", message),
                   {capture_stack()}});
  } else if (why == LIBQEMU_STOP_DEADLOCK) {
    guard_.record({Fault::Kind::kDeadlock,
                   "deadlock",
                   {capture_stack()},
                   {fmt::format("QEMU {}", message)}});
  } else {
    guard_.record({why == LIBQEMU_STOP_UNSUPPORTED ? Fault::Kind::kUnsupported
                                                   : Fault::Kind::kCrash,
                   message,
                   {capture_stack()}});
  }
  guard_.leave();
}

std::int64_t Machine::virtual_clock() const {
  return library_->device != nullptr ? library_->device->clock() : 0;
}

std::string Machine::sign_of_progress() const {
  if (meter_.completed != at_first_sample_.completed &&
      meter_.completed <= kLongestBacklog) {
    return fmt::format("completing requests, {}", meter_.completed);
  }
  // A loop round a ring of descriptors would have jumped back.
  if (meter_.streamed != at_first_sample_.streamed &&
      meter_.jumps == at_first_sample_.jumps &&
      meter_.streamed <= kLongestBacklog) {
    return fmt::format("moving one block after another, {}", meter_.streamed);
  }
  // QEMU walks such a table no further than its length, which may be all RAM.
  if (meter_.long_tables != 0 && meter_.long_tables <= kLongestBacklog) {
    return fmt::format("walking oversized indirect tables, {}",
                       meter_.long_tables);
  }
  if (const std::int64_t passed = virtual_clock() - clock_at_first_sample_;
      passed != 0) {
    return fmt::format("serving its timers through a long wait, {} ns", passed);
  }
  return "";
}

void Machine::budget_spent() {
  if (patience_ == target::Patience::kBrief || guard_.is_out_of_time()) {
    guard_.record({Fault::Kind::kAbandoned});
  } else if (goes_by_time_) {
    has_worked_long_ = true;
    meter_.budget = step_limit();
    return;
  } else if (samples_.empty()) {
    at_first_sample_ = meter_;
    clock_at_first_sample_ = virtual_clock();
  } else if (std::ssize(samples_) == kLoopSamples &&
             !sign_of_progress().empty()) {
    guard_.record({Fault::Kind::kAbandoned,
                   "",
                   {},
                   {fmt::format("slow work, not a hang: the device was still "
                                "{} so far, when the run was cut short",
                                sign_of_progress())}});
  } else if (std::ssize(samples_) == kLoopSamples) {
    guard_.record(
        {Fault::Kind::kEndlessLoop,
         "endless loop",
         std::move(samples_),
         {fmt::format("one step was still running after {} million edges, with "
                      "no sign of progress towards an end",
                      step_limit() / 1'000'000)}});
  }
  if (fault()) {
    guard_.leave();
  }
  samples_.push_back(capture_stack());
  // Uneven gaps, so that the samples do not fall in step with the loop.
  const std::int64_t taken = std::ssize(samples_);
  meter_.budget = step_limit() / 2 / kLoopSamples + taken * taken % 997;
  granted_ += meter_.budget;
}

}  // namespace ringside::qemu
