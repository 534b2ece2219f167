#pragma once

#include "harness/campaign/rota.h"
#include "harness/cli/fuzz.h"

// The target `all`: every built-in device in turn.

namespace ringside::cli {

/// Whether the target is `all`, or a folder that it has made.
bool means_all(const Arguments& arguments);

/// The devices that were asked for, with their folder.
class AllDevices {
 public:
  /// Builds the flavours of QEMU that they need, before any time counts.
  explicit AllDevices(const Arguments& arguments);

  [[nodiscard]] const campaign::Rota& rota() const { return *rota_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Leaves those that are this task's.
  void share_out(const campaign::Task& task);

  /// The arguments for a campaign of one of them.
  [[nodiscard]] Arguments arguments_for(const std::string& name) const;
  /// Gives them turns until the time is up, or each its share of executions.
  void fuzz();
  /// Measures their coverage, and writes the folder's page.
  void write_page() const;

 private:
  Summary take_turn(campaign::Standing& standing, const Arguments& turn) const;

  Arguments arguments_;
  std::vector<std::string> names_;
  std::unique_ptr<campaign::NewFolder> new_folder_;
  std::optional<campaign::Rota> rota_;
};

/// How a folder of `all` stands.
Summary summarize(const campaign::Rota& rota, bool with_doubted);

}  // namespace ringside::cli
