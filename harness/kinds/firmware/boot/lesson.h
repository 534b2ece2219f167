#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "harness/kinds/firmware/config/config.h"

namespace ringside::firmware {

/// Something that start-up has shown of the machine, and that inference missed.
struct Lesson {
  enum class Kind {
    // The value is an address.
    kRam,
    kFlash,
    kRegisters,
    kRom,
    kExecutable,
    kWritable,
    // The value is the setting's.
    kCore,
    kPriorityBits,
    kMpuRegions,
    /// The value is an exception's number. Its handler never returns.
    kAlarm,
    // These have none.
    kSemihosting,
    kSameValueStores,
    kTakesNoInput,
    kOptions,
  };
  /// As models spell them.
  static constexpr std::string_view kNames[] = {"ram",
                                                "flash",
                                                "registers",
                                                "rom",
                                                "executable",
                                                "writable",
                                                "core",
                                                "priority_bits",
                                                "mpu_regions",
                                                "interrupts",
                                                "semihosting",
                                                "same_value_stores",
                                                "takes_no_input",
                                                "options"};

  Kind kind = Kind::kRam;
  std::uint32_t value = 0;
  /// For kOptions: what a first boot leaves in option pages, by address.
  std::map<std::uint32_t, std::uint32_t> words;

  bool operator==(const Lesson&) const = default;
};

/// False, with `config` as it was, if the lesson changes nothing or would make
/// it invalid.
bool apply(const Lesson& lesson, firmware_config::Config& config);

/// The target file key that it changes. Empty if there is none.
std::string_view key_of(const Lesson& lesson);

/// A sentence for the user, with no capital and no full stop.
std::string describe(const Lesson& lesson);

}  // namespace ringside::firmware
