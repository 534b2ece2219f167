#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "harness/findings/ledger.h"
#include "harness/findings/observed_failure.h"
#include "harness/findings/other_builds.h"
#include "harness/target/capabilities.h"
#include "harness/worker/executor.h"

namespace ringside::findings {

/// Turns suspect inputs into findings: confirms, groups and stores them at
/// once, and minimises them when asked. One thread may feed it while others
/// read its ledger.
class Triage {
 public:
  using Start = std::function<std::unique_ptr<worker::Executor>(
      const target::Blueprint&)>;

  /// `sanitized` is the same target's sanitized build, or null.
  Triage(const target::Blueprint& blueprint, const target::Blueprint* sanitized,
         support::Path folder, std::map<std::string, std::string> versions,
         Start start);

  /// Has each finding tried on QEMU's other builds, once it is minimal.
  void use_other_builds(OtherBuilds::Open open);

  /// Runs an input that may well be harmless. Gives its title if it is a
  /// finding.
  std::optional<std::string> check(const target::Input& input, double seconds);
  /// The same in the sanitized build, if there is one.
  std::optional<std::string> check_sanitized(const target::Input& input,
                                             double seconds);
  /// For an input that a fuzzer saw fail. If it no longer does, it is kept all
  /// the same, and marked.
  void confirm(const target::Input& input, target::Verdict seen,
               double seconds);

  /// What has become of a finding from an earlier run, perhaps of another
  /// build.
  struct Fate {
    enum State { kStillFails, kFixed, kInconclusive };
    State state = kInconclusive;
    /// The title that it has today, if it still fails.
    std::string title;
  };
  /// Checks its inputs, in `model`.
  Fate revisit(const Finding& finding, const std::string& model);

  /// Gives today's titles to the ledger's findings that an earlier release
  /// named, so that their faults are not listed again.
  void retitle();

  /// Minimises one finding, or gives false if none is waiting. `go_on` is asked
  /// before each trial, and may take its time and confirm other inputs. If it
  /// says no, a later run goes on from there.
  bool minimize_next(const std::function<bool()>& go_on);
  /// Another process minimises those that earlier runs left.
  void leave_earlier_findings() { to_minimize_.clear(); }

  /// Lets others have a remote target. Call it before a pause in the work.
  void rest();
  /// Whether a finding has been the end of a remote target.
  [[nodiscard]] bool target_ended() const { return target_ended_; }

  Ledger& ledger() { return ledger_; }
  [[nodiscard]] const target::Blueprint& blueprint() const {
    return worker_->blueprint();
  }
  [[nodiscard]] const proxy::Codec& format() const {
    return blueprint().format();
  }

 private:
  std::string add(worker::Executor& worker, const target::Input& input,
                  const target::Execution& execution, double seconds);
  /// Gives a finding an input that shows more: one that settles its doubt, or
  /// that writes out of bounds where the old one only read.
  /// False if the user has moved its folder away.
  bool supersede(Finding finding, const target::Input& input,
                 const target::Execution& execution);
  void confirm_remote(const target::Input& input,
                      const ObservedFailure& observed, double seconds);
  void renew(worker::Executor& worker) const;
  void note_reach(Finding& finding, const target::Input& input) const;
  /// Tries one finding live and through QEMU, or on QEMU's other builds. That
  /// waits until all are minimal, since it takes the longest.
  bool route_next();
  void try_live(Finding& finding, const target::Input& input);
  void try_through_qemu(Finding& finding, const target::Input& input);
  void keep_unreproduced(const target::Input& input,
                         const target::Execution& seen, double seconds);
  void store(Finding finding, const target::Blueprint& blueprint,
             const target::Input& input);

  Start start_;
  std::unique_ptr<worker::Executor> worker_;
  /// Null unless the target is one.
  const target::Remote* remote_;
  std::unique_ptr<worker::Executor> sanitized_;
  std::map<std::string, std::string> versions_;
  std::atomic<bool> target_ended_ = false;
  Ledger ledger_;
  std::optional<OtherBuilds> other_builds_;
  /// By title.
  std::deque<std::string> to_minimize_;
  std::deque<std::string> to_route_;
};

}  // namespace ringside::findings
