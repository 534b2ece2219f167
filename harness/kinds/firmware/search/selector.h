#pragma once

#include <unordered_map>

#include "harness/kinds/firmware/search/favoured_set.h"
#include "harness/kinds/firmware/search/halts.h"
#include "harness/kinds/firmware/search/input_extender.h"
#include "harness/kinds/firmware/search/obstacle_report.h"
#include "harness/kinds/firmware/search/second_guess.h"
#include "harness/kinds/firmware/search/tolerance.h"
#include "harness/kinds/firmware/search/trimmer.h"

namespace ringside::firmware {

/// Decides what becomes of the input that has just run: whether it is checked,
/// trimmed and handed back to the mutator, and whether it is favoured.
class Selector {
 public:
  /// `registers` is as start-up left it.
  Selector(Player& player, proxy::firmware::Feedback& feedback,
           Registers& registers, Replayer& replayer, InputExtender& extender,
           ObstacleReport& obstacles)
      : player_(player),
        feedback_(feedback),
        registers_(registers),
        replayer_(replayer),
        extender_(extender),
        obstacles_(obstacles),
        boot_registers_(registers),
        trimmer_(player, replayer),
        second_guess_(player, replayer, trimmer_, registers),
        favoured_(player.core.map_size()) {}

  /// After a whole run that afl-fuzz has seen.
  void note_seen();

  /// Before a parent is analysed, and after.
  void set_parent(const proxy::firmware::Streams& parent);
  void begin_turn(Ending ending, bool parses_payload);
  /// For a run of one of its children.
  void charge(std::uint64_t effort);
  [[nodiscard]] proxy::ByteView next_parent() const { return favoured_.next(); }

  [[nodiscard]] bool is_faithful() const;
  void assess(Ending ending);
  /// True if it is worth trying as a faithful one.
  bool assess_unfaithful(Ending ending);
  /// Since the last new edge.
  [[nodiscard]] std::uint64_t fruitless_runs() const { return fruitless_; }

 private:
  [[nodiscard]] bool halts_on_flags(const proxy::firmware::Streams& input,
                                    Halt halt);
  /// Trims it, and hands it back.
  void keep(proxy::firmware::Streams input, const Trimmer::News& news,
            std::uint64_t blocks, bool was_checked);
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
  Registers& registers_;
  Replayer& replayer_;
  InputExtender& extender_;
  ObstacleReport& obstacles_;
  const Registers boot_registers_;
  Trimmer trimmer_;
  SecondGuess second_guess_;
  FavouredSet favoured_;
  Tolerance tolerance_;
  std::unordered_map<std::uint64_t, std::uint64_t> endings_;
  std::uint64_t fruitless_ = 0;
  /// The effort of all children, of those that were checked on the off chance,
  /// and of trimming those with shortcuts.
  std::uint64_t extended_ = 0;
  std::uint64_t checked_ = 0;
  std::uint64_t shortened_ = 0;
};

}  // namespace ringside::firmware
