#pragma once

#include <nlohmann/json.hpp>

#include <nlohmann/json_fwd.hpp>

#include "harness/campaign/claim.h"
#include "harness/campaign/settings.h"
#include "harness/campaign/status.h"
#include "harness/cli/command_line.h"

// The commands that run campaigns or look after them, and what they share.

namespace ringside::cli {

void add_fuzz(CommandLine& line);
void add_ci(CommandLine& line);
void add_corpus(CommandLine& line);
void add_status(CommandLine& line);

void add_campaign_flags(CommandLine& line, CLI::App& command);
void add_prefix_cache(CommandLine& line, CLI::App& command);

/// What those flags ask for.
struct Plan {
  std::unique_ptr<target::Blueprint> blueprint;
  campaign::Settings settings;
  /// Null unless the user named none.
  std::unique_ptr<campaign::NewFolder> new_folder;
};
Plan make_plan(const Arguments& arguments,
               std::optional<campaign::Task> task = std::nullopt);

/// What one campaign came to, in both of the forms that `fuzz` prints.
struct Summary {
  nlohmann::json json;
  std::string text;
  /// Whether it has a finding, or a failure that may become one.
  bool found = false;
  /// Why it did not fuzz, unless it found something all the same.
  std::string error;
};

Summary fuzz_one(const Arguments& arguments);
/// Prints it and gives the exit code, or throws its error.
int conclude(const Summary& summary, const Arguments& arguments);
/// `made` comes to own the folder if that is a new one.
support::Path choose_folder(const Arguments& arguments, const std::string& name,
                            std::unique_ptr<campaign::NewFolder>& made);

/// Null for a figure that was not measured.
nlohmann::json or_null(const std::optional<double>& figure);
nlohmann::json to_json(const campaign::Status& status,
                       const support::Path& folder);
std::string to_text(const campaign::Status& status,
                    const support::Path& folder);

/// Prints a campaign's status, and returns the exit code. With `wait`, only
/// once nothing runs or is queued for it.
int print_status(const support::Path& path, const Arguments& arguments,
                 bool wait);

}  // namespace ringside::cli
