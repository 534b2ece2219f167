#include "harness/kinds/firmware/search/access_model.h"

#include <algorithm>
#include <bit>
#include <set>

#include "harness/kinds/firmware/checks/effects.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Role;
using proxy::firmware::Stream;

/// How far a test runs, and how long a round of a polling loop may be.
constexpr std::uint64_t kHorizon = 64;
constexpr std::uint64_t kLongestPoll = 40;
constexpr std::uint32_t kFrameReach = 512;
constexpr std::size_t kMostConstants = 12;
constexpr std::size_t kMostValues = 8;

/// Hashes of what a value led to.
struct Consequences {
  std::uint64_t path = 0;
  /// Up to the next read of any register.
  std::uint64_t near_path = 0;
  std::uint64_t compared = 0;
  std::uint64_t globals = 0;
  std::uint64_t stack = 0;
  std::uint64_t written_back = 0;
  std::uint64_t written_elsewhere = 0;
  /// It came back to read again, with nothing done in between.
  bool spins = false;
  std::vector<std::uint32_t> constants;
  /// It came back, whatever else it did, with no write to the register.
  bool returns = false;
  bool faults = false;
  /// The first write to the register, and whether another was used before it.
  std::optional<std::uint32_t> write;
  bool went_elsewhere = false;
  /// The next other register that it read.
  std::uint32_t next_read = 0;
};

bool is_sibling(std::uint32_t one, std::uint32_t other) {
  constexpr std::uint32_t kPeripheralSize = 0x400;
  return one != other && (one ^ other) < kPeripheralSize;
}

class ValueTest final : private Tracer {
 public:
  /// With no `value`, the register reads as it was last written.
  ValueTest(Core& core, const Feed::Want& want, const AccessModels& known,
            std::optional<std::uint32_t> value, std::uint32_t others)
      : core_(core),
        want_(want),
        known_(known),
        value_(value),
        others_(others) {}

  /// Other instructions then read the register as 0.
  ValueTest& alone() {
    alone_ = true;
    return *this;
  }

  Consequences run() {
    core_.feed().load({});
    core_.peripherals().set_fallback(
        [this](std::uint32_t address, unsigned) { return answer(address); });
    core_.trace(*this, true);
    // A stop ends it early, which hides no more than the horizon does.
    LibqemuEvent event = LIBQEMU_IDLE;
    while (event == LIBQEMU_IDLE && blocks_ < kHorizon) {
      event = core_.run(kHorizon - blocks_);
    }
    effects_.faults = event == LIBQEMU_FAULT || event == LIBQEMU_LOCKUP;
    core_.trace(*this, false);
    core_.peripherals().set_fallback(nullptr);
    for (std::size_t i = 0; i < 13; ++i) {
      effects_.stack = chain(effects_.stack, core_.live_registers()[i]);
    }
    return effects_;
  }

 private:
  std::uint32_t answer(std::uint32_t address) {
    const std::uint32_t site = core_.qemu().reading_instruction();
    const std::uint32_t value = value_.value_or(
        core_.peripherals().state.recent.at(want_.address).value_or(0));
    if (address == want_.address && site == want_.site) {
      effects_.spins |= reads_ == 1 && !acted_ && blocks_ <= kLongestPoll;
      effects_.returns |= reads_ != 0 && !effects_.write;
      read_on_ |= reads_++ != 0;
      return value;
    }
    read_on_ |= reads_ != 0;
    if (address == want_.address && alone_) {
      return 0;
    }
    if (address != want_.address && reads_ != 0) {
      effects_.went_elsewhere |= !effects_.write;
      effects_.next_read =
          effects_.next_read != 0 ? effects_.next_read : address;
    }
    const auto access = known_.find(Stream::key_of(address, site));
    acted_ |= reads_ != 0 && address != want_.address &&
              access != known_.end() && access->second.role == Role::kData;
    return access != known_.end() && access->second.exits != 0
               ? access->second.values.front()
           : address == want_.address ? value
                                      : others_;
  }

  void block(std::uint32_t address) override {
    ++blocks_;
    effects_.path = chain(effects_.path, address);
    effects_.near_path = read_on_ ? effects_.near_path : effects_.path;
  }

  void compared(std::uint32_t a, std::uint32_t b) override {
    effects_.compared = chain(chain(effects_.compared, a), b);
    effects_.constants.push_back(a);
    effects_.constants.push_back(b);
  }

  void storing(std::uint32_t address, unsigned /*size*/,
               std::uint32_t value) override {
    const bool ram = core_.is_ram(address);
    const bool stack =
        address - core_.live_registers()[13] + kFrameReach < 2 * kFrameReach;
    std::uint64_t& hash = address == want_.address ? effects_.written_back
                          : !ram                   ? effects_.written_elsewhere
                          : stack                  ? effects_.stack
                                                   : effects_.globals;
    hash = chain(chain(hash, address), value);
    acted_ |= reads_ != 0 && !stack;
    if (reads_ != 0 && !ram && !effects_.write) {
      effects_.went_elsewhere |= address != want_.address;
      effects_.write =
          address == want_.address ? std::optional(value) : std::nullopt;
    }
  }

  Core& core_;
  const Feed::Want& want_;
  const AccessModels& known_;
  std::optional<std::uint32_t> value_;
  std::uint32_t others_;
  Consequences effects_;
  std::uint64_t blocks_ = 0;
  unsigned reads_ = 0;
  bool read_on_ = false;
  bool acted_ = false;
  bool alone_ = false;
};

/// The bits that change each effect.
struct Masks {
  std::uint32_t path = 0;
  std::uint32_t compared = 0;
  std::uint32_t globals = 0;
  std::uint32_t stack = 0;
  std::uint32_t written_back = 0;
  std::uint32_t written_elsewhere = 0;

  void add(std::uint32_t bit, const Consequences& a, const Consequences& b) {
    if (a.path != b.path) {
      path |= bit;
      return;
    }
    compared |= a.compared != b.compared ? bit : 0;
    globals |= a.globals != b.globals ? bit : 0;
    stack |= a.stack != b.stack ? bit : 0;
    written_back |= a.written_back != b.written_back ? bit : 0;
    written_elsewhere |= a.written_elsewhere != b.written_elsewhere ? bit : 0;
  }
};

/// Those that a comparison holds whatever the value is, while its other operand
/// changes.
void find_constants(const Consequences& a, const Consequences& b,
                    std::set<std::uint32_t>& constants) {
  const std::size_t count = std::min(a.constants.size(), b.constants.size());
  for (std::size_t i = 0; i < count && constants.size() < kMostConstants; ++i) {
    if (a.constants[i] == b.constants[i] &&
        a.constants[i ^ 1] != b.constants[i ^ 1]) {
      constants.insert(a.constants[i]);
    }
  }
}

/// Whether the load at `site` is soon followed by a store of a byte of it
/// through a pointer, as when a bus's driver fills its caller's buffer.
bool fills_buffer(const Core& core, std::uint32_t site) {
  constexpr std::size_t kReach = 12;
  constexpr std::uint8_t kFramePointer = 7;
  const Effects effects = effects_of(core.bytes_at(site, kReach), site);
  const auto store =
      std::ranges::find(effects.all, Effect::Kind::kStore, &Effect::kind);
  return store != effects.all.end() && store->size == 1 &&
         store->left != kStackPointer && store->left != kFramePointer;
}

/// Gathers the signs that tell a setting from a register that hardware changes.
class Signs {
 public:
  /// The core must be just before the read.
  Signs(Core& core, const Feed::Want& want) : address_(want.address) {
    const Peripherals::State& state = core.peripherals().state;
    const std::uint32_t held = state.recent.at(address_).value_or(0);
    access_.in_handler = core.exception() != 0;
    after_sibling_ = is_sibling(state.last_read, address_);
    access_.holds_pointer = core.peripherals().dma().is_buffer(held);
    access_.holds_constant = held != 0 && !state.recent.is_varied(address_) &&
                             !Dma::counts(state.dma, state.recent, address_);
  }

  void add(const Consequences& effects) {
    returns_ |= effects.returns;
    leaves_ |= !effects.returns && !effects.faults;
    before_sibling_ &= is_sibling(effects.next_read, address_);
  }

  /// `flipped` had `bit` the other way than `plain`, which had `base`.
  void add(std::uint32_t base, std::uint32_t bit, const Consequences& plain,
           const Consequences& flipped) {
    if (plain.write && flipped.write &&
        (*plain.write ^ *flipped.write) == bit) {
      access_.kept |= bit;
      access_.sets |= base == 0 ? *plain.write : 0;
    } else if (base == 0 && !plain.write && flipped.write) {
      answered |= bit;
    }
  }

  /// `effects` are those of one of the `answered` bits, given to this read
  /// alone.
  void add_answer(std::uint32_t bit, const Consequences& effects) {
    access_.answers = true;
    access_.answers_in_kind |= (effects.write.value_or(0) & bit) != 0;
    access_.clears |= effects.write == 0 && !effects.went_elsewhere;
  }

  [[nodiscard]] AccessModel result() const {
    AccessModel access = access_;
    access.waits = returns_ && leaves_;
    access.paired = access.in_handler && (after_sibling_ || before_sibling_);
    return access;
  }

  std::uint32_t answered = 0;

 private:
  std::uint32_t address_;
  AccessModel access_;
  bool returns_ = false;
  bool leaves_ = false;
  bool after_sibling_ = false;
  bool before_sibling_ = true;
};

}  // namespace

AccessModel infer_access(Core& core, Engine& engine, const Feed::Want& want,
                         const AccessModels& known) {
  const Engine::Saved origin = engine.save();
  const std::uint32_t all = ~0U >> (32 - 8 * want.size);
  std::set<std::uint64_t> ways;
  std::set<std::uint64_t> ways_out;
  std::vector<std::uint32_t> exits;
  std::vector<std::uint32_t> others;
  bool spins = false;
  Signs signs(core, want);
  const auto attempt = [&](std::uint32_t value, std::uint32_t base) {
    engine.restore(origin);
    Consequences effects = ValueTest(core, want, known, value, base).run();
    spins |= effects.spins;
    signs.add(effects);
    if (!effects.spins && ways_out.insert(effects.near_path).second) {
      exits.push_back(value);
      ways.insert(effects.path);
    } else if (ways.insert(effects.path).second) {
      others.push_back(value);
    }
    return effects;
  };

  Masks masks;
  std::set<std::uint32_t> constants;
  for (const std::uint32_t base : {0U, all}) {
    const Consequences plain = attempt(base, base);
    for (std::uint32_t bit = 1; (bit & all) != 0; bit <<= 1) {
      const Consequences flipped = attempt(base ^ bit, base);
      masks.add(bit, plain, flipped);
      signs.add(base, bit, plain, flipped);
      find_constants(plain, flipped, constants);
    }
  }
  for (std::uint32_t bits = signs.answered; bits != 0; bits &= bits - 1) {
    engine.restore(origin);
    signs.add_answer(
        bits & -bits,
        ValueTest(core, want, known, bits & -bits, 0).alone().run());
  }
  engine.restore(origin);
  const Consequences as_written =
      ValueTest(core, want, known, std::nullopt, 0).run();
  const bool reads_back = !ways.contains(as_written.path);
  for (const std::uint32_t constant : constants) {
    attempt(constant & all, 0);
  }

  AccessModel access = signs.result();
  access.values = exits;
  access.reads_back = reads_back;
  access.waits_for_change = as_written.spins;
  access.values.insert(access.values.end(), others.begin(), others.end());
  access.values.resize(std::min(access.values.size(), kMostValues));
  access.mask = masks.path | masks.compared | masks.globals;
  // All of a chip's registers come through here, and this caller's use of one
  // says nothing of the others.
  const bool is_bus =
      (access.mask | masks.stack) == UINT8_MAX && fills_buffer(core, want.site);
  if (is_bus) {
    access.role = Role::kData;
    access.mask = UINT8_MAX;
  } else if (spins && !exits.empty() && masks.globals == 0 &&
             std::popcount(access.mask) < 7) {
    access.role = Role::kPolled;
    access.exits = std::min(exits.size(), access.values.size());
  } else if ((masks.globals != 0 && masks.written_back == 0) ||
             (access.mask & 0x7f) == 0x7f) {
    access.role = Role::kData;
  } else if (access.mask != 0) {
    access.role = Role::kStatus;
  } else if (masks.written_back != 0) {
    access.role = Role::kModified;
    access.mask = all;
  } else {
    access.mask = masks.stack | masks.written_elsewhere;
    access.role = access.mask != 0 ? Role::kData : Role::kIgnored;
  }
  // A wait for a whole value, such as a sequence number, is still a wait.
  if (access.role == Role::kData && spins && exits.size() == 1 &&
      masks.globals == 0 && std::popcount(access.mask) > 8) {
    access.role = Role::kPolled;
    access.exits = 1;
  }
  return access;
}

}  // namespace ringside::firmware
