#include "harness/kinds/vhost/vhost_target.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/findings/observed_failure.h"
#include "harness/kinds/vhost/features.h"
#include "harness/kinds/vhost/halt.h"
#include "harness/kinds/vhost/verdict.h"
#include "harness/kinds/vhost/write_watch.h"
#include "harness/support/hash.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::vhost {
namespace {

using namespace std::chrono_literals;
namespace wire = proxy::vhost;
using target::Execution;
using target::Verdict;

/// With its records' headers, a history has to fit an input file.
constexpr std::size_t kLongestHistory = proxy::kMaxInputFileSize / 2;
constexpr std::size_t kCostOfAnEpisode = 16;
/// A longer history is replayed as briskly as it was first played.
constexpr std::size_t kMostEpisodesExplained = 8;
/// Of one fault, in case the first does not happen again.
constexpr unsigned kMostObserved = 3;
constexpr int kTriesAfterAKill = 8;

}  // namespace

VhostTarget::VhostTarget(const Settings& settings, support::Path campaign)
    : session_(settings),
      via_qemu_(settings.via_qemu),
      wants_breakpoints_(settings.breakpoints && session_.edges().size() == 0),
      campaign_(std::move(campaign)),
      map_size_(map_size_for(wants_breakpoints_ ? kBlockCounters
                                                : session_.edges().size())) {}

/// Only a search has breakpoints: arming them all for each input would upset
/// the backend's timing.
void VhostTarget::report_only_news() {
  if (wants_breakpoints_) {
    breakpoints_.emplace();
  }
}

std::string VhostTarget::note() const {
  const char* const blind =
      "the backend gives no coverage, so only its replies guide the search "
      "(see docs/backends/vhost-user.md)";
  return map_size_ != kReplyCounters ? why_live_
         : why_live_.empty()         ? blind
                                     : why_live_ + "; " + blind;
}

void VhostTarget::play_steps(const wire::Episode& episode, bool patiently,
                             ringside::virtio::ChainLog* log,
                             Execution& execution) {
  session_.driver().set_observer(log);
  std::uint32_t number = 0;
  for (const wire::Step& step : episode) {
    if (log != nullptr) {
      log->begin_step(++number);
    }
    session_.play(step, patiently);
    if (session_.watchdog().fault() || session_.route().lost()) {
      if (log != nullptr) {
        execution.details.push_back(
            describe_last_step(number, step, session_.device()));
      }
      break;
    }
  }
  session_.let_rest();
  session_.driver().collect();
  session_.driver().set_observer(nullptr);
}

std::optional<GuestMemory::StrayWrite> VhostTarget::find_stray_write(
    const wire::Episode& episode) {
  const auto stray = session_.memory().find_stray_write();
  if (!stray || !is_plain_about_memory(episode, via_qemu_)) {
    return std::nullopt;
  }
  if (journal_ != nullptr) {
    journal_->actions.emplace_back(
        Journal::Expect{stray->address, stray->before});
  }
  return stray;
}

native::Stack VhostTarget::find_writer(const wire::Episode& episode,
                                       proxy::GuestAddress address) {
  const auto is_well = [&] {
    return !session_.watchdog().fault() && !session_.route().lost();
  };
  if (session_.backend().program() == nullptr || journal_ != nullptr ||
      !is_well()) {
    return {};
  }
  std::optional<native::Stack> writer;
  bool unanswered = false;
  {
    WriteWatch watch(session_.backend(), address);
    for (auto step = episode.begin();
         step != episode.end() && !writer && is_well(); ++step) {
      session_.let_rest();
      watch.follow_mappings();
      session_.play(*step, true);
      writer = watch.take_writer();
    }
    unanswered = session_.has_outstanding();
    session_.stop_rings();
    writer = writer ? writer : watch.take_writer();
  }
  session_.start_rings(unanswered && !via_qemu_);
  return writer.value_or(native::Stack());
}

Execution VhostTarget::play_episode(const wire::Episode& episode,
                                    bool patiently) {
  Execution execution;
  Watchdog& watch = session_.watchdog();
  Program* program = session_.backend().program();
  const bool blind = session_.edges().size() == 0;
  std::optional<ringside::virtio::ChainLog> log;
  if (patiently || blind) {
    log.emplace(session_.memory(), session_.device(), execution);
  }
  if (program != nullptr) {
    program->forget();
  }
  session_.let_rest();
  session_.edges().clear();
  play_steps(episode, patiently, log ? &*log : nullptr, execution);
  const auto collect = [&] {
    if (!blind && !map_.empty()) {
      session_.edges().collect(map_.subspan(kReplyCounters));
    }
  };
  collect();
  did_work_ = session_.driver().state().completed != 0;
  const bool unanswered = session_.has_outstanding();
  const bool dropped = session_.route().lost();
  const std::string complaint = session_.route().complaint();
  execution.output = log && program != nullptr ? program->log() : "";

  if (patiently && session_.device().statuses.empty()) {
    show_data(session_.memory(), execution);
  }

  session_.stop_rings();
  // Only now is a poller known to have finished.
  if (watch.polls()) {
    collect();
  }
  const auto stray = watch.fault() ? std::nullopt : find_stray_write(episode);
  // A backend may count a request that it never answered against the next
  // input. Only where a connection is cheap is that worth a new one.
  session_.start_rings(wire::has_messages(episode) ||
                       (unanswered && !via_qemu_ && !watch.polls()));
  if (patiently || (unanswered && !dropped && !did_work_)) {
    session_.probe();
  }
  if (stray) {
    blame_stray_write(*stray, find_writer(episode, stray->address), execution);
  }
  watch.check_memory(patiently);
  if (const auto& fault = watch.fault()) {
    blame_fault(*fault, session_.backend().program(), execution);
  } else if (dropped && execution.verdict == Verdict::kOk) {
    blame_drop(complaint, execution);
  }
  if (log) {
    close_chains(*log, execution);
  }
  mark(map_, dropped ? "dropped" : unanswered ? "unanswered" : "answered");
  if (blind) {
    mark_replies(map_, execution);
  }
  return execution;
}

Execution VhostTarget::play(const wire::Episodes& episodes, bool patiently) {
  Execution execution;
  // A backend that someone else has killed is no finding, unless it always is.
  for (int tries = 0; tries < kTriesAfterAKill; ++tries) {
    if (!session_.backend().started()) {
      history_.clear();
      history_size_ = 0;
      session_.ensure_started();
    }
    if (Backend& backend = session_.backend(); breakpoints_) {
      backend.program()->cover(backend.threads().process(), *breakpoints_);
    }
    used_ = true;
    std::size_t played = 0;
    do {
      std::fill(map_.begin(), map_.end(), 0);
      execution = play_episode(
          episodes[played],
          patiently && episodes.size() - played <= kMostEpisodesExplained);
    } while (++played < episodes.size() && !session_.watchdog().fault());
    if (episodes.size() > 1) {
      execution.details.push_back(
          fmt::format("this is input {} of {}, each after a reset", played,
                      episodes.size()));
    }
    if (!session_.watchdog().fault()) {
      break;
    }
    session_.shut_down();
    used_ = false;
    if (!session_.watchdog().killed()) {
      break;
    }
  }
  return execution;
}

void VhostTarget::remember(proxy::ByteView input) {
  history_size_ +=
      history_.emplace_back(proxy::to_bytes(input)).size() + kCostOfAnEpisode;
  while (history_size_ > kLongestHistory) {
    history_size_ -= history_.front().size() + kCostOfAnEpisode;
    history_.pop_front();
  }
}

/// Each finding costs its triage a backend of its own. So afl-fuzz is shown
/// only the cause, and saves a few inputs for each.
void VhostTarget::note_finding(proxy::ByteView input,
                               const Execution& execution) {
  const std::string cause =
      execution.title + (has_messages(wire::decode(input)) ? "+" : "");
  unsigned& count = observed_[cause];
  const bool is_new = count < kMostObserved;
  count += is_new ? 1 : 0;
  std::fill(map_.begin(), map_.end(), 0);
  mark(map_, fmt::format("{} {}", cause, count));
  if (is_new && !campaign_.empty()) {
    wire::Episodes episodes;
    for (const proxy::Bytes& earlier : history_) {
      episodes.push_back(std::move(wire::decode(earlier).back()));
    }
    findings::leave_observed(campaign_, input, {{encode(episodes)}, execution});
  }
}

target::Outcome VhostTarget::run(proxy::ByteView input,
                                 target::Patience /*patience*/) {
  Turn& turn = session_.backend().turn();
  if (turn.is_over()) {
    session_.shut_down();
    turn.give_up();
  }
  if (!turn.take(kTurnPatience)) {
    return target::Finished{};
  }
  session_.watchdog().set_hasty(true);
  const Execution execution = play(wire::decode(input), false);
  remember(input);
  if (breakpoints_ && is_finding(execution.verdict)) {
    breakpoints_->report_all(map_.subspan(kReplyCounters));
  } else if (breakpoints_) {
    breakpoints_->report_news(support::hash(input),
                              map_.subspan(kReplyCounters));
  }
  if (is_finding(execution.verdict)) {
    note_finding(input, execution);
  }
  return outcome_of(execution.verdict);
}

Execution VhostTarget::explain(proxy::ByteView input,
                               target::Patience patience) {
  const wire::Episodes episodes = wire::decode(input);
  always_fresh_ |= episodes.size() > 1 && session_.backend().spawned();
  if (always_fresh_ && used_) {
    session_.shut_down();
  }
  session_.watchdog().set_hasty(patience != target::Patience::kFull);
  Execution execution = play(episodes, true);
  if (!why_live_.empty()) {
    execution.details.push_back(why_live_);
  }
  if (via_qemu_ && has_messages(episodes)) {
    execution.details.emplace_back(
        "its messages were left out, since QEMU sends its own");
  }
  if (is_finding(execution.verdict)) {
    describe_needs(episodes, via_qemu_, execution);
    if (!session_.backend().build().empty()) {
      execution.details.push_back(session_.backend().build());
    }
  }
  return execution;
}

bool VhostTarget::reaches(proxy::ByteView input, const Execution& failure) {
  Backend& backend = session_.backend();
  if (failure.backtrace.empty() || !backend.spawned()) {
    return is_stray_write(failure) &&
           serves_as_before(failure, explain(input, target::Patience::kFull));
  }
  wire::Episodes episodes = wire::decode(input);
  const wire::Episode last = std::move(episodes.back());
  episodes.pop_back();
  session_.shut_down();
  session_.watchdog().set_hasty(false);
  if (!episodes.empty()) {
    play(episodes, false);
  }
  session_.ensure_started();
  // Neither its start nor our own probes may pass for the input's doing.
  session_.let_rest();
  backend.program()->observer().tripwires =
      &tripwires_.emplace(backend.unwinder(), failure);
  if (const Halt halt(backend, backend.threads().process()); halt) {
    tripwires_->set(backend.threads().process());
  }
  Execution ignored;
  play_steps(last, true, nullptr, ignored);
  session_.stop_rings();
  session_.shut_down();
  used_ = false;
  return tripwires_->tripped();
}

Execution VhostTarget::record(proxy::ByteView input, Journal& journal) {
  session_.shut_down();
  journal_ = &journal;
  session_.set_journal(journal_);
  return explain(input, target::Patience::kFull);
}

void VhostTarget::write_coverage(const support::Path& file) {
  if (session_.edges().size() == 0) {
    support::write_file(file, "");
    return;
  }
  session_.ensure_started();
  session_.edges().write(session_.backend().threads().process(), file);
}

}  // namespace ringside::vhost
