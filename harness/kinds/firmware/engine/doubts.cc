#include "harness/kinds/firmware/engine/doubts.h"

#include <fmt/core.h>

namespace ringside::firmware {
namespace {

using proxy::firmware::Event;

/// How far from a constant address a load can reach.
constexpr std::uint32_t kLoadReach = 0x1000;

bool holds_constant_near(const image::Image& image, std::uint32_t address) {
  for (const image::Segment& segment : image.segments) {
    const proxy::ByteView bytes = segment.bytes;
    for (std::size_t at = -segment.address % 4; at + 4 <= bytes.size();
         at += 4) {
      if (address - proxy::load_le(bytes.subspan(at, 4)) < kLoadReach) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

std::optional<std::uint32_t> missing_memory(Core& core, Ending ending) {
  const LibqemuRegisters registers = core.registers();
  const std::uint32_t address = registers.fault_address;
  // Just outside a region is where overflows land.
  if (ending != Ending::kFault || (registers.cfsr & kBusError) == 0 ||
      core.config().board || address + kNullReach < 0x1'0000 ||
      core.region_at(address) != nullptr ||
      core.region_at(address - kLoadReach) != nullptr ||
      core.is_ram(address + kLoadReach)) {
    return std::nullopt;
  }
  // A round address fits in an instruction, and so is no constant in the image.
  return address % 0x10'0000 < kNullReach ||
                 holds_constant_near(core.image(), address)
             ? std::optional(address)
             : std::nullopt;
}

std::string doubt_about(Core& core, const Engine& engine, Ending ending) {
  if (const auto address = missing_memory(core, ending)) {
    return fmt::format(
        "the firmware names {:#010x} as a constant, so the memory map may lack "
        "a region there",
        *address);
  }
  const LibqemuRegisters registers = core.registers();
  const std::uint32_t exception = registers.xpsr & kExceptionNumber;
  if ((ending == Ending::kFault || ending == Ending::kNotExecutable) &&
      !core.config().board && exception >= Event::kSysTick &&
      bad_address(registers) < kNullReach && !engine.checker().null_was_set()) {
    return fmt::format(
        "the handler of {} used a null pointer, so the interrupt may have "
        "come before its data was set up",
        exception == Event::kSysTick
            ? "SysTick"
            : fmt::format("IRQ {}", exception - kFirstInterrupt));
  }
  return "";
}

}  // namespace ringside::firmware
