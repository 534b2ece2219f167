#pragma once

#include <optional>
#include <vector>

#include "proxy/codec.h"
#include "proxy/firmware/endings.h"
#include "proxy/firmware/fields.h"
#include "proxy/firmware/havoc.h"
#include "proxy/firmware/open_comparisons.h"

namespace ringside::proxy::firmware {

/// Decides what the target runs next: an analysis of a parent, a child to
/// extend, or what the search has found.
class Mutator final : public proxy::Mutator {
 public:
  /// Null: no queries, and so no new registers but through the kAny stream.
  explicit Mutator(Feedback* feedback) : feedback_(feedback) {}

  Bytes mutate(const Mutation& mutation) override;

 private:
  Bytes send(const Streams& input, Feedback::Query query, Random& random);
  void collect(Random& random);
  Bytes analyse(ByteView input, Random& random);

  Feedback* feedback_;
  Solver solver_;
  OpenComparisons open_;
  Endings endings_;
  /// Whether the input that is being analysed has just shown new edges.
  bool is_fresh_ = false;
  /// What afl-fuzz last asked for children of.
  Bytes assigned_;
  bool assigned_is_parent_ = false;
  /// Found, and to be run with no query.
  std::vector<Bytes> found_;
  /// Found with new edges. Each gets some children at once, the latest first.
  std::vector<Bytes> promising_;
  std::optional<Streams> analysing_;
  std::optional<Havoc> havoc_;
  std::optional<Fields> fields_;
  std::vector<Solver::Edit> edits_;
  std::uint64_t long_starts_ = 0;
  std::uint64_t parent_blocks_ = 0;
  unsigned children_owed_ = 0;
  unsigned children_had_ = 0;
};

}  // namespace ringside::proxy::firmware
