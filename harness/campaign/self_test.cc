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

/// A short search for inputs that each cover something else.
std::vector<target::Input> find_inputs(worker::Worker& worker) {
  constexpr std::size_t kInputs = 8;
  constexpr unsigned kMostTries = 40'000;
  const proxy::Codec& format = worker.blueprint().format();
  const auto mutator = format.mutator(proxy::afl::Link::kNone);
  proxy::Random random(1);
  proxy::Bytes bytes = format.empty_input();
  std::set<Essence> seen = {essence_of(worker.explain({bytes}))};
  std::vector<target::Input> inputs;
  for (unsigned i = 0; i < kMostTries && inputs.size() < kInputs; ++i) {
    bytes = mutator->mutate({bytes, {}, random});
    // Several mutations apart, so that later ones are a good deal longer.
    if (i % kInputs == 0 &&
        seen.insert(essence_of(worker.explain({bytes}))).second) {
      inputs.push_back({bytes});
    }
  }
  return inputs;
}

}  // namespace

std::size_t compare_with_fresh_processes(const target::Blueprint& blueprint,
                                         std::size_t most) {
  std::vector<target::Input> inputs = blueprint.start_inputs();
  worker::Worker worker(blueprint);
  if (inputs.empty()) {
    inputs = find_inputs(worker);
  }
  inputs.resize(std::min(inputs.size(), most));
  inputs.push_back({blueprint.format().empty_input()});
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
