#pragma once

#include <bit>
#include <bitset>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "harness/kinds/firmware/engine/player.h"

namespace ringside::firmware {

/// Finds the comparisons at which firmware checks a checksum or a CRC, and puts
/// the value that it has worked out into the input. So it needs to know no
/// algorithm, and the input is one that the real device would accept.
class Checksums final : public Tracer {
 public:
  explicit Checksums(Player& player) : player_(player) {}

  /// Tests the comparisons of an analysis that may be such checks, and those
  /// that `input` passes. It runs changed copies of it. True if `input` comes
  /// to a check.
  bool learn(const proxy::firmware::Streams& input,
             std::span<const proxy::firmware::Feedback::Comparison> comparisons,
             const Engine::Plan& plan);

  [[nodiscard]] bool knows_any() const { return !known_.empty(); }
  /// Watches the run that follows, up to `end`.
  void begin();
  void end();
  /// Whether that run found something wrong that a repair may put right.
  /// `follows_repair`: its input is the last run's, repaired.
  bool is_worth_repairing(bool follows_repair);
  /// Puts right what that run found wrong.
  void repair(proxy::firmware::Streams& input) const;

 private:
  /// How the operand that comes from the input stands there.
  struct Form {
    bool is_first = false;
    std::size_t size = 0;
    bool big_endian = false;
    bool inverted = false;

    [[nodiscard]] proxy::Bytes bytes_of(std::uint32_t value) const;
  };

  /// A check that failed.
  struct Miss {
    std::uint64_t stream;
    std::size_t offset;
    proxy::Bytes wanted;
    std::uint32_t site = 0;

    void apply(proxy::firmware::Streams& input) const;
  };

  struct History {
    std::set<std::uint32_t> firsts;
    std::set<std::uint32_t> seconds;
    unsigned sightings = 0;
    /// The analyses that have passed it.
    unsigned passes = 0;
    /// How many more repairs have failed than worked, of late.
    unsigned failures = 0;
    /// What the last repairs have put there, and how many in a row.
    proxy::Bytes wanted;
    unsigned repeats = 0;

    /// Counts one. A test may fail for its input alone, so others follow, ever
    /// more rarely.
    bool is_due() { return std::has_single_bit(++sightings); }
  };

  void block(std::uint32_t address) override {
    block_ = address;
    comparisons_ = 0;
  }
  void compared(std::uint32_t a, std::uint32_t b) override;

  [[nodiscard]] std::optional<Miss> locate(const Form& form, std::uint32_t a,
                                           std::uint32_t b) const;
  /// In the first form that it is found in.
  [[nodiscard]] std::optional<Form> form_of(std::uint32_t a,
                                            std::uint32_t b) const;
  [[nodiscard]] bool is_address(std::uint32_t value) const;
  void note_pass(std::uint32_t site, std::uint32_t value);
  bool is_worth_testing(const proxy::firmware::Feedback::Comparison& seen);
  void watch(const proxy::firmware::Streams& input, const Engine::Plan& plan);
  /// True if it is a check, which `input` fails.
  bool test(std::uint32_t site, const proxy::firmware::Streams& input,
            const Engine::Plan& plan);
  bool is_check(proxy::firmware::Streams input, const Engine::Plan& plan);

  Player& player_;
  std::unordered_map<std::uint32_t, Form> known_;
  std::unordered_map<std::uint32_t, History> histories_;
  /// While a site's form is being looked for.
  std::optional<std::uint32_t> suspect_;
  std::optional<Form> suspected_form_;
  /// Its field is zeros, which do not show their byte order.
  bool suspect_is_blank_ = false;
  /// While passed comparisons are looked for: by site, how to fail each that is
  /// due for a test.
  std::optional<std::map<std::uint32_t, std::optional<Miss>>> passed_;
  std::uint32_t block_ = 0;
  std::uint32_t comparisons_ = 0;  ///< In that block so far.
  /// By the low bits of its address: whether a block has ever had a check.
  std::bitset<4096> may_check_;
  bool reached_ = false;
  /// The checks that the run has passed, and those that it has failed.
  std::set<std::uint32_t> matched_;
  std::vector<Miss> misses_;
  std::vector<Miss> repaired_;
};

}  // namespace ringside::firmware
