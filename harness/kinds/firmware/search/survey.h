#pragma once

#include <functional>
#include <vector>

#include "harness/kinds/firmware/engine/player.h"
#include "harness/kinds/firmware/search/registers.h"

// Learns from a whole input how the firmware uses its registers.

namespace ringside::firmware {

struct Read {
  Feed::Want want;
  std::uint32_t value = 0;
};

/// Runs `input`, and models each read that `registers` lacks. Gives all the
/// reads, in order, and leaves the engine in any state.
std::vector<Read> survey(Player& player, const proxy::firmware::Streams& input,
                         Engine::Plan plan, Registers& registers);

/// Runs `input`, and answers the reads that it has nothing for as calm hardware
/// would, so that a harmless detour does not end it. No message is made up.
Ending replay_leniently(Player& player, const proxy::firmware::Streams& input,
                        const Engine::Plan& plan, const Registers& registers);

/// A survey of start-up, up to the player's snapshot.
Registers survey_boot(Player& player, const proxy::firmware::Streams& boot);

/// A boot input was found by guessing, and start-up writes many of its guesses
/// back. Gives one that goes the same way, and leaves the registers as the
/// firmware meant them.
proxy::firmware::Streams without_guesses(Player& player,
                                         const proxy::firmware::Streams& boot);

/// Whether a stream answers all the instructions that read a register.
bool has_shared_streams(const proxy::firmware::Streams& input);

/// Deals out such streams to the instructions that made `reads`, so that one
/// can read back while another waits for hardware. `start` makes the stream of
/// an instruction that has none.
void deal_out(
    proxy::firmware::Streams& input, const std::vector<Read>& reads,
    const std::function<proxy::firmware::Stream(const Feed::Want&)>& start);

}  // namespace ringside::firmware
