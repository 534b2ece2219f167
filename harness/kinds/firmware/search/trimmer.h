#pragma once

#include <optional>
#include <vector>

#include "harness/kinds/firmware/search/replayer.h"

namespace ringside::firmware {

/// Tells what is new in a run's coverage, and cuts an input down to that.
class Trimmer {
 public:
  /// Counters, each with a count that no run has reached.
  struct News {
    std::vector<std::pair<std::uint32_t, std::uint8_t>> counts;
    bool has_edges = false;
  };

  Trimmer(Player& player, Replayer& replayer)
      : player_(player),
        replayer_(replayer),
        most_(player.core.map_size()),
        most_faithfully_(most_) {}

  /// Of the player's map. If it has new edges, only those. What only other
  /// inputs have reached is still news for a faithful one.
  [[nodiscard]] News news(bool faithful) const;
  /// Takes the player's map as known.
  void absorb(bool faithful);
  [[nodiscard]] std::size_t faithful_edges() const;

  /// The input that the next ones descend from, which has been trimmed.
  void set_parent(const proxy::firmware::Streams& parent) { parent_ = parent; }

  /// `input` had the news within so many `blocks`, and if `was_checked` the
  /// checker found no fault in it. Gives a short input that has them too,
  /// unless it is seen to fail a check. The player's map is then its own.
  std::optional<proxy::firmware::Streams> trim(proxy::firmware::Streams input,
                                               const News& news,
                                               std::uint64_t blocks,
                                               bool was_checked);

 private:
  struct Reach {
    proxy::firmware::Streams input;
    std::vector<Feed::Taken> timeline;
  };

  /// The start of `input`, up to where it has the news.
  std::optional<Reach> reach(proxy::firmware::Streams input, const News& news,
                             std::uint64_t blocks, bool checked);

  /// How much of its timeline it has in common with the parent.
  [[nodiscard]] std::size_t inherited(const Reach& child) const;

  Player& player_;
  Replayer& replayer_;
  /// For each counter, the highest count that falls in a bucket of AFL++'s that
  /// has been reached.
  proxy::Bytes most_;
  proxy::Bytes most_faithfully_;
  proxy::firmware::Streams parent_;
};

}  // namespace ringside::firmware
