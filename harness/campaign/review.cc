#include "harness/campaign/review.h"

#include <fmt/core.h>

#include <map>

#include "harness/campaign/history.h"
#include "harness/campaign/runner.h"
#include "harness/campaign/shell.h"
#include "harness/catalog/open.h"
#include "harness/findings/finding.h"
#include "harness/worker/worker.h"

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
      {"Stability", fmt::format("{:.1f}%", total.stability.value_or(100))},
      {"Ringside", RINGSIDE_VERSION}};
  for (const AflSample& sample : History::read(folder)) {
    page.history.push_back(
        {sample.seconds, sample.edges, sample.execs_per_second, sample.corpus});
  }
}

}  // namespace

coverage::Summary measure_coverage(const Folder& folder) {
  const auto blueprint =
      catalog::open({.target = folder.path(), .profile = true});
  const std::string model = folder.model();
  worker::Worker worker(*blueprint);
  worker.model(model);
  for (const support::Path& file : folder.corpus()) {
    worker.explain({blueprint->load_input(file).bytes, model});
  }
  return blueprint->read_coverage(worker.write_coverage());
}

report::Page make_page(const Folder& folder) {
  const auto blueprint = catalog::open({folder.path()});
  report::Page page{blueprint->name()};
  add_statistics(folder, page);
  for (const findings::Finding& finding :
       findings::load_all(folder.findings())) {
    const support::Path path =
        folder.findings().filename() / finding.folder.filename();
    page.findings.push_back(
        {path, finding.execution,
         blueprint->format().to_text(
             blueprint->load_input(finding.minimal_input()).bytes),
         finding.reproduced, finding.hits,
         "ringside run " + quoted_for_shell(path)});
  }
  const coverage::Summary summary = measure_coverage(folder);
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
