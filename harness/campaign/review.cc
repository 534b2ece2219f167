#include "harness/campaign/review.h"

#include <fmt/core.h>

#include <map>

#include "harness/campaign/history.h"
#include "harness/campaign/runner.h"
#include "harness/campaign/sources.h"
#include "harness/catalog/open.h"
#include "harness/findings/finding.h"
#include "harness/support/shell.h"
#include "harness/target/capabilities.h"
#include "harness/worker/worker.h"
#include "proxy/error.h"

namespace ringside::campaign {
namespace {

void add_statistics(const Folder& folder, report::Page& page) {
  const Runner total = add_up(read_runners(folder));
  page.facts = {
      {"Executions", std::to_string(total.executions)},
      {"Time", fmt::format("{:.0f} s", total.seconds)},
      {"Executions a second",
       fmt::format("{:.0f}", total.executions / std::max(total.seconds, 1.0))},
      {"Jobs", std::to_string(total.jobs)},
      {"Edges", std::to_string(total.edges)},
      {"Corpus", std::to_string(folder.corpus().size())},
      {"Stability", total.stability ? fmt::format("{:.1f}%", *total.stability)
                                    : "not measured"},
      {"Ringside", RINGSIDE_VERSION}};
  for (const AflSample& sample : History::read(folder)) {
    page.history.push_back(
        {sample.seconds, sample.edges, sample.execs_per_second, sample.corpus});
  }
}

/// Only to be looked at.
std::unique_ptr<target::Blueprint> peek_at(const Folder& folder) {
  return catalog::open({.target = folder.path(), .vetted = true});
}

bool is_attached(const target::Blueprint& blueprint) {
  return blueprint.remote() != nullptr && blueprint.remote()->is_attached();
}

/// The counts are the worker's, and go with it. So an input that kills it is
/// left out, and those before it run again.
void run_findings(const Folder& folder, const std::string& model,
                  worker::Worker& worker) {
  std::vector<std::pair<target::Input, target::Patience>> inputs;
  for (const findings::Finding& finding :
       findings::load_all(folder.findings()).findings) {
    // A crash may come late, but a hang only goes round again.
    const auto patience = finding.execution.verdict == target::Verdict::kHang
                              ? target::Patience::kHasty
                              : target::Patience::kFull;
    for (target::Input& input : inputs_of(finding, worker.blueprint())) {
      // Another model would need another worker.
      if (input.model.empty() || input.model == model) {
        inputs.emplace_back(target::Input{std::move(input.bytes), model},
                            patience);
      }
    }
  }
  for (auto input = inputs.begin(); input != inputs.end();) {
    worker.explain_with(input->first, input->second);
    if (worker.is_running()) {
      ++input;
    } else {
      inputs.erase(input);
      input = inputs.begin();
    }
  }
}

report::Finding shown(const findings::Finding& finding,
                      const target::Blueprint& blueprint, const Folder& folder,
                      const support::Path& from) {
  const auto inputs = inputs_of(finding, blueprint);
  const support::Path path =
      from / folder.findings().filename() / finding.folder.filename();
  return {
      path,
      finding.execution,
      inputs.empty() ? "" : blueprint.format().to_text(inputs.front().bytes),
      finding.reproduced,
      finding.hits,
      "ringside run " + support::quoted_for_shell(path)};
}

}  // namespace

coverage::Summary measure_coverage(const Folder& folder, bool trust,
                                   Counted counted) {
  if (is_attached(*peek_at(folder))) {
    throw proxy::UserError(
        folder.path(), "",
        "its corpus would overwrite the disk of whichever backend has the "
        "socket now; for coverage, give it as -i to a campaign with --spawn");
  }
  const auto blueprint =
      catalog::open({.target = folder.path(), .profile = true, .trust = trust});
  const std::string model = folder.model();
  worker::Worker worker(*blueprint);
  worker.model(model);
  if (counted == Counted::kCorpusAndFindings) {
    run_findings(folder, model, worker);
  }
  for (const support::Path& file : folder.corpus()) {
    if (const auto input = load_unless_damaged(*blueprint, file)) {
      worker.explain({input->bytes, model});
    }
  }
  return blueprint->read_coverage(worker.write_coverage());
}

report::Finding for_page(const findings::Finding& finding, const Folder& folder,
                         const support::Path& from) {
  return shown(finding, *peek_at(folder), folder, from);
}

report::Page make_page(const Folder& folder, bool trust) {
  const auto blueprint = peek_at(folder);
  report::Page page{blueprint->name()};
  add_statistics(folder, page);
  for (const findings::Finding& finding :
       findings::load_all(folder.findings()).findings) {
    page.findings.push_back(shown(finding, *blueprint, folder, ""));
  }
  if (const std::size_t waiting = folder.waiting(); waiting != 0) {
    page.facts.emplace_back("Failing inputs not yet confirmed",
                            std::to_string(waiting));
  }
  if (is_attached(*blueprint)) {
    page.facts.emplace_back("Coverage", "not measured on a running backend");
    return page;
  }
  const coverage::Summary summary =
      measure_coverage(folder, trust, Counted::kCorpusAndFindings);
  page.coverage_unit = summary.function_unit;
  page.files = summary.files;
  if (summary.blocks) {
    page.facts.emplace_back("Blocks", std::to_string(summary.blocks->size()));
    // The page has one unit, and firmware's functions are counted in bytes.
    std::map<std::string, coverage::Ratio> by_file;
    for (const auto& [name, file, covered] : summary.functions) {
      by_file[file].hit += covered.hit;
      by_file[file].total += covered.total;
    }
    page.files.clear();
    for (const auto& [file, covered] : by_file) {
      page.files.push_back({file, covered});
    }
  }
  for (const auto& [name, file, covered] : summary.functions) {
    if (covered.hit < covered.total) {
      page.gaps.push_back(
          {name, file, covered.total - covered.hit, covered.total});
    }
  }
  return page;
}

}  // namespace ringside::campaign
