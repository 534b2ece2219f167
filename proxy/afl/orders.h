#pragma once

#include "proxy/codec.h"
#include "proxy/shared_list.h"

namespace ringside::proxy::afl {

/// How our plugin in afl-fuzz has the worker mutate, in a shared area.
///
/// A round trip through afl-fuzz costs about as much as a short execution. So
/// the plugin hands afl-fuzz the corpus entry itself, and places an order. The
/// worker then runs a batch of its mutants, and shows no coverage. If one is
/// new to afl-fuzz the batch ends there, and the plugin hands that over next,
/// as an input like any other.
struct Orders {
  static constexpr const char* kVariable = "RINGSIDE_ORDERS_FD";
  using Input = SharedList<std::uint8_t, kMaxInputSize>;

  // From the plugin.
  std::uint64_t seed;
  /// Counts the corpus entries picked. It is 0 while afl-fuzz loads its seeds.
  std::uint64_t turn;
  /// The next input is to be mutated. The worker sets it back.
  bool is_placed;
  /// Another entry, to take parts from.
  Input donor;

  // From the worker.
  /// The most round trips that one entry's turn can need. 0 with no worker.
  std::uint32_t trips_a_turn;
  bool turn_is_over;
  /// All the executions that the user asked for have been made.
  bool is_finished;
  /// What is running, or last ran.
  Input mutant;
  /// afl-fuzz should see `mutant`. It is set during each run too, in case that
  /// kills the worker. The plugin sets it back.
  bool is_found;
};

}  // namespace ringside::proxy::afl
