#pragma once

#include <libqemu_debug.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "harness/kinds/firmware/image/image.h"

namespace ringside::firmware_config {
struct Firmware;
}

namespace ringside::chip_dump {

inline constexpr std::size_t kLargestDump = 64 << 20;

/// As libqemu numbers them, and then the fault's status registers.
enum { kCfsr = LIBQEMU_CONTROL + 1, kHfsr, kMmfar, kBfar, kRegisterCount };
using Registers = std::array<std::optional<std::uint32_t>, kRegisterCount>;

struct Files {
  support::Path dump;
  /// As text. Raw RAM needs them, and a core file may lack some.
  std::optional<support::Path> registers;
  /// Where raw RAM starts.
  std::optional<std::uint32_t> base;
};

/// What a Cortex-M held when it was stopped.
struct ChipDump {
  /// Such as "a gdb core file".
  std::string form;
  std::vector<image::Segment> memory;
  /// It always has pc and sp.
  Registers registers;
  /// Why the firmware wrote it, if it did. The registers are then the fault's.
  std::string reason;
  bool is_cut = false;
  bool is_core = false;

  /// Never 0.
  [[nodiscard]] std::uint64_t digest() const;
};

/// Whether the file says that it is one. Raw RAM does not.
bool is_chip_dump(const support::Path& file);

/// Makes `firmware` start from the dump, with RAM wherever that has some.
/// Throws UserError.
void attach(firmware_config::Firmware& firmware, Files files);

// These throw UserError.

/// As gdb, OpenOCD or J-Link print them.
Registers parse_registers(std::string_view text);

/// In binary, or the last one in a log.
ChipDump parse_zephyr_coredump(proxy::ByteView file);
bool is_zephyr_coredump(proxy::ByteView file);

}  // namespace ringside::chip_dump
