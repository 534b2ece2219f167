#include <fmt/format.h>

#include <functional>

#include "harness/campaign/afl_job.h"
#include "harness/catalog/open.h"
#include "harness/cli/common.h"
#include "harness/sandbox/addresses.h"
#include "harness/sandbox/sandbox.h"
#include "harness/sandbox/view.h"
#include "harness/snapshot/tracker.h"
#include "harness/support/installation.h"
#include "harness/support/json_file.h"
#include "harness/worker/worker.h"

namespace ringside::cli {
namespace {

/// What was found. A check throws if Ringside cannot work with it.
using Lines = std::vector<std::string>;

Lines check_afl() {
  if (!exists(support::mutator_library())) {
    throw proxy::HarnessError("the mutator is missing; " +
                              support::how_to_repair());
  }
  return {campaign::afl_version() +
          ", with core_pattern and the CPU governor left as they are"};
}

std::string flavours_of(const std::string& build) {
  Lines built;
  for (const support::Path& file :
       support::files_in(support::qemu_folder(build))) {
    if (file.extension() == ".so") {
      built.push_back(file.stem());
    }
  }
  return fmt::format("flavours built: {}", fmt::join(built, ", "));
}

Lines check_qemu() {
  Lines lines;
  for (const std::string& build : support::qemu_builds()) {
    target::Options options{"virtio-blk", {.qemu = build}};
    const auto is_built = [&] {
      return exists(
          support::flavour_library(catalog::open(options)->flavour()));
    };
    // The demo builds only that one.
    options.build.known_bugs = !is_built();
    if (!is_built()) {
      throw proxy::HarnessError(
          "libqemu is missing; " +
          (build.empty() ? support::how_to_repair()
                         : support::how_to_build("--qemu " + build)));
    }
    const auto blueprint = catalog::open(options);
    worker::Worker worker(*blueprint);
    worker.explain({blueprint->format().empty_input()});
    lines.push_back(fmt::format("{}{}, and virtio-blk boots",
                                build.empty() ? "" : "--qemu " + build + ": ",
                                worker.identity().qemu_version));
    lines.push_back(flavours_of(build));
  }
  return lines;
}

Lines check_addresses() {
  if (!sandbox::can_fix_addresses()) {
    throw proxy::HarnessError(
        std::string("programs cannot be fuzzed, though all else can: ") +
        sandbox::kHowToFixAddresses +
        ". Until then, a backend with the AddressSanitizer of LLVM 17 or older "
        "needs 'sysctl vm.mmap_rnd_bits=28' to start every time");
  }
  return {"programs run without address randomisation"};
}

Lines check_tracking() {
  Lines lines = {
      fmt::format("{} is in use", name_of(snapshot::choose_tracking()))};
  for (const snapshot::Tracking tracking : snapshot::kTrackings) {
    lines.push_back(fmt::format(
        "{} {}", name_of(tracking),
        works(tracking) ? "works" : "does not work on this kernel"));
  }
  return lines;
}

Lines check_containment() {
  Lines lines = describe(sandbox::probe());
  lines.emplace_back(
      sandbox::views_available()
          ? "spawned backends: a private view, with copies of their files"
          : "spawned backends: no private view, so they need --allow to write; "
            "a view needs user namespaces");
  return lines;
}

Lines check_hosting() {
  if (!exists(support::hosted_runtime())) {
    throw proxy::HarnessError("the runtime for hosted backends is missing; " +
                              support::how_to_repair());
  }
  return {"the runtime for hosted backends is " +
          support::hosted_runtime().string()};
}

}  // namespace

int doctor(const Arguments& arguments) {
  constexpr std::pair<const char*, Lines (*)()> kChecks[] = {
      {"afl++", check_afl},
      {"qemu", check_qemu},
      {"dirty tracking", check_tracking},
      {"containment", check_containment},
      {"addresses", check_addresses},
      {"hosting", check_hosting}};
  auto list = nlohmann::json::array();
  std::string text;
  bool healthy = true;
  for (const auto& [name, check] : kChecks) {
    Lines lines;
    bool ok = true;
    try {
      lines = check();
    } catch (const std::runtime_error& error) {
      lines = {error.what()};
      ok = healthy = false;
    }
    list.push_back({{"name", name}, {"ok", ok}, {"details", lines}});
    text += fmt::format("{:<7} {:<15} {}\n", ok ? "ok" : "FAILED", name,
                        fmt::join(lines, "\n" + std::string(24, ' ')));
  }
  print(arguments.json ? support::json_text({{"ok", healthy}, {"checks", list}})
                       : proxy::printable(text));
  return healthy ? kNothingFound : kHarnessFailed;
}

}  // namespace ringside::cli
