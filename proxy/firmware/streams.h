#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "proxy/bytes.h"

namespace ringside::proxy::firmware {

/// The bytes that answer the reads of one register, in order.
struct Stream {
  /// Chooses among the enabled interrupts, a byte each time.
  static constexpr std::uint32_t kInterrupts = 0xffff'ffff;
  /// Answers any register whose own stream has run out.
  static constexpr std::uint32_t kAny = 0xffff'fffe;
  /// Which interrupts come, and when: a list of Event.
  static constexpr std::uint32_t kSchedule = 0xffff'fffd;
  /// Whole messages, for a function or a ring of descriptors. See messages.h.
  static constexpr std::uint32_t kMessages = 0xffff'fffc;

  /// Sites that no instruction has. The first fills the buffers that firmware
  /// writes to the register. The second has no bytes, and makes peripheral
  /// registers of the kAddedSize bytes from its address.
  static constexpr std::uint32_t kDma = 1;
  static constexpr std::uint32_t kAdded = 3;
  static constexpr std::uint32_t kAddedSize = 0x1000;
  /// Answers the instructions that have no stream of their own.
  static constexpr std::uint32_t kOthers = 5;
  /// No bytes either. The checks pass over overflows by the code at its
  /// address.
  static constexpr std::uint32_t kTolerated = 7;
  /// Any other odd site is an instruction plus 1, and stands for a peripheral's
  /// own RAM. It answers the loads near that instruction, which a copy may have
  /// unrolled, from anywhere in so many bytes from its address.
  static constexpr std::uint32_t kMemorySize = 2048;
  static constexpr std::uint32_t kNearLoads = 256;

  /// What answers once the bytes are used up.
  enum class Then : std::uint8_t {
    kEnd,      ///< Nothing: the run ends.
    kValue,    ///< `value`, for ever.
    kWritten,  ///< What was last written to the register, or else `value`.
  };

  std::uint32_t address = 0;
  Bytes bytes;
  /// The one load instruction that it answers. 0 for all.
  std::uint32_t site = 0;
  /// The bytes that a read takes, if that is fewer than it is wide. 0 for all.
  std::uint8_t width = 0;
  Then then = Then::kEnd;
  std::uint32_t value = 0;

  static constexpr std::uint64_t key_of(std::uint32_t address,
                                        std::uint32_t site) {
    return std::uint64_t{site} << 32 | address;
  }
  /// Whether it says something by being there, and answers no read.
  [[nodiscard]] bool is_mark() const {
    return site == kAdded || site == kTolerated;
  }
  [[nodiscard]] bool is_memory() const {
    return site % 2 != 0 && site > kTolerated;
  }
  /// Of one that is.
  [[nodiscard]] bool covers(std::uint32_t at, std::uint32_t instruction) const {
    return at - address < kMemorySize &&
           instruction - site + kNearLoads < 2 * kNearLoads;
  }
  /// Whether it is plain bytes, however many a read takes.
  [[nodiscard]] bool is_buffer() const { return site == kDma || is_memory(); }
  [[nodiscard]] bool has_messages() const { return key() == kMessages; }
  [[nodiscard]] std::uint64_t key() const { return key_of(address, site); }
  bool operator==(const Stream&) const = default;
};

/// An entry of the schedule.
struct Event {
  static constexpr std::uint8_t kTransfer = 0;
  static constexpr std::uint8_t kSysTick = 15;

  /// One of those, or an exception number. If that cannot come now, it chooses
  /// among the interrupts that can.
  std::uint8_t what;
  /// Each time comes after `blocks()`, or sooner if the firmware waits.
  std::uint8_t delay;
  std::uint8_t repeat;

  [[nodiscard]] std::uint32_t blocks() const {
    return delay % 16 == 0 ? 0 : 8U << delay % 16;
  }
  /// 1 to 128, and from there powers of two up to 65,536.
  [[nodiscard]] std::uint32_t times() const {
    return repeat < 128 ? repeat + 1U : 256U << (repeat - 128) % 9;
  }
};

/// What a run looks for besides faults. Any check makes it slower.
enum class Checks : std::uint8_t {
  kNone,
  /// Overwritten pointers that it jumps or faults through, and misuse of the
  /// heap.
  kPointers,
  /// Also stores outside globals, heap blocks and stack frames, and through
  /// overwritten pointers.
  kBounds,
  /// Also loads outside globals and heap blocks.
  kReads,
  /// As kBounds, and also loads through null pointers that find flash at 0.
  kNulls,
};

/// How an input says which `Checks` it is run with.
struct ChecksForm {
  Checks checks;
  /// In the header's byte of flags.
  std::uint8_t flags;
  /// In a script, after `checked`.
  std::string_view word;
};

/// Each has all the flags of those that it extends, and comes before them.
inline constexpr ChecksForm kChecksForms[] = {
    {Checks::kReads, 2 | 8 | 32, "reads"},
    {Checks::kNulls, 2 | 8 | 64, "nulls"},
    {Checks::kBounds, 2 | 8, "bounds"},
    {Checks::kPointers, 2, ""},
    {Checks::kNone, 0, ""},
};

constexpr const ChecksForm& form_of(Checks checks) {
  return *std::ranges::find(kChecksForms, checks, &ChecksForm::checks);
}

/// An input of firmware. One stream a register means that a change to one read
/// does not shift every later one.
struct Streams {
  /// The id of the model that gives it its meaning. 0 names none.
  std::uint64_t model = 0;
  /// No two have the same key.
  std::vector<Stream> streams;
  /// The simplest machine, which start-up and a file of bare bytes run on: no
  /// DMA, no schedule, no stream for one instruction, no delay skipped and no
  /// tick lost.
  bool plain = true;
  /// It starts at reset, and not at the snapshot after boot.
  bool from_reset = false;
  Checks checks = Checks::kNone;
  /// DMA waits until it is started, and its counts stay within the transfer. A
  /// campaign sets it where all the settings that it knows of read back.
  bool faithful = false;
  /// The run ends after this many blocks, if that is not 0.
  std::uint32_t stop_after = 0;

  /// Adds an empty stream if there is none.
  Stream& stream(std::uint32_t address, std::uint32_t site);
  Bytes& at(std::uint32_t address) { return stream(address, 0).bytes; }
  bool operator==(const Streams&) const = default;
};

inline constexpr std::string_view kMagic = "\x02RF";
inline constexpr std::uint8_t kVersion = 3;
inline constexpr std::size_t kMaxStreams = 1024;

/// Any bytes decode: without the magic, they are the kAny stream.
Streams decode(ByteView input);
Bytes encode(const Streams& streams);
/// How a model holds its plain inputs: only each stream's address and bytes,
/// under version 1. A model's id is a hash of this, so it cannot change.
Bytes encode_for_model(const Streams& streams);

}  // namespace ringside::proxy::firmware
