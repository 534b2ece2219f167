#include "harness/support/installation.h"

#include <unistd.h>

#include <csignal>

#include "harness/support/process.h"
#include "proxy/error.h"

namespace ringside::support {

Path build_folder() {
  // Tests and benchmarks are built in folders below it.
  static const Path found = [] {
    const Path start =
        std::filesystem::read_symlink("/proc/self/exe").parent_path();
    for (Path folder = start; folder.has_relative_path();
         folder = folder.parent_path()) {
      if (exists(folder / "ringside-sanitized")) {
        return folder;
      }
    }
    return Path(start);
  }();
  return found;
}

Path source_folder() { return build_folder().parent_path(); }

Path worker_program(bool sanitized) {
  return build_folder() / (sanitized ? "ringside-sanitized" : "ringside");
}

Path mutator_library() { return build_folder() / "libringside-mutator.so"; }

Path flavour_library(const std::string& flavour) {
  return build_folder() / "qemu" / (flavour + ".so");
}

void ensure_flavour(const std::string& flavour) {
  if (flavour.empty() || exists(flavour_library(flavour))) {
    return;
  }
  Child build({
      .arguments = {source_folder() / "scripts/build", "--flavour", flavour},
      .fds = {{STDOUT_FILENO, STDERR_FILENO}},
      .orphan_signal = SIGINT,
      .own_group = false,
  });
  if (build.wait() != 0) {
    throw proxy::HarnessError("could not build QEMU's " + flavour + " flavour");
  }
}

}  // namespace ringside::support
