#include "harness/findings/ledger.h"

#include <algorithm>
#include <set>

#include "harness/support/lock.h"

namespace ringside::findings {

using support::FileLock;

Ledger::Ledger(support::Path folder)
    : folder_(std::move(folder)),
      lock_(folder_.string() + ".lock"),
      findings_(load_all(folder_)) {}

std::vector<Finding> Ledger::all() const {
  const std::lock_guard lock(mutex_);
  return findings_;
}

std::size_t Ledger::size() const {
  const std::lock_guard lock(mutex_);
  return findings_.size();
}

std::optional<Finding> Ledger::find(const std::string& title) const {
  const std::lock_guard lock(mutex_);
  for (const Finding& finding : findings_) {
    if (finding.execution.title == title) {
      return finding;
    }
  }
  return std::nullopt;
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
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (!known.contains(entry.path()) &&
        !entry.path().filename().string().starts_with('.') &&
        is_finding_folder(entry.path())) {
      remember(load(entry.path()));
    }
  }
}

std::optional<Finding> Ledger::count_locked(const std::string& title) {
  if (!find(title)) {
    refresh();
  }
  std::optional<Finding> finding = find(title);
  // The user may have moved its folder away.
  if (finding && is_finding_folder(finding->folder)) {
    finding = load(finding->folder);
    ++finding->hits;
    update(*finding);
    remember(*finding);
  }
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
    finding.hits = load(finding.folder).hits;
    store_minimal(finding, blueprint, minimal);
    remember(finding);
  }
}

}  // namespace ringside::findings
