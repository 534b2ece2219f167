#pragma once

#include <map>
#include <optional>
#include <span>

#include "proxy/bytes.h"
#include "proxy/firmware/feedback.h"
#include "proxy/random.h"

namespace ringside::proxy::firmware {

/// For each comparison of input that has never been equal, an input that comes
/// to it. The deepest test of a parser has one such input among hundreds, which
/// would wait long for its second turn.
class OpenComparisons {
 public:
  /// After the analysis of `input`, which ran for so many `blocks`.
  void note(ByteView input, std::uint64_t blocks,
            std::span<const Feedback::Comparison> comparisons);
  /// The input of the one that has had the fewest turns. The more that is, the
  /// more often it gives nothing.
  std::optional<Bytes> next(Random& random);

 private:
  struct Open {
    /// Empty once it is no longer open.
    Bytes input;
    std::uint64_t blocks = 0;
    /// In parts of a turn.
    unsigned turns = 0;
    bool is_in_payload = false;
  };

  std::map<std::uint32_t, Open> by_site_;
};

}  // namespace ringside::proxy::firmware
