#include "harness/kinds/firmware/boot/search.h"

#include <algorithm>
#include <set>
#include <span>

#include "harness/kinds/firmware/boot/hints.h"
#include "harness/kinds/firmware/boot/obstacles.h"
#include "proxy/random.h"

namespace ringside::firmware {
namespace {

constexpr unsigned kFirstAttempts = 16;
constexpr unsigned kAttemptsAtAGlance = 6;
constexpr std::size_t kMostObstacles = 3;

// As Attempt::effort, of which a core does about 60 million a second.
/// Until this is spent, first attempts sit out any wait.
constexpr std::uint64_t kEffortWithoutHaste = 30'000'000;
constexpr std::uint64_t kLeastPatience = 400'000;
/// For other answers, once the main loop is reached and until then.
constexpr std::uint64_t kEffortToImprove = 60'000'000;
constexpr std::uint64_t kEffortToMend = 240'000'000;
constexpr std::uint64_t kEffortOfAttempt = 20'000;
constexpr std::uint64_t kCostOfTracing = 2;

/// The most comparisons in a row that one probe is taken to make.
constexpr unsigned kDeepestProbe = 4;
constexpr std::size_t kMostAnswers = 32;

using Answers = std::vector<std::uint32_t>;

std::size_t score(const Attempt& attempt) {
  // Of the ways to a target's snapshot point, the shortest is best.
  return attempt.at_snapshot_point()
             ? SIZE_MAX - attempt.reads().size()
             : score_of(attempt.edges(), attempt.settled());
}

class Search {
 public:
  Search(Core& core, Engine& engine, const Outset& origin)
      : core_(core), engine_(engine), origin_(origin) {}

  void follow(const Script& script) {
    take(run({core_, Attempt::kCalm, script}, true));
  }

  void try_guesses(unsigned attempts) {
    for (unsigned number = 0; number < attempts; ++number) {
      const Attempt attempt =
          run({core_, number}, spent_ < kEffortWithoutHaste);
      take(attempt);
      get_out_of_handlers(attempt);
      if (best_->reads().empty()) {
        return;
      }
    }
  }

  /// The latest reads first: probes come after clocks, and an error soon after
  /// its cause.
  void try_other_answers() {
    spent_ = 0;
    std::set<Site> tried;
    while (!is_done()) {
      const std::span reads = open_reads();
      const auto read = std::find_if(
          reads.rbegin(), reads.rend(),
          [&](const auto& each) { return tried.insert(each.site).second; });
      if (read == reads.rend()) {
        return;
      }
      const Attempt base = *best_;
      vary(base, Attempt::Read(*read));
      // Answers that were of no use before may matter on this way.
      if (!reached_its_work(base) && best_->edges() > base.edges() * 5 / 4) {
        tried.clear();
      }
    }
  }

  void report(Trial& trial) {
    const Attempt* way = sound_ ? &*sound_ : nullptr;
    trial.best =
        passage_of(way != nullptr && reached_its_work(*way) ? *way : *best_);
    trial.obstacles = obstacles_;
    if (const auto same =
            std::ranges::find(obstacles_, trial.best.place, &Passage::place);
        same != obstacles_.end()) {
      trial.best.remedies = same->remedies;
    }
    if (way == nullptr) {
      return;
    }
    // A snapshot on the way to an error would keep every input there.
    const std::size_t boot_reads =
        best_->failed() && !reached_its_work(*way) ? 0 : way->boot_reads();
    for (std::size_t i = 0; i < way->fruitful_reads(); ++i) {
      const Attempt::Read& read = way->reads()[i];
      proxy::Bytes& bytes =
          (i < boot_reads ? trial.boot : trial.start).at(read.site.first);
      const proxy::ByteView value =
          proxy::bytes_of(read.value).first(read.size);
      bytes.insert(bytes.end(), value.begin(), value.end());
    }
  }

 private:
  [[nodiscard]] bool reached_its_work(const Attempt& attempt) const {
    return core_.config().snapshot_at ? attempt.at_snapshot_point()
                                      : attempt.settled() == Settled::kMainLoop;
  }

  [[nodiscard]] bool is_done() const {
    return best_->at_snapshot_point() ||
           spent_ >
               (reached_its_work(*best_) ? kEffortToImprove : kEffortToMend);
  }

  /// What comes after the snapshot is for the campaign to vary.
  [[nodiscard]] std::span<const Attempt::Read> open_reads() const {
    const std::size_t count =
        reached_its_work(*best_) && !best_->lasting().empty()
            ? best_->boot_reads()
            : best_->fruitful_reads() + 1;
    return std::span(best_->reads())
        .first(std::min(count, best_->reads().size()));
  }

  [[nodiscard]] Passage passage_of(const Attempt& attempt) const {
    const auto& reads = attempt.reads();
    return {.script = attempt.script(),
            .edges = attempt.edges(),
            .effort = attempt.effort(),
            .settled = attempt.settled(),
            .place = attempt.place(),
            .reads = reads.size(),
            .boot_reads = attempt.boot_reads(),
            .last_register = reads.empty() ? 0 : reads.back().site.first,
            .fatal_interrupt = attempt.fatal_interrupt()};
  }

  Attempt run(Attempt attempt, bool patient) {
    run_in_place(attempt, patient);
    return attempt;
  }

  void run_in_place(Attempt& attempt, bool patient) {
    attempt.run(
        engine_, origin_,
        patient ? std::nullopt
                : std::optional(std::max(kLeastPatience, 2 * longest_wait_)));
    spent_ += attempt.effort() + kEffortOfAttempt;
    if (attempt.settled() >= Settled::kMasked &&
        !attempt.made_no_difference()) {
      note_obstacle(attempt);
    }
  }

  void note_obstacle(const Attempt& attempt) {
    std::vector<Lesson> remedies = remedies_for(core_, attempt.ending());
    if (attempt.is_calm() && !is_crash(attempt.ending()) &&
        attempt.settled() != Settled::kEnded &&
        attempt.fatal_interrupt() != 0 &&
        attempt.fatal_interrupt() == core_.exception()) {
      remedies = {{Lesson::Kind::kAlarm, attempt.fatal_interrupt()}};
    }
    // Any error at all might be about priorities, so only the furthest counts.
    if (remedies.empty() || (remedies[0].kind == Lesson::Kind::kPriorityBits &&
                             best_ && attempt.edges() < best_->edges())) {
      return;
    }
    const auto same =
        std::ranges::find(obstacles_, attempt.place(), &Passage::place);
    if (same != obstacles_.end() && same->edges >= attempt.edges()) {
      return;
    }
    Passage& obstacle =
        same != obstacles_.end() ? *same : obstacles_.emplace_back();
    obstacle = passage_of(attempt);
    obstacle.remedies = std::move(remedies);
    std::ranges::stable_sort(obstacles_, std::greater(), &Passage::edges);
    obstacles_.resize(std::min(obstacles_.size(), kMostObstacles));
  }

  void take(const Attempt& attempt) {
    if (!attempt.failed() && (!sound_ || score(attempt) > score(*sound_))) {
      sound_ = attempt;
    }
    if (!best_ || score(attempt) > score(*best_)) {
      best_ = attempt;
      longest_wait_ = std::max(longest_wait_, attempt.longest_wait());
    }
  }

  /// Another answer often just adds the handling of an error. So a way that
  /// works is left only for one with clearly more code, and no fewer devices.
  bool take_if_better(const Attempt& attempt) {
    constexpr std::size_t kClearlyMore = 4;
    if (!reached_its_work(*best_) && get_out_of_handlers(attempt)) {
      return true;
    }
    if (attempt.made_no_difference() || score(attempt) <= score(*best_) ||
        (reached_its_work(*best_) &&
         (!reached_its_work(attempt) ||
          attempt.edges() <
              best_->edges() + kClearlyMore + best_->edges() / 100 ||
          attempt.lasting().size() < best_->lasting().size()))) {
      return false;
    }
    take(attempt);
    return true;
  }

  /// A guess in a handler may stand for an error, or for an event that nothing
  /// has started. The same attempt without that event, if one is to blame.
  std::optional<Attempt> without_fatal_event(const Attempt& attempt) {
    constexpr std::size_t kMostSuspects = 24;
    for (const std::uint32_t value : {0U, 1U, ~0U}) {
      std::set<Site> tried;
      for (const Attempt::Read& read : attempt.fatal_reads()) {
        if (read.value == value || !tried.insert(read.site).second) {
          continue;
        }
        if (tried.size() > kMostSuspects ||
            spent_on_handlers_ > kEffortToMend) {
          break;
        }
        Attempt other = run(attempt.with_pin(read.site, value), false);
        spent_on_handlers_ += other.effort() + kEffortOfAttempt;
        if (other.survival() > attempt.survival()) {
          return other;
        }
      }
    }
    return std::nullopt;
  }

  /// True if that gave a better attempt than any before.
  bool get_out_of_handlers(const Attempt& attempt) {
    if (attempt.fatal_reads().empty() || attempt.made_no_difference() ||
        score_of(attempt.edges(), Settled::kMainLoop) <= score(*best_)) {
      return false;
    }
    const std::size_t before = score(*best_);
    for (auto next = without_fatal_event(attempt); next;
         next = without_fatal_event(*next)) {
      take(*next);
    }
    return score(*best_) > before;
  }

  static Attempt changed(const Attempt& base, const Site& site,
                         Answers answers) {
    Script script = base.script();
    script[site] = std::move(answers);
    return base.with(std::move(script));
  }

  void vary(const Attempt& base, const Attempt::Read& read) {
    const std::size_t count = std::clamp<std::size_t>(
        base.script()[read.site].size(), 1, kMostAnswers);
    if (probe(base, read.site, count, 0)) {
      return;
    }
    const std::uint32_t mask = ~0U >> (32 - 8 * read.size);
    std::set<std::uint32_t> seen = {read.value & mask};
    for (const std::uint32_t value :
         {read.written.value_or(0), ~read.value, 0U, ~0U, 1U}) {
      if (!seen.insert(value & mask).second || is_done()) {
        continue;
      }
      Attempt attempt = changed(base, read.site, Answers(count, value));
      attempt.compare_with(base, read.site);
      if (take_if_better(run(std::move(attempt), false))) {
        return;
      }
    }
  }

  /// Gives the site distinctive answers, to see what they are compared with.
  bool probe(const Attempt& base, const Site& site, std::size_t count,
             unsigned depth) {
    proxy::Random random(site.second);
    Answers answers(count);
    std::ranges::generate(answers, [&] { return random.next(); });
    Attempt attempt = changed(base, site, std::move(answers));
    attempt.compare_with(base, site);
    return follow_hints(base, std::move(attempt), site, depth, true);
  }

  bool follow_hints(const Attempt& base, Attempt attempt, const Site& site,
                    unsigned depth, bool first) {
    if (is_done()) {
      return false;
    }
    Hints hints(attempt, site);
    core_.trace(hints, true);
    run_in_place(attempt, false);
    core_.trace(hints, false);
    spent_ += (kCostOfTracing - 1) * attempt.effort();
    const bool taken = take_if_better(attempt);
    if (depth == kDeepestProbe || (!first && !attempt.reaches_beyond(base))) {
      return taken;
    }
    // An id may be checked a part at a time, with little to show for each.
    const Attempt& next = first ? base : attempt;
    for (const Hints::Hint& hint : hints.found()) {
      if (follow_hints(next, changed(next, site, hint), site, depth + 1,
                       false)) {
        return true;
      }
    }
    if (const Script known = base.script(); !first && !taken) {
      const auto read = std::ranges::find_if(
          attempt.reads(), [&](auto& r) { return !known.contains(r.site); });
      return read != attempt.reads().end() &&
             probe(attempt, read->site, 1, depth + 1);
    }
    return taken;
  }

  Core& core_;
  Engine& engine_;
  const Outset& origin_;
  std::optional<Attempt> best_;
  /// The best that neither crashed nor hung.
  std::optional<Attempt> sound_;
  std::vector<Passage> obstacles_;
  std::uint64_t spent_ = 0;
  std::uint64_t spent_on_handlers_ = 0;
  std::uint64_t longest_wait_ = 0;
};

}  // namespace

void search_boot_input(Core& core, Engine& engine, const Outset& origin,
                       Trial::Effort effort, const Script& script,
                       Trial& trial) {
  Search search(core, engine, origin);
  if (effort == Trial::Effort::kFollow || !script.empty()) {
    search.follow(script);
  }
  if (effort != Trial::Effort::kFollow) {
    search.try_guesses(effort == Trial::Effort::kGlance ? kAttemptsAtAGlance
                                                        : kFirstAttempts);
  }
  if (effort == Trial::Effort::kSearch) {
    search.try_other_answers();
  }
  search.report(trial);
}

}  // namespace ringside::firmware
