#pragma once

#include <optional>
#include <vector>

#include "proxy/firmware/breeder.h"

namespace ringside::proxy::firmware {

/// Decides what the target runs next: a survey of a parent, a child to scout
/// with, or what a scout has found.
class Mutator {
 public:
  /// Null: no errands, and so no new registers but through the kAny stream.
  void listen_to(Feedback* feedback) { feedback_ = feedback; }

  Bytes next(ByteView input, ByteView other, Random& random);

 private:
  Bytes send(const Streams& input, Feedback::Errand errand, Random& random);
  void collect(Random& random);
  Bytes survey(ByteView input, Random& random);

  Feedback* feedback_ = nullptr;
  Solver solver_;
  /// What afl-fuzz last asked for children of.
  Bytes assigned_;
  bool assigned_is_parent_ = false;
  /// Found, and to be run with no errand.
  std::vector<Bytes> found_;
  /// Found with new edges. Each gets some children at once, the latest first.
  std::vector<Bytes> promising_;
  std::optional<Streams> surveying_;
  std::optional<Breeder> breeder_;
  std::vector<Solver::Edit> edits_;
  std::uint64_t long_starts_ = 0;
  std::uint64_t parent_blocks_ = 0;
  unsigned children_owed_ = 0;
  unsigned children_had_ = 0;
};

}  // namespace ringside::proxy::firmware
