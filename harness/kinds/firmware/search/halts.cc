#include "harness/kinds/firmware/search/halts.h"

#include <algorithm>
#include <array>
#include <deque>

#include "harness/kinds/firmware/search/survey.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Role;

/// In blocks of the code that halts: how long before the halt a vendor's driver
/// has seen the failure, and how much later another answer must put it off.
constexpr std::uint64_t kReaction = 400;
constexpr std::uint64_t kReprieve = 100;
/// A halt is a loop that goes round this long, and reads nothing.
constexpr std::uint64_t kStillness = 2000;
constexpr std::size_t kReadsKept = 256;
constexpr unsigned kMostSuspects = 12;

/// One run up to a halt, with one read answered otherwise if it is asked to.
class Approach final : private Tracer {
 public:
  /// How far the thread, or one handler, has come.
  struct Progress {
    std::uint64_t blocks = 0;
    std::uint64_t reads = 0;
    std::uint64_t message_bytes = 0;
  };

  struct Answer {
    Feed::Want want;
    std::uint64_t number = 0;  ///< Among all reads.
    std::uint32_t value = 0;
    std::uint32_t exception = 0;
    std::uint64_t blocks = 0;  ///< Of that exception.
    std::uint64_t thread_blocks = 0;
  };

  Approach(Player& player, const Registers& registers, Halt halt)
      : player_(player), registers_(registers), halt_(halt) {}

  /// `is_over` is asked between slices.
  void run(proxy::firmware::Streams input, const std::optional<Answer>& change,
           const std::function<bool()>& is_over) {
    Core& core = player_.core;
    Engine::Plan plan = player_.plan(target::Patience::kBrief);
    plan.between_slices = [&] {
      return is_over() ||
             player_.engine.counts().blocks() > halt_.blocks + 2 * kStillness;
    };
    core.peripherals().on_read = [&](const Feed::Want& want,
                                     std::uint32_t& value) {
      value = change && change->number == reads_ ? change->value : value;
      note(want, value);
    };
    input.checks = proxy::firmware::Checks::kNone;
    input.stop_after = 0;
    had_message =
        std::ranges::count(input.streams, proxy::firmware::Stream::kDma,
                           &proxy::firmware::Stream::site) != 0 ||
        std::ranges::any_of(input.streams,
                            &proxy::firmware::Stream::has_messages);
    core.trace(*this, true);
    replay_leniently(player_, input, plan, registers_);
    core.trace(*this, false);
    core.peripherals().on_read = nullptr;
  }

  std::array<Progress, kExceptionNumber + 1> progress;
  /// Who first came to the halt's block, if any did, and after how much.
  std::optional<std::uint32_t> halted;
  Progress at_halt;
  /// The last ones before that.
  std::deque<Answer> answers;
  bool had_message = false;

 private:
  void block(std::uint32_t address) override {
    const std::uint32_t exception = player_.core.exception();
    ++progress[exception].blocks;
    if (address == halt_.block && !halted) {
      halted = exception;
      at_halt = progress[exception];
      had_message |= std::ranges::any_of(progress, &Progress::message_bytes);
    }
  }

  void note(const Feed::Want& want, std::uint32_t value) {
    const std::uint32_t exception = player_.core.exception();
    const AccessModel* access = registers_.find(want.address, want.site);
    Progress& own = progress[exception];
    ++own.reads;
    own.message_bytes += access != nullptr && access->reads_bytes() ? 1 : 0;
    if (!halted) {
      answers.push_back(
          {want, reads_, value, exception, own.blocks, progress[0].blocks});
    }
    if (answers.size() > kReadsKept) {
      answers.pop_front();
    }
    ++reads_;
  }

  Player& player_;
  const Registers& registers_;
  Halt halt_;
  std::uint64_t reads_ = 0;
};

/// Null unless the read is of flags that hardware sets.
const AccessModel* flags_at(const Registers& registers,
                            const Feed::Want& want) {
  const AccessModel* access = registers.find(want.address, want.site);
  return access != nullptr &&
                 (access->role == Role::kStatus ||
                  access->role == Role::kPolled || access->waits) &&
                 !access->reads_bytes() &&
                 !registers.reads_setting(want.address, want.site)
             ? access
             : nullptr;
}

}  // namespace

std::optional<std::uint32_t> flags_behind(Player& player,
                                          const proxy::firmware::Streams& input,
                                          const Registers& registers,
                                          Halt halt) {
  Approach first(player, registers, halt);
  first.run(input, std::nullopt, [&] {
    return first.halted && first.progress[*first.halted].blocks >
                               first.at_halt.blocks + kStillness;
  });
  if (!first.halted ||
      first.progress[*first.halted].reads != first.at_halt.reads) {
    return std::nullopt;
  }
  const std::uint32_t who = *first.halted;
  const std::uint64_t deadline = first.at_halt.blocks + kReprieve;
  const auto averts = [&](const Approach::Answer& change) {
    Approach other(player, registers, halt);
    other.run(input, change, [&] {
      return other.halted || other.progress[who].blocks > deadline;
    });
    // A flag that only withholds the message is not what went wrong.
    return (!other.halted || other.at_halt.blocks > deadline) &&
           other.progress[who].message_bytes >= first.at_halt.message_bytes;
  };
  unsigned suspects = 0;
  std::ranges::reverse(first.answers);
  for (const Approach::Answer& answer : first.answers) {
    const AccessModel* access = flags_at(registers, answer.want);
    // A handler may have seen the error that the thread then halts on.
    if ((answer.exception != who && who != 0) || access == nullptr) {
      continue;
    }
    if ((who != 0 ? answer.blocks : answer.thread_blocks) + kReaction <
            first.at_halt.blocks ||
        ++suspects > kMostSuspects) {
      break;
    }
    // Nothing but flags can have led there, though no one of them may do alone.
    if (!first.had_message && &answer == &first.answers.front()) {
      return answer.want.address;
    }
    for (const std::uint32_t value : access->values) {
      Approach::Answer change = answer;
      change.value = value;
      if (value != answer.value && averts(change)) {
        return answer.want.address;
      }
    }
  }
  return std::nullopt;
}

}  // namespace ringside::firmware
