#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/target/blueprint.h"

namespace ringside::target {

/// A flag that only some kinds take. What is given for it arrives in
/// Options::settings, under its name.
struct Flag {
  std::string name;  ///< With its dashes.
  /// What --help calls its value. Empty for a switch.
  std::string value;
  std::string help;
};

struct BuiltIn {
  std::string name;
  std::string summary;
};

/// A file that was named as a target.
struct TargetFile {
  support::Path path;
  /// Nothing for a binary file, or one too large to be a target file.
  std::optional<std::string> text;
};

/// A kind of target, as the command line sees it. Any function may be null.
struct Kind {
  std::string name;
  std::vector<Flag> flags;
  /// Whether its built-in names are followed by `-- COMMAND`.
  bool takes_command = false;
  std::vector<BuiltIn> (*built_ins)() = nullptr;

  /// Both give null for a target of another kind, and throw UserError for a
  /// bad one of this kind. Every kind is asked for a name before any for a
  /// file.
  std::unique_ptr<Blueprint> (*open_name)(const Options& options) = nullptr;
  std::unique_ptr<Blueprint> (*open_file)(const Options& options,
                                          const TargetFile& file) = nullptr;
};

}  // namespace ringside::target
