#pragma once

#include <chrono>
#include <optional>
#include <unordered_map>

#include "proxy/pci/feedback.h"
#include "proxy/pci/states.h"
#include "proxy/pci/values.h"

namespace ringside::proxy::pci {

/// Cuts a corpus entry down to the steps and answers behind the edges that no
/// earlier one had. afl-fuzz's trimming keeps each step that runs any edge of
/// its own, so entries would grow with every generation. It also shrinks the
/// values that make an entry slow, and makes the forms that others borrow.
class Focus {
 public:
  struct Result {
    Bytes input;
    /// The same with plain values, to be put together with other entries.
    Bytes piece;
    /// That again, with other bits in its registers. A mode may change no edge
    /// until a request differs too.
    Bytes variant;
    /// How many times as long as a slowish entry it takes; 1 at the least.
    double cost = 1;
  };

  /// `states` gets what each entry's last step needs before it.
  Focus(Feedback::Edges* edges, States& states)
      : edges_(edges), states_(states) {}

  void begin(ByteView input);
  /// An input that must be run before the next call, until there are no more.
  std::optional<Bytes> take_trial(const Values& values, Random& random);
  /// From then on.
  [[nodiscard]] const Result& result() const { return result_; }

 private:
  /// In this order. Leaving out answers brings a ring's one telling request to
  /// its front, so that its doorbell can then be made small.
  enum class Stage : std::uint8_t {
    kBegun,
    kWhole,
    kSteps,
    kAnswers,
    kValues,
    kDoorbells,
    kTime,
    kPlainPiece,
    kModes,
    kState,
    kPlainState,
    kDone,
  };

  void find_news();
  void judge_trial();
  void learn_from_trial();
  void leave_stage();
  void find_state();
  [[nodiscard]] std::size_t count_trials() const;
  /// False if that one would change nothing.
  bool make_trial(std::size_t index, const Values& values, Random& random);

  Feedback::Edges* edges_;
  States& states_;
  std::vector<bool> seen_ = std::vector<bool>(Feedback::Edges::kMost);
  /// By the hash of the whole entry.
  std::unordered_map<std::size_t, Result> results_;

  Stage stage_ = Stage::kDone;
  /// Of this stage's trials, which go from the last to the first.
  std::size_t untried_ = 0;
  std::size_t key_ = 0;
  Result result_;
  /// What a trial must still run.
  std::vector<std::uint32_t> news_;
  Steps steps_;
  Steps trial_;
  std::int64_t work_ = 0;  ///< Of `steps_`.
  /// The hash of its edges, while `steps_` is a state that is new.
  std::optional<std::size_t> state_;

  /// Edges do not tell of the time in QEMU's core, or in restoring.
  std::chrono::steady_clock::time_point asked_;
  double seconds_ = 0;
  /// The mean of its logarithm.
  double usual_ = 0;
};

}  // namespace ringside::proxy::pci
