#include "harness/kinds/firmware/dumps/probe.h"

#include <numeric>

namespace ringside::chip_dump {

Probe::Probe(firmware::Player& player) : player_(player), core_(player.core) {
  core_.trace(*this, true);
  core_.peripherals().may_raise = [](std::uint16_t) { return false; };
  core_.peripherals().set_fallback([this](std::uint32_t address,
                                          unsigned size) {
    std::uint32_t value = usual_answer;
    if (const auto given = answers.find(address); given != answers.end()) {
      value = given->second;
    } else if (raised_ != 0 && core_.exception() == raised_) {
      value = eventful_reads_ != 0 && eventful_reads_-- != 0 ? UINT32_MAX : 0;
    }
    return value & UINT32_MAX >> (32 - 8 * std::min(size, 4U));
  });
}

Probe::~Probe() {
  core_.trace(*this, false);
  core_.peripherals().may_raise = nullptr;
  core_.peripherals().set_fallback(nullptr);
}

firmware::Ending Probe::run(std::uint64_t blocks, std::uint64_t wakeups,
                            target::Patience patience) {
  seen = {};
  last_block_ = 0;
  core_.feed().load({});
  // A board is given up only when its port has long been silent.
  constexpr std::uint64_t kLinger = 50'000'000;
  const firmware::Ending ending = player_.engine.run({.patience = patience,
                                                      .blocks = blocks,
                                                      .wakeups = wakeups,
                                                      .linger = kLinger});
  raised_ = 0;
  return ending;
}

void Probe::raise(std::uint16_t exception) {
  constexpr unsigned kEventfulReads = 8;
  raised_ = exception;
  eventful_reads_ = kEventfulReads;
  core_.qemu().raise(exception);
}

void Probe::block(std::uint32_t address) {
  const std::uint32_t exception = core_.exception();
  Block& block = seen.blocks[address];
  block.exception = exception;
  if (block.runs++ == 0 && !known.contains(address)) {
    seen.busier.insert(exception);
    if (exception == last_exception_) {
      seen.departures.emplace(last_block_, address);
    }
  }
  if (address == watched && seen.states.size() < kMostStates) {
    constexpr std::size_t kLive = 15;
    seen.states.insert(std::accumulate(core_.live_registers(),
                                       core_.live_registers() + kLive,
                                       std::uint64_t{0}, firmware::chain));
  }
  last_block_ = address;
  last_exception_ = exception;
}

void Probe::compared(std::uint32_t a, std::uint32_t b) {
  constexpr std::size_t kMostOperands = 16;
  if (const auto last = seen.polls.find(core_.peripherals().state.last_read);
      last != seen.polls.end() && last->second.block == last_block_ &&
      seen.operands.size() < kMostOperands) {
    seen.operands.insert({a, b});
  }
}

void Probe::loaded(std::uint32_t address, unsigned /*size*/,
                   std::uint32_t /*value*/) {
  constexpr std::uint32_t kFirstPeripheral = 0x4000'0000;
  constexpr std::uint32_t kSystem = 0xe000'0000;
  constexpr std::size_t kMostPolls = 256;
  if (address >= kFirstPeripheral && address < kSystem &&
      seen.polls.size() < kMostPolls && !core_.word_at(address & ~3U)) {
    Poll& poll = seen.polls[address];
    ++poll.reads;
    poll.block = last_block_;
  }
}

}  // namespace ringside::chip_dump
