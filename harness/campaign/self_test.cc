#include "harness/campaign/self_test.h"

#include <fmt/core.h>

#include <set>
#include <tuple>

#include "harness/worker/worker.h"
#include "proxy/error.h"

namespace ringside::campaign {
namespace {

using Essence = std::tuple<target::Verdict, std::string, std::uint64_t>;

Essence essence_of(const target::Execution& execution) {
  return {execution.verdict, execution.title, execution.coverage_hash};
}

/// Each is a good deal longer than the last.
std::vector<target::Input> make_up_inputs(const proxy::Codec& format) {
  constexpr std::size_t kInputs = 8;
  constexpr unsigned kMutationsBetween = 8;
  const auto mutator = format.mutator(proxy::afl::Link::kNone);
  proxy::Random random(1);
  proxy::Bytes bytes = format.empty_input();
  std::vector<target::Input> inputs;
  while (inputs.size() < kInputs) {
    for (unsigned i = 0; i < kMutationsBetween; ++i) {
      bytes = mutator->mutate({bytes, {}, random});
    }
    inputs.push_back({bytes});
  }
  return inputs;
}

}  // namespace

std::size_t compare_with_fresh_processes(const target::Blueprint& blueprint,
                                         std::size_t most) {
  std::vector<target::Input> inputs = blueprint.start_inputs();
  if (inputs.empty()) {
    inputs = make_up_inputs(blueprint.format());
  }
  inputs.resize(std::min(inputs.size(), most));
  inputs.push_back({blueprint.format().empty_input()});
  worker::Worker worker(blueprint);
  std::vector<Essence> fresh;
  for (const target::Input& input : inputs) {
    worker.restart();
    fresh.push_back(essence_of(worker.explain(input)));
  }
  if (std::set(fresh.begin(), fresh.end()).size() < 2) {
    throw proxy::HarnessError(blueprint.name() +
                              ": no start input covers more than none does");
  }
  // Backwards and forwards, so that each comes after two others.
  for (std::size_t turn = 0; turn < 2 * inputs.size(); ++turn) {
    const std::size_t i =
        turn < inputs.size() ? inputs.size() - 1 - turn : turn - inputs.size();
    if (essence_of(worker.explain(inputs[i])) != fresh[i]) {
      throw proxy::HarnessError(fmt::format(
          "{}: start input {} runs otherwise after a restore than in a fresh "
          "process, so some of QEMU's state is outside the snapshot",
          blueprint.name(), i + 1));
    }
  }
  return inputs.size();
}

}  // namespace ringside::campaign
