#include "proxy/firmware/mutator.h"

#include <algorithm>
#include <utility>

#include "proxy/firmware/values.h"

namespace ringside::proxy::firmware {
namespace {

using Query = Feedback::Query;

constexpr unsigned kChildrenAtOnce = 64;
constexpr unsigned kFewestChildren = 16;
constexpr unsigned kMostChildren = 256;
/// An overflow need not run any new code. A check costs about three runs.
constexpr unsigned kChildrenACheck = 128;
/// About a fifth of a second.
constexpr std::uint64_t kLongestTurn = 20'000'000;
constexpr std::uint64_t kCostlyBlocks = 4000;
constexpr std::uint64_t kStartUpBlocks = 8000;
constexpr unsigned kChildrenAnEnding = 12;
/// Gives it the time to run.
constexpr unsigned kBudgetOfEnding = 32;
constexpr unsigned kChildrenAField = 3;
/// What matters happens to the message that it has.
constexpr unsigned kBudgetOfField = 48;
constexpr unsigned kLongBudget = 384;
constexpr unsigned kLongestShare = 32;

Bytes mutate_blindly(ByteView input, Random& random) {
  Streams streams = decode(input);
  streams.at(Stream::kAny);
  mutate_bytes(random.pick(streams.streams).bytes, 1, {}, random);
  return encode(streams);
}

}  // namespace

Bytes Mutator::send(const Streams& input, Query query, Random& random) {
  Bytes bytes = encode(input);
  if (bytes.size() > kMaxInputSize) {
    analysing_.reset();
    return encode({input.model});
  }
  feedback_->input_hash = Feedback::hash_of(bytes);
  feedback_->query = query;
  // Where getting to the end of an input is costly, more is made of being
  // there.
  const bool far = feedback_->blocks > kCostlyBlocks || random.one_in(4);
  feedback_->budget = 4 + random.below(4U << random.below(far ? 8 : 5));
  // Sending a banner can take thousands of reads that show nothing new. So some
  // runs are long: at first many in start-up, and otherwise about a fifth of
  // the time.
  const bool starting = input.from_reset && parent_blocks_ < kStartUpBlocks;
  const std::uint64_t usual = parent_blocks_ > kCostlyBlocks ? 160 : 640;
  if (random.one_in(starting ? std::min(6 + long_starts_ / 8, usual) : usual)) {
    long_starts_ += starting ? 1 : 0;
    feedback_->budget =
        kLongBudget * kLongestShare / (1 + random.below(kLongestShare));
  }
  feedback_->seed = random.next();
  feedback_->wants_check = random.one_in(kChildrenACheck);
  feedback_->found_count = 0;
  feedback_->amended.clear();
  feedback_->uses.clear();
  return bytes;
}

Bytes Mutator::analyse(ByteView input, Random& random) {
  Streams& streams = analysing_.emplace(decode(input));
  // An empty input runs as a plain empty one does, and afl-fuzz may keep only
  // one of the two.
  if (streams.plain ? !random.one_in(8)
                    : streams.streams.empty() && random.one_in(2)) {
    streams.at(Stream::kSchedule);
  }
  streams.plain = false;
  streams.checks = Checks::kNone;
  children_had_ = 0;
  return send(streams, Query::kAnalyse, random);
}

void Mutator::collect(Random& random) {
  const std::size_t count = std::min<std::size_t>(
      std::exchange(feedback_->found_count, 0), feedback_->found.size());
  for (const Feedback::Found& found :
       std::span(feedback_->found).first(count)) {
    found_.push_back(to_bytes(found.input.all()));
    if (found.promising) {
      promising_.push_back(found_.back());
    }
  }
  if (!analysing_) {
    return;
  }
  Parent parent{*std::exchange(analysing_, std::nullopt)};
  if (const ByteView amended = feedback_->amended.all(); !amended.empty()) {
    parent.input = decode(amended);
  }
  const Bytes analysed = encode(parent.input);
  parent.input.stop_after = 0;
  parent_blocks_ = feedback_->blocks;
  const auto uses = feedback_->uses.all();
  const bool answered = uses.size() == parent.input.streams.size();
  parent.uses.resize(parent.input.streams.size());
  if (answered) {
    parent.uses.assign(uses.begin(), uses.end());
    std::ranges::copy_if(
        feedback_->timeline.all(), std::back_inserter(parent.timeline),
        [&](auto& taken) { return taken.stream < uses.size(); });
    parent.late =
        std::min<std::size_t>(feedback_->late, parent.timeline.size());
    parent.parsed.assign(feedback_->parsed.all().begin(),
                         feedback_->parsed.all().end());
  }
  edits_ = solver_.solve(parent, *feedback_, random);
  open_.note(analysed, parent_blocks_, solver_.open_comparisons());
  fields_.emplace(parent);
  if (std::exchange(is_fresh_, false) || random.one_in(8)) {
    endings_.remember(parent, random);
    const std::vector<Solver::Edit> flips = fields_->flips(parent);
    edits_.insert(edits_.begin(), flips.begin(), flips.end());
  }
  havoc_.emplace(std::move(parent));
}

Bytes Mutator::mutate(const Mutation& mutation) {
  const auto& [input, other, random, keep] = mutation;
  if (feedback_ == nullptr) {
    return mutate_blindly(input, random);
  }
  collect(random);
  feedback_->query = Query::kNone;
  if (!found_.empty()) {
    Bytes found = std::move(found_.back());
    found_.pop_back();
    return found;
  }
  if (feedback_->turn_effort > kLongestTurn &&
      children_had_ >= kFewestChildren) {
    edits_.clear();
    children_owed_ = 0;
    assigned_is_parent_ = false;
  }
  if (!edits_.empty()) {
    ++children_had_;
    Streams child = havoc_->parent().input;
    edits_.back().apply(child);
    Bytes sent = send(child, Query::kExtend, random);
    feedback_->wants_check |= edits_.back().is_at_bound;
    edits_.pop_back();
    return sent;
  }
  if (children_owed_ > 0) {
    --children_owed_;
  } else if (!promising_.empty()) {
    const Bytes parent = std::move(promising_.back());
    promising_.pop_back();
    // While others wait, the solver's edits are what is most worth running.
    children_owed_ = promising_.empty() ? kChildrenAtOnce : kFewestChildren;
    assigned_is_parent_ = false;
    is_fresh_ = true;
    return analyse(parent, random);
  } else if (!assigned_is_parent_ || !std::ranges::equal(input, assigned_) ||
             children_had_ > kMostChildren) {
    assigned_ = to_bytes(input);
    assigned_is_parent_ = true;
    if (const std::optional<Bytes> open = open_.next(random)) {
      children_owed_ = kChildrenAtOnce / 2;
      return analyse(*open, random);
    }
    const ByteView suggested = feedback_->suggestion.all();
    if (suggested.empty() || random.one_in(4)) {
      children_owed_ = kChildrenAtOnce / 4;
      return analyse(input, random);
    }
    feedback_->suggestion.clear();
    children_owed_ = kChildrenAtOnce;
    return analyse(suggested, random);
  }
  ++children_had_;
  if (havoc_ && random.one_in(kChildrenAnEnding)) {
    if (Streams child = havoc_->parent().input;
        endings_.append_one(child, random)) {
      Bytes sent = send(child, Query::kExtend, random);
      feedback_->budget += kBudgetOfEnding;
      return sent;
    }
  }
  if (fields_ && !fields_->empty() && random.one_in(kChildrenAField)) {
    Bytes sent =
        send(fields_->child(havoc_->parent(), random), Query::kExtend, random);
    feedback_->budget = std::min(feedback_->budget, kBudgetOfField);
    return sent;
  }
  return havoc_ ? send(havoc_->child(other, solver_, random), Query::kExtend,
                       random)
                : to_bytes(input);
}

}  // namespace ringside::proxy::firmware
