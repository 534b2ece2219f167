#include "harness/campaign/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/campaign/afl_files.h"
#include "harness/campaign/claim.h"
#include "harness/sandbox/sandbox.h"
#include "harness/support/interrupt.h"
#include "proxy/error.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using support::Path;

/// A job has got going once it has fuzzed this long.
constexpr auto kProofOfLife = 10s;
constexpr unsigned kMostFalseStarts = 5;
constexpr auto kPauseAfterAFalseStart = 250ms;
/// Above any count of jobs, so that no two starts have one seed.
constexpr std::uint64_t kSeedsAStart = 1 << 20;

std::uint64_t fuzzed_by(const worker::Counters& counters) {
  const std::uint64_t all = counters.executions.get();
  return all - std::min(all, counters.loading.get());
}

/// afl-fuzz counts round trips, and stops by itself if those come to enough.
std::uint64_t done_by(const worker::Counters& counters, const AflStats& stats) {
  return std::max(counters.executions.get(), stats.executions);
}

}  // namespace

void Fleet::Slot::add_to(Status& status) const {
  const worker::Counters& counters = job->counters();
  status.fuzzed += fuzzed_by(counters);
  status.executions += counters.executions.get();
  status.did_work += counters.did_work.get();
  status.failed += counters.findings.get();
  status.waiting += counters.waiting.get();
  status.restoring += counters.restoring.get();
  status.running += counters.running.get();
  status.saved += counters.saved.get();
  status.checkpoints += counters.checkpoints.get();
  status.evictions += counters.evictions.get();
  status.checkpoint_bytes =
      std::max(status.checkpoint_bytes, counters.checkpoint_bytes.get());
  const AflStats stats = read_stats(settings.folder);
  if (sanitized != nullptr) {
    // Its edges are not the fast build's.
    status.sanitized += counters.executions.get();
  } else {
    status.edges = std::max({status.edges, stats.edges, counters.edges.get()});
  }
  // afl-fuzz writes 0 at first, and 100 if it is stopped before it has
  // measured.
  if (stats.stability > 0 &&
      (fuzzed_by(counters) != 0 ||
       (settings.executions &&
        done_by(counters, stats) >= *settings.executions))) {
    status.stability =
        std::min(*stats.stability, status.stability.value_or(100));
  }
}

Fleet::Fleet(const Folder& folder, const target::Blueprint& blueprint,
             const Settings& settings, const std::set<std::string>& left_out,
             Store& store, const Scratch& scratch)
    : folder_(folder),
      blueprint_(blueprint),
      store_(store),
      scratch_(scratch),
      // Each job has a copy of the corpus, which a shared disk is spared.
      afl_(settings.task ? scratch.path() / "afl" : folder.afl()) {
  create_directories(afl_ / kFeed / "queue");
  support::write_file(afl_ / kFeed / "is_main_node", "");
  const std::vector<unsigned> cores = allowed_cores();
  const unsigned task = settings.task ? settings.task->index : 0;
  const std::uint64_t earlier_starts = settings.task ? settings.task->runs : 0;
  for (unsigned index = 0; index < settings.jobs; ++index) {
    AflJob::Settings& job = slots_.emplace_back().settings;
    job = {.folder = afl_ /
                     (index == 0 ? "default" : fmt::format("job{}", index + 1)),
           .number = task * settings.jobs + index,
           .executions = settings.executions,
           .prefix_budget = settings.prefix_budget,
           .left_out = left_out};
    if (cores.size() > 1 && cores.size() <= settings.jobs) {
      job.core = cores[index % cores.size()];
    }
    if (settings.seed) {
      job.seed = *settings.seed + job.number + earlier_starts * kSeedsAStart;
    }
    start(slots_.back());
  }
}

void Fleet::start(Slot& slot) {
  clear_job(slot.settings.folder, store_);
  // The next afl-fuzz would wait for ever for one that died with this.
  remove(afl_ / ".affinity_lock");
  slot.job.emplace(folder_,
                   slot.sanitized != nullptr ? *slot.sanitized : blueprint_,
                   slot.settings);
  scratch_.note_start(slot.job->pid());
  slot.harvest.emplace(slot.settings.folder, store_);
  slot.started = Clock::now();
  slot.failed_seeds = 0;
}

void Fleet::collect_failed_seeds(Slot& slot) {
  const worker::Counters& counters = slot.job->counters();
  const std::uint64_t count = std::min<std::uint64_t>(
      counters.failed_seeds.get(), counters.failed_seed_hashes.size());
  while (slot.failed_seeds < count) {
    store_.suspect_entry(
        counters.failed_seed_hashes[slot.failed_seeds++].get());
  }
}

void Fleet::retire(Slot& slot) {
  scratch_.note_end(slot.job->pid());
  slot.add_to(past_);
  if (&slot == &slots_.front()) {
    past_.note = slot.job->counters().note.get();
  }
  collect_failed_seeds(slot);
  AflJob::Settings& next = slot.settings;
  if (next.executions) {
    const std::uint64_t done =
        done_by(slot.job->counters(), read_stats(next.folder));
    if (done < *next.executions) {
      *next.executions -= done;
    } else if (*next.executions > 1 && past_.fuzzed == 0) {
      // afl-fuzz counts those that load the corpus, and they were all.
      *next.executions += done;
    } else {
      slot.finished = true;
    }
  }
  next.seed = next.seed ? std::optional(*next.seed + kSeedsAStart) : next.seed;
  slot.job.reset();
  slot.harvest->collect_rest();
}

void Fleet::look_into_end(Slot& slot) {
  const AflJob::Settings& next = slot.settings;
  const std::string end = slot.job->describe_end();
  const AflStats stats = read_stats(next.folder);
  const bool ran_out = next.executions &&
                       done_by(slot.job->counters(), stats) >= *next.executions;
  retire(slot);
  if (slot.finished || ran_out || support::interrupted()) {
    return;
  }
  if (std::exchange(slot.sanitized, nullptr) != nullptr && !stats.stability) {
    sanitized_fails_ = true;
    return;
  }
  check_room(folder_.path());
  check_room(scratch_.path());
  const bool got_going =
      stats.stability && Clock::now() - slot.started > kProofOfLife;
  slot.false_starts = got_going ? 0 : slot.false_starts + 1;
  if (slot.false_starts == kMostFalseStarts) {
    throw proxy::HarnessError(
        fmt::format("{}; it failed {} times in a row (see {}.log)", end,
                    kMostFalseStarts, next.folder.string()));
  }
  ++past_.restarts;
  past_.last_restart =
      fmt::format("restarting job {}: {}", next.number + 1, end);
  slot.started = Clock::now() + slot.false_starts * kPauseAfterAFalseStart;
}

bool Fleet::tend() {
  bool busy = false;
  for (Slot& slot : slots_) {
    if (slot.job && slot.job->running()) {
      slot.harvest->collect();
      collect_failed_seeds(slot);
    } else if (slot.job) {
      look_into_end(slot);
    } else if (!slot.finished && Clock::now() >= slot.started) {
      start(slot);
    }
    busy |= !slot.finished;
  }
  return busy;
}

void Fleet::stop() {
  for (Slot& slot : slots_) {
    if (slot.job) {
      slot.job->ask_to_stop();
    }
  }
  for (Slot& slot : slots_) {
    if (slot.job) {
      slot.job->stop();
      retire(slot);
    }
  }
}

void Fleet::use_sanitized(const target::Blueprint* sanitized) {
  Slot& slot = slots_.back();
  if (slot.sanitized == sanitized || sanitized_fails_ || !slot.job) {
    return;
  }
  slot.job->stop();
  retire(slot);
  slot.sanitized = sanitized;
}

void Fleet::offer(const Path& entry) {
  create_symlink(entry,
                 afl_ / kFeed / "queue" / fmt::format("id:{:06}", offered_++));
}

Status Fleet::observe() const {
  Status status = past_;
  for (const Slot& slot : slots_) {
    if (slot.job) {
      slot.add_to(status);
    }
  }
  if (const auto& first = slots_.front().job) {
    status.note = first->counters().note.get();
    status.resident_bytes =
        sandbox::resident_bytes(static_cast<pid_t>(first->counters().pid.get()))
            .value_or(0);
  }
  return status;
}

}  // namespace ringside::campaign
