#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "harness/findings/finding.h"
#include "harness/findings/remote.h"
#include "harness/target/remote.h"
#include "harness/worker/worker.h"

namespace ringside::findings {

/// Turns suspect inputs into findings: confirms, groups, minimises and stores.
/// One thread may feed it while others ask for `findings`.
class Triage {
 public:
  /// `sanitized` is the same target's sanitized build, or null.
  Triage(const target::Blueprint& blueprint, const target::Blueprint* sanitized,
         support::Path folder, std::map<std::string, std::string> versions);

  /// Runs an input that may well be harmless. True if it is a finding.
  bool check(const target::Input& input, double seconds);
  /// The same in the sanitized build, if there is one.
  void check_sanitized(const target::Input& input, double seconds);
  /// For an input that a fuzzer saw fail. If it no longer does, it is kept all
  /// the same, and marked.
  void confirm(const target::Input& input, target::Verdict seen,
               double seconds);

  /// Lets others have a remote target. Call it before a pause in the work.
  void rest();
  /// Whether a finding has been the end of a remote target.
  [[nodiscard]] bool target_ended() const { return target_ended_; }

  [[nodiscard]] std::vector<Finding> findings() const;
  [[nodiscard]] const proxy::InputFormat& format() const {
    return worker_.blueprint().format();
  }

 private:
  /// Counts a hit if a finding has this title already.
  Finding* count_hit(const std::string& title);
  void add(worker::Worker& worker, const target::Input& input,
           const target::Execution& execution, double seconds);
  void confirm_remote(const target::Input& input, const Sighting& sighting,
                      double seconds);
  void note_reach(Finding& finding, const target::Input& input);
  void keep_unreproduced(const target::Input& input,
                         const target::Execution& seen, double seconds);
  void store(Finding finding, const target::Blueprint& blueprint,
             const target::Input& original, const target::Input& minimal);

  worker::Worker worker_;
  /// Null unless the target is one.
  const target::Remote* remote_;
  std::unique_ptr<worker::Worker> sanitized_;
  support::Path folder_;
  std::map<std::string, std::string> versions_;
  std::atomic<bool> target_ended_ = false;
  mutable std::mutex mutex_;
  std::vector<Finding> findings_;
};

}  // namespace ringside::findings
