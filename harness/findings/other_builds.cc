#include "harness/findings/other_builds.h"

#include <algorithm>
#include <cstring>

#include "harness/support/installation.h"
#include "proxy/error.h"

namespace ringside::findings {
namespace {

using Fate = OnOtherBuild::Fate;

std::string name_of(const std::string& build) {
  return build.empty() ? std::string(support::kDefaultQemu) : build;
}

}  // namespace

OtherBuilds::OtherBuilds(const target::Blueprint& blueprint, Open open,
                         Start start)
    : blueprint_(blueprint), open_(std::move(open)), start_(std::move(start)) {
  for (const std::string& build : support::qemu_builds()) {
    if (!blueprint.flavour().empty() &&
        build != blueprint.options().build.qemu_name() &&
        can_run(options_for(build, {}))) {
      builds_[build] = support::qemu_version(build);
    }
  }
}

target::Options OtherBuilds::options_for(
    const std::string& build, const target::Execution& failure) const {
  target::Options options = blueprint_.options();
  options.build = {.sanitize = failure.from_sanitizer,
                   .qemu = name_of(build),
                   .overrides_file = true};
  options.vetted = true;
  return options;
}

bool OtherBuilds::can_run(const target::Options& options) const {
  return exists(
      support::flavour_library(options.flavour(blueprint_.hosting().qemu)));
}

bool OtherBuilds::have_news_for(const Finding& finding) const {
  return std::ranges::any_of(builds_, [&](const auto& build) {
    const auto tried = std::ranges::find(
        finding.other_builds, name_of(build.first), &OnOtherBuild::build);
    return tried == finding.other_builds.end() ||
           tried->version != build.second ||
           (tried->fate == Fate::kNotTried &&
            can_run(options_for(build.first, finding.execution)));
  });
}

void OtherBuilds::try_on(const target::Options& options,
                         const target::Execution& failure,
                         const target::Input& input,
                         OnOtherBuild& result) const {
  const auto other = open_(options);
  const auto worker = start_(*other);
  const target::Execution there = worker->explain(input);
  if (!is_finding(there.verdict)) {
    const std::string own =
        support::qemu_version(blueprint_.options().build.qemu_name());
    const bool is_older = strverscmp(result.version.c_str(), own.c_str()) < 0;
    result.fate = !worker->reaches(input, failure) ? Fate::kNotReached
                  : is_older                       ? Fate::kNotYetThere
                                                   : Fate::kFixed;
  } else if (there.title == failure.title) {
    result.fate = Fate::kStillFails;
  } else {
    result.fate = Fate::kFailsOtherwise;
    result.detail = there.title;
  }
}

std::vector<OnOtherBuild> OtherBuilds::try_on_each(
    const target::Execution& failure, const target::Input& input) const {
  std::vector<OnOtherBuild> results;
  for (const auto& [build, version] : builds_) {
    OnOtherBuild& result =
        results.emplace_back(OnOtherBuild{name_of(build), version});
    const target::Options options = options_for(build, failure);
    if (!can_run(options)) {
      result.detail = "its sanitized flavour is not built";
      continue;
    }
    try {
      try_on(options, failure, input, result);
    } catch (const proxy::UserError&) {
      result.detail = "it refuses the target";
    } catch (const proxy::HarnessError&) {
      result.detail = "the target does not start there";
    }
  }
  return results;
}

}  // namespace ringside::findings
