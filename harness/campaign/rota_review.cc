#include "harness/campaign/rota_review.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/campaign/review.h"
#include "harness/campaign/runner.h"

namespace ringside::campaign {

RotaReview review(const Rota& rota) {
  RotaReview all;
  for (const Standing& standing : rota.standings()) {
    report::DeviceRow& row = all.rows.emplace_back(report::DeviceRow{
        .name = standing.name,
        .branches = standing.branches.value_or(coverage::Ratio()),
        .error = standing.error});
    if (!Folder::holds_campaign(rota.campaign_of(standing.name))) {
      continue;
    }
    const Folder folder = Folder::open(rota.campaign_of(standing.name));
    const Runner total = add_up(read_runners(folder));
    row.seconds = total.seconds;
    row.executions = total.executions;
    row.stability = total.stability;
    all.unconfirmed += folder.waiting();
    for (findings::Finding& finding :
         findings::load_all(folder.findings()).findings) {
      auto same = std::ranges::find_if(all.findings, [&](const auto& other) {
        return other.finding.execution.title == finding.execution.title;
      });
      if (same == all.findings.end()) {
        same = all.findings.insert(same, {std::move(finding)});
      } else {
        same->finding.hits += finding.hits;
      }
      same->targets.push_back(standing.name);
      row.findings.push_back(same - all.findings.begin() + 1);
    }
  }
  return all;
}

void measure_branches(const Rota& rota, const std::string& name, bool trust) {
  if (!Folder::holds_campaign(rota.campaign_of(name))) {
    return;
  }
  coverage::Ratio sum;
  for (const coverage::FileCoverage& file :
       measure_coverage(Folder::open(rota.campaign_of(name)), trust,
                        Counted::kCorpus)
           .files) {
    sum.hit += file.branches.value_or(coverage::Ratio()).hit;
    sum.total += file.branches.value_or(coverage::Ratio()).total;
  }
  Standing standing = rota.standing_of(name);
  standing.branches = sum;
  rota.save(standing);
}

report::DevicesPage make_page(const Rota& rota, const RotaReview& reviewed) {
  report::DevicesPage page{reviewed.rows};
  for (const auto& [finding, targets] : reviewed.findings) {
    report::Finding& shown = page.findings.emplace_back(
        for_page(finding, Folder::open(rota.campaign_of(targets.front())),
                 targets.front()));
    shown.execution.details.push_back(
        fmt::format("seen on {}", fmt::join(targets, ", ")));
  }
  return page;
}

}  // namespace ringside::campaign
