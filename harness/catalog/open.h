#pragma once

#include <memory>
#include "harness/target/kind.h"

namespace ringside::catalog {

/// Reads a built-in name, a file, or the folder of a campaign or a finding.
/// Throws UserError.
std::unique_ptr<target::Blueprint> open(const target::Options& options);

/// The kind whose report this is: a file with both a target and its input. Null
/// for any other file.
const target::Kind* kind_of_report(const support::Path& file);

/// The options that choose each of the inputs in `file`, if that is a report.
/// Otherwise just `options`.
std::vector<target::Options> parts_of(const support::Path& file,
                                      const target::Options& options);

/// Whether `file` is a report that runs on its own machine in place of the
/// built-in target `name`.
bool takes_the_place_of(const support::Path& file, std::string_view name);

}  // namespace ringside::catalog
