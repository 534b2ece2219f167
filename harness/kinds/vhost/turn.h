#pragma once

#include <chrono>

#include "harness/support/fd.h"
#include "harness/support/files.h"

namespace ringside::vhost {

/// How long to wait for a turn: in triage, and in a fuzzer, where afl-fuzz
/// would take a much longer wait for a hang.
inline constexpr std::chrono::seconds kLongestTurn{100};
inline constexpr std::chrono::seconds kTurnPatience{25};

/// A socket, and the disk behind it, serve one backend and one front end. So a
/// campaign's fuzzers and its triage take turns, by locks that end with their
/// holder.
class Turn {
 public:
  explicit Turn(const support::Path& socket);

  /// False if another still has it after `patience`.
  bool take(std::chrono::seconds patience);
  void give_up();
  /// A process that inherits this keeps the turn until it is gone.
  [[nodiscard]] int fd() const { return file_.get(); }

  /// Whether another is waiting, and this one has had a fair time.
  bool is_over();

 private:
  support::Fd file_;
  bool held_ = false;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace ringside::vhost
