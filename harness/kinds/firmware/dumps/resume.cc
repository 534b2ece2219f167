#include "harness/kinds/firmware/dumps/resume.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/kinds/firmware/image/thumb.h"
#include "harness/kinds/firmware/image/vector_table.h"
#include "proxy/error.h"

namespace ringside::chip_dump {
namespace {

// Armv7-M, chapter B3.
constexpr std::uint32_t kTickControl = 0xe000'e010;
constexpr std::uint32_t kTickReload = 0xe000'e014;
constexpr std::uint32_t kTickValue = 0xe000'e018;
constexpr std::uint32_t kIrqEnables = 0xe000'e100;
constexpr std::uint32_t kIrqPriorities = 0xe000'e400;
constexpr std::uint32_t kKernelPriorities = 0xe000'ed20;
constexpr std::uint32_t kCoprocessorAccess = 0xe000'ed88;
constexpr std::uint32_t kUsesProcessStack = 1 << 1;
constexpr std::uint32_t kFirstIrqNumber = 16;
constexpr std::uint32_t kSysTickNumber = 15;

class Resumer {
 public:
  Resumer(firmware::Core& core, const Scene& scene)
      : core_(core), scene_(scene), debugger_(*core.qemu().debugger) {}

  std::vector<std::string> run() {
    lines_ = scene_.notes;
    const bool got_there = boot_got_there();
    load_memory();
    lines_.emplace_back(
        got_there
            ? "from our own boot, since no dump has them: the NVIC, "
              "SysTick, the MPU, and what peripherals were told"
            : "our own boot did not get as far as the dump, and gives only "
              "a part of the NVIC, SysTick, the MPU, and what peripherals "
              "were told");
    if (!got_there) {
      guess_system();
    }
    load_registers();
    return std::move(lines_);
  }

 private:
  [[nodiscard]] bool boot_had_tasks() const {
    return (debugger_.get_register(LIBQEMU_CONTROL) & kUsesProcessStack) != 0;
  }

  /// Whether it has run the function that the dump's thread is in, or all that
  /// its tasks are in.
  [[nodiscard]] bool boot_got_there() const {
    const auto has_run = [&](const target::Backtrace& backtrace) {
      return std::ranges::all_of(backtrace, [&](const target::Frame& frame) {
        const auto after = core_.blocks.upper_bound(frame.address);
        return after != core_.blocks.begin() &&
               frame.address - std::prev(after)->first <
                   std::prev(after)->second;
      });
    };
    return has_run(scene_.levels.back().backtrace) &&
           std::ranges::all_of(scene_.kernel.tasks, has_run, &Task::backtrace);
  }

  void load_memory() {
    std::vector<std::string> lacking;
    for (const image::Segment& segment : scene_.dump.memory) {
      // A piece at a time, since a dump may run over the end of a board's RAM.
      constexpr std::size_t kPiece = 1024;
      for (proxy::ByteView rest = segment.bytes; !rest.empty();) {
        const auto at = static_cast<std::uint32_t>(segment.end() - rest.size());
        const auto piece =
            rest.first(std::min(rest.size(), kPiece - at % kPiece));
        core_.machine().call(
            [&] { debugger_.poke(at, piece.data(), piece.size()); });
        rest = rest.subspan(piece.size());
      }
    }
    for (const image::Section& section : scene_.firmware.image.sections) {
      if (section.writable && section.size != 0 &&
          std::ranges::none_of(scene_.dump.memory, [&](const auto& segment) {
            return segment.address <= section.address &&
                   section.end() <= segment.end();
          })) {
        lacking.push_back(section.name);
      }
    }
    if (!lacking.empty()) {
      lines_.push_back(fmt::format(
          "from our own boot, since the dump lacks all or part of them: {}",
          fmt::join(lacking, ", ")));
    }
  }

  [[nodiscard]] std::uint32_t vector(std::uint32_t number) const {
    return core_.word_at(core_.registers().vector_table + 4 * number)
        .value_or(0);
  }

  /// Firmware fills the vectors that it does not use with one handler.
  [[nodiscard]] bool has_own_handler(std::uint32_t number) const {
    constexpr std::uint32_t kNmiNumber = 2;
    const std::string name = scene_.name_of_exception(number);
    const auto symbol = core_.image().symbols.locate(vector(number) & ~1U);
    return vector(number) % 2 == 1 && core_.image().contains(vector(number)) &&
           (!symbol || symbol->offset == 0) &&
           vector(number) != vector(kNmiNumber) &&
           !core_.branches_to_itself(vector(number) - 1) &&
           name.find("spurious") == name.npos &&
           name.find("Default") == name.npos;
  }

  void write(std::uint32_t address, std::uint32_t value) {
    core_.machine().call([&] { debugger_.write_system(address, value); });
  }

  /// The lowest priority is the one that no kernel objects to.
  void guess_system() {
    std::vector<std::string> guessed;
    write(kCoprocessorAccess, 0xf << 20);
    if (debugger_.read_system(kKernelPriorities) == 0) {
      write(kKernelPriorities, 0xffff'0000);
    }
    if (has_own_handler(kSysTickNumber) && !core_.qemu().systick_interrupts()) {
      constexpr std::uint32_t kUsualPeriod = 64'000;
      write(kTickReload, kUsualPeriod - 1);
      write(kTickValue, 0);
      write(kTickControl, 7);
      guessed.emplace_back("SysTick");
    }
    const std::size_t count =
        image::count_vectors(core_.image(), core_.registers().vector_table);
    for (std::uint32_t irq = 0; irq + kFirstIrqNumber < count; ++irq) {
      const std::uint32_t enables = kIrqEnables + irq / 32 * 4;
      const std::uint32_t priorities = kIrqPriorities + (irq & ~3U);
      if (has_own_handler(irq + kFirstIrqNumber) &&
          (debugger_.read_system(enables) >> irq % 32 & 1) == 0) {
        write(priorities,
              debugger_.read_system(priorities) | 0xffU << irq % 4 * 8);
        write(enables, 1U << irq % 32);
        guessed.push_back(scene_.name_of_exception(irq + kFirstIrqNumber));
      }
    }
    if (!guessed.empty()) {
      lines_.push_back(
          fmt::format("turned on as a guess, for having handlers: {}",
                      fmt::join(guessed, ", ")));
    }
  }

  [[nodiscard]] bool is_on_process_stack(std::uint32_t sp) const {
    const Registers& given = scene_.dump.registers;
    if (given[LIBQEMU_CONTROL] && scene_.faulted() == nullptr) {
      return (*given[LIBQEMU_CONTROL] & kUsesProcessStack) != 0;
    }
    if (given[LIBQEMU_PSP] && given[LIBQEMU_MSP]) {
      return image::thumb::distance(sp, *given[LIBQEMU_PSP]) <
             image::thumb::distance(sp, *given[LIBQEMU_MSP]);
    }
    // A task's stack lies among the variables, and the main one beyond them.
    const auto is_in = [&](std::uint32_t address) {
      return [=](const image::Section& section) {
        return section.writable && address - section.address < section.size;
      };
    };
    const auto& sections = core_.image().sections;
    const auto section = std::ranges::find_if(sections, is_in(sp - 1));
    return !scene_.kernel.tasks.empty() || boot_had_tasks() ||
           (section != sections.end() &&
            !is_in(core_.config().initial_sp - 1)(*section) &&
            section->name.find("stack") == std::string::npos);
  }

  /// For a dump of a task, where no handler is using it.
  [[nodiscard]] std::uint32_t idle_main_stack() const {
    if (scene_.dump.registers[LIBQEMU_MSP]) {
      return *scene_.dump.registers[LIBQEMU_MSP];
    }
    for (const char* name : {"z_interrupt_stacks", "_interrupt_stack"}) {
      for (const image::Symbol& stack : core_.image().symbols.named(name)) {
        return stack.address + stack.size;
      }
    }
    return boot_had_tasks() ? debugger_.get_register(LIBQEMU_MSP)
                            : core_.config().initial_sp;
  }

  void load_registers() {
    const Registers& given = scene_.dump.registers;
    const std::span<const Scene::Level> levels = scene_.resumed_levels();
    const Scene::Level& level = levels.front();
    const std::uint32_t sp = level.registers[image::thumb::kSp];
    const bool in_task = level.exception() == 0 && is_on_process_stack(sp);
    // A fault's handler may have changed the masks.
    const auto mask = [&](unsigned number) {
      return scene_.faulted() == nullptr ? given[number].value_or(0) : 0;
    };
    LibqemuResumption state{
        .xpsr = level.xpsr,
        .other_sp =
            in_task ? idle_main_stack() : scene_.process_stack.value_or(0),
        .control = (given[LIBQEMU_CONTROL].value_or(0) & 1) |
                   (in_task ? kUsesProcessStack : 0),
        .primask = mask(LIBQEMU_PRIMASK),
        .basepri = mask(LIBQEMU_BASEPRI)};
    std::ranges::copy(level.registers, state.r);
    for (std::size_t i = 0; i < levels.size(); ++i) {
      state.active[i] = levels[i].exception();
    }
    bool taken = false;
    core_.machine().call([&] { taken = debugger_.resume(&state); });
    if (!taken) {
      throw proxy::UserError(
          "the dump is in an exception that this core does not have");
    }
    std::vector<std::string> zeros;
    for (std::size_t i = 0; i <= image::thumb::kLr; ++i) {
      if (!given[i]) {
        zeros.push_back(fmt::format("r{}", i));
      }
    }
    if (!given[LIBQEMU_PRIMASK]) {
      zeros.emplace_back("PRIMASK and BASEPRI");
    }
    if (!zeros.empty()) {
      lines_.push_back(
          fmt::format("taken for zero, since the dump lacks them: {}",
                      fmt::join(zeros, ", ")));
    }
    if (scene_.faulted() != nullptr) {
      lines_.emplace_back("it goes on from just before the dump's fault");
    }
  }

  firmware::Core& core_;
  const Scene& scene_;
  const LibqemuDebugger& debugger_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> resume(firmware::Core& core, const Scene& scene) {
  return Resumer(core, scene).run();
}

}  // namespace ringside::chip_dump
