#include "harness/kinds/firmware/chip/semihosting.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {
namespace {

/// Arm's "Semihosting for AArch32 and AArch64". r0 has one of these, and r1
/// usually points to its parameters.
enum HostCall : std::uint8_t {
  kOpen = 0x01,
  kClose = 0x02,
  kWriteCharacter = 0x03,
  kWriteString = 0x04,
  kWrite = 0x05,
  kRead = 0x06,
  kReadCharacter = 0x07,
  kIsError = 0x08,
  kIsTerminal = 0x09,
  kLength = 0x0c,
  kClock = 0x10,
  kTime = 0x11,
  kErrno = 0x13,
  kHeapInfo = 0x16,
  kExit = 0x18,
  kExitExtended = 0x20,
};

constexpr std::uint32_t kFailed = ~0U;
constexpr std::uint32_t kConsole = 1;
constexpr std::uint32_t kNoSuchFile = 2;
constexpr std::uint32_t kLongestMessage = 4096;
/// As at 72 MHz.
constexpr std::uint64_t kBlocksAHundredth = 22'500;

std::string string_at(const Core& core, std::uint32_t address) {
  std::string text;
  for (char c = 0; text.size() < kLongestMessage &&
                   core.qemu().peek(address++, &c, 1) && c != 0;) {
    text += c;
  }
  return text;
}

}  // namespace

Call serve_semihosting(Core& core) {
  std::uint32_t* r = core.live_registers();
  const auto parameter = [&](std::uint32_t index) {
    return core.word_at(r[1] + 4 * index).value_or(0);
  };
  switch (r[0]) {
    case kOpen:
      r[0] = string_at(core, parameter(0)) == ":tt" ? kConsole : kFailed;
      break;
    case kWriteCharacter:
      core.print(core.bytes_at(r[1], 1));
      break;
    case kWriteString:
      core.print(proxy::as_bytes(string_at(core, r[1])));
      break;
    case kWrite:
      core.print(
          core.bytes_at(parameter(1), std::min(parameter(2), kLongestMessage)));
      r[0] = 0;
      break;
    case kRead:
    case kReadCharacter:
      return {Call::Then::kExit,
              "the firmware reads its console by semihosting, which carries no "
              "input, so runs end there"};
    case kIsError:
      r[0] = parameter(0) >> 31;
      break;
    case kIsTerminal:
      r[0] = 1;
      break;
    case kClock:
    case kTime:
      r[0] = core.qemu().progress().time / kBlocksAHundredth /
             (r[0] == kTime ? 100 : 1);
      break;
    case kErrno:
      r[0] = kNoSuchFile;
      break;
    case kHeapInfo:
      // Zeros tell the C library to keep the heap and the stack that it has.
      if (core.is_ram(parameter(0)) && core.is_ram(parameter(0) + 15)) {
        core.store(parameter(0), proxy::Bytes(16));
      }
      break;
    case kClose:
    case kLength:
      r[0] = 0;
      break;
    case kExit:
    case kExitExtended:
      return {Call::Then::kExit};
    default:
      r[0] = kFailed;
  }
  return {};
}

}  // namespace ringside::firmware
