#pragma once

#include <unordered_set>

#include "proxy/pci/steps.h"

namespace ringside::proxy::pci {

/// Sequences of steps that have proved to change what a later step does, as by
/// making a queue. They get mutations of their own, since no edge tells such an
/// entry from the hundreds that lead nowhere.
class States {
 public:
  /// States differ in `edges`, a hash of what their steps run. `cost` divides
  /// its share.
  void add(Steps steps, std::size_t edges, double cost);
  [[nodiscard]] bool has(std::size_t edges) const {
    return seen_.contains(edges);
  }
  [[nodiscard]] bool empty() const { return states_.empty(); }
  /// For one mutation: the one that is furthest behind its share.
  const Steps& take();

 private:
  struct State {
    Steps steps;
    /// Of mutations. It is greater for a longer chain of requests.
    double share;
    std::uint64_t taken = 0;
  };

  std::unordered_set<std::size_t> seen_;
  std::vector<State> states_;
  std::size_t current_ = 0;
  std::uint64_t taken_ = 0;
};

}  // namespace ringside::proxy::pci
