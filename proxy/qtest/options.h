#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringside::proxy::qtest {

inline constexpr std::uint64_t kMaxRamSize = std::uint64_t{4} << 30;

struct InertOptions {
  std::vector<std::string> arguments;
  /// Printable sentences: what was replaced or dropped, and why.
  std::vector<std::string> notes;
};

/// QEMU options, without the program, that build the same guest-visible machine
/// but reach nothing on the host. Only what is known to be harmless is kept;
/// the rest is replaced, dropped, or refused with a UserError.
///
/// The result starts with `-display none -machine accel=qtest`, has no `-qtest`
/// and no `-L`, and comes through a second call unchanged and with no notes.
/// `added_devices` is as for device_kind.
InertOptions make_inert(const std::vector<std::string>& arguments,
                        std::string_view added_devices = "");

/// What `-m` asks for, or QEMU's default. Throws UserError.
std::uint64_t ram_size(const std::vector<std::string>& arguments);

/// Whether a value follows `flag`. Empty if make_inert does not know the flag.
std::optional<bool> takes_value(std::string_view flag);

}  // namespace ringside::proxy::qtest
