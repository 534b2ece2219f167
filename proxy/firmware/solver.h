#pragma once

#include <unordered_map>
#include <vector>

#include "proxy/firmware/parent.h"
#include "proxy/random.h"

namespace ringside::proxy::firmware {

/// Input-to-state: where the firmware compared a part of the input with
/// something else, it puts that in its place.
class Solver {
 public:
  /// `length` bytes at `offset` of a stream become `bytes`.
  struct Edit {
    std::size_t stream;
    std::size_t offset;
    std::size_t length;
    Bytes bytes;
    /// Of other streams, made along with it.
    std::vector<Edit> others;
    /// It puts a number right at a bound, where code is often off by one.
    bool is_at_bound = false;

    void apply(Streams& input) const;
  };

  /// The edits worth a run each, the best last.
  std::vector<Edit> solve(const Parent& parent, const Feedback& analysis,
                          Random& random);

  /// The values and strings that a stream's contents have been compared with,
  /// as that stream would hold them.
  [[nodiscard]] const std::vector<Bytes>* tokens(const Stream& stream) const;
  /// The rarest sites of the last analysis that have never been equal, and
  /// whose operand it found among bytes of the input.
  [[nodiscard]] std::span<const Feedback::Comparison> open_comparisons() const {
    return open_;
  }

 private:
  struct Search;

  struct Candidate {
    Feedback::Comparison comparison;
    /// An operand is known to come from the input, or stands in it.
    bool is_traced;
    /// How often it has been met, or else tried.
    unsigned count;
    std::uint64_t rank;
  };

  /// False once this goal has had its share of runs.
  bool worth_trying(std::uint64_t goal, unsigned share, Random& random);
  /// Those at sites that few parents have come to go first: they are what this
  /// parent was kept for.
  std::vector<Candidate> by_rarity(
      const Search& search, std::span<const Feedback::Comparison> comparisons);
  void add_token(const Stream& stream, const Bytes& token);
  void solve_number(Search& search, const Feedback::Comparison& comparison,
                    std::uint32_t found, std::uint32_t wanted);
  void solve_count(Search& search, const Feedback::Comparison& first,
                   const Feedback::Comparison& second);
  void solve_table(Search& search, const Feedback::Comparison& bound,
                   std::span<const Feedback::Comparison> all);
  void solve_duration(Search& search, const Feedback::Comparison& comparison);
  void solve_text(Search& search, const Feedback::TextComparison& text);

  std::unordered_map<std::uint64_t, unsigned> tries_;
  /// By site, how many analyses have listed it.
  std::unordered_map<std::uint32_t, unsigned> sightings_;
  /// In how many of those it was traced, had never been equal, and was tried.
  std::unordered_map<std::uint64_t, unsigned> turns_;
  std::unordered_map<std::uint64_t, std::vector<Bytes>> tokens_;
  std::vector<Feedback::Comparison> open_;
};

}  // namespace ringside::proxy::firmware
