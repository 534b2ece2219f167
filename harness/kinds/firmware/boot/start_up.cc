#include "harness/kinds/firmware/boot/start_up.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Streams;

constexpr std::uint64_t kBootWakeups = 20'000;
/// How long a board's port must be silent for start-up to be over: a second, in
/// blocks of 200 ns.
constexpr std::uint64_t kBootLinger = 5'000'000;

}  // namespace

bool StartUp::run_until(const Streams& input,
                        std::optional<std::uint64_t> block,
                        std::uint64_t slice) {
  Core& core = player_.core;
  player_.to_reset();
  player_.set_map(map_);
  player_.clear_map();
  core.peripherals().set_input(input);
  core.peripherals().listen(true);
  slices_ = 0;
  ending_ = player_.engine.run(
      {.patience = target::Patience::kBrief,
       .blocks = core.config().limits.boot_blocks,
       .wakeups = kBootWakeups,
       .until_block = block,
       .until_snapshot_point = true,
       .linger = kBootLinger,
       .between_slices = [&] { return ++slices_ == slice; }});
  ending_ = ending_ == Ending::kAbandoned ? Ending::kEndlessLoop : ending_;
  return !is_crash(ending_) && !is_hang(ending_);
}

bool StartUp::run(const Streams& input) {
  return run_until(input, std::nullopt, 0);
}

bool StartUp::run(const Streams& input, std::uint64_t until_block) {
  return run_until(input, until_block, 0);
}

void StartUp::run_on(const Streams& input, const Streams& more,
                     std::uint64_t snapshot) {
  constexpr std::uint64_t kFurtherBlocks = 5'000'000;
  constexpr unsigned kLongestHandler = 5000;
  Streams whole = input;
  for (const proxy::firmware::Stream& stream : more.streams) {
    proxy::Bytes& bytes = whole.at(stream.address);
    bytes.insert(bytes.end(), stream.bytes.begin(), stream.bytes.end());
  }
  run(whole, snapshot + kFurtherBlocks);
  if (is_crash(ending_) || ending_ == Ending::kResetRequested) {
    run(input, snapshot);
  }
  Core& core = player_.core;
  for (unsigned i = 0; i < kLongestHandler && core.exception() != 0; ++i) {
    core.run(1);
  }
}

void StartUp::rewind_a_slice(const Streams& input) {
  run_until(input, std::nullopt, slices_);
}

StartUp::Result StartUp::to_snapshot(const Streams& input) {
  if (!run(input)) {
    return Result::kFailed;
  }
  if (ending_ == Ending::kStopped) {
    return Result::kAtSnapshot;
  }
  // Which interrupt comes is input too, so go back to before it was raised.
  const Core& core = player_.core;
  const auto raised = player_.engine.last_raised();
  const bool in_handler = core.exception() > 15;
  if (!run(input, ending_ != Ending::kInputUsed ? 0
                  : in_handler && raised        ? *raised
                                         : core.qemu().progress().blocks - 1)) {
    return Result::kFailed;
  }
  return core.config().snapshot_at ? Result::kShortOfPoint
                                   : Result::kAtSnapshot;
}

}  // namespace ringside::firmware
