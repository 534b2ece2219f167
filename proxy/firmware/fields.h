#pragma once

#include "proxy/firmware/solver.h"
#include "proxy/random.h"

namespace ringside::proxy::firmware {

/// Changes the few bytes that a parser has looked at. Tests of bits show no
/// comparison to solve, and a length that is too short may meet none at all.
class Fields {
 public:
  explicit Fields(const Parent& parent);

  [[nodiscard]] bool empty() const { return fields_.empty(); }
  /// Of the same parent.
  [[nodiscard]] Streams child(const Parent& parent, Random& random) const;
  /// Each bit of the last, which may be what the firmware has refused.
  [[nodiscard]] std::vector<Solver::Edit> flips(const Parent& parent) const;

 private:
  struct Field {
    std::size_t stream;
    std::size_t offset;
    /// In the timeline.
    std::size_t time;
  };

  /// The latest first.
  std::vector<Field> fields_;
};

}  // namespace ringside::proxy::firmware
