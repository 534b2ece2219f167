#pragma once

#include <map>
#include <unordered_set>

#include "proxy/pci/steps.h"
#include "proxy/random.h"

namespace ringside::proxy::pci {

/// The corpus as far as the mutator has seen it, to take parts from.
class Pieces {
 public:
  /// `cost` divides its chance of being chosen.
  void add(ByteView input, double cost = 1);

  /// Mostly the end of an input, which is what made it new. Empty if there is
  /// no input yet.
  [[nodiscard]] std::span<const Step> run(Random& random) const;
  /// All of an input, likewise.
  [[nodiscard]] std::span<const Step> whole(Random& random) const;
  /// One that has served a read of this size, or null.
  [[nodiscard]] const Answer* answer(std::size_t size, Random& random) const;
  /// The last step of an input, that has answers and uses `at`; or null.
  const Step* request(Register at, Random& random) const;

 private:
  [[nodiscard]] const Steps& choose_input(Random& random) const;

  std::unordered_set<std::size_t> seen_;
  std::vector<Steps> inputs_;
  std::vector<double> costs_;
  /// The inputs that end with a request, by its register.
  std::map<Register, std::vector<std::size_t>> requests_;
  std::size_t bytes_ = 0;
};

}  // namespace ringside::proxy::pci
