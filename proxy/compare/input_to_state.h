#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "proxy/bytes.h"
#include "proxy/compare/log.h"
#include "proxy/compare/slopes.h"
#include "proxy/random.h"

namespace ringside::proxy::compare {

/// Input-to-state mutation: where device code compared a value that also stands
/// in the input, it puts the other operand there.
class InputToState {
 public:
  using FindExtents = std::vector<Extent> (*)(ByteView input);

  /// With no log it does nothing. With `find_extents` it also uses Slopes.
  explicit InputToState(Log* log, FindExtents find_extents = nullptr)
      : log_(log), find_extents_(find_extents) {}

  /// Comes first in each mutation. A new `input` comes back unchanged, for a
  /// logged execution. Later, some calls give a mutant, and the rest nothing.
  std::optional<Bytes> mutate(ByteView input, Random& random);

  /// The next input has had no turn yet, and so gets more effort.
  void expect_new_input() { next_is_new_ = true; }

  /// Whether `mutate` has just asked for a logged execution of its `input`.
  [[nodiscard]] bool is_probing() const {
    return log_ != nullptr && log_->wanted != 0 && !probes_slope_;
  }

  /// Whether it has mutants in hand that are far likelier than a random one.
  [[nodiscard]] bool is_busy() const { return owed_ != 0 || slopes_.is_busy(); }

  /// How much is left to try where the current input goes: a sum over the
  /// comparisons that have only ever gone one way, each the less the more
  /// mutations have been spent on inputs that reach it. A new one counts 1.
  [[nodiscard]] double promise() const { return promise_; }

  /// A constant that the current input's execution compared with.
  std::optional<std::uint64_t> constant(Random& random) const;

 private:
  struct Candidate {
    std::uint32_t key;
    unsigned size;
    std::uint64_t seen;
    std::uint64_t wanted;
  };

  /// What is known of a site over all inputs.
  struct History {
    std::uint32_t tries = 0;
    /// How many inputs Slopes was to solve it in.
    std::uint32_t rounds = 0;
    std::uint64_t spent = 0;
    bool was_equal = false;
    bool was_unequal = false;
  };

  void read_log(Random& random);
  void clear_log();
  void find_sure_leads();
  const Candidate& choose_lead(const std::vector<Candidate>& leads,
                               Random& random);
  Bytes follow_sure_lead(Random& random);
  std::optional<Bytes> follow_any_leads(Random& random);

  Log* log_ = nullptr;
  FindExtents find_extents_;
  Slopes slopes_;
  bool probes_slope_ = false;
  bool next_is_new_ = false;
  Bytes input_;
  std::vector<Candidate> candidates_;
  /// Those that were never equal, and whose operand stands out in the input.
  std::vector<Candidate> sure_leads_;
  std::size_t owed_ = 0;  ///< Mutants from those.
  std::vector<std::uint64_t> constants_;
  double promise_ = 0;
  /// The sites that the current input reaches, and the calls since its log.
  std::vector<History*> reached_;
  std::uint64_t calls_ = 0;
  std::unordered_map<std::uint32_t, History> history_;
};

}  // namespace ringside::proxy::compare
