#include "harness/campaign/campaign.h"
#include "harness/campaign/folder.h"
#include "harness/cli/common.h"
#include "harness/cli/duration.h"
#include "harness/cli/progress.h"
#include "harness/libvirt/commands.h"
#include "harness/libvirt/kind.h"
#include "harness/support/json_file.h"

namespace ringside::cli {
namespace {

support::Path choose_folder(const Arguments& arguments,
                            const std::string& name) {
  if (!arguments.output.empty()) {
    return arguments.output;
  }
  if (campaign::Folder::holds_campaign(arguments.target.target)) {
    return arguments.target.target;
  }
  const support::Path parent = "ringside-out";
  support::Path folder = parent / name;
  for (unsigned number = 2; exists(folder); ++number) {
    folder = parent / fmt::format("{}-{}", name, number);
  }
  return folder;
}

double per_execution(std::uint64_t amount, const campaign::Status& status) {
  return static_cast<double>(amount) /
         std::max<std::uint64_t>(status.executions, 1);
}

nlohmann::json to_json(const campaign::Status& status,
                       const support::Path& folder) {
  auto list = nlohmann::json::array();
  for (const findings::Finding& finding : status.findings) {
    list.push_back(summarize(finding));
  }
  return {{"executions", status.executions},
          {"execs_per_second", status.rate()},
          {"stability", status.stability.value_or(100)},
          {"corpus", status.corpus},
          {"findings", list},
          {"folder", absolute(folder).string()},
          {"seconds", status.seconds},
          {"edges", status.edges},
          {"working_share", per_execution(status.did_work, status)},
          {"failing_share", per_execution(status.failed, status)},
          {"resident_mib", status.resident_bytes / 1048576.0},
          {"prefix_cache",
           {{"saved_share", status.saved_share()},
            {"checkpoints", status.checkpoints},
            {"evictions", status.evictions},
            {"peak_mib", status.checkpoint_bytes / 1048576.0}}},
          {"note", status.note},
          {"microseconds",
           {{"afl", per_execution(status.waiting, status) / 1000},
            {"restore", per_execution(status.restoring, status) / 1000},
            {"run", per_execution(status.running, status) / 1000}}}};
}

std::string to_text(const campaign::Status& status,
                    const support::Path& folder) {
  std::string text = proxy::printable(
      fmt::format("{} executions in {} ({:.0f} a second), {} edges, corpus {}, "
                  "stability {:.1f}%\n"
                  "{} finding{} in {}\n",
                  status.executions, format_duration(status.seconds),
                  status.rate(), status.edges, status.corpus,
                  status.stability.value_or(100), status.findings.size(),
                  status.findings.size() == 1 ? "" : "s", folder.string()));
  for (const findings::Finding& finding : status.findings) {
    text += describe(finding);
  }
  return text;
}

libvirt::Summary fuzz_one(const Arguments& arguments) {
  campaign::Settings settings{
      .time = arguments.time ? std::optional(parse_duration(*arguments.time))
                             : std::nullopt,
      .executions = arguments.executions,
      .seed = arguments.seed,
      .jobs = arguments.jobs,
      .until_finding = arguments.until_finding,
      .sanitize_corpus = !arguments.skip_sanitizer,
      .prefix_budget = prefix_budget(arguments),
  };
  Job job;
  if (arguments.seeds) {
    Arguments with_seeds = arguments;
    with_seeds.inputs = {*arguments.seeds};
    job = open_job(with_seeds);
    settings.seeds.emplace();
    for (NamedInput& seed : job.inputs) {
      settings.seeds->push_back(std::move(seed.input));
    }
  } else {
    job.blueprint = open_target(arguments.target);
  }
  settings.folder = choose_folder(arguments, job.blueprint->name());
  warn_if_uncontained();
  const campaign::Status status = [&] {
    Progress progress(settings.time);
    campaign::Status last =
        campaign::run(*job.blueprint, settings,
                      [&](const campaign::Status& now) { progress.show(now); });
    progress.show_note(last);
    return last;
  }();
  return {to_json(status, settings.folder), to_text(status, settings.folder)};
}

}  // namespace

int fuzz(const Arguments& arguments) {
  const auto domain = arguments.target.setting(libvirt::kDeviceFlag)
                          ? std::nullopt
                          : libvirt::find_domain(arguments.target.target);
  const auto [json, text] =
      domain ? libvirt::fuzz_all(*domain, arguments,
                                 choose_folder(arguments, "domain"), fuzz_one)
             : fuzz_one(arguments);
  print(arguments.json ? support::json_text(json) : text);
  return json.at("findings").empty() ? kNothingFound : kFound;
}

}  // namespace ringside::cli
