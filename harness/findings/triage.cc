#include "harness/findings/triage.h"

#include <algorithm>

#include "harness/catalog/open.h"
#include "harness/findings/minimize.h"
#include "proxy/error.h"

namespace ringside::findings {
namespace {

/// Crashes need far less. `ringside minimize` can take a hang further.
constexpr std::chrono::seconds kMinimizeLimit{15};

}  // namespace

Triage::Triage(const target::Blueprint& blueprint,
               const target::Blueprint* sanitized, support::Path folder,
               std::map<std::string, std::string> versions)
    : worker_(blueprint),
      remote_(blueprint.remote()),
      sanitized_(sanitized != nullptr
                     ? std::make_unique<worker::Worker>(*sanitized)
                     : nullptr),
      folder_(std::move(folder)),
      versions_(std::move(versions)),
      findings_(load_all(folder_)) {}

std::vector<Finding> Triage::findings() const {
  const std::lock_guard lock(mutex_);
  return findings_;
}

Finding* Triage::count_hit(const std::string& title) {
  const std::lock_guard lock(mutex_);
  for (Finding& finding : findings_) {
    if (finding.execution.title == title) {
      ++finding.hits;
      update(finding);
      return &finding;
    }
  }
  return nullptr;
}

void Triage::rest() {
  if (remote_ != nullptr) {
    worker_.restart();
  }
}

void Triage::note_reach(Finding& finding, const target::Input& input) {
  const bool guest = remote_->needs_only_a_guest(input);
  finding.needs = guest ? "guest" : "front end";
  const auto options = remote_->through_qemu();
  if (remote_->is_through_qemu()) {
    finding.through_qemu = true;
  } else if (guest && finding.reproduced && options) {
    rest();
    try {
      const auto blueprint = catalog::open(*options);
      finding.through_qemu = worker::Worker(*blueprint).explain(input).title ==
                             finding.execution.title;
    } catch (const proxy::HarnessError& error) {
      finding.execution.details.push_back(
          std::string("it could not be tried through QEMU: ") + error.what());
    }
  }
}

void Triage::store(Finding finding, const target::Blueprint& blueprint,
                   const target::Input& original,
                   const target::Input& minimal) {
  finding.versions = versions_;
  if (remote_ != nullptr) {
    std::erase_if(finding.versions, [](auto& v) { return v.second.empty(); });
    note_reach(finding, minimal);
  }
  create(finding, folder_, blueprint, original, minimal);
  const std::lock_guard lock(mutex_);
  findings_.push_back(std::move(finding));
  rank(findings_);
}

void Triage::add(worker::Worker& worker, const target::Input& input,
                 const target::Execution& execution, double seconds) {
  if (count_hit(execution.title) != nullptr) {
    return;
  }
  Finding finding{.execution = execution, .seconds = seconds};
  worker.restart();
  target::Input minimal = input;
  if (remote_ != nullptr && remote_->is_ended_by(execution)) {
    store(std::move(finding), worker.blueprint(), input, minimal);
    target_ended_ = true;
    return;
  }
  finding.reproduced = worker.explain(input).title == execution.title;
  if (finding.reproduced) {
    const target::Input smaller =
        minimize(worker, input, execution, kMinimizeLimit);
    worker.restart();
    if (auto again = worker.explain(smaller); again.title == execution.title) {
      minimal = smaller;
      finding.execution = std::move(again);
    }
  }
  store(std::move(finding), worker.blueprint(), input, minimal);
}

bool Triage::check(const target::Input& input, double seconds) {
  if (target_ended_) {
    return false;
  }
  const target::Execution execution = worker_.explain(input);
  if (!is_finding(execution.verdict)) {
    return false;
  }
  // One memory error has many symptoms, and the sanitizer sees it at its
  // source.
  if (sanitized_ && execution.verdict == target::Verdict::kCrash) {
    const target::Execution closer = sanitized_->explain(input);
    if (closer.from_sanitizer) {
      add(*sanitized_, input, closer, seconds);
      return true;
    }
  }
  add(worker_, input, execution, seconds);
  return true;
}

void Triage::check_sanitized(const target::Input& input, double seconds) {
  if (sanitized_) {
    const target::Execution execution = sanitized_->explain(input);
    if (is_finding(execution.verdict)) {
      add(*sanitized_, input, execution, seconds);
    }
  }
}

void Triage::keep_unreproduced(const target::Input& input,
                               const target::Execution& seen, double seconds) {
  if (const Finding* known = count_hit(seen.title)) {
    worker_.blueprint().save_input(
        input,
        known->folder / ("another-" + std::to_string(known->hits) + ".input"));
  } else {
    store({.execution = seen, .seconds = seconds}, worker_.blueprint(), input,
          input);
  }
}

void Triage::confirm_remote(const target::Input& input,
                            const Sighting& sighting, double seconds) {
  const auto is_known = [&](const Finding& finding) {
    return finding.reproduced &&
           finding.execution.title == sighting.execution.title;
  };
  if (std::any_of(findings_.begin(), findings_.end(), is_known)) {
    count_hit(sighting.execution.title);
  } else if (remote_->is_ended_by(sighting.execution)) {
    keep_unreproduced(sighting.history, sighting.execution, seconds);
    target_ended_ = true;
  } else if (!check(input, seconds) && !check(sighting.history, seconds)) {
    keep_unreproduced(sighting.history, sighting.execution, seconds);
  }
  rest();
}

void Triage::confirm(const target::Input& input, target::Verdict seen,
                     double seconds) {
  if (target_ended_) {
    return;
  }
  const support::Path campaign = folder_.parent_path();
  if (const auto sighting = find_sighting(campaign, input.bytes)) {
    confirm_remote(input, *sighting, seconds);
    drop_sighting(campaign, input.bytes);
    return;
  }
  const bool known =
      seen == target::Verdict::kHang &&
      count_hit(worker_.explain(input, target::Patience::kHasty).title) !=
          nullptr;
  if (!known && !check(input, seconds)) {
    keep_unreproduced(
        input, {seen, std::string(name_of(seen)) + " that did not reproduce"},
        seconds);
  }
  rest();
}

}  // namespace ringside::findings
