#pragma once

#include "harness/kinds/firmware/config/load.h"
#include "harness/kinds/firmware/dumps/tasks.h"

namespace ringside::chip_dump {

/// What a dump shows without being run.
class Scene {
 public:
  /// Code that was running, or that an exception had interrupted.
  struct Level : ExceptionFrame {
    target::Backtrace backtrace;

    [[nodiscard]] std::uint32_t exception() const { return xpsr & 0x1ff; }
    [[nodiscard]] bool is_fault() const {
      return exception() >= 3 && exception() <= 7;
    }
  };

  /// `given` has a dump, and must outlive this.
  explicit Scene(const firmware_config::Firmware& given);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  /// The level that a fault struck, if the dump shows one.
  [[nodiscard]] const Level* faulted() const;
  /// Where to go on from: before the fault, if there was one.
  [[nodiscard]] std::span<const Level> resumed_levels() const;
  /// Such as "SysTick" or "IRQ 5 (uart_isr)".
  [[nodiscard]] std::string name_of_exception(std::uint32_t number) const;
  /// Of a kernel in other memory, with the same image.
  [[nodiscard]] KernelView view_of(firmware::Unwinder::ReadWord read) const {
    return {firmware.image, types_, unwinder_, std::move(read)};
  }

  const firmware_config::Firmware& firmware;
  const ChipDump& dump;

 private:
  [[nodiscard]] std::optional<std::uint32_t> read(std::uint32_t address) const;
  [[nodiscard]] std::optional<std::uint32_t> guess_process_stack() const;
  void unwind();

  firmware::Unwinder unwinder_;
  DwarfTypes types_;

 public:
  const KernelView view;
  Kernel kernel;
  /// The innermost first. Never empty.
  std::vector<Level> levels;
  /// As given, or as found in the running task's stack.
  std::optional<std::uint32_t> process_stack;
  /// What is missing, or a guess.
  std::vector<std::string> notes;
};

/// Evidence that a dump is of another build than its image.
struct Mismatch {
  std::string text;
  bool is_certain = false;
};
std::optional<Mismatch> find_mismatch(const Scene& scene);

}  // namespace ringside::chip_dump
