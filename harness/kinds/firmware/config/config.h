#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "proxy/bytes.h"

namespace ringside::firmware_config {

enum class Core { kM0, kM0Plus, kM3, kM4, kM7, kM33, kM23, kM55 };

struct Range {
  std::uint32_t start = 0;
  std::uint64_t size = 0;

  [[nodiscard]] bool contains(std::uint32_t address) const {
    return address >= start && address - start < size;
  }
  bool operator==(const Range&) const = default;
};

/// Regions never overlap each other, or the CPU's own 0xe000e000..0xe000efff.
/// They start and end on multiples of 1 KiB.
struct Region {
  enum class Kind {
    kFlash,       ///< Holds the image; 0xff elsewhere.
    kRam,         ///< Zero, besides any part of the image that lies in it.
    kPeripheral,  ///< The input answers reads. Writes are dropped.
    kAlias,       ///< Another view of the flash or RAM at `alias_of`.
    kRom,         ///< The maker's code, which no image has. Calls return.
  };

  std::string name;
  Kind kind = Kind::kRam;
  Range range;
  bool writable = true;
  bool executable = false;
  std::uint32_t alias_of = 0;

  bool operator==(const Region&) const = default;
};

/// What happens when the program counter reaches `address`.
struct Hook {
  enum class Action {
    kReturn,  ///< Return to the caller at once, with `value` in r0 if set.
    kExit,    ///< The run ends, with no finding.
    kFail,    ///< The run ends as a crash.
  };

  std::string name;
  std::uint32_t address = 0;  ///< Without the Thumb bit.
  Action action = Action::kReturn;
  std::optional<std::uint32_t> value;

  bool operator==(const Hook&) const = default;
};

/// How reads of one peripheral register are answered.
struct RegisterRule {
  enum class Kind {
    kFixed,        ///< Always `values[0]`.
    kPassthrough,  ///< What was last written; `values[0]` before that.
    kBits,         ///< The input gives the bits in `values[0]`; others are 0.
    kOneOf,        ///< The input chooses among `values`.
    kCaptured,     ///< `captured` first, a read at a time; then the input.
  };

  std::uint32_t address = 0;
  /// Limits the rule to the load instruction at this address.
  std::optional<std::uint32_t> pc;
  Kind kind = Kind::kFixed;
  std::vector<std::uint32_t> values;
  proxy::Bytes captured;

  bool operator==(const RegisterRule&) const = default;
};

/// Interrupts are named by exception number: SysTick is 15, and IRQ n is n+16.
struct InterruptRules {
  /// Raises an interrupt whenever the program counter reaches `address`.
  struct Trigger {
    std::uint32_t address = 0;
    /// Unset: one of those enabled, as at any other time.
    std::optional<std::uint16_t> exception;

    bool operator==(const Trigger&) const = default;
  };

  /// Blocks from one interrupt to the next while the firmware is busy. With 0,
  /// interrupts come only at triggers, and when it sleeps or idles.
  std::uint32_t interval = 1000;
  /// Take enabled interrupts in turn, where otherwise the input chooses.
  bool round_robin = false;
  std::vector<std::uint16_t> only;  ///< If not empty, no others are raised.
  std::vector<std::uint16_t> never;
  std::vector<Trigger> triggers;

  bool operator==(const InterruptRules&) const = default;
};

/// A run that reaches a limit ends there.
struct Limits {
  std::uint64_t blocks = 3'000'000;
  std::uint32_t interrupts = 3000;
  std::uint64_t boot_blocks = 200'000'000;

  bool operator==(const Limits&) const = default;
};

/// What the chip's maker supplies, and so no image holds.
struct Chip {
  /// Whose ROM calls and helper circuits have stand-ins.
  enum class StandIns { kNone, kLpc, kRp2040, kRp2350, kStm32, kNrf };

  StandIns stand_ins = StandIns::kNone;
  /// Firmware writes one of these registers before it stores to flash.
  std::vector<std::uint32_t> flash_keys;
  /// The register that takes the address of a page of flash to erase, or 0.
  std::uint32_t erase_register = 0;
  std::uint32_t page_size = 0;
  /// Words of factory pages, by address. The image's own bytes go over them.
  std::map<std::uint32_t, std::uint32_t> factory_words;
  /// False where an M3 or an M4 has registers in place of its bit-band alias.
  bool bit_band = true;

  bool operator==(const Chip&) const = default;
};

/// A function, and what its arguments are.
struct Signature {
  struct Argument {
    enum class Kind { kBuffer, kLength, kNumber, kIgnored };

    Kind kind = Kind::kNumber;
    std::uint32_t number = 0;

    bool operator==(const Argument&) const = default;
  };

  /// As the user wrote it, such as "parse(buffer, length)".
  std::string text;
  std::uint32_t address = 0;  ///< Without the Thumb bit.
  std::vector<Argument> arguments;

  [[nodiscard]] std::size_t count(Argument::Kind kind) const {
    return std::ranges::count(arguments, kind, &Argument::kind);
  }
  bool operator==(const Signature&) const = default;
};

/// The names of the regions that a target with a `function` has for it.
inline constexpr const char* kCallStack = "call-stack";
inline constexpr const char* kCallInput = "call-input";

inline constexpr std::uint32_t kLongestTransfer = 2048;

/// Descriptors in RAM, each with a buffer for a frame. `buffer`, `next`,
/// `owner` and `length` are the offsets of words in one.
struct Ring {
  /// Of the register that is given the first descriptor's address.
  std::uint32_t address = 0;
  std::uint32_t buffer = 0;
  /// Of each buffer.
  std::uint32_t size = 0;
  /// Unset for an array, which has `count` of them, `stride` bytes apart.
  std::optional<std::uint32_t> next;
  std::uint32_t stride = 0;
  std::uint32_t count = 0;
  /// A bit, and whether it is 1 or 0 while the descriptor is the controller's.
  std::uint32_t owner = 0;
  std::uint32_t owner_mask = 1U << 31;
  std::uint32_t ready = 1;
  /// This word keeps some bits, and gets the frame's length and those of
  /// `done`.
  std::uint32_t length = 0;
  std::uint32_t length_shift = 0;
  std::uint32_t keeps = 0;
  std::uint32_t done = 0;
  /// Bytes behind the frame that its length includes, such as a CRC.
  std::uint32_t trailer = 0;

  [[nodiscard]] bool is_ready(std::uint32_t owner_word) const {
    return ((owner_word & owner_mask) != 0) == (ready != 0);
  }
  /// Some keep flags in the low bits of the address.
  [[nodiscard]] std::uint32_t buffer_in(std::uint32_t word) const {
    return owner == buffer ? word & ~3U : word;
  }
  /// Empty if it can be followed.
  [[nodiscard]] std::string_view problem() const {
    return !next && (stride == 0 || count == 0)
               ? "a ring needs 'next', or 'stride' and 'count'"
           : size <= trailer   ? "'size' must be more than 'trailer'"
           : length_shift > 20 ? "'length_shift' must be at most 20"
           : owner_mask == 0   ? "'owner_mask' must have a bit"
                               : "";
  }
  bool operator==(const Ring&) const = default;
};

/// Calls `field` with the name and the value of each of a Ring's numbers, but
/// for its address and `next`.
void ring_numbers(auto& ring, auto&& field) {
  field("buffer", ring.buffer);
  field("size", ring.size);
  field("stride", ring.stride);
  field("count", ring.count);
  field("owner", ring.owner);
  field("owner_mask", ring.owner_mask);
  field("ready", ring.ready);
  field("length", ring.length);
  field("length_shift", ring.length_shift);
  field("keeps", ring.keeps);
  field("done", ring.done);
  field("trailer", ring.trailer);
}

/// A firmware target with everything inferred and every symbol looked up. It
/// names no file, so it means the same on every machine.
struct Config {
  /// One of QEMU's boards, which then supplies the core and the memory map.
  std::optional<std::string> board;
  Core core = Core::kM4;
  /// Of the NVIC's priorities, and of the MPU. With 0, the core's default.
  std::uint32_t priority_bits = 0;
  std::uint32_t mpu_regions = 0;
  Chip chip;
  /// Whether `bkpt 0xab` is a call to a debugger, or a fault.
  bool semihosting = false;
  /// Whether a store to flash is let through if it changes nothing.
  bool same_value_stores = false;
  /// No interrupt is raised whose handler is the NMI's and not SysTick's. That
  /// one is for whatever the firmware does not expect. New models have it set.
  bool only_expected_interrupts = false;
  std::vector<Region> regions;
  std::uint32_t vector_table = 0;
  std::uint32_t entry = 0;  ///< Without the Thumb bit.
  std::uint32_t initial_sp = 0;
  /// The lowest address that the main stack may reach, where that is known.
  std::optional<std::uint32_t> stack_limit;
  /// Where to snapshot. Unset: just before input is first used.
  std::optional<std::uint32_t> snapshot_at;
  std::vector<Hook> hooks;
  std::vector<RegisterRule> registers;
  /// If not empty, only these ranges carry untrusted input. Other peripheral
  /// registers read as last written, from their reset value.
  std::vector<Range> untrusted;
  std::map<std::uint32_t, std::uint32_t> reset_values;
  /// The register whose writes are the firmware's console. Unset: the one that
  /// was written the most text.
  std::optional<std::uint32_t> console;
  /// The registers that take the address of a buffer for DMA to fill. Unset:
  /// any that the firmware uses so.
  std::optional<std::vector<std::uint32_t>> dma;
  /// For those whose length is in no register beside them.
  std::map<std::uint32_t, std::uint32_t> dma_sizes;
  /// Unset: one that is recognised.
  std::optional<Ring> ring;
  /// It is called with each message, in place of what the firmware would do
  /// after start-up.
  std::optional<Signature> function;
  /// The firmware calls it for a message, and the input answers in its place.
  std::optional<Signature> inject;
  InterruptRules interrupts;
  Limits limits;

  /// Where `function` returns to: the reset vector, which is never run.
  [[nodiscard]] std::uint32_t return_point() const { return vector_table + 4; }
  bool operator==(const Config&) const = default;
};

}  // namespace ringside::firmware_config
