#include "harness/kinds/firmware/dumps/scene.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::chip_dump {
namespace {

constexpr std::size_t kDeepestNesting = 8;
constexpr std::uint32_t kThumbState = 1 << 24;
// Bits of the link register in a handler: Armv7-M, B1.5.8.
constexpr std::uint32_t kFromProcessStack = 1 << 2;
constexpr std::uint32_t kWithoutFloats = 1 << 4;

constexpr const char* kExceptionNames[] = {
    "thread mode",  "reset",        "NMI",          "HardFault",
    "MemManage",    "BusFault",     "UsageFault",   "SecureFault",
    "exception 8",  "exception 9",  "exception 10", "SVCall",
    "DebugMonitor", "exception 13", "PendSV",       "SysTick"};

}  // namespace

Scene::Scene(const firmware_config::Firmware& given)
    : firmware(given),
      dump(given.dump.value()),
      unwinder_(given.image),
      types_(given.image),
      view(view_of([this](std::uint32_t address) { return read(address); })),
      kernel(read_kernel(view)),
      process_stack(dump.registers[LIBQEMU_PSP]) {
  if (dump.is_cut) {
    notes.emplace_back("the dump has been cut short");
  }
  unwind();
  if (process_stack && !dump.registers[LIBQEMU_PSP]) {
    notes.push_back(fmt::format(
        "the dump lacks psp; {:#010x} is a guess, from the task's stack",
        *process_stack));
  }
  for (Task& task : kernel.tasks) {
    if (task.state == "running" && levels.back().exception() == 0) {
      task.backtrace = levels.back().backtrace;
      task.sp = levels.back().registers[image::thumb::kSp];
    }
  }
}

std::optional<std::uint32_t> Scene::read(std::uint32_t address) const {
  for (const image::Segment& segment : dump.memory) {
    if (address >= segment.address && address + 4ULL <= segment.end()) {
      return image::thumb::word(segment.bytes, address - segment.address);
    }
  }
  return firmware.image.word_at(address);
}

/// Frames of earlier exceptions lie deeper, unless a variable has kept one.
std::optional<std::uint32_t> Scene::guess_process_stack() const {
  const Task* task = kernel.running();
  constexpr std::uint64_t kLargestStack = 1 << 20;
  const std::uint64_t size =
      task != nullptr ? std::min(task->stack.size, kLargestStack) & ~7U : 0;
  for (std::uint64_t depth = 32; depth <= size; depth += 4) {
    const auto at =
        static_cast<std::uint32_t>(task->stack.start + size - depth);
    const auto frame = frame_at(view, at, false);
    constexpr std::uint32_t kFixedBits = 0x01f0'01ff;
    if (frame && (frame->xpsr & kFixedBits) == kThumbState &&
        firmware.image.contains(frame->registers[image::thumb::kPc]) &&
        frame->registers[image::thumb::kPc] != 0 &&
        view.word(at + 24) % 2 == 0) {
      return at;
    }
  }
  return std::nullopt;
}

void Scene::unwind() {
  using image::thumb::kLr;
  using image::thumb::kPc;
  using image::thumb::kSp;
  ExceptionFrame next{{}, dump.registers[LIBQEMU_XPSR].value_or(kThumbState)};
  for (std::size_t i = 0; i < next.registers.size(); ++i) {
    next.registers[i] = dump.registers[i].value_or(0);
  }
  next.registers[kPc] &= ~1U;
  // Older releases of Zephyr give the stack pointer with the frame still on it.
  if (const auto own =
          frame_at(view, next.registers[kSp], false, next.registers);
      !dump.reason.empty() && own &&
      own->registers[kPc] == next.registers[kPc] &&
      own->registers[kLr] == next.registers[kLr]) {
    next = *own;
  }
  while (levels.size() < kDeepestNesting) {
    CoreRegisters outermost;
    const Level& level = levels.emplace_back(
        Level{next, view.backtrace(next.registers, &outermost)});
    if (level.exception() == 0) {
      return;
    }
    const std::uint32_t link = outermost[kLr];
    const bool to_task = (link & kFromProcessStack) != 0;
    if (is_exception_return(link) && to_task && !process_stack) {
      process_stack = guess_process_stack();
    }
    const auto frame =
        !is_exception_return(link) || (to_task && !process_stack)
            ? std::nullopt
            : frame_at(view, to_task ? *process_stack : outermost[kSp],
                       (link & kWithoutFloats) == 0, outermost);
    if (!frame) {
      notes.push_back(
          fmt::format("the dump lacks the stack of what {} interrupted",
                      name_of_exception(level.exception())));
      return;
    }
    next = *frame;
  }
}

const Scene::Level* Scene::faulted() const {
  if (!dump.reason.empty()) {
    return &levels.front();
  }
  const auto handler = std::find_if(levels.rbegin(), levels.rend(),
                                    std::mem_fn(&Level::is_fault));
  return handler != levels.rend() && handler != levels.rbegin() ? &handler[-1]
                                                                : nullptr;
}

std::span<const Scene::Level> Scene::resumed_levels() const {
  const Level* level = faulted();
  return std::span(levels).subspan(level != nullptr ? level - levels.data()
                                                    : 0);
}

std::string Scene::name_of_exception(std::uint32_t number) const {
  if (number < std::size(kExceptionNames)) {
    return kExceptionNames[number];
  }
  const std::uint32_t irq = number - std::size(kExceptionNames);
  const image::SymbolTable& symbols = firmware.image.symbols;
  auto handler = symbols.locate(
      view.word(firmware.config.vector_table + 4 * number) & ~1U);
  // Zephyr has one handler for all, and a table of arguments and functions.
  if (const auto table = symbols.address_of("_sw_isr_table");
      table && handler && handler->name.ends_with("isr_wrapper")) {
    handler = symbols.locate(view.word(*table + 8 * irq + 4) & ~1U);
  }
  return fmt::format("IRQ {}{}", irq,
                     handler ? " (" + handler->name + ")" : "");
}

}  // namespace ringside::chip_dump
