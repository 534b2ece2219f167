#include "harness/kinds/firmware/search/input_search.h"

#include "harness/kinds/firmware/engine/doubts.h"
#include "harness/kinds/firmware/search/survey.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Feedback;
using proxy::firmware::Stream;
using proxy::firmware::Streams;
using target::Patience;

/// One query models at most this many reads.
constexpr unsigned kMostRetries = 64;
/// Checksums nest, and getting past one may lead on to the next message.
constexpr unsigned kMostRepairs = 3;
constexpr std::uint32_t kReadsAfterRepair = 8;
constexpr std::uint64_t kRunsUntilFreeing = 100;
constexpr std::uint64_t kLateBlocks = 3000;
constexpr std::uint64_t kBlocksAnAddedByte = 2;

}  // namespace

bool InputSearch::take_query(proxy::ByteView input) {
  query_ = std::exchange(feedback_.query, Query::kNone);
  size_ = input.size();
  return query_ != Query::kNone &&
         feedback_.input_hash == Feedback::hash_of(input);
}

void InputSearch::note_run(Ending ending) {
  if (ending < Ending::kAbandoned) {
    extender_.messages.remember(player_.core.feed().input());
    selector_.note_seen();
  }
}

void InputSearch::answer(Engine::Plan plan) {
  plan.until_quiet = true;
  std::exchange(query_, Query::kNone) == Query::kAnalyse ? analyse()
                                                         : extend(plan);
  player_.clear_map();
  if (feedback_.suggestion.all().empty() || feedback_.seed % 32 == 0) {
    feedback_.suggestion.assign(selector_.next_parent());
  }
}

bool InputSearch::amend(Streams& parent) {
  const bool is_seed = has_shared_streams(parent);
  if (is_seed) {
    // With no schedule, interrupts come as they did when the seed was made.
    Streams whole = parent;
    std::erase_if(whole.streams, [](const Stream& stream) {
      return stream.address == Stream::kSchedule && stream.bytes.empty();
    });
    Engine::Plan plan = player_.plan(Patience::kBrief);
    plan.until_quiet = true;
    extender_.frees_settings = false;
    deal_out(
        parent, survey(player_, whole, plan, registers_),
        [&](const Feed::Want& want) { return extender_.start_stream(want); });
  }
  const bool stays_free = !parent.faithful && feedback_.seed / 4096 % 2 == 0 &&
                          !registers_.freedoms(parent).empty();
  const bool has_changed =
      is_seed || registers_.memories().drop_early_streams(parent);
  return (!stays_free && registers_.make_faithful(parent)) || has_changed;
}

void InputSearch::analyse() {
  Feed& feed = player_.core.feed();
  if (Streams parent = feed.input(); amend(parent)) {
    if (const proxy::Bytes bytes = encode(parent);
        bytes.size() <= proxy::kMaxInputSize) {
      feedback_.amended.assign(bytes);
      feed.load(std::move(parent));
    }
  }
  Engine::Plan plan = player_.plan(Patience::kBrief);
  plan.until_quiet = true;
  plan.quiet_after = feed.input().stop_after;
  feedback_.late = 0;
  feedback_.turn_effort = 0;
  selector_.set_parent(feed.input());
  const std::uint64_t late = kLateBlocks << feedback_.seed / 32 % 4;
  plan.between_slices = [&] {
    if (player_.engine.counts().blocks() + late < plan.quiet_after) {
      feedback_.late = replayer_.timeline().size();
    }
    return false;
  };
  log_.begin();
  // The comparisons of a shared prefix need looking at only now and then.
  const Ending ending =
      replayer_.replay(feed.input(), plan,
                       feedback_.seed % 8 == 0 ? Replayer::Kind::kWhole
                                               : Replayer::Kind::kAnalyse);
  log_.end();
  obstacles_.note_buffers();
  registers_.review(player_.core.peripherals().state.recent);
  selector_.begin_turn(ending, log_.parses_payload());
  feedback_.timeline.assign(replayer_.timeline());
  feedback_.blocks = player_.engine.counts().blocks();
  parent_blocks_ = plan.quiet_after;
  parent_size_ = size_;
  feedback_.uses.clear();
  for (std::size_t i = 0; i < feed.cursors().size(); ++i) {
    Feedback::Use use{feed.cursors()[i].width};
    const Stream& stream = feed.input().streams[i];
    if (const AccessModel* access =
            registers_.find(stream.address, stream.site)) {
      use.role = access->role;
      use.mask = access->mask;
      use.values.assign(access->values);
    }
    feedback_.uses.add(use);
  }
  for (const Feedback::TextComparison& text : feedback_.texts.all()) {
    extender_.add_word(text.expected.all());
  }
  if (feedback_.seed / 8 % 4 == 0) {
    extender_.remember(feed.input());
  }
  look_for_checksums();
}

void InputSearch::look_for_checksums() {
  const Streams parent = player_.core.feed().input();
  Engine::Plan plan = player_.plan(Patience::kBrief);
  plan.until_quiet = true;
  plan.quiet_after = parent.stop_after;
  has_checksum_ = checksums_.learn(parent, feedback_.comparisons.all(), plan);
}

bool InputSearch::may_schedule() const {
  return player_.core.config().interrupts.interval ==
         firmware_config::InterruptRules().interval;
}

bool InputSearch::get_past(Ending ending, Streams& input) {
  Core& core = player_.core;
  if (const auto unknown = extender_.unknown) {
    input = core.feed().input();
    Engine::Plan plan = player_.plan(Patience::kBrief);
    plan.until_block = unknown->block;
    plan.with_interrupt = true;
    player_.replay(input, plan);
    registers_.learn(unknown->want,
                     infer_access(core, player_.engine, unknown->want,
                                  registers_.accesses()));
    registers_.memories().drop_early_streams(input);
    if (input.faithful) {
      registers_.make_faithful(input);
    }
    return true;
  }
  const auto missing = is_crash(ending) && selector_.is_faithful()
                           ? missing_memory(core, ending)
                           : std::nullopt;
  if (!missing || root_cause(core, player_.engine, ending)) {
    return false;
  }
  input = core.feed().input();
  selector_.assess(ending);
  input.stream(*missing & -Stream::kAddedSize, Stream::kAdded);
  return true;
}

/// Mutation frees one at a time, and some code needs several.
void InputSearch::free_settings(Streams& input) {
  proxy::Random random(feedback_.seed);
  const std::uint64_t rarity = 2 << random.below(4);
  std::erase_if(input.streams, [&](const Stream& stream) {
    return registers_.reads_setting(stream.address, stream.site) &&
           random.one_in(rarity);
  });
  input.faithful = false;
}

void InputSearch::extend(Engine::Plan plan) {
  Feed& feed = player_.core.feed();
  Streams input;
  if (!may_schedule() && feed.find(Stream::kSchedule, 0) != nullptr) {
    input = feed.input();
    std::erase_if(input.streams, [](const Stream& stream) {
      return stream.address == Stream::kSchedule;
    });
  }
  extender_.frees_settings =
      selector_.fruitless_runs() > kRunsUntilFreeing &&
      feedback_.seed / 8192 % (feed.input().from_reset ? 2 : 32) == 0 &&
      std::ranges::any_of(feed.input().streams, [&](const Stream& stream) {
        return registers_.reads_setting(stream.address, stream.site);
      });
  if (extender_.frees_settings) {
    input = input.plain ? feed.input() : input;
    free_settings(input);
  }
  const std::uint64_t limit =
      parent_blocks_ + budget_.blocks_for(feedback_.budget, feedback_.seed) +
      kBlocksAnAddedByte * (size_ - std::min(size_, parent_size_));
  const auto is_far_enough = [&] {
    return player_.engine.counts().blocks() > limit;
  };
  plan.quiet_after = limit - (limit - parent_blocks_) / 2;
  plan.between_slices = [&, step = plan.between_slices] {
    return (step && step()) || is_far_enough();
  };
  // What firmware does with a wrong checksum is worth a few runs too. And a
  // child may come to one that its parent did not, with nothing new to show.
  const std::uint64_t lot = feedback_.seed / 16384 % 32;
  unsigned repairs =
      (has_checksum_ ? lot != 0 : checksums_.knows_any() && lot < 4)
          ? kMostRepairs
          : 0;
  std::uint32_t budget = feedback_.budget;
  for (unsigned retries = 0; retries < kMostRetries; ++retries) {
    extender_.prepare(feedback_.seed, budget >> retries / 8);
    if (repairs != 0) {
      checksums_.begin();
    }
    feed.supplier = &extender_;
    // Until `input` is set, the run that has begun goes on.
    const bool again = !input.plain;
    if (again) {
      // The prefix tree knows only the run that it began, and its input.
      plan.between_slices = is_far_enough;
    }
    const auto spent = [&] {
      return again ? replayer_.effort() : player_.effort();
    };
    const std::uint64_t before = spent();
    const Ending ending =
        again ? replayer_.replay(input, plan) : player_.engine.resume(plan);
    feed.supplier = nullptr;
    const std::uint64_t effort = spent() - before;
    selector_.charge(effort);
    feedback_.turn_effort += effort;
    feedback_.blocks = player_.engine.counts().blocks();
    if (repairs != 0) {
      checksums_.end();
      if (checksums_.is_worth_repairing(repairs != kMostRepairs)) {
        --repairs;
        budget = std::min(budget, kReadsAfterRepair);
        input = feed.input();
        checksums_.repair(input);
        continue;
      }
    }
    if (!get_past(ending, input)) {
      if (const std::uint32_t reads = extender_.reads_made();
          reads != 0 && feedback_.blocks > parent_blocks_) {
        budget_.note(feedback_.blocks - parent_blocks_, reads);
      }
      if (selector_.is_faithful()) {
        selector_.assess(ending);
        return;
      }
      input = feed.consumed();
      if (!selector_.assess_unfaithful(ending)) {
        return;
      }
      extender_.frees_settings = false;
      registers_.make_faithful(input);
    }
  }
}

}  // namespace ringside::firmware
