#include "harness/catalog/open.h"
#include "harness/cli/common.h"
#include "harness/support/json_file.h"
#include "harness/support/qemu_builds.h"
#include "harness/target/execution_json.h"
#include "harness/worker/worker.h"

namespace ringside::cli {
namespace {

/// Findings and reports each run on their own target, unless another is named.
/// Of `run out/findings/*`, the first is no more the target than the rest.
std::vector<Arguments> split(const Arguments& arguments) {
  const std::string& target = arguments.target.target;
  const bool is_listed = carries_its_target(target);

  std::vector<Arguments> parts;
  Arguments rest = arguments;
  rest.inputs.clear();
  const Arguments bare = rest;
  const auto add_alone = [&](const std::string& name) {
    parts.push_back(bare);
    parts.back().target.target = name;
  };
  for (const std::string& name : arguments.inputs) {
    if (is_listed && carries_its_target(name)) {
      if (parts.empty()) {
        add_alone(target);
      }
      add_alone(name);
    } else if (catalog::takes_the_place_of(name, target)) {
      parts.push_back(bare);
      parts.back().inputs = {name};
    } else {
      rest.inputs.push_back(name);
    }
  }
  if (parts.empty() || !rest.inputs.empty()) {
    parts.push_back(std::move(rest));
  }
  return parts;
}

/// True if an input fails.
bool run_job(const Job& job, const Arguments& arguments) {
  worker::Worker worker(*job.blueprint);
  bool found = false;
  for (const auto& [name, input] : job.inputs) {
    for (unsigned round = 0; round < arguments.repeat; ++round) {
      const target::Execution execution = worker.explain(input);
      found |= is_finding(execution.verdict);
      if (arguments.json) {
        nlohmann::json line = execution;
        line["input"] = name;
        print(support::json_text(line));
      } else {
        print(proxy::printable(name) + ": " + explain(execution));
      }
    }
  }
  return found;
}

}  // namespace

int run(const Arguments& arguments) {
  std::vector<Job> jobs;
  for (Arguments& part : split(arguments)) {
    const std::string first =
        part.inputs.empty() ? part.target.target : part.inputs.front();
    const bool is_own = part.inputs.empty() ||
                        catalog::takes_the_place_of(first, part.target.target);
    const std::vector<target::Options> scripts =
        is_own ? catalog::parts_of(first, part.target)
               : std::vector{part.target};
    for (std::size_t i = 0; i < scripts.size(); ++i) {
      part.target = scripts[i];
      Job& job = jobs.emplace_back(open_job(part, arguments.format == "dump"));
      if (job.inputs.empty()) {
        throw proxy::UserError(first, "", "the folder holds no inputs");
      }
      if (scripts.size() > 1) {
        job.inputs[0].name += fmt::format(", script {}", i + 1);
      }
    }
  }
  warn_if_uncontained();
  bool found = false;
  for (const Job& job : jobs) {
    const std::string flavour = job.blueprint->flavour();
    if (!support::is_being_bisected(flavour)) {
      found |= run_job(job, arguments);
      continue;
    }
    try {
      support::build_flavour(flavour);
      found |= run_job(job, arguments);
    } catch (const std::runtime_error& error) {
      note(error.what());
      return kCannotTell;
    }
  }
  return found ? kFound : kNothingFound;
}

}  // namespace ringside::cli
