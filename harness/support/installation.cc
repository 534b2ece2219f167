#include "harness/support/installation.h"

#include <fmt/core.h>

#include "harness/support/process.h"
#include "proxy/error.h"

namespace ringside::support {
namespace {

bool hosts_own_targets = false;

Path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

Path find_program_folder() {
  if (hosts_own_targets) {
    if (const auto ringside = find_program("ringside")) {
      return canonical(*ringside).parent_path();
    }
    throw proxy::HarnessError(
        "ringside is not in PATH, and this program needs its mutator");
  }
  // Tests and benchmarks are built in folders below it.
  Path start = this_program().parent_path();
  for (Path folder = start; folder.has_relative_path();
       folder = folder.parent_path()) {
    if (exists(folder / "ringside-sanitized")) {
      return folder;
    }
  }
  return start;
}

/// The checkout, or PREFIX/share/ringside.
Path data_folder() {
  return is_installed() ? canonical(program_folder() / "share")
                        : program_folder().parent_path();
}

}  // namespace

void host_targets_in_this_program() { hosts_own_targets = true; }

const Path& program_folder() {
  static const Path found = find_program_folder();
  return found;
}

bool is_installed() { return is_symlink(program_folder() / "share"); }

Path worker_program(bool sanitized) {
  return sanitized           ? program_folder() / "ringside-sanitized"
         : hosts_own_targets ? this_program()
                             : program_folder() / "ringside";
}

Path mutator_library() { return program_folder() / "libringside-mutator.so"; }

Path hosted_runtime() { return program_folder() / "libringside-hosted.so"; }

Path corpus_folder(const std::string& target) {
  return data_folder() / "corpus" / target;
}

Path qemu_source(const std::string& recorded) {
  const std::size_t tree = recorded.rfind("/source-");
  return is_installed() && tree != std::string::npos
             ? data_folder() / "qemu" / recorded.substr(tree + 1)
             : Path(recorded);
}

std::string how_to_repair() {
  return is_installed() ? "install Ringside again" : "run scripts/build";
}

std::string how_to_build(const std::string& options) {
  return fmt::format("run 'scripts/build {}'{}", options,
                     is_installed() ? " in a checkout of Ringside, and use "
                                      "that one's build/ringside"
                                    : "");
}

}  // namespace ringside::support
