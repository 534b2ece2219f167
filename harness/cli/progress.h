#pragma once

#include <chrono>
#include <set>

#include "harness/campaign/status.h"

namespace ringside::cli {

/// A campaign's progress on stderr: a line that is redrawn on a terminal, and
/// elsewhere a new one every few seconds. Findings are announced as they come.
class Progress {
 public:
  explicit Progress(std::optional<std::chrono::seconds> limit,
                    double seconds_between_lines = 4.5);
  ~Progress();

  /// The rate is by default that since the last line.
  void show(const campaign::Status& status,
            std::optional<double> rate = std::nullopt);
  /// Only the target's note and a job's restart, if they are new.
  void show_note(const campaign::Status& status);

 private:
  void erase_line() const;

  std::optional<std::chrono::seconds> limit_;
  double seconds_between_lines_;
  bool terminal_;
  std::set<support::Path> announced_;
  campaign::Status last_;
};

}  // namespace ringside::cli
