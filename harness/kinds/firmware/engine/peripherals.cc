#include "harness/kinds/firmware/engine/peripherals.h"

#include <algorithm>
#include <bit>
#include <cctype>

namespace ringside::firmware {
namespace {

using firmware_config::RegisterRule;

constexpr std::size_t kMostText = std::size_t{64} * 1024;

/// Firmware writes one of these before it stores to its own flash.
constexpr std::uint32_t kFlashUnlockRegisters[] = {
    0x4001'e504,                            // nRF51 and nRF52: NVMC CONFIG
    0x4002'2004, 0x4002'2008, 0x4002'200c,  // STM32 F0 F1 F3, G L4, L0: keys
    0x4002'3c04, 0x4002'3c0c,               // STM32 F2 F4 F7, L1: keys
    0x4100'4000,                            // SAM D: NVMCTRL CTRLA
    0x5200'2004,                            // STM32 H7: key
};

/// A loop that writes one of these only keeps a watchdog quiet.
constexpr std::uint32_t kWatchdogKeys[] = {
    0xaaaa,                            // STM32
    0x6e52'4635,                       // nRF
    0xa500'0001, 0xa5,                 // SAM, SAM D
    0xa602,      0xb480, 0xb480'a602,  // Kinetis
    0x5555,                            // i.MX RT, before 0xaaaa
};

/// Spreads the low bits of `bits` over the set bits of `mask`.
std::uint32_t deposit(std::uint32_t bits, std::uint32_t mask) {
  std::uint32_t value = 0;
  for (; mask != 0; mask &= mask - 1, bits >>= 1) {
    value |= (bits & 1) != 0 ? mask & -mask : 0;
  }
  return value;
}

}  // namespace

Peripherals::Peripherals(const firmware_config::Config& config,
                         std::function<std::uint32_t()> instruction,
                         Dma::Store store)
    : config_(config),
      instruction_(std::move(instruction)),
      dma_(config, std::move(store)) {
  for (const RegisterRule& rule : config.registers) {
    auto& rules = rules_[rule.address];
    rules.insert(rule.pc ? rules.begin() : rules.end(), &rule);
  }
}

void Peripherals::listen(bool listening) {
  listening_ = listening;
  writes_.clear();
}

std::optional<std::uint32_t> Peripherals::take(std::uint32_t address,
                                               unsigned size) {
  const Feed::Want want{address, !feed.input().plain ? instruction_() : 0,
                        size};
  const std::uint64_t reads = feed.counts().data_reads;
  auto value = feed.read(want, [&](std::uint32_t otherwise) {
    return state.recent.at(address).value_or(otherwise);
  });
  if (on_take && feed.counts().data_reads != reads) {
    on_take(address);
  }
  if (!value && fallback_) {
    value = fallback_(address, size);
    feed.count_read();
  }
  if (!value) {
    feed.run_dry(want);
  } else if (on_read) {
    on_read({address, instruction_(), size}, *value);
  }
  if (value && feed.input().faithful) {
    value = dma_.answer(state.dma, state.recent, address, *value);
  }
  state.last_read = address;
  return value;
}

const RegisterRule* Peripherals::rule_for(std::uint32_t address) const {
  const auto found = rules_.find(address);
  if (found == rules_.end()) {
    return nullptr;
  }
  const std::uint32_t pc = found->second.front()->pc ? instruction_() : 0;
  for (const RegisterRule* rule : found->second) {
    if (rule->pc.value_or(pc) == pc) {
      return rule;
    }
  }
  return nullptr;
}

bool Peripherals::is_trusted(std::uint32_t address) const {
  return !config_.untrusted.empty() &&
         std::none_of(config_.untrusted.begin(), config_.untrusted.end(),
                      [&](auto& range) { return range.contains(address); });
}

std::uint32_t Peripherals::last_written(std::uint32_t address,
                                        std::uint32_t otherwise) const {
  const auto found = state.written.find(address);
  return found != state.written.end() ? found->second : otherwise;
}

std::optional<std::uint32_t> Peripherals::follow(const RegisterRule& rule,
                                                 unsigned size) {
  switch (rule.kind) {
    case RegisterRule::Kind::kFixed:
      return rule.values.front();
    case RegisterRule::Kind::kPassthrough:
      return last_written(rule.address, rule.values.front());
    case RegisterRule::Kind::kBits: {
      const auto bits =
          take(rule.address,
               std::max((std::popcount(rule.values.front()) + 7) / 8, 1));
      return bits ? std::optional(deposit(*bits, rule.values.front())) : bits;
    }
    case RegisterRule::Kind::kOneOf: {
      const auto choice = take(rule.address, 1);
      return choice ? std::optional(rule.values[*choice % rule.values.size()])
                    : choice;
    }
    case RegisterRule::Kind::kCaptured:
      break;
  }
  std::size_t& position = state.captured[&rule - config_.registers.data()];
  if (position == rule.captured.size()) {
    return take(rule.address, size);
  }
  feed.count_read();
  return rule.captured[position++];
}

std::optional<std::uint32_t> Peripherals::read(std::uint32_t address,
                                               unsigned size) {
  transfer(false);
  if (dry()) {
    return std::nullopt;
  }
  if (const RegisterRule* rule = rules_.empty() ? nullptr : rule_for(address)) {
    return follow(*rule, size);
  }
  if (is_trusted(address)) {
    const auto reset = config_.reset_values.find(address);
    return last_written(
        address, reset != config_.reset_values.end() ? reset->second : 0);
  }
  return take(address, size);
}

void Peripherals::write(const RegisterWrite& write) {
  const auto [address, value, exception, sp] = write;
  if (std::ranges::count(kWatchdogKeys, value) == 0) {
    ++state.outputs;
    state.thread_outputs += exception == 0 ? 1 : 0;
  }
  if (is_trusted(address) || (!rules_.empty() && rules_.contains(address))) {
    state.written[address] = value;
  }
  state.recent.set(address, value);
  state.sent[state.sent_count++ % state.sent.size()] = {address, value};
  dma_.note_write(state.dma, state.recent, write);
  state.flash_unlocked |=
      std::count(std::begin(kFlashUnlockRegisters),
                 std::end(kFlashUnlockRegisters), address) != 0;
  if (listening_ && !dry() &&
      (writes_.size() < proxy::firmware::kMaxStreams ||
       writes_.contains(address))) {
    if (std::string& text = writes_[address]; text.size() < kMostText) {
      text += value <= UINT8_MAX || address == config_.console
                  ? static_cast<char>(value)
                  : '\0';
    }
  }
}

std::string console_text(const std::map<std::uint32_t, std::string>& writes,
                         std::optional<std::uint32_t> console) {
  std::string best;
  std::ptrdiff_t most = 3;
  for (const auto& [address, text] : writes) {
    const auto letters =
        std::count_if(text.begin(), text.end(),
                      [](unsigned char c) { return std::isalnum(c) != 0; });
    const auto noise =
        std::count_if(text.begin(), text.end(), [](unsigned char c) {
          return std::isprint(c) == 0 && std::isspace(c) == 0;
        });
    if (console ? address == *console : letters > most && noise * 2 < letters) {
      best = text;
      most = letters;
    }
  }
  return best;
}

}  // namespace ringside::firmware
