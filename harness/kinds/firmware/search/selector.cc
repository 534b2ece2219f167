#include "harness/kinds/firmware/search/selector.h"

#include <bit>

#include "harness/kinds/firmware/engine/blame.h"
#include "harness/kinds/firmware/search/survey.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Checks;
using proxy::firmware::Feedback;
using proxy::firmware::Stream;
using proxy::firmware::Streams;
using target::Patience;

constexpr std::uint64_t kRunsUntilSecondGuess = 2000;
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

void Selector::note_seen() {
  const Streams& input = player_.core.feed().input();
  trimmer_.absorb(input.faithful);
  // Seeds do not say that they are faithful, and have no freedoms yet.
  if (input.checks == Checks::kNone &&
      (input.faithful || registers_.freedoms(input).empty())) {
    favoured_.offer(encode(input), player_.map, cost_as_parent());
  }
}

void Selector::set_parent(const Streams& parent) {
  trimmer_.set_parent(parent);
  tolerance_.learn(parent);
}

void Selector::begin_turn(Ending ending, bool parses_payload) {
  // Seeds, and plain inputs, get on the list this way.
  if (const Streams& parent = player_.core.feed().input();
      ending < Ending::kAbandoned && parent.faithful) {
    favoured_.offer(encode(parent), player_.map, cost_as_parent());
  }
  favoured_.begin_turn(feedback_.input_hash,
                       parses_payload ? kSharesForPayloads : 1);
}

void Selector::charge(std::uint64_t effort) {
  favoured_.charge(effort);
  extended_ += effort;
}

bool Selector::is_rare(std::uint64_t key) {
  // afl-fuzz may not have had the time for a slow one, so it is offered again.
  const std::uint64_t count = ++endings_[key];
  return std::has_single_bit(count) && std::countr_zero(count) % 3 == 0;
}

std::uint64_t Selector::key_of(Ending ending) const {
  return chain(static_cast<std::uint64_t>(ending),
               player_.core.qemu().progress().last_block);
}

void Selector::hand_back(const Streams& input, bool promising) {
  const proxy::Bytes bytes = encode(input);
  if (feedback_.found_count < feedback_.found.size() &&
      bytes.size() <= proxy::kMaxInputSize) {
    Feedback::Found& found = feedback_.found[feedback_.found_count++];
    found.input.assign(bytes);
    found.promising = promising;
  }
}

Ending Selector::run_checked(Streams& input, std::uint64_t blocks) {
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
bool Selector::check(Streams input, std::uint64_t blocks, bool stuck) {
  const Ending ending = run_checked(input, blocks);
  if (!is_crash(ending) && !(stuck && player_.engine.checker().suspicion())) {
    // A read changes nothing, so the search goes on behind it.
    const Checker& checker = player_.engine.checker();
    for (const auto& [read, checks] :
         {std::pair(checker.overread(), Checks::kReads),
          {checker.null_read(), Checks::kNulls}}) {
      if (read && is_rare(chain(chain(read->by.block, read->by.link), 1))) {
        input.checks = checks;
        hand_back(input, false);
      }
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

void Selector::weigh_loss(Streams input, std::uint64_t blocks) {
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

bool Selector::is_faithful() const {
  const Streams& input = player_.core.feed().input();
  return input.faithful && registers_.freedoms(input).empty();
}

void Selector::keep(Streams input, const Trimmer::News& news,
                    std::uint64_t blocks, bool was_checked) {
  tolerance_.mark(input);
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

bool Selector::assess_unfaithful(Ending ending) {
  if (ending == Ending::kQuiet || ending >= Ending::kAbandoned) {
    return is_rare(chain(key_of(ending), 1));
  }
  const Trimmer::News news = trimmer_.news(false);
  if (news.has_edges) {
    Streams input = player_.core.feed().consumed();
    input.faithful = false;
    keep(std::move(input), news, player_.engine.counts().blocks(), false);
  }
  return news.has_edges;
}

bool Selector::halts_on_flags(const Streams& input, Halt halt) {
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

void Selector::assess(Ending ending) {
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
      keep(input, news, blocks, true);
    }
  } else if (!news.counts.empty()) {
    if (Streams input = feed.consumed(); !check(input, blocks)) {
      keep(std::move(input), news, blocks, true);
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
std::uint64_t Selector::cost_as_parent() const {
  const Engine::RunCounts& run = player_.engine.counts();
  return player_.effort() + 3 * (run.blocks() - run.blocks_before_message);
}

void Selector::look_for_shortcuts() {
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
