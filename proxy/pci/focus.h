#pragma once

#include <optional>
#include <unordered_map>

#include "proxy/pci/feedback.h"

namespace ringside::proxy::pci {

/// Cuts a corpus entry down to the steps and answers behind the edges that no
/// earlier one had. afl-fuzz's trimming keeps each step that runs any edge of
/// its own, so entries would grow with every generation. It also shrinks the
/// values that make an entry slow.
class Focus {
 public:
  explicit Focus(Feedback::Edges* edges) : edges_(edges) {}

  void begin(ByteView input);
  /// An input that must be run before the next call, until there are no more.
  std::optional<Bytes> take_trial();
  /// From then on.
  [[nodiscard]] const Bytes& result() const { return result_; }

 private:
  enum class Stage : std::uint8_t { kBegun, kMeasured, kTried, kDone };

  Bytes ask_about(const Steps& steps);
  void find_news();
  void judge_trial();
  bool make_trial();

  Feedback::Edges* edges_;
  std::vector<bool> seen_ = std::vector<bool>(Feedback::Edges::kMost);
  /// By the hash of the whole entry.
  std::unordered_map<std::size_t, Bytes> results_;

  Stage stage_ = Stage::kDone;
  std::size_t key_ = 0;
  Bytes result_;
  std::vector<std::uint32_t> news_;
  Steps steps_;
  Steps trial_;
  /// So many of the first steps have not been tried yet.
  std::size_t untried_ = 0;
  /// The same of the answers, counted through all steps, once it is their turn.
  std::optional<std::size_t> untried_answers_;
  /// Two for each step.
  std::size_t shrunk_ = 0;
  std::int64_t work_ = 0;  ///< Of `steps_`.
};

}  // namespace ringside::proxy::pci
