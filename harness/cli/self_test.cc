#include "harness/campaign/self_test.h"

#include <fmt/core.h>

#include "harness/cli/common.h"
#include "proxy/text.h"

namespace ringside::cli {

int self_test(const Arguments& arguments) {
  // Between them they have a disk, a network, a display, threads and DMA.
  const std::vector<std::string> sample = {"virtio-blk", "virtio-net",
                                           "virtio-gpu", "virtio-9p", "nvme"};
  constexpr std::size_t kInputsOfASample = 5;
  const bool is_sample = arguments.inputs.empty();
  warn_if_uncontained();
  for (const std::string& name : is_sample ? sample : arguments.inputs) {
    target::Options options = arguments.target;
    options.target = name;
    const std::size_t count = campaign::compare_with_fresh_processes(
        *open_target(options), is_sample ? kInputsOfASample : SIZE_MAX);
    print(proxy::printable(
        fmt::format("{}: {} inputs run as in a fresh process\n", name, count)));
  }
  return kNothingFound;
}

}  // namespace ringside::cli
