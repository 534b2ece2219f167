#include "harness/kinds/vhost/hosted_target.h"

#include <fmt/core.h>

#include "harness/hosted/autopsy.h"
#include "harness/kinds/vhost/diagnosis.h"
#include "harness/kinds/vhost/features.h"
#include "harness/kinds/vhost/log_messages.h"
#include "harness/kinds/vhost/verdict.h"
#include "harness/kinds/vhost/vhost_target.h"
#include "harness/kinds/virtio/chain_log.h"
#include "harness/native/finding.h"
#include "harness/support/hash.h"
#include "proxy/compare/log.h"
#include "proxy/text.h"

namespace ringside::vhost {
namespace {

using namespace std::chrono_literals;
namespace wire = proxy::vhost;
using target::Execution;
using target::Patience;
using target::Verdict;
using StopKind = hosted::Stop::Kind;

/// A checkpoint costs about as much as negotiating a few times, and memory.
constexpr unsigned kUsesForACheckpoint = 4;
constexpr std::size_t kMostNegotiationsCounted = 4096;
constexpr int kHostedTriesAfterAKill = 4;

Execution explain_gone(Backend& backend) {
  const auto excess = backend.program()->excess();
  return {.verdict = Verdict::kCrash,
          .title = excess.value_or("the backend is killed each time"),
          .details = {excess ? "--memory-limit allows more"
                             : "the machine may be short of memory"}};
}

/// A panic ends only its own thread, and the backend may go on without it.
std::optional<std::string> panic_of(const hosted::Host& host) {
  return host.is_gone() || host.stop().kind == StopKind::kSignal ||
                 host.stop().kind == StopKind::kExited
             ? std::nullopt
             : panic_message(host.log());
}

/// Whether it ended through no doing of its own.
bool was_killed(HostedSession& session) {
  return session.host().is_gone() && !session.backend().program()->excess();
}

}  // namespace

hosted::Host::Duration budget_for(Patience patience) {
  // Waiting takes none of it, and a request of all guest RAM about a tenth.
  return patience == Patience::kBrief   ? 12ms
         : patience == Patience::kHasty ? 25ms
                                        : 1s;
}

Execution explain_trouble(HostedSession& session, Patience patience,
                          const native::Stack& blocked) {
  hosted::Host& host = session.host();
  if (host.is_gone()) {
    return explain_gone(session.backend());
  }
  if (const auto panic = panic_of(host)) {
    return {.verdict = Verdict::kCrash,
            .title = panic_title(*panic),
            .output = std::string(host.log())};
  }
  switch (host.stop().kind) {
    case StopKind::kDone: {
      Execution hang = blocked.empty() ? Execution{Verdict::kHang, "no answer"}
                                       : native::explain_block(blocked);
      hang.details.emplace_back(
          "every thread waits, with a request unanswered");
      hang.output = host.log();
      return hang;
    }
    case StopKind::kExited: {
      Execution end = explain_exit(host.stop().value, std::string(host.log()));
      // It has hung up, and serves only one connection.
      if (host.stop().value == 0 && !host.is_connected() &&
          is_finding(end.verdict)) {
        blame_drop("", end);
      }
      return end;
    }
    case StopKind::kOutOfMemory:
      return {.verdict = Verdict::kCrash,
              .title = session.backend().program()->describe_limit(),
              .details = {"--memory-limit allows more"}};
    default:
      return hosted::explain_failure(host, session.backend().unwinder(),
                                     patience == Patience::kFull ? 50ms : 4ms);
  }
}

HostedTarget::HostedTarget(const Settings& settings,
                           const target::Purpose& purpose)
    : settings_(settings), session_(settings) {
  const std::size_t edges = session_.edges().size();
  // Only a search has breakpoints, which it needs to hit just once.
  if (edges == 0 && purpose.only_new_coverage) {
    breakpoints_.emplace();
  }
  map_size_ = map_size_for(edges != 0 ? edges : kBlockCounters);
}

void HostedTarget::restore(const HostedSession::Checkpoint& checkpoint,
                           Patience patience) {
  session_.restore(checkpoint);
  hosted::Host& host = session_.host();
  host.set_budget(budget_for(patience));
  if (covered_generation_ != session_.generation()) {
    covered_generation_ = session_.generation();
    negotiated_.clear();
    if (breakpoints_) {
      breakpoints_->install_in_hosted(host.process());
      host.on_trap(
          [this](std::uint64_t at) { return breakpoints_->take_trap(at); });
    }
  }
}

HostedTarget::Steps HostedTarget::begin(const wire::Episodes& episodes,
                                        Patience patience, bool shortcut) {
  Steps steps = episodes.back();
  if (shortcut && episodes.size() == 1 && !steps.empty() &&
      !session_.is_spent() && covered_generation_ == session_.generation() &&
      wire::guest_if<proxy::virtio::Negotiate>(steps.front()) != nullptr) {
    if (negotiated_.size() == kMostNegotiationsCounted) {
      std::erase_if(negotiated_,
                    [](auto& entry) { return !entry.second.checkpoint; });
    }
    Negotiated& known = negotiated_[wire::encode({{steps.front()}})];
    restore(known.checkpoint, patience);
    if (!known.checkpoint) {
      session_.play(steps.front());
      if (++known.uses == kUsesForACheckpoint) {
        known.checkpoint = session_.save();
      }
    }
    return steps.subspan(1);
  }
  restore(nullptr, patience);
  session_.play_history(std::span(episodes).first(episodes.size() - 1));
  return steps;
}

void HostedTarget::collect_edges() {
  did_work_ = session_.driver().state().completed != 0;
  if (!map_.empty()) {
    session_.edges().take_counts(map_.subspan(kReplyCounters));
  }
}

std::optional<GuestMemory::StrayWrite> HostedTarget::find_stray_write(
    const wire::Episode& episode) {
  const auto stray = session_.memory().find_stray_write();
  return stray && is_plain_about_memory(episode, false) ? stray : std::nullopt;
}

bool HostedTarget::examine(const wire::Episode& episode) {
  session_.stop_rings();
  const bool is_there = session_.start_rings(wire::has_messages(episode));
  if (is_there) {
    session_.probe();
    session_.host().flush();
  }
  return is_there;
}

target::Outcome HostedTarget::run_once(const wire::Episodes& episodes,
                                       proxy::ByteView input,
                                       Patience patience) {
  for (const wire::Step& step : begin(episodes, patience, true)) {
    session_.play(step);
  }
  session_.finish();
  const bool is_well = session_.catch_up();
  collect_edges();
  if (breakpoints_) {
    breakpoints_->report_news(support::hash(input),
                              map_.subspan(kReplyCounters));
  }
  hosted::Host& host = session_.host();
  const bool dropped = session_.front_end().lost();
  const bool unanswered = session_.has_outstanding();
  mark(map_, dropped ? "dropped" : unanswered ? "unanswered" : "answered");
  if (panic_of(host) || (is_well && find_stray_write(episodes.back()))) {
    return target::Crashed{};
  }
  // A thread has come to wait for a lock, which it may never get.
  if (is_well && unanswered && !dropped && host.stop().registers.rip != 0 &&
      !examine(episodes.back())) {
    return target::Finished{};
  }
  if (!host.failed()) {
    return session_.is_stuck() ? target::Outcome(target::Hung{})
           : dropped           ? target::Outcome(target::Rejected{})
                               : target::Finished{};
  }
  switch (host.is_gone() ? StopKind::kSignal : host.stop().kind) {
    case StopKind::kBusy:
      return patience == Patience::kBrief ? target::Outcome(target::Abandoned{})
                                          : target::Hung{};
    case StopKind::kEndless:
      return target::Hung{};
    case StopKind::kUnsupported:
      return target::Rejected{};
    case StopKind::kExited:
      return is_finding(explain_trouble(session_, patience, {}).verdict)
                 ? target::Outcome(target::Crashed{})
                 : target::Rejected{};
    default:
      return target::Crashed{};
  }
}

void HostedTarget::log_comparisons(const wire::Episodes& episodes,
                                   proxy::ByteView input) {
  comparisons_.log(
      input,
      {breakpoints_ ? &*breakpoints_ : nullptr, map_.subspan(kReplyCounters)},
      [&](const auto& arm) {
        const Steps steps = begin(episodes, Patience::kBrief, true);
        if (session_.host().flush()) {
          arm();
          for (const wire::Step& step : steps) {
            session_.play(step);
          }
          session_.finish();
          session_.catch_up();
        }
      });
}

target::Outcome HostedTarget::as_before(const target::Outcome& outcome,
                                        const wire::Episodes& episodes,
                                        proxy::ByteView input) {
  const std::uint64_t hash = support::hash(input);
  const bool was_slow = std::holds_alternative<target::Abandoned>(outcome);
  Pace& known = paces_[hash % paces_.size()];
  if (known.hash != hash) {
    known = {hash, was_slow};
  }
  if (known.was_slow == was_slow) {
    return outcome;
  }
  if (known.was_slow) {
    return target::Abandoned{};
  }
  std::ranges::fill(map_, 0);
  return run_once(episodes, input, Patience::kFull);
}

target::Outcome HostedTarget::run(proxy::ByteView input, Patience patience) {
  Turn& turn = session_.backend().turn();
  if (turn.is_over()) {
    session_.shut_down();
    turn.give_up();
  }
  if (!turn.take(kTurnPatience)) {
    return target::Finished{};
  }
  const wire::Episodes episodes = wire::decode(input);
  if (session_.edges().size() == 0 && !breakpoints_) {
    return outcome_of(explain(input, Patience::kHasty).verdict);
  }
  target::Outcome outcome = run_once(episodes, input, patience);
  for (int tries = 1; tries < kHostedTriesAfterAKill && was_killed(session_);
       ++tries) {
    std::ranges::fill(map_, 0);
    outcome = run_once(episodes, input, patience);
  }
  if (patience == Patience::kBrief) {
    outcome = as_before(outcome, episodes, input);
  }
  if (proxy::compare::Log::is_wanted() && !map_.empty() &&
      !session_.host().failed() && !session_.is_spent()) {
    log_comparisons(episodes, input);
  }
  return outcome;
}

native::Stack HostedTarget::find_writer(const wire::Episodes& episodes,
                                        proxy::GuestAddress address) {
  const Steps steps = begin(episodes, Patience::kFull, false);
  session_.watch(address);
  for (const wire::Step& step : steps) {
    session_.play(step);
  }
  session_.watch(std::nullopt);
  hosted::Host& host = session_.host();
  return !host.flush() && host.stop().kind == StopKind::kWatched
             ? hosted::stack_at_stop(host, session_.backend().unwinder())
             : native::Stack();
}

Execution HostedTarget::explain_once(const wire::Episodes& episodes,
                                     Patience patience) {
  Execution execution;
  const Steps steps = begin(episodes, patience, false);
  hosted::Host& host = session_.host();
  if (host.flush()) {
    host.clear_log();
  }
  ringside::virtio::ChainLog log(session_.memory(), session_.device(),
                                 execution);
  session_.driver().set_observer(&log);
  std::uint32_t number = 0;
  bool has_ended = false;
  for (const wire::Step& step : steps) {
    log.begin_step(++number);
    session_.play(step);
    session_.catch_up();
    if (session_.front_end().lost() && !std::exchange(has_ended, true)) {
      execution.details.push_back(
          describe_last_step(number, step, session_.device()));
      session_.driver().set_observer(nullptr);
    }
  }
  session_.finish();
  session_.catch_up();
  collect_edges();
  const bool unanswered = session_.has_outstanding();
  const bool dropped = session_.front_end().lost();
  const std::string complaint = session_.front_end().complaint();
  if (!dropped) {
    session_.await_outstanding();
  }
  session_.driver().set_observer(nullptr);
  execution.output = host.log();
  if (session_.device().statuses.empty()) {
    show_data(session_.memory(), execution);
  }
  const auto stray =
      host.failed() ? std::nullopt : find_stray_write(episodes.back());
  const native::Stack blocked =
      !host.failed() && host.stop().registers.rip != 0
          ? hosted::stack_at_stop(host, session_.backend().unwinder())
          : native::Stack();

  if (host.failed() || panic_of(host) ||
      (examine(episodes.back()) && (host.failed() || session_.is_stuck()))) {
    blame_fault(explain_trouble(session_, patience, blocked), nullptr,
                execution);
  } else if (stray) {
    blame_stray_write(*stray, find_writer(episodes, stray->address), execution);
  } else if (dropped) {
    blame_drop(complaint, execution);
  }
  close_chains(log, execution);
  mark(map_, dropped ? "dropped" : unanswered ? "unanswered" : "answered");
  if (session_.edges().size() == 0) {
    mark_replies(map_, execution);
  }
  return execution;
}

Execution HostedTarget::explain(proxy::ByteView input, Patience patience) {
  const wire::Episodes episodes = wire::decode(input);
  Execution execution = explain_once(episodes, patience);
  for (int tries = 1; tries < kHostedTriesAfterAKill && was_killed(session_);
       ++tries) {
    std::ranges::fill(map_, 0);
    execution = explain_once(episodes, patience);
  }
  if (is_finding(execution.verdict)) {
    describe_needs(episodes, false, execution);
    execution.details.push_back(session_.backend().build());
  }
  return execution;
}

/// The breakpoints that tell would spoil the snapshot.
bool HostedTarget::reaches(proxy::ByteView input, const Execution& failure) {
  session_.shut_down();
  session_.backend().turn().give_up();
  return VhostTarget(settings_, {}).reaches(input, failure);
}

void HostedTarget::write_coverage(const support::Path& file) {
  if (session_.edges().size() == 0) {
    support::write_file(file, "");
    return;
  }
  session_.restore(nullptr);
  session_.edges().write(session_.host().process(), file);
}

}  // namespace ringside::vhost
