#pragma once

#include "harness/coverage/summary.h"
#include "harness/support/files.h"

namespace ringside::qemu {

/// Reads a raw profile of a libqemu through llvm-cov, for the files that match
/// a glob and in which something ran.
coverage::Summary read_llvm_profile(const support::Path& profile,
                                    const std::string& flavour,
                                    const std::vector<std::string>& globs);

}  // namespace ringside::qemu
