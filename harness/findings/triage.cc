#include "harness/findings/triage.h"

#include <algorithm>
#include <chrono>

#include "harness/findings/minimize.h"
#include "harness/support/note.h"
#include "harness/target/overflow_titles.h"
#include "proxy/error.h"

namespace ringside::findings {
namespace {

/// Crashes need far less. `ringside minimize` can take a hang further.
constexpr std::chrono::seconds kMinimizeLimit{15};

/// Without offsets, which a rebuild changes, and without a frame that glibc
/// 2.41 no longer leaves.
std::vector<std::string> functions_of(const target::Execution& execution) {
  std::vector<std::string> names;
  for (const target::Frame& frame : execution.backtrace) {
    if (frame.function != "__assert_fail") {
      names.push_back(frame.function.substr(0, frame.function.find("+0x")));
    }
  }
  return names;
}

/// Only programs and backends have been given new titles.
bool has_old_title(const Finding& finding, const target::Blueprint& blueprint) {
  return finding.titling < kTitling && blueprint.traces();
}

/// For two runs of one input, whatever their titles. Where a hang was stopped
/// is chance, and some faults had no backtrace.
bool is_same_fault(const target::Execution& before,
                   const target::Execution& now) {
  return now.verdict == before.verdict &&
         (now.verdict == target::Verdict::kHang || before.backtrace.empty() ||
          functions_of(now) == functions_of(before));
}

/// An earlier release called every exit of a backend a crash. One with a reason
/// is now a rejection, but that is no sign of a fix.
bool is_same_exit(const target::Execution& before,
                  const target::Execution& now) {
  return now.verdict == target::Verdict::kRejected &&
         std::ranges::count(now.details, before.title) != 0;
}

/// One call may be given any of several buffers.
bool is_same_copy(const target::Execution& one,
                  const target::Execution& other) {
  return target::is_write_beside(one.title, other.title, target::kCorruption) &&
         !one.backtrace.empty() && !other.backtrace.empty() &&
         one.backtrace.back().address == other.backtrace.back().address;
}

}  // namespace

Triage::Triage(const target::Blueprint& blueprint,
               const target::Blueprint* sanitized, support::Path folder,
               std::map<std::string, std::string> versions, Start start)
    : start_(std::move(start)),
      worker_(start_(blueprint)),
      remote_(blueprint.remote()),
      sanitized_(sanitized != nullptr ? start_(*sanitized) : nullptr),
      versions_(std::move(versions)),
      ledger_(std::move(folder)) {
  for (const Finding& finding : ledger_.all()) {
    if (!finding.minimized && (!finding.sanitized || sanitized_)) {
      to_minimize_.push_back(finding.execution.title);
    } else if (remote_ != nullptr && remote_->is_hosted() &&
               finding.reproduced && !finding.live.has_value()) {
      to_route_.push_back(finding.execution.title);
    }
  }
}

void Triage::use_other_builds(OtherBuilds::Open open) {
  other_builds_.emplace(blueprint(), std::move(open), start_);
  for (const Finding& finding : ledger_.all()) {
    if (finding.minimized && finding.reproduced &&
        other_builds_->have_news_for(finding)) {
      to_route_.push_back(finding.execution.title);
    }
  }
}

void Triage::rest() {
  if (remote_ != nullptr && (!remote_->is_hosted() || remote_->is_shared())) {
    worker_->restart();
  }
}

/// A hosted backend is slow to start. It is as good as new after each input,
/// and it is not the one that the fuzzer saw fail.
void Triage::renew(worker::Executor& worker) const {
  if (remote_ == nullptr || !remote_->is_hosted()) {
    worker.restart();
  }
}

void Triage::note_reach(Finding& finding, const target::Input& input) const {
  if (remote_ != nullptr) {
    finding.needs = remote_->needs_only_a_guest(input)
                        ? Finding::Needs::kGuest
                        : Finding::Needs::kFrontEnd;
    if (remote_->is_through_qemu()) {
      finding.through_qemu = true;
    }
  }
}

void Triage::try_live(Finding& finding, const target::Input& input) {
  if (remote_ == nullptr || !remote_->is_hosted() || !finding.reproduced ||
      finding.live.value_or(false)) {
    return;
  }
  rest();
  try {
    const auto plain = remote_->live();
    const target::Execution seen = start_(*plain)->explain(input);
    // Live, a failure may show no place, as when the kernel makes a stray
    // write.
    finding.live =
        seen.verdict == finding.execution.verdict &&
        (seen.title == finding.execution.title || seen.backtrace.empty());
  } catch (const proxy::HarnessError& error) {
    support::note_once(
        std::string("a finding could not be tried on the plain backend: ") +
        error.what());
  }
}

void Triage::try_through_qemu(Finding& finding, const target::Input& input) {
  if (finding.needs != Finding::Needs::kGuest ||
      finding.through_qemu.has_value()) {
    return;
  }
  rest();
  try {
    if (const auto routed = remote_->through_qemu()) {
      finding.through_qemu =
          start_(*routed)->explain(input).title == finding.execution.title;
    }
  } catch (const proxy::HarnessError& error) {
    const std::string why =
        std::string("it could not be tried through QEMU: ") + error.what();
    finding.execution.details.push_back(why);
    support::note_once("a finding needs only a guest, but " + why);
  }
}

void Triage::store(Finding finding, const target::Blueprint& blueprint,
                   const target::Input& input) {
  finding.versions = versions_;
  finding.minimized = !finding.reproduced;
  note_reach(finding, input);
  if (ledger_.add(finding, blueprint, input) && !finding.minimized) {
    to_minimize_.push_back(finding.execution.title);
  }
}

bool Triage::supersede(Finding finding, const target::Input& input,
                       const target::Execution& execution) {
  if (!is_finding_folder(finding.folder)) {
    return false;
  }
  finding.execution = execution;
  finding.minimized = false;
  blueprint().save_input(input, finding.original_input());
  ledger_.improve(std::move(finding), blueprint(), input);
  to_minimize_.push_back(execution.title);
  return true;
}

std::string Triage::add(worker::Executor& worker, const target::Input& input,
                        const target::Execution& execution, double seconds) {
  const auto count_hit_if = [&](const auto& is_same_bug) {
    const auto other = ledger_.find_if(is_same_bug);
    return other ? ledger_.count_hit(other->execution.title) : std::nullopt;
  };
  auto known = ledger_.count_hit(execution.title);
  known = known ? known : count_hit_if([&](const target::Execution& other) {
    return is_same_copy(other, execution);
  });
  if (known) {
    if (!known->execution.doubt_is_final &&
        (execution.doubt_is_final ||
         (known->is_doubted() && execution.doubt.empty())) &&
        supersede(*known, input, execution)) {
      return execution.title;
    }
    return known->execution.title;
  }
  // Of a read and a write by one piece of code, the write stands for both.
  if (const auto write = count_hit_if([&](const target::Execution& other) {
        return target::is_write_beside(other.title, execution.title,
                                       target::kOverread);
      })) {
    return write->execution.title;
  }
  if (const auto read = count_hit_if([&](const target::Execution& other) {
        return target::is_write_beside(execution.title, other.title,
                                       target::kOverread);
      });
      read && supersede(*read, input, execution)) {
    return execution.title;
  }
  renew(worker);
  const bool ended = remote_ != nullptr && remote_->is_ended_by(execution);
  store({.execution = execution,
         .reproduced = !ended && worker.explain(input).title == execution.title,
         .seconds = seconds,
         .sanitized = &worker != worker_.get()},
        worker.blueprint(), input);
  target_ended_ = ended;
  return execution.title;
}

bool Triage::route_next() {
  if (to_route_.empty()) {
    return false;
  }
  auto finding = ledger_.find(to_route_.front());
  to_route_.pop_front();
  const std::vector<target::Input> inputs =
      finding && is_finding_folder(finding->folder)
          ? inputs_of(*finding, blueprint())
          : std::vector<target::Input>();
  if (inputs.empty()) {
    return true;
  }
  if (other_builds_) {
    finding->other_builds =
        other_builds_->try_on_each(finding->execution, inputs.front());
  }
  // The minimal input may have lost a step that only a plain backend needs.
  for (const target::Input& input :
       std::span(inputs).first(std::min<std::size_t>(inputs.size(), 2))) {
    try_live(*finding, input);
  }
  ledger_.improve(*finding, blueprint(), inputs.front());
  try_through_qemu(*finding, inputs.front());
  ledger_.improve(std::move(*finding), blueprint(), inputs.front());
  return true;
}

bool Triage::minimize_next(const std::function<bool()>& go_on) {
  if (target_ended_) {
    return false;
  }
  // Another QEMU is soon tried, and a plain backend is not.
  if (to_minimize_.empty() || (remote_ == nullptr && !to_route_.empty())) {
    return route_next();
  }
  const auto waiting = ledger_.find(to_minimize_.front());
  to_minimize_.pop_front();
  if (!waiting || !is_finding_folder(waiting->folder)) {
    return true;
  }
  Finding finding = *waiting;
  worker::Executor& worker = finding.sanitized ? *sanitized_ : *worker_;
  const std::vector<target::Input> inputs =
      inputs_of(finding, worker.blueprint());
  if (inputs.empty()) {
    return true;
  }
  target::Input input = inputs.front();
  using Clock = std::chrono::steady_clock;
  struct Late : std::exception {};
  Clock::time_point deadline = Clock::now() + kMinimizeLimit;
  bool allowed = true;
  const auto in_time = [&] {
    const Clock::time_point asked = Clock::now();
    allowed = allowed && go_on() && !target_ended_;
    deadline += Clock::now() - asked;
    // What has been gained would have to be proved, and a hang takes seconds.
    if (!allowed && finding.execution.verdict == target::Verdict::kHang) {
      throw Late();
    }
    return allowed && Clock::now() < deadline;
  };
  try {
    if (!in_time()) {
      return true;
    }
    target::Input smaller = minimize(worker, input, finding.execution, in_time);
    renew(worker);
    if (auto again = worker.explain(smaller);
        again.title == finding.execution.title &&
        (again.doubt_is_final || !finding.execution.doubt_is_final) &&
        !(again.verdict == target::Verdict::kHang &&
          worker.ends_later(smaller))) {
      input = std::move(smaller);
      finding.execution = std::move(again);
    }
  } catch (const Late&) {
    return true;
  }
  // Meanwhile, an input may have come that supersedes this one.
  if (const auto now = ledger_.find(finding.execution.title);
      !now || now->execution.doubt != waiting->execution.doubt) {
    return true;
  }
  finding.minimized = allowed;
  note_reach(finding, input);
  if (allowed && (remote_ != nullptr ||
                  (other_builds_ && other_builds_->have_news_for(finding)))) {
    to_route_.push_back(finding.execution.title);
  }
  ledger_.improve(std::move(finding), worker.blueprint(), input);
  return true;
}

std::optional<std::string> Triage::check(const target::Input& input,
                                         double seconds) {
  if (target_ended_) {
    return std::nullopt;
  }
  const target::Execution execution = worker_->explain(input);
  if (!is_finding(execution.verdict)) {
    return std::nullopt;
  }
  // One memory error has many symptoms, and the sanitizer sees it at its
  // source.
  if (sanitized_ && execution.verdict == target::Verdict::kCrash) {
    const target::Execution closer = sanitized_->explain(input);
    if (closer.from_sanitizer) {
      return add(*sanitized_, input, closer, seconds);
    }
  }
  return add(*worker_, input, execution, seconds);
}

std::optional<std::string> Triage::check_sanitized(const target::Input& input,
                                                   double seconds) {
  if (sanitized_) {
    const target::Execution execution = sanitized_->explain(input);
    if (is_finding(execution.verdict)) {
      return add(*sanitized_, input, execution, seconds);
    }
  }
  return std::nullopt;
}

Triage::Fate Triage::revisit(const Finding& finding, const std::string& model) {
  const target::Execution& before = finding.execution;
  std::vector<target::Input> inputs = inputs_of(finding, blueprint());
  for (target::Input& input : inputs) {
    input = blueprint().adopt(std::move(input), model);
    auto title = check(input, 0);
    title = title ? title : check_sanitized(input, 0);
    if (!title) {
      if (finding.titling < kTitling && before.backtrace.empty() &&
          !target_ended_ && is_same_exit(before, worker_->explain(input))) {
        return {Fate::kStillFails, before.title};
      }
      continue;
    }
    // A sanitizer has its own name for a fault.
    if (*title == before.title ||
        ledger_.find(*title)->execution.from_sanitizer !=
            before.from_sanitizer ||
        (has_old_title(finding, blueprint()) &&
         is_same_fault(before, target_ended_ ? ledger_.find(*title)->execution
                                             : worker_->explain(input)))) {
      return {Fate::kStillFails, *title};
    }
  }
  // What only QEMU's sanitizers saw, only they can see to be gone.
  const bool blind = before.from_sanitizer && !blueprint().flavour().empty() &&
                     !sanitized_ && !blueprint().options().build.sanitize;
  return {!blind && !target_ended_ && !inputs.empty() &&
                  worker_->reaches(inputs.front(), before)
              ? Fate::kFixed
              : Fate::kInconclusive};
}

void Triage::retitle() {
  // A crash would be the end of an attached backend.
  if (remote_ != nullptr && remote_->is_attached()) {
    return;
  }
  for (Finding finding : ledger_.all()) {
    if (!has_old_title(finding, blueprint()) || !finding.reproduced) {
      continue;
    }
    for (const target::Input& input : inputs_of(finding, blueprint())) {
      target::Execution now = worker_->explain(input);
      if (is_same_fault(finding.execution, now)) {
        std::ranges::replace(to_minimize_, finding.execution.title, now.title);
        finding.execution = std::move(now);
        finding.titling = kTitling;
        ledger_.improve(finding, blueprint(), input);
        break;
      }
    }
  }
}

void Triage::keep_unreproduced(const target::Input& input,
                               const target::Execution& seen, double seconds) {
  if (const auto known = ledger_.count_hit(seen.title)) {
    blueprint().save_input(
        input,
        known->folder / ("another-" + std::to_string(known->hits) + ".input"));
  } else {
    store({.execution = seen, .seconds = seconds}, blueprint(), input);
  }
}

void Triage::confirm_remote(const target::Input& input,
                            const ObservedFailure& observed, double seconds) {
  if (const auto known = ledger_.find(observed.execution.title);
      known && known->reproduced) {
    ledger_.count_hit(observed.execution.title);
  } else if (remote_->is_ended_by(observed.execution)) {
    keep_unreproduced(observed.history, observed.execution, seconds);
    target_ended_ = true;
  } else if (!check(input, seconds) && !check(observed.history, seconds)) {
    keep_unreproduced(observed.history, observed.execution, seconds);
  }
  rest();
}

void Triage::confirm(const target::Input& input, target::Verdict seen,
                     double seconds) {
  if (target_ended_) {
    return;
  }
  const support::Path campaign = ledger_.folder().parent_path();
  if (const auto observed = find_observed(campaign, input.bytes)) {
    confirm_remote(input, *observed, seconds);
    drop_observed(campaign, input.bytes);
    return;
  }
  const auto known =
      seen == target::Verdict::kHang
          ? ledger_.find(
                worker_->explain_with(input, target::Patience::kHasty).title)
          : std::nullopt;
  const auto is_only_slow = [&] {
    return seen == target::Verdict::kHang && worker_->ends_later(input);
  };
  if (known && !known->is_doubted()) {
    ledger_.count_hit(known->execution.title);
  } else if (!is_only_slow() && !check(input, seconds) && !known &&
             !check_sanitized(input, seconds)) {
    keep_unreproduced(
        input, {seen, std::string(name_of(seen)) + " that did not reproduce"},
        seconds);
  }
  rest();
}

}  // namespace ringside::findings
