#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/support/files.h"

// The builds of QEMU that scripts/build has made, and their flavours. A flavour
// is named as that script names it, and then `@BUILD` unless it is the
// default's.

namespace ringside::support {

/// What `--qemu` calls the default build. Elsewhere its name is empty.
inline constexpr std::string_view kDefaultQemu = "default";

bool is_name_of_a_build(std::string_view name);

/// The default first.
std::vector<std::string> qemu_builds();
/// Holds each flavour of one build.
Path qemu_folder(const std::string& build = "");
/// Throws UserError if there is no such build.
std::string qemu_version(const std::string& build = "");

/// A library, or for a stock flavour a program.
Path flavour_library(const std::string& flavour);
/// What scripts/build takes to make the flavour.
std::string options_for(const std::string& flavour);

/// Builds the flavour if this is its first use. An installed Ringside cannot,
/// and throws HarnessError.
void ensure_flavour(const std::string& flavour);
/// Brings it up to date with its source. Throws HarnessError.
void build_flavour(const std::string& flavour);

/// Whether the flavour's source is a checkout that `git bisect` is at work in.
bool is_being_bisected(const std::string& flavour);

}  // namespace ringside::support
