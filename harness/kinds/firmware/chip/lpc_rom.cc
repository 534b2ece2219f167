// The LPC user manuals, "IAP commands": r0 points to a command and its
// parameters, and r1 to room for a status and the results.

#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/firmware/chip/roms.h"
#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {
namespace {

/// The third is where an LPC43xx has a pointer to its entry.
constexpr std::uint32_t kIapEntries[] = {0x1fff1ff0, 0x03000204, 0x10400100,
                                         0x0f001ff0};

enum Command : std::uint8_t {
  kInitialise = 49,
  kCopyToFlash = 51,
  kReadPartId = 54,
  kReadVersion = 55,
  kReinvokeIsp = 57,
  kReadUniqueId = 58,
  kLast = 73,
};

constexpr std::uint32_t kLongestFlashWrite = 4096;
/// Success, and what the commands that read an id then give.
constexpr std::uint32_t kResults[] = {0, 0x52494e47, 0x53494445, 1, 2};

}  // namespace

std::optional<Call> call_lpc_rom(Core& core, std::uint32_t address) {
  const std::uint32_t* r = core.live_registers();
  const auto parameter = [&](std::uint32_t index) {
    return core.word_at(r[0] + 4 * index).value_or(0);
  };
  const std::uint32_t command = parameter(0);
  if (std::count(std::begin(kIapEntries), std::end(kIapEntries), address) ==
          0 ||
      command < kInitialise || command > kLast) {
    return std::nullopt;
  }
  if (command == kReinvokeIsp) {
    return Call{Call::Then::kReset};
  }
  if (command == kCopyToFlash) {
    core.program_flash(
        parameter(1),
        core.bytes_at(parameter(2),
                      std::min(parameter(3), kLongestFlashWrite)));
  }
  const std::uint32_t words =
      command == kReadUniqueId                            ? 5
      : command == kReadPartId || command == kReadVersion ? 2
                                                          : 1;
  if (core.is_ram(r[1]) && core.is_ram(r[1] + 4 * words - 1)) {
    core.store(r[1], proxy::bytes_of(kResults).first(std::size_t{4} * words));
  }
  return Call{.remark = fmt::format("the firmware calls the chip's ROM at "
                                    "{:#010x}, for IAP; a stand-in returns "
                                    "success",
                                    address)};
}

}  // namespace ringside::firmware
