#pragma once

#include <cstdint>
#include <optional>

#include "harness/kinds/firmware/engine/player.h"

namespace ringside::firmware {

/// Runs a machine from reset, with a coverage map of its own.
class StartUp {
 public:
  enum class Result {
    kAtSnapshot,
    /// The input ran out, or the firmware ended, before the target's point.
    kShortOfPoint,
    /// It crashed or hung, as `ending` says, and the core is still there.
    kFailed,
  };

  explicit StartUp(Player& player)
      : player_(player), map_(player.core.map_size()) {}

  /// To the target's snapshot point, or to the last point before the firmware
  /// needs more than `input`. Firmware that never does is left at reset.
  Result to_snapshot(const proxy::firmware::Streams& input);
  /// As far as `input` goes. False if it crashed or hung.
  bool run(const proxy::firmware::Streams& input);
  /// The same, up to this count of blocks.
  bool run(const proxy::firmware::Streams& input, std::uint64_t until_block);
  /// Goes on past the snapshot with `more`, where that does not fail, since
  /// firmware may poll a register long before it has set everything up. It ends
  /// outside any handler.
  void run_on(const proxy::firmware::Streams& input,
              const proxy::firmware::Streams& more, std::uint64_t snapshot);
  /// Repeats the last run up to the start of its last slice. Resuming from
  /// there, unlike beginning anew, is timed exactly as a run from reset is.
  void rewind_a_slice(const proxy::firmware::Streams& input);

  [[nodiscard]] Ending ending() const { return ending_; }
  /// Of the last run.
  [[nodiscard]] const proxy::Bytes& map() const { return map_; }

 private:
  bool run_until(const proxy::firmware::Streams& input,
                 std::optional<std::uint64_t> block, std::uint64_t slice);

  Player& player_;
  proxy::Bytes map_;
  Ending ending_ = Ending::kStopped;
  std::uint64_t slices_ = 0;
};

}  // namespace ringside::firmware
