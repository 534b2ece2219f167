#pragma once

#include <memory>
#include <string>
#include <vector>

#include <span>
#include "harness/target/blueprint.h"
#include "harness/target/capabilities.h"
#include "harness/target/values.h"

namespace ringside::cli {
class CommandLine;
}

namespace ringside::target {

struct BuiltIn {
  std::string name;
  std::string summary;
  /// Whether it needs nothing more, and so is part of the target `all`.
  bool is_device = false;
};

/// A kind of target, as the command line sees it. Any function may be null.
struct Kind {
  std::string name;
  std::span<const Setting> settings;
  /// Whether its built-in names are followed by `-- COMMAND`.
  bool takes_command = false;
  std::vector<BuiltIn> (*built_ins)() = nullptr;

  /// These throw UserError for a bad target of this kind. Every kind is asked
  /// for a name first, and gives null for another's.
  std::unique_ptr<Blueprint> (*open_name)(const Options& options) = nullptr;
  /// For a target file whose `kind:` is `name`.
  std::unique_ptr<Blueprint> (*open_document)(const Options& options,
                                              const TargetFile& file) = nullptr;
  /// For any other file, such as an image. Null if it is not of this kind.
  std::unique_ptr<Blueprint> (*open_file)(const Options& options,
                                          const TargetFile& file) = nullptr;

  /// Whether a file's text holds a target of this kind together with its input.
  bool (*is_report)(std::string_view text) = nullptr;
  /// For a report with several inputs, the options that choose each. Otherwise
  /// just `options`.
  std::vector<Options> (*parts_of_report)(const Options& options,
                                          std::string_view text) = nullptr;
  /// Whether a file is one of its own that no output may replace.
  bool (*is_irreplaceable)(const support::Path& file) = nullptr;
  /// What its Exporter may be asked for.
  std::vector<std::string> export_formats;
  /// For `ringside inspect`. Nothing if the dump is another kind's. The target
  /// is what --image names, or empty.
  std::optional<Inspection> (*inspect)(const DumpFiles& files,
                                       const Options& options) = nullptr;
  /// Those of its settings that `inspect` has flags for.
  std::span<const Setting> dump_settings;
  /// Adds commands of its own, to `ringside` or to its debugger.
  void (*add_commands)(cli::CommandLine& line) = nullptr;
};

}  // namespace ringside::target
