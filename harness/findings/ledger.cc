#include "harness/findings/ledger.h"

#include <algorithm>
#include <set>

#include "harness/support/lock.h"

namespace ringside::findings {

using support::FileLock;

Ledger::Ledger(support::Path folder)
    : folder_(std::move(folder)),
      lock_(folder_.string() + ".lock"),
      findings_(load_all(folder_).findings) {}

std::vector<Finding> Ledger::all() const {
  const std::lock_guard lock(mutex_);
  return findings_;
}

std::optional<Finding> Ledger::find(const std::string& title) const {
  return find_if([&](const auto& known) { return known.title == title; });
}

std::optional<Finding> Ledger::find_if(
    const std::function<bool(const target::Execution&)>& is_wanted) const {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(findings_, is_wanted, &Finding::execution);
  return found != findings_.end() ? std::optional(*found) : std::nullopt;
}

void Ledger::remember(const Finding& finding) {
  const std::lock_guard lock(mutex_);
  std::erase_if(findings_, [&](const Finding& old) {
    return old.folder == finding.folder;
  });
  findings_.push_back(finding);
  rank(findings_);
}

void Ledger::refresh() {
  std::set<support::Path> known;
  {
    const std::lock_guard lock(mutex_);
    for (const Finding& finding : findings_) {
      known.insert(finding.folder);
    }
  }
  for (const support::Path& folder : support::folders_in(folder_)) {
    if (!known.contains(folder) && is_finding_folder(folder)) {
      if (const auto finding = load_unless_damaged(folder)) {
        remember(*finding);
      }
    }
  }
}

Finding Ledger::as_stored(const Finding& finding) {
  return load_unless_damaged(finding.folder).value_or(finding);
}

std::optional<Finding> Ledger::count_locked(const std::string& title) {
  if (!find(title)) {
    refresh();
  }
  std::optional<Finding> finding = find(title);
  if (!finding) {
    return std::nullopt;
  }
  // The user may have moved its folder away.
  const bool is_there = is_finding_folder(finding->folder);
  finding = is_there ? as_stored(*finding) : finding;
  ++finding->hits;
  if (is_there) {
    update(*finding);
  }
  remember(*finding);
  return finding;
}

std::optional<Finding> Ledger::count_hit(const std::string& title) {
  const FileLock lock(lock_);
  return count_locked(title);
}

bool Ledger::add(Finding finding, const target::Blueprint& blueprint,
                 const target::Input& input) {
  const FileLock lock(lock_);
  if (count_locked(finding.execution.title)) {
    return false;
  }
  create(finding, folder_, blueprint, input);
  remember(finding);
  return true;
}

void Ledger::improve(Finding finding, const target::Blueprint& blueprint,
                     const target::Input& minimal) {
  const FileLock lock(lock_);
  if (is_finding_folder(finding.folder)) {
    finding.hits = as_stored(finding).hits;
    store_minimal(finding, blueprint, minimal);
    remember(finding);
  }
}

}  // namespace ringside::findings
