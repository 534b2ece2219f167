#include "harness/support/qemu_builds.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "harness/support/installation.h"
#include "harness/support/process.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::support {
namespace {

std::string build_of(const std::string& flavour) {
  const std::size_t at = flavour.find('@');
  return at == flavour.npos ? "" : flavour.substr(at + 1);
}

std::string traits_of(const std::string& flavour) {
  return flavour.substr(0, flavour.find('@'));
}

std::string line_in(const Path& file) {
  constexpr std::size_t kLongest = 4096;
  return std::string(proxy::trim(read_text_file(file, kLongest)));
}

/// Names the source that was given for the build, if any was.
Path origin_record(const std::string& build) {
  return build.empty() ? program_folder() / "qemu-src"
                       : qemu_folder(build) / "origin";
}

std::vector<std::string> arguments_for(const std::string& flavour) {
  std::vector<std::string> words = {"--flavour", traits_of(flavour)};
  if (const std::string build = build_of(flavour); !build.empty()) {
    words.insert(words.begin(), {"--qemu", build});
  }
  return words;
}

}  // namespace

bool is_name_of_a_build(std::string_view name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  return !name.empty() && name.size() <= 64 && is_plain(name[0]) &&
         std::ranges::all_of(name, [&](char c) {
           return is_plain(c) || c == '.' || c == '-' || c == '_';
         });
}

std::vector<std::string> qemu_builds() {
  std::vector<std::string> names = {""};
  for (const Path& folder : folders_in(qemu_folder() / "named")) {
    if (exists(folder / "source/VERSION")) {
      names.push_back(folder.filename());
    }
  }
  return names;
}

Path qemu_folder(const std::string& build) {
  const Path folder = program_folder() / "qemu";
  return build.empty() ? folder : folder / "named" / build;
}

std::string qemu_version(const std::string& build) {
  return line_in(qemu_folder(build) / "source/VERSION");
}

Path flavour_library(const std::string& flavour) {
  const std::string traits = traits_of(flavour);
  return qemu_folder(build_of(flavour)) /
         (traits.ends_with("+stock") ? traits : traits + ".so");
}

std::string options_for(const std::string& flavour) {
  return fmt::to_string(fmt::join(arguments_for(flavour), " "));
}

void ensure_flavour(const std::string& flavour) {
  if (flavour.empty() || exists(flavour_library(flavour))) {
    return;
  }
  if (const std::string build = build_of(flavour);
      !build.empty() && !exists(origin_record(build))) {
    throw proxy::UserError(fmt::format(
        "no QEMU here is named {}; give --qemu default, or {}", build,
        how_to_build("--qemu " + build +
                     (build == "newest" ? "" : " --qemu-src TREE"))));
  }
  build_flavour(flavour);
}

void build_flavour(const std::string& flavour) {
  if (is_installed()) {
    throw proxy::HarnessError(
        fmt::format("QEMU's {} flavour is not installed; {}", flavour,
                    how_to_build(options_for(flavour))));
  }
  std::vector<std::string> arguments = arguments_for(flavour);
  arguments.insert(arguments.begin(),
                   program_folder().parent_path() / "scripts/build");
  Child build({
      .arguments = arguments,
      .fds = {{STDOUT_FILENO, STDERR_FILENO}},
      .orphan_signal = SIGINT,
      .own_group = false,
  });
  if (build.wait() != 0) {
    throw proxy::HarnessError("could not build QEMU's " + flavour + " flavour");
  }
}

bool is_being_bisected(const std::string& flavour) {
  const Path record = origin_record(build_of(flavour));
  if (flavour.empty() || !exists(record)) {
    return false;
  }
  const Path tree = line_in(record);
  return exists(tree / ".git") &&
         capture({{"git", "-C", tree, "bisect", "log"}}).status == 0;
}

}  // namespace ringside::support
