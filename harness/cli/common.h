#pragma once

#include <memory>
#include <string_view>

#include "harness/cli/commands.h"
#include "harness/support/note.h"

namespace ringside::cli {

/// To stdout, which must take all of it.
void print(std::string_view text);
using support::note;
/// To the file that -o names, or else to stdout.
void deliver(const Arguments& arguments, std::string_view text);

/// Opens the target and prints its notes.
std::unique_ptr<target::Blueprint> open_target(const target::Options& options);
/// Says so if a target cannot be fully contained here.
void warn_if_uncontained();

struct NamedInput {
  std::string name;
  target::Input input;
};

/// A target with inputs for it, all read before any is run.
struct Job {
  std::unique_ptr<target::Blueprint> blueprint;
  std::vector<NamedInput> inputs;
};

/// Reads TARGET and INPUT.... A folder stands for the files in it. A finding or
/// a report needs no INPUT, since it carries its own.
Job open_job(const Arguments& arguments, bool as_dumps = false,
             bool as_seeds = false);
/// The same, for commands that take one input.
Job open_single_job(const Arguments& arguments, bool as_dump = false);

/// Whether it names a finding or a report, which has its own target.
bool carries_its_target(const std::string& name);

/// Says so if failing inputs have not been confirmed yet. Empty for none.
std::string describe_unconfirmed(std::size_t count,
                                 const support::Path& folder);

/// The bytes that a prefix tree may hold. 0 for no tree.
std::size_t prefix_budget(const Arguments& arguments);

}  // namespace ringside::cli
