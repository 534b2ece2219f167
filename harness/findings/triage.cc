#include "harness/findings/triage.h"

#include "harness/findings/minimize.h"

namespace ringside::findings {
namespace {

/// Crashes need far less. `ringside minimize` can take a hang further.
constexpr std::chrono::seconds kMinimizeLimit{15};

}  // namespace

Triage::Triage(const target::Blueprint& blueprint,
               const target::Blueprint* sanitized, support::Path folder,
               std::map<std::string, std::string> versions)
    : worker_(blueprint),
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

void Triage::store(Finding finding, const target::Blueprint& blueprint,
                   const target::Input& original,
                   const target::Input& minimal) {
  finding.versions = versions_;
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
  finding.reproduced = worker.explain(input).title == execution.title;
  target::Input minimal = input;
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

void Triage::confirm(const target::Input& input, target::Verdict seen,
                     double seconds) {
  if (seen == target::Verdict::kHang &&
      count_hit(worker_.explain(input, target::Patience::kHasty).title) !=
          nullptr) {
    return;
  }
  if (check(input, seconds)) {
    return;
  }
  const target::Execution lost{
      seen, std::string(name_of(seen)) + " that did not reproduce"};
  if (const Finding* known = count_hit(lost.title)) {
    worker_.blueprint().save_input(
        input,
        known->folder / ("another-" + std::to_string(known->hits) + ".input"));
  } else {
    store({.execution = lost, .seconds = seconds}, worker_.blueprint(), input,
          input);
  }
}

}  // namespace ringside::findings
