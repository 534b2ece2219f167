#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "harness/target/blueprint.h"

namespace ringside::findings {

/// Raised when a fault gets another title than it did in an earlier release.
inline constexpr int kTitling = 2;

/// What a device's finding does on another build of QEMU.
struct OnOtherBuild {
  enum class Fate {
    kNotTried,
    kStillFails,
    kFailsOtherwise,
    kFixed,
    /// It does not fail, but neither does it get to where it failed.
    kNotReached,
    /// As kFixed, on an older version.
    kNotYetThere,
  };
  std::string build;
  std::string version;
  Fate fate = Fate::kNotTried;
  /// Why it was not tried, or the title of the other failure.
  std::string detail;
};

/// A line for each, not yet printable.
std::string describe(const std::vector<OnOtherBuild>& results,
                     std::string_view indent = "");

/// One cause of a crash or a hang, in a folder that replays on any machine.
struct Finding {
  /// Who can cause it, which is known only for a backend.
  enum class Needs { kUnknown, kGuest, kFrontEnd };
  support::Path folder;
  /// Of the minimal input.
  target::Execution execution;
  /// Whether it happened again in a fresh process.
  bool reproduced = false;
  /// How many saved inputs have this cause.
  std::uint64_t hits = 1;
  /// How far into the campaign it was first seen.
  double seconds = 0;
  std::map<std::string, std::string> versions;
  Needs needs = Needs::kUnknown;
  /// Whether a guest of QEMU causes it too. Nothing if that was not tried.
  std::optional<bool> through_qemu;
  /// For a hosted backend's: whether it happens live too.
  std::optional<bool> live;
  /// False while `minimal_input` is still to be made smaller.
  bool minimized = true;
  /// Seen by the sanitized build beside a fast campaign.
  bool sanitized = false;
  /// The rules that its title was made by.
  int titling = kTitling;
  std::vector<OnOtherBuild> other_builds;

  [[nodiscard]] bool is_doubted() const { return !execution.doubt.empty(); }
  [[nodiscard]] support::Path minimal_input() const {
    return folder / "minimal.input";
  }
  [[nodiscard]] support::Path original_input() const {
    return folder / "original.input";
  }
};

bool is_finding_folder(const support::Path& folder);
Finding load(const support::Path& folder);

/// Nothing, and a note for the user, if its record is damaged or missing.
std::optional<Finding> load_unless_damaged(const support::Path& folder);

/// What the folders under one parent hold.
struct Stored {
  /// Ranked.
  std::vector<Finding> findings;
  std::vector<support::Path> damaged;
};

/// Throws UserError if a folder cannot be read.
Stored load_all(const support::Path& parent);

/// The minimal input and then the original, but for one that is damaged or the
/// same again.
std::vector<target::Input> inputs_of(const Finding& finding,
                                     const target::Blueprint& blueprint);
/// In the order they were made, but with the doubted ones last.
void rank(std::vector<Finding>& findings);
/// How many of them decide an exit code.
std::size_t count(const std::vector<Finding>& findings, bool with_doubted);

/// Makes the finding's folder under `parent`, whole or not at all, and waits
/// until the disk has it.
void create(Finding& finding, const support::Path& parent,
            const target::Blueprint& blueprint, const target::Input& input);
/// Replaces the minimal input, and all that describes it. If that is cut short,
/// each file is still whole and of this cause.
void store_minimal(const Finding& finding, const target::Blueprint& blueprint,
                   const target::Input& minimal);

/// Stores a changed count of hits.
void update(const Finding& finding);

/// A finding as `--json` prints it.
nlohmann::json summarize(const Finding& finding);
/// The same in a few printable lines.
std::string describe(const Finding& finding);
/// Of ranked findings, with the doubted ones under a heading of their own.
std::string describe(const std::vector<Finding>& findings);

}  // namespace ringside::findings
