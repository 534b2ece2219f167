#pragma once

#include "harness/campaign/campaign.h"

namespace ringside::cli {

/// A campaign's progress on stderr: a line that is redrawn on a terminal, and
/// elsewhere a new one every few seconds. Findings are announced as they come.
class Progress {
 public:
  explicit Progress(std::optional<std::chrono::seconds> limit);
  ~Progress();

  void show(const campaign::Status& status);
  /// Only the target's note, if that is new.
  void show_note(const campaign::Status& status);

 private:
  void erase_line() const;

  std::optional<std::chrono::seconds> limit_;
  bool terminal_;
  campaign::Status last_;
};

}  // namespace ringside::cli
