#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/support/files.h"
#include "harness/target/setting.h"

namespace ringside::target {

/// Which build of QEMU to use. A target file can hold each of these.
struct Build {
  bool known_bugs = false;
  /// The bugs that the test suite plants.
  bool planted_bugs = false;
  bool sanitize = false;
  /// As `--qemu` gives it. Empty if it was not given.
  std::string qemu;
  /// Whether what a target file says of these is passed over.
  bool overrides_file = false;

  /// Empty for the default build.
  [[nodiscard]] std::string qemu_name() const;
  /// Whether any flag has asked for a QEMU.
  [[nodiscard]] bool is_chosen() const {
    return known_bugs || planted_bugs || sanitize || !qemu.empty();
  }
};

/// A target as the command line names it.
struct Options {
  std::string target;

  Build build;
  /// Count lines and branches, for `cov`.
  bool profile = false;
  /// Where the target may write, besides its scratch folder.
  std::vector<support::Path> allow;
  /// What was given for the flags that kinds declare, by each Setting's key.
  std::map<std::string, std::vector<std::string>> settings;

  /// --trust: the user accepts what the target file runs and grants.
  bool trust = false;
  /// --overwrite-disk: inputs may go to a backend that Ringside did not start.
  bool overwrite_disk = false;
  /// Neither need be asked: the command that opened the target first has done
  /// that, or it is only looked at and never started.
  bool vetted = false;

  /// The last value that was given.
  [[nodiscard]] std::optional<std::string> setting(const Setting& wanted) const;
  /// Gives it this one value, or none.
  void set(const Setting& setting, const std::optional<std::string>& value);
  /// With `build` and `allow`.
  [[nodiscard]] std::map<std::string, std::vector<std::string>> all_settings()
      const;
  /// The flavour of libqemu that these ask for, from its plain one.
  [[nodiscard]] std::string flavour(const std::string& plain,
                                    std::string_view more_traits = "") const;
  /// The command-line arguments that give these options again. More may follow.
  [[nodiscard]] std::vector<std::string> arguments() const;
};

}  // namespace ringside::target
