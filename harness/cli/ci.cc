#include <fmt/core.h>

#include "harness/campaign/ci_run.h"
#include "harness/campaign/claim.h"
#include "harness/cli/all_devices.h"
#include "harness/cli/common.h"
#include "harness/cli/duration.h"
#include "harness/cli/fuzz.h"
#include "harness/cli/output.h"
#include "harness/cli/progress.h"
#include "harness/support/files.h"
#include "proxy/text.h"

namespace ringside::cli {
namespace {

using findings::Finding;

struct CiArguments {
  std::vector<std::string> known;
  std::string junit;
};

std::vector<support::Path> places_of_known(const Arguments& arguments,
                                           const CiArguments& own) {
  std::vector<support::Path> places(own.known.begin(), own.known.end());
  for (const std::string& path :
       {arguments.target.target, arguments.seeds.value_or("")}) {
    if (!path.empty() && campaign::Folder::holds_campaign(path)) {
      places.emplace_back(path);
    }
  }
  return places;
}

/// The report of an earlier run does not stay, however this one ends.
void clear_junit(const CiArguments& own) {
  if (!own.junit.empty()) {
    std::error_code ignored;
    create_directories(support::Path(own.junit).parent_path(), ignored);
    if (campaign::is_junit(own.junit)) {
      write_output(own.junit, "");
    }
  }
}

campaign::CiRun check_one(Arguments arguments, const CiArguments& own) {
  if (!arguments.seeds && !arguments.output.empty() &&
      campaign::Folder::holds_campaign(arguments.target.target) &&
      !campaign::Folder::holds_campaign(arguments.output)) {
    arguments.seeds = arguments.target.target;
  }
  Plan plan = make_plan(arguments);
  if (!own.junit.empty()) {
    write_output(own.junit, "");
  }
  const support::Path folder = plan.settings.folder;
  return campaign::explaining_full_disk(folder, [&] {
    Progress progress(plan.settings.time);
    return run_ci(*plan.blueprint, std::move(plan.settings),
                  places_of_known(arguments, own),
                  [&](const campaign::Status& now) { progress.show(now); });
  });
}

/// Each device has an equal share, since each must be replayed.
std::vector<campaign::CiRun> check_all(const AllDevices& all,
                                       const CiArguments& own) {
  for (const std::string& place : own.known) {
    if (!campaign::Rota::is_at(place)) {
      throw proxy::UserError(
          place, "", "what 'all' knows must be a folder that it has made");
    }
  }
  std::vector<campaign::CiRun> runs;
  for (const std::string& name : all.names()) {
    note("checking " + name);
    Arguments one = all.arguments_for(name);
    if (one.time) {
      one.time = std::to_string(std::max<std::int64_t>(
          parse_duration(*one.time).count() / std::ssize(all.names()), 1));
    }
    CiArguments its{.junit = own.junit};
    for (const support::Path place : own.known) {
      if (campaign::Folder::holds_campaign(place / name)) {
        its.known.push_back(place / name);
      }
    }
    runs.push_back(check_one(one, its));
  }
  count_shared_findings_once(runs);
  all.write_page();
  return runs;
}

void add_verdicts(const campaign::CiRun& ci, nlohmann::json& json,
                  std::string& text) {
  json["replayed"] = json["replayed"].get<std::size_t>() + ci.replayed;
  for (const auto& [title, state] : ci.known) {
    using Fate = findings::Triage::Fate;
    if (state == Fate::kInconclusive) {
      json["known"].push_back({{"title", title}, {"still_fails", nullptr}});
      json["inconclusive"].push_back(title);
      text += proxy::printable(fmt::format(
          "inconclusive: {}\n  its input does not fail, but was not seen to "
          "reach the place that did\n",
          title));
    } else {
      const bool fails = state == Fate::kStillFails;
      json["known"].push_back({{"title", title}, {"still_fails", fails}});
      text += proxy::printable(
          fmt::format("{}: {}\n", fails ? "known" : "fixed", title));
    }
  }
  for (const auto* found : {&ci.from_replay, &ci.from_fuzzing}) {
    for (const Finding& finding : *found) {
      json["new"].push_back(findings::summarize(finding));
      text += proxy::printable("new: " + finding.execution.title + '\n');
    }
  }
}

int check_change(const Arguments& arguments, const CiArguments& own) {
  if (!arguments.time && !arguments.executions) {
    throw proxy::UserError("ci needs --time or --executions");
  }
  clear_junit(own);
  std::vector<campaign::CiRun> runs;
  Summary summary;
  if (means_all(arguments)) {
    const AllDevices all(arguments);
    runs = check_all(all, own);
    summary = summarize(all.rota(), arguments.with_doubted);
  } else {
    const campaign::CiRun& ci = runs.emplace_back(check_one(arguments, own));
    summary = {cli::to_json(ci.status, ci.folder),
               cli::to_text(ci.status, ci.folder)};
  }
  if (!own.junit.empty()) {
    support::write_file(own.junit, to_junit(runs));
  }
  summary.json.update({{"replayed", 0},
                       {"known", nlohmann::json::array()},
                       {"inconclusive", nlohmann::json::array()},
                       {"new", nlohmann::json::array()}});
  for (const campaign::CiRun& ci : runs) {
    add_verdicts(ci, summary.json, summary.text);
  }
  summary.found = !std::ranges::all_of(runs, &campaign::CiRun::passed);
  summary.text += summary.found ? "" : "No new finding.\n";
  summary.error.clear();
  return conclude(summary, arguments);
}

}  // namespace

void add_ci(CommandLine& line) {
  const auto own = std::make_shared<CiArguments>();
  CLI::App& command = line.add_with_target(
      "ci", "Replay and fuzz, and fail only on a new finding",
      [own](const Arguments& arguments) {
        return check_change(arguments, *own);
      });
  add_campaign_flags(line, command);
  command
      .add_option("--known", own->known,
                  "A finding, a folder of them or a campaign, whose findings "
                  "are not new")
      ->allow_extra_args(false);
  command.add_option("--junit", own->junit, "Write JUnit XML to this file");
}

}  // namespace ringside::cli
