#include "harness/kinds/firmware/search/input_search.h"

#include <bit>

#include "harness/kinds/firmware/engine/doubts.h"
#include "harness/kinds/firmware/search/survey.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Checks;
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
constexpr std::uint64_t kRunsUntilSecondGuess = 2000;
constexpr std::uint64_t kLateBlocks = 3000;
constexpr std::uint64_t kBlocksAnAddedByte = 2;
constexpr std::uint64_t kExtendedAShortened = 4;
/// For runs that show nothing new. A check takes five times as long.
constexpr std::uint64_t kExtendedAChecked = 24;
/// A network stack has hundreds of favoured inputs, and the protocol on top of
/// it starts with two or three. So these get about a sixth of the time.
constexpr unsigned kSharesForPayloads = 24;

/// A halt that leaves interrupts on may be met in one of their handlers.
std::uint32_t outermost_block(Core& core) {
  constexpr unsigned kLongestHandler = 2000;
  const std::uint32_t last = core.qemu().progress().last_block;
  for (unsigned i = 0; i < kLongestHandler && core.exception() != 0 &&
                       core.run(1) <= LIBQEMU_IDLE;
       ++i) {
  }
  return core.exception() == 0 ? core.live_registers()[15] : last;
}

}  // namespace

bool InputSearch::take_query(proxy::ByteView input) {
  query_ = std::exchange(feedback_.query, Query::kNone);
  size_ = input.size();
  return query_ != Query::kNone &&
         feedback_.input_hash == Feedback::hash_of(input);
}

void InputSearch::note_run(Ending ending) {
  if (ending < Ending::kAbandoned) {
    const Streams& input = player_.core.feed().input();
    trimmer_.absorb(input.faithful);
    extender_.messages.remember(input);
    // Seeds do not say that they are faithful, and have no freedoms yet.
    if (input.checks == Checks::kNone &&
        (input.faithful || registers_.freedoms(input).empty())) {
      favoured_.offer(encode(input), player_.map, cost_as_parent());
    }
  }
}

void InputSearch::answer(Engine::Plan plan) {
  plan.until_quiet = true;
  std::exchange(query_, Query::kNone) == Query::kAnalyse ? analyse()
                                                         : extend(plan);
  player_.clear_map();
  if (feedback_.suggestion.all().empty() || feedback_.seed % 32 == 0) {
    feedback_.suggestion.assign(favoured_.next());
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
  trimmer_.set_parent(feed.input());
  tolerance_.learn(feed.input());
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
  // Seeds, and plain inputs, get on the list this way.
  if (ending < Ending::kAbandoned && feed.input().faithful) {
    favoured_.offer(encode(feed.input()), player_.map, cost_as_parent());
  }
  favoured_.begin_turn(feedback_.input_hash,
                       log_.parses_payload() ? kSharesForPayloads : 1);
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
  const auto missing = is_crash(ending) && is_faithful()
                           ? missing_memory(core, ending)
                           : std::nullopt;
  if (!missing || root_cause(core, player_.engine, ending)) {
    return false;
  }
  input = core.feed().input();
  assess(ending);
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
      fruitless_ > kRunsUntilFreeing &&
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
    favoured_.charge(effort);
    feedback_.turn_effort += effort;
    extended_ += effort;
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
      if (is_faithful()) {
        assess(ending);
        return;
      }
      input = feed.consumed();
      if (!assess_unfaithful(ending)) {
        return;
      }
      extender_.frees_settings = false;
      registers_.make_faithful(input);
    }
  }
}

bool InputSearch::is_rare(std::uint64_t key) {
  // afl-fuzz may not have had the time for a slow one, so it is offered again.
  const std::uint64_t count = ++endings_[key];
  return std::has_single_bit(count) && std::countr_zero(count) % 3 == 0;
}

std::uint64_t InputSearch::key_of(Ending ending) const {
  return chain(static_cast<std::uint64_t>(ending),
               player_.core.qemu().progress().last_block);
}

void InputSearch::hand_back(const Streams& input, bool promising) {
  const proxy::Bytes bytes = encode(input);
  if (feedback_.found_count < feedback_.found.size() &&
      bytes.size() <= proxy::kMaxInputSize) {
    Feedback::Found& found = feedback_.found[feedback_.found_count++];
    found.input.assign(bytes);
    found.promising = promising;
  }
}

Ending InputSearch::run_checked(Streams& input, std::uint64_t blocks) {
  Engine::Plan plan = player_.plan(Patience::kBrief);
  plan.until_quiet = true;
  plan.quiet_after = blocks;
  plan.between_slices = [&] {
    return player_.engine.counts().blocks() > blocks;
  };
  input.checks = Checks::kBounds;
  tolerance_.mark(input);
  return replayer_.replay(input, plan);
}

/// Hands it back if it fails the checks in a new way. True if it fails them.
bool InputSearch::check(Streams input, std::uint64_t blocks, bool stuck) {
  const Ending ending = run_checked(input, blocks);
  if (!is_crash(ending) && !(stuck && player_.engine.checker().suspicion())) {
    // A read changes nothing, so the search goes on behind it.
    if (const auto read = player_.engine.checker().overread();
        read && is_rare(chain(chain(read->by.block, read->by.link), 1))) {
      input.checks = Checks::kReads;
      hand_back(input, false);
    }
    return false;
  }
  const auto cause = is_crash(ending)
                         ? root_cause(player_.core, player_.engine, ending)
                         : player_.engine.checker().suspicion();
  if (is_rare(cause ? chain(cause->by.block, cause->by.link)
                    : ~key_of(ending))) {
    hand_back(input, false);
  }
  return true;
}

void InputSearch::weigh_loss(Streams input, std::uint64_t blocks) {
  const Checker& checker = player_.engine.checker();
  if (checker.violation() == nullptr || !checker.violation()->is_overrun) {
    return;
  }
  const std::uint32_t writer = checker.violation()->by.name();
  if (!tolerance_.note_loss(writer)) {
    return;
  }
  // The new code may be where a damaged pointer has led.
  input.stream(writer, Stream::kTolerated);
  const Ending ending = run_checked(input, blocks);
  if (!checker.suspicion() &&
      (!is_crash(ending) ||
       (checker.violation() != nullptr && checker.violation()->is_overrun))) {
    tolerance_.learn(input);
  }
}

bool InputSearch::is_faithful() const {
  const Streams& input = player_.core.feed().input();
  return input.faithful && registers_.freedoms(input).empty();
}

void InputSearch::keep(Streams input, const Trimmer::News& news,
                       std::uint64_t blocks) {
  tolerance_.mark(input);
  const bool was_checked = input.faithful;
  const auto trimmed =
      trimmer_.trim(std::move(input), news, blocks, was_checked);
  if (!trimmed) {
    return;
  }
  if (!trimmed->faithful) {
    second_guess_.note(*trimmed);
  }
  trimmer_.absorb(trimmed->faithful);
  hand_back(*trimmed, news.has_edges);
  if (news.has_edges && trimmed->faithful) {
    extender_.remember(*trimmed);
    favoured_.reward();
    fruitless_ = 0;
    obstacles_.note_gain();
  }
}

bool InputSearch::assess_unfaithful(Ending ending) {
  if (ending == Ending::kQuiet || ending >= Ending::kAbandoned) {
    return is_rare(chain(key_of(ending), 1));
  }
  const Trimmer::News news = trimmer_.news(false);
  if (news.has_edges) {
    Streams input = player_.core.feed().consumed();
    input.faithful = false;
    keep(std::move(input), news, player_.engine.counts().blocks());
  }
  return news.has_edges;
}

bool InputSearch::halts_on_flags(const Streams& input, Halt halt) {
  if (flags_behind(player_, input, registers_, halt)) {
    return true;
  }
  // What a read is taken for depends on the state that it was first met in.
  // Triage knows only this input, and must not come to another conclusion.
  Registers fresh = boot_registers_;
  Engine::Plan plan = player_.plan(Patience::kBrief);
  plan.between_slices = [&] {
    return player_.engine.counts().blocks() > halt.blocks;
  };
  survey(player_, input, plan, fresh);
  return flags_behind(player_, input, fresh, halt).has_value();
}

void InputSearch::assess(Ending ending) {
  Feed& feed = player_.core.feed();
  const std::uint64_t blocks = player_.engine.counts().blocks();
  if (is_crash(ending)) {
    // Many stores may lie behind one fault.
    if (const std::uint64_t count = ++endings_[key_of(ending)];
        count <= 16 || count % 16 == 0) {
      check(feed.consumed(), blocks);
    }
    return;
  }
  const bool stuck = ending == Ending::kQuiet || ending >= Ending::kAbandoned;
  ++fruitless_;
  obstacles_.note_no_gain(fruitless_);
  const Trimmer::News news = trimmer_.news(true);
  // Many callers may share one place to halt in.
  if (stuck && is_rare(chain(key_of(Ending::kQuiet),
                             player_.core.live_registers()[14]))) {
    const Streams input = feed.consumed();
    const Halt halt{outermost_block(player_.core), blocks};
    // An overflow can send the firmware into a loop as well as into a fault.
    if (check(input, blocks, true)) {
      return;
    }
    if (!halts_on_flags(input, halt)) {
      hand_back(input, false);
    }
    if (!news.counts.empty()) {
      keep(input, news, blocks);
    }
  } else if (!news.counts.empty()) {
    if (Streams input = feed.consumed(); !check(input, blocks)) {
      keep(std::move(input), news, blocks);
    } else if (news.has_edges) {
      weigh_loss(std::move(input), blocks);
    }
  } else if (fruitless_ % kRunsUntilSecondGuess == 0) {
    if (const auto freed = second_guess_.reconsider()) {
      hand_back(*freed, true);
    }
  } else if (feedback_.wants_check &&
             checked_ * kExtendedAChecked <= extended_) {
    checked_ += player_.effort();
    check(feed.consumed(), blocks);
  } else if (!stuck) {
    look_for_shortcuts();
  }
}

/// Most children change the message, and so run again all that follows it.
std::uint64_t InputSearch::cost_as_parent() const {
  const Engine::RunCounts& run = player_.engine.counts();
  return player_.effort() + 3 * (run.blocks() - run.blocks_before_message);
}

void InputSearch::look_for_shortcuts() {
  if (shortened_ * kExtendedAShortened > extended_) {
    return;
  }
  Trimmer::News news;
  for (const std::uint32_t edge :
       favoured_.shortcuts(player_.map, cost_as_parent())) {
    news.counts.emplace_back(edge, 1);
  }
  if (news.counts.empty()) {
    return;
  }
  const std::uint64_t before = replayer_.effort();
  Streams input = player_.core.feed().consumed();
  tolerance_.mark(input);
  if (const auto trimmed = trimmer_.trim(
          std::move(input), news, player_.engine.counts().blocks(), false)) {
    favoured_.offer(encode(*trimmed), player_.map, cost_as_parent());
    extender_.remember(*trimmed);
  }
  shortened_ += replayer_.effort() - before;
}

}  // namespace ringside::firmware
