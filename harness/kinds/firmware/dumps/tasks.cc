#include "harness/kinds/firmware/dumps/tasks.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/firmware/image/thumb.h"
#include "proxy/text.h"

namespace ringside::chip_dump {

bool follows_call(const image::Image& image, std::uint32_t address) {
  const proxy::ByteView code = image.bytes_from(address - 4);
  const std::uint32_t second = image::thumb::halfword(code, 2);
  constexpr std::uint32_t kCallByRegister = 0x4780;
  return image::thumb::is_bl(image::thumb::halfword(code, 0), second) ||
         (second & 0xff87) == kCallByRegister;
}

target::Backtrace KernelView::backtrace(const CoreRegisters& registers,
                                        CoreRegisters* last) const {
  target::Backtrace frames = unwinder.unwind(registers, read, last);
  // A kernel gives each task a function to return to, which has not called it.
  const std::uint32_t outermost = frames.back().address;
  const auto place = image.symbols.locate(outermost + 2);
  if (outermost != frames.front().address && place && place->offset == 0 &&
      !follows_call(image, outermost + 2)) {
    std::erase_if(frames,
                  [&](auto& each) { return each.address == outermost; });
  }
  return frames;
}

std::string KernelView::text(std::uint32_t address) const {
  constexpr std::size_t kLongestName = 32;
  std::string text;
  for (; text.size() < kLongestName; ++address) {
    const auto c = static_cast<char>(word(address & ~3U) >> 8 * (address % 4));
    if (c == 0) {
      break;
    }
    text += c == '\n' ? ' ' : c;
  }
  return proxy::printable(text);
}

std::string KernelView::name_of_object(std::uint32_t address) const {
  const auto within = image.symbols.locate(address);
  if (within && within->offset == 0) {
    return within->name;
  }
  for (const image::Symbol& symbol : image.symbols.all()) {
    if (symbol.kind == image::Symbol::Kind::kObject && symbol.size == 4 &&
        word(symbol.address) == address) {
      return symbol.name;
    }
  }
  return fmt::format("at {:#010x}", address);
}

std::optional<ExceptionFrame> frame_at(const KernelView& view,
                                       std::uint32_t address, bool with_floats,
                                       CoreRegisters registers) {
  using image::thumb::kLr;
  using image::thumb::kPc;
  constexpr std::uint32_t kPadded = 1 << 9;
  constexpr std::uint32_t kFloatBytes = 18 * 4;
  for (const std::uint32_t number : {0U, 1U, 2U, 3U, 12U, kLr, kPc}) {
    registers[number] = view.word(address);
    address += 4;
  }
  const auto xpsr = view.read(address);
  if (!xpsr) {
    return std::nullopt;
  }
  registers[kPc] &= ~1U;
  registers[image::thumb::kSp] = address + 4 + (with_floats ? kFloatBytes : 0) +
                                 ((*xpsr & kPadded) != 0 ? 4 : 0);
  return ExceptionFrame{registers, *xpsr & ~kPadded};
}

const Task* Kernel::task_at(std::uint32_t address) const {
  const auto found = std::ranges::find(tasks, address, &Task::address);
  return found != tasks.end() ? &*found : nullptr;
}

const Task* Kernel::running() const {
  const auto found = std::ranges::find(tasks, "running", &Task::state);
  return found != tasks.end() ? &*found : nullptr;
}

std::vector<const Task*> Kernel::deadlock() const {
  for (const Task& first : tasks) {
    std::vector<const Task*> circle;
    for (const Task* task = &first;
         task != nullptr && !task->has_timeout && circle.size() < tasks.size();
         task = task_at(task->holder)) {
      circle.push_back(task);
      if (task->holder == first.address) {
        return circle;
      }
    }
  }
  return {};
}

std::string Kernel::describe(const Task& task) const {
  if (task.waits_for.empty()) {
    return fmt::format("{} is {}", task.name, task.state);
  }
  const Task* holder = task_at(task.holder);
  return fmt::format("{} waits {} for {}{}", task.name,
                     task.has_timeout ? "with a timeout" : "with no timeout",
                     task.waits_for,
                     holder == &task     ? ", which it holds itself"
                     : holder != nullptr ? ", which " + holder->name + " holds"
                     : task.holder != 0  ? ", whose holder is gone"
                                         : "");
}

Kernel read_kernel(const KernelView& view) {
  Kernel kernel{"FreeRTOS", freertos_tasks(view)};
  if (kernel.tasks.empty()) {
    kernel = {"Zephyr", zephyr_threads(view)};
  }
  std::ranges::stable_sort(kernel.tasks, {}, &Task::name);
  return kernel.tasks.empty() ? Kernel() : kernel;
}

}  // namespace ringside::chip_dump
