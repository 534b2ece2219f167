#pragma once

#include "harness/worker/afl_executor.h"
#include "harness/worker/mutants.h"
#include "harness/worker/novelty.h"
#include "proxy/afl/orders.h"

namespace ringside::worker {

/// The worker's side of proxy::afl::Orders: it answers afl-fuzz's requests, and
/// runs a batch of mutants for each that comes with an order.
class Batches {
 public:
  struct Settings {
    /// Otherwise a batch is one mutant, and afl-fuzz's own count stays true.
    bool are_long = false;
    /// Where to finish, counting those of earlier workers.
    std::optional<std::uint64_t> executions;
  };

  Batches(proxy::afl::Orders& orders, Mutants& mutants, AflExecutor& executor,
          const Settings& settings);

  /// As AflExecutor::execute.
  int answer(proxy::ByteView file);

 private:
  struct Find {
    proxy::Bytes input;
    proxy::Bytes map;
    int signal = 0;
  };

  void run_batch(proxy::ByteView parent);
  /// True if afl-fuzz should see it. Leaves the map clear.
  bool try_mutant(proxy::Bytes mutant);

  proxy::afl::Orders& orders_;
  Mutants& mutants_;
  AflExecutor& executor_;
  Settings settings_;
  Novelty novelty_;
  std::uint64_t turn_ = 0;
  /// Kept until afl-fuzz asks, since a hang is too costly to run again.
  std::optional<Find> find_;
};

}  // namespace ringside::worker
