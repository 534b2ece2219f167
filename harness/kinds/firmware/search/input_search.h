#pragma once

#include <string>

#include "harness/kinds/firmware/search/block_budget.h"
#include "harness/kinds/firmware/search/checksums.h"
#include "harness/kinds/firmware/search/comparison_log.h"
#include "harness/kinds/firmware/search/input_extender.h"
#include "harness/kinds/firmware/search/obstacle_report.h"
#include "harness/kinds/firmware/search/selector.h"

namespace ringside::firmware {

/// The target's half of the mutator: it runs the queries of a Feedback.
class InputSearch {
 public:
  InputSearch(Player& player, proxy::firmware::Feedback& feedback,
              Registers registers)
      : player_(player),
        feedback_(feedback),
        registers_(std::move(registers)),
        extender_(player.core, registers_),
        replayer_(player),
        log_(player.core, feedback),
        checksums_(player) {}

  void share_prefixes() { replayer_.share_prefixes(); }

  /// Takes the query that came with `input`. False if none did.
  bool take_query(proxy::ByteView input);

  /// Finishes the run that has begun, and leaves the map clear.
  void answer(Engine::Plan plan);
  /// After a run with no query, which afl-fuzz has seen.
  void note_run(Ending ending);

  /// What is in the way, once the search stands still. Empty until then.
  [[nodiscard]] const std::string& obstacle() const {
    return obstacles_.text();
  }

 private:
  using Query = proxy::firmware::Feedback::Query;

  /// Makes a parent faithful, as a rule. False if it has not changed.
  bool amend(proxy::firmware::Streams& parent);
  void analyse();
  void look_for_checksums();
  void free_settings(proxy::firmware::Streams& input);
  void extend(Engine::Plan plan);
  /// Changes `input` so that it may get past what ended its run.
  bool get_past(Ending ending, proxy::firmware::Streams& input);
  [[nodiscard]] bool may_schedule() const;

  Player& player_;
  proxy::firmware::Feedback& feedback_;
  Query query_ = Query::kNone;
  Registers registers_;
  InputExtender extender_;
  Replayer replayer_;
  ComparisonLog log_;
  Checksums checksums_;
  /// Whether the parent comes to one, so that its children need repair.
  bool has_checksum_ = false;
  /// How far the parent got, which its children may too without being quiet.
  std::uint64_t parent_blocks_ = 0;
  /// Of the query's input, and of the parent.
  std::size_t size_ = 0;
  std::size_t parent_size_ = 0;
  BlockBudget budget_;
  ObstacleReport obstacles_{player_.core, registers_, log_};
  Selector selector_{player_,   feedback_, registers_,
                     replayer_, extender_, obstacles_};
};

}  // namespace ringside::firmware
