#include "harness/kinds/process/hosted_target.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>

#include "harness/hosted/autopsy.h"
#include "harness/kinds/process/coverage_file.h"
#include "harness/support/hash.h"

namespace ringside::process {
namespace {

using namespace std::chrono_literals;
using target::Execution;
using target::Patience;

/// How long a call may take and still be part of a loop, as when it is traced.
constexpr auto kHostedSpinPatience = 50ms;

/// Why hosting cannot tell how the last input ends, if it cannot.
std::optional<std::string> obstacle_in(HostedServer& server) {
  const hosted::Host& host = server.host();
  if (host.is_gone()) {
    return "it is killed";
  }
  if (host.stop().kind == hosted::Stop::Kind::kUnsupported) {
    return host.stop().text;
  }
  if (server.is_stuck()) {
    return "it does not finish with its client";
  }
  return std::nullopt;
}

}  // namespace

HostedTarget::HostedTarget(std::unique_ptr<ProcessTarget>& traced,
                           support::Path scratch,
                           const target::Purpose& purpose)
    : traced_(*traced),
      traced_map_(traced_.map_size()),
      counters_(traced_.afl_counters()),
      edges_reached_(counters_.size()),
      scratch_(std::move(scratch)),
      only_news_(purpose.only_new_coverage) {
  // What a client that sends nothing needs, every input would.
  serve({}, Patience::kHasty);
  if (const auto obstacle = obstacle_in(*server_)) {
    throw hosted::CannotHost(*obstacle);
  }
  if (!ended_normally()) {
    throw hosted::CannotHost("it fails for a client that sends nothing");
  }
  if (counters_.empty()) {
    breakpoints_.emplace();
    set_breakpoints();
  }
  traced_.set_map(traced_map_);
  owned_ = std::move(traced);
}

void HostedTarget::set_breakpoints() {
  breakpoints_->install_in_hosted(
      server_->host().process(),
      [this](Address address, std::uint8_t from, std::uint8_t to) {
        if (server_) {
          server_->host().patch({address, from, to});
        }
      });
}

void HostedTarget::start() {
  server_.reset();
  Scratch(scratch_).clear();
  hosted::Host& host =
      server_
          .emplace(traced_.launcher(), scratch_, *traced_.socket_to_host(),
                   traced_.afl_settings(), traced_.limit_for_start())
          .host();
  host.on_trap([this](Address address) {
    return breakpoints_ && breakpoints_->take_trap(address);
  });
  if (breakpoints_) {
    set_breakpoints();
  }
}

void HostedTarget::serve(proxy::ByteView input, Patience patience) {
  if (!server_ || server_->host().is_spent()) {
    start();
  }
  std::ranges::fill(counters_, 0);
  server_->serve(input, traced_.limit_for(patience));
}

Execution HostedTarget::explain_traced(proxy::ByteView input,
                                       Patience patience) {
  server_.reset();
  traced_.reset();
  Execution execution = traced_.explain(input, patience);
  traced_.stop();
  return execution;
}

bool HostedTarget::handler_matters(proxy::ByteView input, Patience patience) {
  const Address instruction = server_->host().stop().registers.rip;
  if (!handled_faults_.contains(instruction)) {
    const std::string title = diagnose(patience).title;
    const Execution traced = explain_traced(input, Patience::kHasty);
    // With no fault there, it takes the order of threads that hosting gives.
    handled_faults_[instruction] =
        traced_.handled_a_fault() && traced.title != title;
    serve(input, patience);
  }
  return handled_faults_[instruction];
}

std::optional<std::string> HostedTarget::play(proxy::ByteView input,
                                              Patience patience) try {
  did_work_ = !input.empty();
  serve(input, patience);
  // It may have been killed since the last input.
  if (server_->host().is_gone()) {
    serve(input, patience);
  }
  const hosted::Stop& stop = server_->host().stop();
  std::optional<std::string> obstacle =
      !server_->host().is_gone() && stop.kind != hosted::Stop::Kind::kDone &&
              stop.has_handler && handler_matters(input, patience)
          ? "its signal handler changes the outcome"
          : obstacle_in(*server_);
  if (obstacle && first_detour_.empty()) {
    first_detour_ = *obstacle;
  }
  return obstacle;
} catch (const hosted::CannotHost& error) {
  // It has started before, so the next start may well succeed.
  return error.what();
}

bool HostedTarget::time_again(proxy::ByteView input) {
  if (only_news_ && breakpoints_ && breakpoints_->traps() != 0 &&
      ended_normally() && !server_->host().is_spent()) {
    server_->serve(input, traced_.limit_for(Patience::kBrief) / 2);
  }
  return !obstacle_in(*server_);
}

bool HostedTarget::ended_normally() {
  const hosted::Stop::Kind kind = server_->host().stop().kind;
  return kind == hosted::Stop::Kind::kDone ||
         kind == hosted::Stop::Kind::kExited;
}

void HostedTarget::report_coverage(proxy::ByteView input, bool only_news) {
  if (!breakpoints_) {
    std::ranges::copy(counters_, map_.begin());
  } else if (only_news) {
    breakpoints_->report_news(support::hash(input), map_);
  } else {
    breakpoints_->report_all(map_);
  }
}

Execution HostedTarget::diagnose(Patience patience) {
  hosted::Host& host = server_->host();
  const Program& program = traced_.launcher().program();
  const hosted::Stop stop = host.stop();
  std::string output = server_->output();
  const Ending ending{
      stop.kind == hosted::Stop::Kind::kDone     ? Ending::Kind::kServed
      : stop.kind == hosted::Stop::Kind::kExited ? Ending::Kind::kExited
                                                 : Ending::Kind::kOutOfMemory,
      WEXITSTATUS(stop.value)};
  Execution execution =
      ended_normally() || stop.kind == hosted::Stop::Kind::kOutOfMemory
          ? process::diagnose({ending}, program)
          : hosted::explain_failure(host, unwinder_, kHostedSpinPatience);
  execution.output = std::move(output);
  if (stop.kind == hosted::Stop::Kind::kBusy) {
    execution.details.push_back(
        describe_timeout(traced_.limit_for(patience), program));
  }
  return execution;
}

target::Outcome HostedTarget::run(proxy::ByteView input, Patience patience) {
  const bool is_brief = patience == Patience::kBrief;
  const bool needs_tracing =
      play(input, patience).has_value() || (is_brief && !time_again(input));
  if (!needs_tracing && ended_normally()) {
    report_coverage(input, only_news_ && is_brief);
    return target::Finished{};
  }
  if (is_brief && (needs_tracing ||
                   server_->host().stop().kind == hosted::Stop::Kind::kBusy)) {
    report_coverage(input, false);
    return target::Abandoned{};
  }
  const Execution execution =
      needs_tracing ? explain_traced(input, patience) : diagnose(patience);
  report_coverage(input, false);
  if (!is_finding(execution.verdict)) {
    return target::Finished{};
  }
  // afl-fuzz keeps a failure only if its map is new among failures.
  if (only_news_) {
    map_[1 + support::hash(proxy::as_bytes(execution.title)) %
                 (map_.size() - 1)] = 1;
  }
  return execution.verdict == target::Verdict::kHang
             ? target::Outcome(target::Hung{})
             : target::Crashed{};
}

Execution HostedTarget::explain(proxy::ByteView input, Patience patience) {
  const auto before = server_ ? server_->processor_time() : 0ns;
  const std::optional<std::string> obstacle = play(input, patience);
  Execution execution =
      obstacle ? explain_traced(input, patience) : diagnose(patience);
  if (obstacle) {
    execution.details.back() =
        "it was started anew for this input, and not hosted, since " +
        *obstacle;
  } else {
    const Program& program = traced_.launcher().program();
    if (const auto spent = server_->processor_time() - before;
        ended_normally() && spent > program.timeout) {
      execution.details.push_back(describe_slowness(spent, program));
    }
    execution.details.push_back(note());
  }
  report_coverage(input, false);
  for (std::size_t edge = 1; edge < edges_reached_.size(); ++edge) {
    edges_reached_[edge] = edges_reached_[edge] || map_[edge] != 0;
  }
  return execution;
}

/// The breakpoints that tell would spoil the snapshot.
bool HostedTarget::reaches(proxy::ByteView input, const Execution& failure) {
  server_.reset();
  return traced_.reaches(input, failure);
}

void HostedTarget::write_coverage(const support::Path& file) {
  write_coverage_file(file, traced_.launcher().program().path, edges_reached_,
                      breakpoints_);
}

std::string HostedTarget::note() const {
  return "it has threads, so it is hosted, with the snapshot where it waits "
         "for a client" +
         (first_detour_.empty()
              ? ""
              : "; some inputs need a new start, since " + first_detour_);
}

}  // namespace ringside::process
