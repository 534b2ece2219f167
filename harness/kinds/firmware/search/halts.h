#pragma once

#include <cstdint>
#include <optional>

#include "harness/kinds/firmware/engine/player.h"
#include "harness/kinds/firmware/search/registers.h"

namespace ringside::firmware {

/// Where a run was stuck: in which block, after how many.
struct Halt {
  std::uint32_t block = 0;
  std::uint64_t blocks = 0;
};

/// Firmware often stops on purpose when its hardware fails: a clock does not
/// start, or a transfer times out. If `input` halts for that, this gives the
/// register whose flags told it so. It leaves the player in any state.
std::optional<std::uint32_t> flags_behind(Player& player,
                                          const proxy::firmware::Streams& input,
                                          const Registers& registers,
                                          Halt halt);

}  // namespace ringside::firmware
