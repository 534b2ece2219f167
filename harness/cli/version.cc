#include "harness/cli/version.h"

#include <fmt/core.h>

#include "harness/campaign/afl_job.h"
#include "harness/support/installation.h"
#include "proxy/text.h"

namespace ringside::cli {
namespace {

std::string or_missing(std::string (*version)()) {
  try {
    return proxy::printable(version());
  } catch (const std::runtime_error&) {
    return "not found";
  }
}

}  // namespace

std::string versions() {
  return fmt::format("ringside {}\nQEMU {}\nAFL++ {}", RINGSIDE_VERSION,
                     or_missing([] { return support::qemu_version(); }),
                     or_missing(campaign::afl_version));
}

}  // namespace ringside::cli
