#include "harness/kinds/firmware/engine/interrupts.h"

#include <algorithm>
#include <cstring>

#include "harness/kinds/firmware/engine/doubts.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Event;
using proxy::firmware::Stream;

/// How often to look whether the firmware has enabled an interrupt.
constexpr std::uint64_t kBlocksBetweenLooks = 1000;
/// A wait shortens an event's delay. Below this, it comes at once.
constexpr std::uint64_t kShortDelay = 256;
constexpr std::uint32_t kMostSingly = 128;
constexpr std::uint32_t kNmi = 2;

bool contains(const std::vector<std::uint16_t>& numbers, std::uint16_t number) {
  return std::count(numbers.begin(), numbers.end(), number) != 0;
}

}  // namespace

void Interrupts::begin() {
  state = {.next = state.next, .turn = state.turn};
  state.scheduled = !core_.feed().input().plain &&
                    core_.feed().find(Stream::kSchedule, 0) != nullptr;
}

std::optional<std::uint64_t> Interrupts::slice() const {
  const LibqemuProgress now = core_.qemu().progress();
  if (core_.peripherals().state.is_calling) {
    return kBlocksBetweenLooks;
  }
  if (state.scheduled) {
    return state.left != 0 && state.due > now.blocks
               ? std::min(state.due - now.blocks, kBlocksBetweenLooks)
               : kBlocksBetweenLooks;
  }
  if (core_.config().interrupts.interval == 0) {
    return std::nullopt;
  }
  return std::max(state.next, now.time + 1) - now.time;
}

bool Interrupts::find_ready(bool look) {
  const auto& rules = core_.config().interrupts;
  std::uint16_t numbers[LIBQEMU_MAX_EXCEPTIONS];
  ready_.assign(numbers,
                numbers + (look ? core_.qemu().ready_interrupts(numbers) : 0));
  if (ready_.empty()) {
    return false;
  }
  const std::uint32_t table = core_.registers().vector_table;
  const auto of_nmi = core_.word_at(table + 4 * kNmi);
  const bool has_default = core_.config().only_expected_interrupts &&
                           rules.only.empty() &&
                           of_nmi != core_.word_at(table + 4 * Event::kSysTick);
  std::erase_if(ready_, [&](std::uint16_t number) {
    // The default handler spins, so that firmware never expects the interrupt.
    const std::uint32_t handler = core_.word_at(table + 4 * number).value_or(0);
    return handler % 2 == 0 || !core_.word_at(handler - 1) ||
           core_.branches_to_itself(handler - 1) ||
           !core_.stand_ins().may_raise(number - kFirstInterrupt) ||
           (has_default && handler == of_nmi) ||
           contains(rules.never, number) ||
           (!rules.only.empty() && !contains(rules.only, number));
  });
  return !ready_.empty();
}

void Interrupts::raise(std::uint16_t exception) {
  if (!core_.peripherals().may_raise ||
      core_.peripherals().may_raise(exception)) {
    core_.peripherals().state.last_read = 0;
    core_.qemu().raise(exception);
  }
}

void Interrupts::raise_one() {
  const LibqemuProgress now = core_.qemu().progress();
  state.next = now.time + core_.config().interrupts.interval;
  if (ready_.empty()) {
    return;
  }
  const proxy::ByteView chosen =
      ready_.size() > 1 && !core_.config().interrupts.round_robin
          ? core_.feed().take({Stream::kInterrupts, 0, 1}, false)
          : proxy::ByteView();
  raise(ready_[(chosen.empty() ? state.turn++ : chosen[0]) % ready_.size()]);
  state.last_raised = now.blocks;
}

bool Interrupts::take_event() {
  Feed& feed = core_.feed();
  // Time and transfers are offered only to firmware that takes input, so that
  // a stuck loop is not kept alive by them.
  if (!find_ready() &&
      (feed.counts().data_reads == state.data_reads ||
       (!core_.qemu().systick_interrupts() &&
        !core_.peripherals().has_dma())) &&
      !core_.rings().has_room()) {
    return false;
  }
  state.data_reads = feed.counts().data_reads;
  const Feed::Want want{Stream::kSchedule, 0, sizeof(Event)};
  const proxy::ByteView bytes = feed.take(want, false);
  if (bytes.empty()) {
    if (feed.find(Stream::kSchedule, 0)->then == Stream::Then::kEnd) {
      feed.run_dry(want);
    }
    state.scheduled = false;
    return false;
  }
  std::memcpy(&state.event, bytes.data(), sizeof(Event));
  state.left = state.event.times();
  state.due = core_.qemu().progress().blocks + state.event.blocks();
  return true;
}

std::optional<std::uint16_t> Interrupts::choose() {
  std::uint8_t& what = state.event.what;
  if (what == Event::kSysTick && core_.qemu().systick_interrupts()) {
    return what;
  }
  if (!find_ready()) {
    return std::nullopt;
  }
  const bool first = state.left == state.event.times();
  if (first && core_.config().interrupts.round_robin) {
    what = ready_[state.turn++ % ready_.size()];
  } else if (first && !contains(ready_, what)) {
    what = ready_[what % ready_.size()];
  }
  return contains(ready_, what) ? std::optional(what) : std::nullopt;
}

Interrupts::Burst Interrupts::follow_schedule(bool waiting) {
  if (!waiting && core_.exception() != 0) {
    core_.qemu().pause_after_handlers();
    return {};
  }
  if (state.left == 0 && !take_event()) {
    return {};
  }
  const std::uint64_t now = core_.qemu().progress().blocks;
  if (waiting && state.due > now) {
    const std::uint64_t rest = (state.due - now) / 4;
    state.due =
        now + (rest < kShortDelay || core_.qemu().next_timer() < 0 ? 0 : rest);
  }
  if (state.due > now) {
    return {};
  }
  if (state.event.what == Event::kTransfer && core_.peripherals().has_dma()) {
    core_.peripherals().transfer(true);
    core_.rings().receive();
    state.left = 0;
    return {};
  }
  const auto exception = choose();
  if (!exception) {
    state.left = 0;
    return {};
  }
  raise(*exception);
  core_.qemu().pause_after_handlers();
  state.last_raised = now;
  state.due = now + state.event.blocks();
  if (state.left > (*exception == Event::kSysTick ? 8 : kMostSingly)) {
    return {*exception, std::exchange(state.left, 0)};
  }
  --state.left;
  return {};
}

}  // namespace ringside::firmware
