#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "harness/worker/turn_clock.h"
#include "proxy/codec.h"

namespace ringside::worker {

/// Makes the mutants of one corpus entry after another, and says when an
/// entry has had its turn.
class Mutants {
 public:
  /// At most, in one turn.
  static constexpr unsigned kMostATurn = 2048;

  /// Must come before the target starts, which links itself to the mutator.
  Mutants(const proxy::Codec& format, std::uint64_t seed)
      : format_(format),
        random_(seed),
        mutator_(format.mutator(proxy::afl::Link::kToTarget)) {}

  /// `file` is in any accepted form.
  void begin_turn(proxy::ByteView file);
  /// Later mutants may take parts from it, until newer ones displace it.
  void add_donor(proxy::ByteView input);

  /// Nothing once the turn is over. The target must run it before the next
  /// call. `cuts_pay`: time is saved if many in a row share a long prefix.
  std::optional<proxy::Bytes> next(bool cuts_pay);

 private:
  bool turn_is_over();

  const proxy::Codec& format_;
  proxy::Random random_;
  std::unique_ptr<proxy::Mutator> mutator_;
  std::vector<proxy::Bytes> donors_{1};
  proxy::Bytes parent_;
  double keep_ = 0;
  unsigned made_ = 0;
  unsigned most_ = 0;
  TurnClock clock_;
};

}  // namespace ringside::worker
