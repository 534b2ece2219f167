#include "harness/worker/afl_executor.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "harness/support/hash.h"
#include "harness/target/search.h"
#include "proxy/compare/log.h"
#include "proxy/error.h"

namespace ringside::worker {
namespace {

using namespace std::chrono_literals;

/// The share of time, in percent, that may go to running slow inputs to their
/// end: those with an edge that no such input had, and the others.
constexpr int kShareForNew = 5;
constexpr int kShareForOthers = 1;
/// Granted up front, which also covers a tool that runs one input.
constexpr auto kHeadStart = 1s;
constexpr std::uint64_t kExecutionsBetweenReports = 32;

}  // namespace

AflExecutor::AflExecutor(const proxy::Codec& format, target::Target& target,
                         std::span<std::uint8_t> map, Counters& counters,
                         std::size_t prefix_budget, support::Fd log)
    : format_(format),
      target_(target),
      map_(map),
      counters_(counters),
      log_(std::move(log)),
      slow_edges_(map.size()),
      reached_(map.size()) {
  target_.set_map(map_);
  if (prefix_budget != 0 && target_.prefixes() != nullptr) {
    tree_.emplace(*target_.prefixes(), map_,
                  prefix::Tree::Settings{
                      prefix_budget,
                      std::getenv("RINGSIDE_EAGER_CHECKPOINTS") != nullptr});
  }
  publish();
}

void AflExecutor::publish() {
  if (const std::string note = target_.note(); note != counters_.note.get()) {
    counters_.note.set(note);
  }
  if (!tree_) {
    return;
  }
  const prefix::Tree::Statistics recent = tree_->take_statistics();
  counters_.saved.add(recent.saved / 1ns);
  counters_.checkpoints.add(recent.placed);
  counters_.evictions.add(recent.evicted);
  counters_.checkpoint_bytes.set(
      std::max(recent.peak_bytes, counters_.checkpoint_bytes.get()));
}

void AflExecutor::charge(Counters::Count& count) {
  const Clock::time_point now = Clock::now();
  count.add((now - std::exchange(charged_, now)) / 1ns);
}

void AflExecutor::clear_map() { std::fill(map_.begin(), map_.end(), 0); }

/// afl-fuzz writes its own count only once a minute at first.
void AflExecutor::count_edges() {
  if (!reached_.add(map_)) {
    return;
  }
  const std::uint64_t edges = reached_.edges();
  counters_.edges.set(std::max(edges, counters_.edges.get()));
}

target::Outcome AflExecutor::run(proxy::ByteView input,
                                 target::Patience patience) {
  const bool from_prefix = tree_ && patience == target::Patience::kBrief &&
                           !proxy::compare::Log::is_wanted();
  from_prefix ? tree_->start(input) : target_.reset();
  charge(counters_.restoring);
  target::Outcome outcome = target::Finished{};
  target::Search* search = target_.search();
  if (search == nullptr || !search->take_query(input)) {
    outcome = from_prefix ? tree_->finish() : target_.run(input, patience);
    if (search != nullptr) {
      search->note_run();
    }
  } else if (from_prefix) {
    tree_->finish(search);
  } else {
    search->answer(input);
  }
  charge(counters_.running);
  return outcome;
}

target::Outcome AflExecutor::look_into_slow_input(proxy::ByteView input) {
  bool is_new = false;
  for (std::size_t edge = 0; edge < map_.size(); ++edge) {
    is_new |= map_[edge] != 0 && !slow_edges_[edge];
  }
  const Clock::time_point start = charged_;
  const int share = is_new ? kShareForNew : kShareForOthers;
  target::Outcome outcome = target::Abandoned{};
  if (patience_spent_ < kHeadStart + (start - started_) * share / 100) {
    for (std::size_t edge = 0; edge < map_.size(); ++edge) {
      slow_edges_[edge] = slow_edges_[edge] || map_[edge] != 0;
    }
    clear_map();
    outcome = run(input, target::Patience::kFull);
    patience_spent_ += charged_ - start;
  }
  if (!std::holds_alternative<target::Crashed>(outcome) &&
      !std::holds_alternative<target::Hung>(outcome)) {
    clear_map();  // Which keeps it out of the corpus.
  }
  return outcome;
}

int AflExecutor::execute_mutant(proxy::ByteView file) {
  if (log_) {
    const auto length = static_cast<std::uint32_t>(file.size());
    support::write_all(log_.get(), proxy::bytes_of(length));
    support::write_all(log_.get(), file);
  }
  charge(counters_.waiting);
  counters_.executions.add(1);
  target::Outcome outcome = target::Abandoned{};
  try {
    const proxy::Bytes input = format_.read(file);
    outcome = run(input, target::Patience::kBrief);
    if (std::holds_alternative<target::Abandoned>(outcome)) {
      outcome = look_into_slow_input(input);
    }
    counters_.did_work.add(target_.did_work() ? 1 : 0);
  } catch (const proxy::UserError&) {
    // With no coverage, an input that `run` would refuse is never kept.
    clear_map();
  }
  if (counters_.executions.get() % kExecutionsBetweenReports == 0) {
    publish();
  }
  // Counter 0 is a sink, and tells AFL++ that the target is instrumented.
  map_[0] = 1;
  const int signal = std::holds_alternative<target::Crashed>(outcome) ? SIGABRT
                     : std::holds_alternative<target::Hung>(outcome)  ? SIGXCPU
                                                                      : 0;
  counters_.findings.add(signal != 0 ? 1 : 0);
  return signal;
}

int AflExecutor::execute(proxy::ByteView file, bool is_seed) {
  counters_.loading.add(is_seed ? 1 : 0);
  const int signal = execute_mutant(file);
  if (signal == 0) {
    count_edges();
  } else if (const std::uint64_t count = counters_.failed_seeds.get();
             is_seed && count < counters_.failed_seed_hashes.size()) {
    counters_.failed_seed_hashes[count].set(support::hash(file));
    counters_.failed_seeds.add(1);
  }
  return signal;
}

}  // namespace ringside::worker
