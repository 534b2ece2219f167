#pragma once

#include "harness/kinds/firmware/config/config.h"
#include "harness/kinds/firmware/dumps/dwarf_types.h"
#include "harness/kinds/firmware/engine/unwinder.h"

namespace ringside::chip_dump {

using CoreRegisters = firmware::Unwinder::Registers;

bool follows_call(const image::Image& image, std::uint32_t address);

/// A kernel's memory, in a dump or in a running machine.
struct KernelView {
  const image::Image& image;
  const DwarfTypes& types;
  const firmware::Unwinder& unwinder;
  firmware::Unwinder::ReadWord read;

  /// 0 where there is none.
  [[nodiscard]] std::uint32_t word(std::uint32_t address) const {
    return read(address).value_or(0);
  }
  /// `last` is as for Unwinder::unwind.
  target::Backtrace backtrace(const CoreRegisters& registers,
                              CoreRegisters* last = nullptr) const;
  [[nodiscard]] std::string text(std::uint32_t address) const;
  /// By the variable that holds it, or else by one that points to it.
  [[nodiscard]] std::string name_of_object(std::uint32_t address) const;
};

/// What the core pushes when it takes an exception: Armv7-M, B1.5.6.
struct ExceptionFrame {
  CoreRegisters registers;
  std::uint32_t xpsr = 0;
};

constexpr bool is_exception_return(std::uint32_t link) {
  return link >> 7 == 0x1ff'ffff && link != UINT32_MAX;
}

/// `registers` gives those that it does not hold. Nothing if there is none.
std::optional<ExceptionFrame> frame_at(const KernelView& view,
                                       std::uint32_t address, bool with_floats,
                                       CoreRegisters registers = {});

struct Task {
  /// Of its control block.
  std::uint32_t address = 0;
  std::string name;
  std::int32_t priority = 0;
  /// "running", "ready", "sleeping", "blocked" or "suspended".
  std::string state;
  /// Such as "the mutex bus_lock".
  std::string waits_for;
  /// The task that holds that, or 0.
  std::uint32_t holder = 0;
  bool has_timeout = false;
  bool is_idle = false;
  /// Of no size if it is not known.
  firmware_config::Range stack;
  /// Empty for the one that is running, whose registers are the core's.
  target::Backtrace backtrace;
  std::uint32_t sp = 0;
};

struct Kernel {
  /// Empty if none is recognised, or it has not started.
  std::string name;
  std::vector<Task> tasks;

  [[nodiscard]] const Task* task_at(std::uint32_t address) const;
  [[nodiscard]] const Task* running() const;
  /// Tasks that each wait for ever for the next, and the last for the first.
  [[nodiscard]] std::vector<const Task*> deadlock() const;
  /// Such as "logger waits for the mutex bus_lock, which sensor holds".
  [[nodiscard]] std::string describe(const Task& task) const;
};

Kernel read_kernel(const KernelView& view);
std::vector<Task> freertos_tasks(const KernelView& view);
std::vector<Task> zephyr_threads(const KernelView& view);

}  // namespace ringside::chip_dump
