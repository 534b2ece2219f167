#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/bytes.h"
#include "proxy/compare/extent.h"

// An input for any device, by its registers. docs/devices/pci.md describes its
// text.

namespace ringside::proxy::pci {

inline constexpr std::size_t kMaxSteps = 1024;
inline constexpr std::size_t kMaxAnswers = 255;  ///< Of one step.
inline constexpr std::size_t kMaxDataSize = 4096;
inline constexpr unsigned kMaxTimes = 4096;
inline constexpr unsigned kMaxFunctions = 8;
inline constexpr unsigned kBarCount = 6;
/// The space after a function's BARs.
inline constexpr unsigned kConfig = kBarCount;
/// About 18 minutes, in nanoseconds.
inline constexpr std::uint64_t kMaxWait = (std::uint64_t{1} << 40) - 1;

/// What a DMA read finds in RAM.
struct Answer {
  /// If so it serves a read of any length, repeated as need be. If not, only a
  /// read of its own length.
  bool any = false;
  Bytes data;  ///< Never empty.
  /// It also fills what lies behind bytes that the device has used already.
  bool around = false;
  bool operator==(const Answer&) const = default;
};

enum class Action : std::uint8_t {
  kWrite,
  kRead,
  kWait,
  kMemory,
  // The rest are the host's. It is at the far end of a network or a line.
  kReceive,
  kLink,
  kEvent,
};

/// What the host's user does to the machine.
struct HostEvent {
  enum class Kind : std::uint8_t {
    kPause,
    kEject,
    kInsert,
    kUnplug,
    kKey,
    kPointer,
    kRefresh,
    kReset,
    kMigrate,
    kFail,
  };
  static constexpr std::string_view kNames[] = {
      "pause",   "eject",   "insert", "unplug",  "key",
      "pointer", "refresh", "reset",  "migrate", "fail"};

  Kind kind = Kind::kPause;
  /// Which drive, device or key, or how far.
  std::uint8_t number = 0;

  /// It goes over the whole machine, which takes as long as dozens of inputs.
  [[nodiscard]] bool is_costly() const {
    return kind == Kind::kReset || kind == Kind::kMigrate;
  }
  bool operator==(const HostEvent&) const = default;
};

/// A place in one function's BARs or configuration space.
struct Register {
  std::uint8_t function = 0;
  std::uint8_t space = 0;
  std::uint32_t offset = 0;  ///< Wraps round at the end of the space.
  auto operator<=>(const Register&) const = default;
};

/// What its action does not use is left as it is here.
struct Step {
  Action action = Action::kWrite;
  Register at;
  std::uint8_t size = 4;  ///< 1, 2, 4 or 8.
  /// What is written, which fits `size`; or the nanoseconds to wait, with 0 for
  /// the next timer; or the 32-bit place in RAM that `data` is written to; or
  /// whether the link is up.
  std::uint64_t value = 0;
  Bytes data;
  /// For the DMA reads that the step causes. Each step has its own, so that a
  /// change to one does not shift what the others read.
  std::vector<Answer> answers;
  /// How often an access is made, as to a data port.
  std::uint16_t times = 1;
  HostEvent event;

  [[nodiscard]] bool is_the_hosts() const { return action >= Action::kReceive; }
  [[nodiscard]] bool is_access() const {
    return action == Action::kWrite || action == Action::kRead;
  }
  bool operator==(const Step&) const = default;
};

using Steps = std::vector<Step>;

/// A stored input starts with these bytes and then its version.
inline constexpr std::string_view kMagic = "\x02RP";
inline constexpr std::uint8_t kVersion = 2;
inline constexpr std::size_t kHeaderSize = kMagic.size() + 1;

/// Any bytes decode. Of the header only the version is read, and bytes missing
/// at the end count as zero.
Steps decode(ByteView input);
/// decode(encode(steps)) == steps, within the limits above. `ends` gets the
/// offset after each step, and `values` where the device's data stands.
Bytes encode(const Steps& steps, std::vector<std::size_t>* ends = nullptr,
             std::vector<compare::Extent>* values = nullptr);

/// Throws UserError with the line and the cause.
Steps parse_script(std::string_view text);
std::string format_script(const Steps& steps);
/// One line, without the answers.
std::string format_step(const Step& step);

}  // namespace ringside::proxy::pci
