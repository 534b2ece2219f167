#pragma once

#include <memory>

#include "harness/target/blueprint.h"

namespace ringside::catalog {

/// Finds out what kind of target `options.target` names, and reads it. A folder
/// stands for the target.yml in it. Throws UserError.
std::unique_ptr<target::Blueprint> open(const target::Options& options);

/// Whether the file is a pasted bug report with a QEMU command line.
bool is_report(const support::Path& file);

}  // namespace ringside::catalog
