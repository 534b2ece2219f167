#include "harness/campaign/inspector.h"

#include <fstream>
#include <thread>

#include "harness/campaign/store.h"
#include "harness/support/interrupt.h"
#include "harness/support/note.h"
#include "harness/target/capabilities.h"
#include "proxy/error.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using support::Path;

constexpr const char* kDoneFile = "inspected.txt";

// In seconds of work. Other work leaves a reserve for suspects, and once it has
// stopped waits for a fair stretch, since a pause costs a backend its start.
constexpr double kMostCredit = 2;
constexpr double kReserve = 0.5;
constexpr double kCreditToGoOn = 1.5;
/// Each finding of a backend that we start takes several starts, of seconds
/// each. Without this, the first would wait for minutes.
constexpr double kHeadStart = 30;
/// A crash is minimised with trials far shorter than this, and is soon done.
constexpr auto kSlowTrial = 5ms;

double first_credit(const target::Blueprint& blueprint) {
  const target::Remote* remote = blueprint.remote();
  return remote != nullptr && !remote->is_shared() ? kHeadStart : kMostCredit;
}

double seconds_in(Inspector::Clock::duration time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace

Inspector::Inspector(const Folder& folder, findings::Triage& triage,
                     double share)
    : folder_(folder),
      triage_(triage),
      share_(share),
      model_(folder.model()),
      credit_(first_credit(triage.blueprint())) {
  triage_.rest();
  std::ifstream record(folder_.path() / kDoneFile);
  for (std::string line; std::getline(record, line);) {
    inspected_.insert(line);
  }
  thread_ = std::async(std::launch::async, [this] {
    try {
      work();
    } catch (const support::Interrupted&) {
      return;
    }
  });
}

Inspector::~Inspector() { abandoned_ = true; }

void Inspector::add(const std::vector<Path>& files, std::deque<Item>& queue) {
  const std::lock_guard lock(mutex_);
  for (const Path& file : files) {
    queue.push_back({file, seconds_in(Clock::now() - start_)});
    news_.notify_one();
  }
}

void Inspector::add_suspects(const std::vector<Path>& files) {
  add(files, suspects_);
}

void Inspector::add_entries(const std::vector<Path>& files) {
  add(files, entries_);
}

std::optional<Inspector::Item> Inspector::take(std::deque<Item>& queue) {
  const std::lock_guard lock(mutex_);
  if (queue.empty()) {
    return std::nullopt;
  }
  Item item = std::move(queue.front());
  queue.pop_front();
  return item;
}

void Inspector::settle_account(bool worked) {
  const Clock::time_point now = Clock::now();
  const double passed =
      std::max(seconds_in(now - std::exchange(settled_, now)) -
                   excused_seconds_.exchange(0),
               0.0);
  const double cost = worked ? passed : 0;
  seconds_ = seconds_ + cost;
  credit_ = std::min(credit_ + share_ * passed - cost,
                     std::max(credit_, kMostCredit));
}

void Inspector::pause() {
  triage_.rest();
  settle_account(true);
  std::unique_lock lock(mutex_);
  resting_ = true;
  news_.wait_for(lock, 100ms);
  resting_ = held_.load();
  settle_account(false);
}

bool Inspector::await_turn() {
  for (double wanted = kReserve;;) {
    if (abandoned_ || support::interrupted()) {
      throw support::Interrupted();
    }
    settle_account(true);
    const bool last = finishing_;
    if (held_) {
      pause();
    } else if (const auto suspect = last || urgent_ || credit_ > 0
                                        ? take(suspects_)
                                        : std::nullopt) {
      confirm(*suspect);
    } else if (last || credit_ > wanted) {
      return !last || Clock::now() < deadline_.load();
    } else {
      wanted = kCreditToGoOn;
      pause();
    }
  }
}

void Inspector::work() {
  for (;;) {
    const bool last = finishing_;
    if (!await_turn()) {
      return;
    }
    Clock::time_point began = Clock::now();
    const auto go_on = [&] {
      sanitize_for(Clock::now() - began);
      const bool allowed = await_turn();
      began = Clock::now();
      return allowed;
    };
    if (triage_.minimize_next(go_on)) {
      continue;
    }
    if (const auto entry = take(entries_)) {
      sanitize(*entry);
    } else if (last) {
      return;
    } else {
      pause();
    }
  }
}

void Inspector::confirm(const Item& suspect) {
  // Another runner may have taken it over just as this one started.
  if (triage_.target_ended() || !exists(suspect.file)) {
    return;
  }
  // Another may have seen the same.
  const Path kept = folder_.failures() / suspect.file.filename();
  if (!exists(kept)) {
    if (const auto input = load(suspect.file)) {
      triage_.confirm(*input, Store::verdict_of(suspect.file), suspect.seconds);
    }
  }
  rename(suspect.file, kept);
}

void Inspector::sanitize(const Item& entry) {
  if (const std::string name = entry.file.filename();
      !inspected_.contains(name)) {
    if (const auto input = load(entry.file)) {
      triage_.check_sanitized(*input, entry.seconds);
    }
    std::ofstream(folder_.path() / kDoneFile, std::ios::app) << name + '\n';
  }
}

void Inspector::sanitize_for(Clock::duration trial) {
  const Clock::time_point end = Clock::now() + trial;
  while (trial > kSlowTrial && Clock::now() < end && !held_) {
    const auto entry = take(entries_);
    if (!entry) {
      return;
    }
    sanitize(*entry);
  }
}

std::optional<target::Input> Inspector::load(const Path& file) const try {
  const proxy::Bytes contents =
      support::read_file(file, proxy::kMaxInputFileSize);
  return target::Input{
      proxy::parsing(file, [&] { return triage_.format().read(contents); }),
      model_};
} catch (const proxy::UserError& error) {
  support::note_damage(error);
  return std::nullopt;
}

void Inspector::hold() {
  held_ = true;
  for (auto waited = 0ms; !resting_ && waited < 300ms; waited += 10ms) {
    std::this_thread::sleep_for(10ms);
  }
}

void Inspector::release(Clock::duration pause) {
  excused_seconds_ = seconds_in(pause);
  held_ = false;
}

void Inspector::check() {
  if (thread_.valid() && thread_.wait_for(0s) == std::future_status::ready) {
    thread_.get();
  }
}

void Inspector::finish(std::optional<Clock::duration> grace,
                       bool with_entries) {
  if (grace) {
    deadline_ = Clock::now() + *grace;
  }
  if (!with_entries) {
    const std::lock_guard lock(mutex_);
    entries_.clear();
  }
  finishing_ = true;
  news_.notify_one();
  if (thread_.valid()) {
    thread_.get();
  }
}

}  // namespace ringside::campaign
