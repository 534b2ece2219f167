#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/coverage/summary.h"
#include "harness/support/files.h"

// A folder with a campaign for each of many targets, which take turns.

namespace ringside::campaign {

/// How one of them has done so far. Only its own runner writes it.
struct Standing {
  std::string name;
  std::uint64_t edges = 0;
  /// Its share of the time, beside the others'.
  double weight = 1;
  /// Its turns so far, in seconds, each divided by the weight that it left.
  double spent = 0;
  /// Why its last turn failed, if it did.
  std::string error;
  /// As last measured.
  std::optional<coverage::Ratio> branches;

  void take_turn(double seconds, std::uint64_t edges_now);
};

/// One that has had no turn, or else the one that has had least of its share.
/// Null if all have failed.
Standing* next_in_turn(std::span<Standing> standings);

/// A shorter one may be over before afl-fuzz has started.
inline constexpr std::chrono::seconds kShortestTurn{5};

/// So that `count` targets have about three turns each. `total` may be endless.
std::chrono::seconds length_of_a_turn(std::optional<std::chrono::seconds> total,
                                      std::size_t count);

class Rota {
 public:
  /// Makes it, or takes it up. Throws UserError if `path` holds anything else.
  static Rota establish(const support::Path& path);
  static Rota open(const support::Path& path);
  static bool is_at(const support::Path& path);

  [[nodiscard]] const support::Path& path() const { return path_; }
  [[nodiscard]] support::Path campaign_of(const std::string& name) const {
    return path_ / name;
  }
  [[nodiscard]] support::Path page() const { return path_ / "report.html"; }

  /// So that it counts as one of them before its first turn.
  void enrol(const std::string& name) const;
  /// A new one, for a target that has had no turn.
  [[nodiscard]] Standing standing_of(const std::string& name) const;
  /// By name, of all that are enrolled.
  [[nodiscard]] std::vector<Standing> standings() const;
  void save(const Standing& standing) const;

 private:
  explicit Rota(support::Path path) : path_(std::move(path)) {}

  [[nodiscard]] support::Path file_of(const std::string& name) const;

  support::Path path_;
};

}  // namespace ringside::campaign
