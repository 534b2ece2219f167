#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "harness/support/fd.h"
#include "harness/support/files.h"

namespace ringside::campaign {

/// Holds a runner's temporary files, and answers for the System V segments of
/// its afl-fuzz. It is $TMPDIR while it lives.
///
/// If this process is killed, a small one that waits for that clears it all
/// away. If both are, the same runner's next start does.
class Scratch {
 public:
  /// The caller has claimed `campaign`, and has started no thread.
  Scratch(const support::Path& campaign, const std::string& runner);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const support::Path& path() const { return path_; }

  void note_start(pid_t afl) const;
  /// Frees the segments that it made and did not get to hand to a worker.
  void note_end(pid_t afl) const;

 private:
  support::Path path_;
  std::optional<std::string> outer_;
  support::Fd lock_;
  /// The sweeper sets to work when this is closed.
  support::Fd lifeline_;
  pid_t sweeper_ = -1;
};

}  // namespace ringside::campaign
