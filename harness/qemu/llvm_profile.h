#pragma once

#include "harness/coverage/summary.h"
#include "harness/support/files.h"

namespace ringside::qemu {

/// Beside a profile, with a line for each source that made a device or that an
/// input ran. Others run too, since every device registers its type.
inline support::Path list_of_files_used(const support::Path& profile) {
  return profile.string() + ".files";
}

/// Reads a raw profile of a libqemu through llvm-cov, for the files that match
/// a glob and in which something ran. With no globs, for those that were used.
coverage::Summary read_llvm_profile(const support::Path& profile,
                                    const std::string& flavour,
                                    std::vector<std::string> globs);

}  // namespace ringside::qemu
