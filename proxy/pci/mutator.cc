#include "proxy/pci/mutator.h"

#include <algorithm>

#include "proxy/pci/edit.h"

namespace ringside::proxy::pci {
namespace {

/// Longer inputs cost more than they find.
constexpr std::size_t kMostSteps = 96;
constexpr std::size_t kMostAnswers = 48;

// Most of a corpus leads nowhere new, and depth comes from a chain of entries
// that do. So those get the long turns, and the next link soon gets its own.
constexpr unsigned kShortestTurn = 48;
constexpr unsigned kLongestTurn = 2048;
constexpr unsigned kMutationsAPromise = 128;
/// What was found late was hard to find, so its first turn gets this share of
/// all the mutations so far.
constexpr unsigned kFirstTurnShare = 200;
/// A long row of first turns shows that entries are queueing for theirs, with
/// the next link among them. So many halve a turn.
constexpr double kFirstTurnsToHalve = 24;
constexpr unsigned kShortestFirstTurn = 128;
/// This holds those to about a twentieth of the time.
constexpr unsigned kMutationsACostlyEvent = 512;
/// Focus makes more than so many only in an entry's first turn.
constexpr unsigned kFewestTrials = 1;
constexpr unsigned kMutationsAState = 4;
constexpr unsigned kMutationsUntilLogged = 2;
constexpr unsigned kFewestAsGiven = 48;

constexpr Bar kBar{0xe000'0000, 0x1000};
constexpr Function kFunction{.bars = {kBar, kBar, kBar, kBar, kBar, kBar}};
constexpr Layout kGuessedLayout = {{kFunction, kFunction}, 2, 256};

std::vector<compare::Extent> values_in(ByteView input) {
  std::vector<compare::Extent> values;
  encode(decode(input), nullptr, &values);
  return values;
}

}  // namespace

Mutator::Mutator(afl::Link link)
    : input_to_state_(afl::create_shared<compare::Log>(link), values_in),
      feedback_(afl::create_shared<Feedback>(link)),
      focus_(feedback_ != nullptr ? &feedback_->edges : nullptr, states_) {}

void Mutator::take_feedback() {
  if (!knows_layout_ && feedback_ != nullptr && feedback_->layout.count != 0) {
    knows_layout_ = true;
    values_.emplace(feedback_->layout,
                    std::span(feedback_->runs).first(feedback_->run_count),
                    std::span(feedback_->events).first(feedback_->event_count),
                    input_to_state_);
  } else if (!values_) {
    values_.emplace(kGuessedLayout, std::span<const Feedback::Run>(),
                    std::span<const HostEvent>(), input_to_state_);
  }
  if (feedback_ != nullptr && input_to_state_.is_probing()) {
    reads_.assign(feedback_->reads.begin(),
                  feedback_->reads.begin() + feedback_->read_count);
  }
}

/// Trimming takes away an answer that no branch depends on yet, and the guide
/// can only replace what an input holds. So for the later part of an input's
/// turn, every read has an answer. Random bytes are easy to find among the
/// operands, but zeros pass the checks that the bare RAM passed.
void Mutator::answer_every_read(Random& random) {
  Steps steps = decode(subject_);
  const bool with_zeros = random.one_in(2);
  for (const Feedback::Read& read : reads_) {
    if (read.answer < 0 && read.step < steps.size() && read.size != 0 &&
        read.size <= kMaxDataSize &&
        steps[read.step].answers.size() < kMostAnswers) {
      Bytes data(read.size);
      std::ranges::generate(data,
                            [&] { return with_zeros ? 0 : random.next(); });
      steps[read.step].answers.push_back({false, std::move(data), true});
    }
  }
  Bytes answered = encode(steps);
  if (with_zeros && answered != subject_) {
    input_to_state_.expect_new_input();
  }
  subject_ = std::move(answered);
}

void Mutator::plan_turn(Random& random) {
  if (mutations_ == 0) {
    subject_ = focus_.result().input;
    pieces_.add(focus_.result().piece, focus_.result().cost);
    const bool is_thorough =
        trials_ > kFewestTrials && focus_.result().cost < 2;
    sweep_.begin(
        is_thorough
            ? decode(random.one_in(2) ? subject_ : focus_.result().variant)
            : Steps(),
        *values_, random);
    if (is_thorough) {
      input_to_state_.expect_new_input();
    }
  } else if (mutations_ == kMutationsUntilLogged) {
    const bool is_first = trials_ > kFewestTrials;
    first_turns_ = is_first ? first_turns_ + 1 : 0;
    const double full = std::min<double>(
        kShortestTurn + kMutationsAPromise * input_to_state_.promise() +
            static_cast<double>(is_first ? all_mutations_ / kFirstTurnShare
                                         : 0),
        kLongestTurn);
    worth_ = std::max<double>(full / (1 + first_turns_ / kFirstTurnsToHalve),
                              std::min<double>(full, kShortestFirstTurn));
    worth_ /= focus_.result().cost;
    if (std::ranges::any_of(decode(subject_), &HostEvent::is_costly,
                            &Step::event)) {
      worth_ = 0;
    }
  } else if (mutations_ == std::max(worth_ / 2, kFewestAsGiven)) {
    answer_every_read(random);
  }
  ++mutations_;
  ++all_mutations_;
}

/// The input's deepest state is reset or migrated, and then used once more.
Bytes Mutator::with_costly_event(Random& random) const {
  Steps steps = decode(subject_);
  const std::size_t kept = steps.size();
  const std::span<const HostEvent> events = values_->costly_events();
  steps.push_back(
      {.action = Action::kEvent, .event = events[random.below(events.size())]});
  steps.push_back({.action = Action::kWait});
  if (kept != 0) {
    steps.push_back(Step(steps[kept - 1]));
  }
  edit(steps, {kept + 1, {}, pieces_, *values_}, random);
  return encode(steps);
}

Bytes Mutator::from_state(Random& random) {
  Steps steps = states_.take();
  extend(steps, {0, {}, pieces_, *values_}, random);
  return encode(steps);
}

std::optional<unsigned> Mutator::worth() const { return trials_ + worth_; }

Bytes Mutator::mutate(const Mutation& mutation) {
  auto [input, other, random, keep] = mutation;
  take_feedback();
  if (!std::ranges::equal(input, given_)) {
    given_ = to_bytes(input);
    focus_.begin(input);
    trials_ = mutations_ = 0;
    worth_ = kShortestTurn;
  }
  if (auto trial = focus_.take_trial(*values_, random)) {
    ++trials_;
    return std::move(*trial);
  }
  if (mutations_ > kMutationsUntilLogged && !input_to_state_.is_busy()) {
    if (const auto swept = sweep_.take()) {
      ++trials_;
      return encode(*swept);
    }
  }
  if (mutations_ > kMutationsUntilLogged && input_to_state_.is_busy()) {
    ++trials_;
  } else {
    plan_turn(random);
  }
  input = subject_;
  if (auto guided = input_to_state_.mutate(input, random)) {
    return std::move(*guided);
  }
  if (!values_->costly_events().empty() &&
      random.one_in(kMutationsACostlyEvent)) {
    return with_costly_event(random);
  }
  if (!states_.empty() && random.one_in(kMutationsAState)) {
    return from_state(random);
  }
  Steps steps = decode(input);
  const std::size_t longest = std::max(steps.size(), kMostSteps);
  if (feedback_ == nullptr) {
    pieces_.add(other);
  }
  edit(steps,
       {static_cast<std::size_t>(keep * steps.size()), reads_, pieces_,
        *values_},
       random);
  steps.resize(std::min(steps.size(), longest));
  for (Step& step : steps) {
    step.answers.resize(std::min(step.answers.size(), kMostAnswers));
  }
  return encode(steps);
}

}  // namespace ringside::proxy::pci
