#pragma once

#include <string>
#include <unordered_map>

#include "harness/kinds/firmware/search/block_budget.h"
#include "harness/kinds/firmware/search/checksums.h"
#include "harness/kinds/firmware/search/comparison_log.h"
#include "harness/kinds/firmware/search/favoured_set.h"
#include "harness/kinds/firmware/search/halts.h"
#include "harness/kinds/firmware/search/input_extender.h"
#include "harness/kinds/firmware/search/obstacle_report.h"
#include "harness/kinds/firmware/search/second_guess.h"
#include "harness/kinds/firmware/search/tolerance.h"
#include "harness/kinds/firmware/search/trimmer.h"

namespace ringside::firmware {

/// The target's half of the mutator: it runs the queries of a Feedback.
class InputSearch {
 public:
  InputSearch(Player& player, proxy::firmware::Feedback& feedback,
              Registers registers)
      : player_(player),
        feedback_(feedback),
        boot_registers_(registers),
        registers_(std::move(registers)),
        extender_(player.core, registers_),
        replayer_(player),
        trimmer_(player, replayer_),
        second_guess_(player, replayer_, trimmer_, registers_),
        favoured_(player.core.map_size()),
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
  /// Whether the input that has just run is.
  [[nodiscard]] bool is_faithful() const;
  [[nodiscard]] bool halts_on_flags(const proxy::firmware::Streams& input,
                                    Halt halt);
  void assess(Ending ending);
  /// True if it is worth trying as a faithful one.
  bool assess_unfaithful(Ending ending);
  /// Trims the input that has just run, and hands it back. If it is faithful,
  /// it must have passed its check.
  void keep(proxy::firmware::Streams input, const Trimmer::News& news,
            std::uint64_t blocks);
  [[nodiscard]] std::uint64_t cost_as_parent() const;
  void look_for_shortcuts();
  /// Counts an ending, and says whether it is worth a closer look.
  bool is_rare(std::uint64_t key);
  [[nodiscard]] std::uint64_t key_of(Ending ending) const;
  /// Adds to `input` what that takes.
  Ending run_checked(proxy::firmware::Streams& input, std::uint64_t blocks);
  /// For an input with new edges that has just failed its check.
  void weigh_loss(proxy::firmware::Streams input, std::uint64_t blocks);
  bool check(proxy::firmware::Streams input, std::uint64_t blocks,
             bool stuck = false);
  void hand_back(const proxy::firmware::Streams& input, bool promising);

  Player& player_;
  proxy::firmware::Feedback& feedback_;
  Query query_ = Query::kNone;
  const Registers boot_registers_;
  Registers registers_;
  InputExtender extender_;
  Replayer replayer_;
  Trimmer trimmer_;
  SecondGuess second_guess_;
  FavouredSet favoured_;
  ComparisonLog log_;
  Checksums checksums_;
  /// Whether the parent comes to one, so that its children need repair.
  bool has_checksum_ = false;
  Tolerance tolerance_;
  std::unordered_map<std::uint64_t, std::uint64_t> endings_;
  std::uint64_t fruitless_ = 0;
  /// How far the parent got, which its children may too without being quiet.
  std::uint64_t parent_blocks_ = 0;
  /// Of the query's input, and of the parent.
  std::size_t size_ = 0;
  std::size_t parent_size_ = 0;
  /// The effort of all children, of those that were checked on the off chance,
  /// and of trimming those with shortcuts.
  std::uint64_t extended_ = 0;
  std::uint64_t checked_ = 0;
  std::uint64_t shortened_ = 0;
  BlockBudget budget_;
  ObstacleReport obstacles_{player_.core, registers_, log_};
};

}  // namespace ringside::firmware
