#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "proxy/bytes.h"
#include "proxy/compare/extent.h"
#include "proxy/compare/log.h"
#include "proxy/random.h"

namespace ringside::proxy::compare {

/// Solves comparisons of a field that was shifted, masked, scaled or added to,
/// or that is lost among zeros. It flips one bit of the input at a time, and
/// where that moves an operand, moves the field as much further as is needed.
class Slopes {
 public:
  /// `unsolved` are sites from the log of `input`.
  void begin(ByteView input, std::span<const Extent> extents,
             std::vector<Log::Site> unsolved, Random& random);

  /// `sites` have been equal for other inputs. But a mode that one register
  /// sets may matter again only here, so they are solved where a packed extent
  /// moves them.
  void add_modes(std::vector<Log::Site> sites) { modes_ = std::move(sites); }
  /// For a test of a flag that has always been clear, which no flip of a single
  /// bit is likely to meet: many bits at once become solutions.
  void sweep_flags();
  [[nodiscard]] bool is_busy() const {
    return !solutions_.empty() ||
           (!flips_.empty() && !(unsolved_.empty() && modes_.empty()));
  }

  /// A mutant that should solve a comparison, if a probe has shown one.
  std::optional<Bytes> take_solution();
  /// An input whose log `learn` must be given, until there are no more.
  std::optional<Bytes> take_probe();
  void learn(const Log& log);

 private:
  struct Flip {
    Extent extent;
    std::size_t byte;  ///< Within the extent.
    unsigned bit;
  };

  /// Changes the flipped field by `distance / slope` times what the flip did.
  [[nodiscard]] Bytes extrapolate(std::int64_t distance, std::int64_t slope,
                                  bool big_endian) const;

  Bytes input_;
  std::vector<Log::Site> unsolved_;
  std::vector<Log::Site> modes_;
  std::vector<Flip> flips_;
  Flip flip_{};
  std::deque<Bytes> solutions_;
};

}  // namespace ringside::proxy::compare
