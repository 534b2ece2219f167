#pragma once

#include <optional>

#include "proxy/pci/values.h"

namespace ringside::proxy::pci {

/// Gives each field of a new entry's last requests, and each of its registers,
/// the values that most often pass a check or break one. Chance would take
/// dozens of times as long to try them all.
class Sweep {
 public:
  void begin(Steps steps, const Values& values, Random& random);
  /// Until there are no more.
  std::optional<Steps> take();

 private:
  struct Change {
    std::size_t step;
    /// Without one, it changes what the step writes.
    std::optional<std::size_t> answer;
    std::size_t offset;
    std::size_t size;
    std::uint64_t value;
  };

  void plan_answers(const Values& values, Random& random);
  void plan_registers();

  Steps steps_;
  std::vector<Change> changes_;
};

}  // namespace ringside::proxy::pci
