#include "harness/campaign/runner.h"

#include <algorithm>
#include <cstring>

#include "harness/support/json_file.h"

namespace ringside::campaign {
namespace {

constexpr int kStatusFormat = 1;
constexpr const char* kStatusFile = "status.json";

/// Calls `visit` with the key and the value of each stored field but one.
template <typename R, typename Visit>
void for_each_field(R& runner, const Visit& visit) {
  visit("host", runner.host);
  visit("jobs", runner.jobs);
  visit("rate", runner.rate);
  visit("edges", runner.edges);
  visit("runs", runner.runs);
  visit("restarts", runner.restarts);
  visit("executions", runner.executions);
  visit("seconds", runner.seconds);
  visit("batch", runner.batch);
  visit("batch_executions", runner.batch_executions);
  visit("batch_seconds", runner.batch_seconds);
}

}  // namespace

Runner read_runner(const Folder& folder, const std::string& name) {
  Runner runner{name, folder.is_running(name)};
  const support::Path record = folder.runners() / name / kStatusFile;
  if (!exists(record)) {
    return runner;
  }
  return support::read_unless_damaged(
             record, {1, kStatusFormat},
             [&](const nlohmann::json& json) {
               Runner stored = runner;
               for_each_field(stored, [&](const char* key, auto& value) {
                 json.at(key).get_to(value);
               });
               if (json.contains("stability")) {
                 stored.stability = json.at("stability").get<double>();
               }
               return stored;
             })
      .value_or(runner);
}

std::vector<Runner> read_runners(const Folder& folder) {
  std::vector<Runner> runners;
  for (const support::Path& each : support::folders_in(folder.runners())) {
    if (Runner runner = read_runner(folder, each.filename());
        runner.runs != 0) {
      runners.push_back(std::move(runner));
    }
  }
  std::sort(runners.begin(), runners.end(), [](auto& a, auto& b) {
    return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  return runners;
}

void save(const Folder& folder, const Runner& runner) {
  nlohmann::json json = {{"format", kStatusFormat}};
  for_each_field(
      runner, [&](const char* key, const auto& value) { json[key] = value; });
  if (runner.stability) {
    json["stability"] = *runner.stability;
  }
  support::write_file(folder.runners() / runner.name / kStatusFile,
                      support::json_text(json));
}

Runner add_up(const std::vector<Runner>& runners) {
  Runner total;
  total.running = std::any_of(runners.begin(), runners.end(),
                              [](auto& runner) { return runner.running; });
  // Tasks run side by side, but never beside the local runner.
  double local_seconds = 0;
  for (const Runner& runner : runners) {
    if (runner.running == total.running) {
      total.jobs += runner.jobs;
      total.rate += runner.rate;
    }
    total.edges = std::max(total.edges, runner.edges);
    if (runner.stability) {
      total.stability =
          std::min(*runner.stability, total.stability.value_or(100));
    }
    total.runs += runner.runs;
    total.restarts += runner.restarts;
    total.executions += runner.executions;
    double& seconds =
        runner.name == kLocalRunner ? local_seconds : total.seconds;
    seconds = std::max(seconds, runner.seconds);
  }
  total.seconds += local_seconds;
  if (!total.running) {
    total.rate = total.executions / std::max(total.seconds, 1.0);
  }
  return total;
}

}  // namespace ringside::campaign
