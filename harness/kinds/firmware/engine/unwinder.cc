#include "harness/kinds/firmware/engine/unwinder.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

#include "harness/support/fd.h"

#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

using image::thumb::kLr;
using image::thumb::kPc;
using image::thumb::kSp;
constexpr std::size_t kMostFrames = 32;

/// Replaces the registers by the caller's, using the rules that compilers write
/// for ARM: the frame at an offset from a register, and registers saved in it.
bool step(Dwarf_CFI* table, std::uint32_t address,
          Unwinder::Registers& registers, const Unwinder::ReadWord& read) {
  Dwarf_Frame* found = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, address, &found) != 0) {
    return false;
  }
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found,
                                                                 std::free);
  Dwarf_Op* rule = nullptr;
  std::size_t length = 0;
  if (dwarf_frame_cfa(found, &rule, &length) != 0 || length != 1 ||
      rule->atom != DW_OP_bregx || rule->number >= registers.size()) {
    return false;
  }
  const std::uint32_t base = registers[rule->number] + rule->number2;
  for (std::size_t number = 0; number < kPc; ++number) {
    Dwarf_Op space[3];
    if (dwarf_frame_register(found, static_cast<int>(number), space, &rule,
                             &length) == 0 &&
        length != 0 && rule[0].atom == DW_OP_call_frame_cfa &&
        rule[length - 1].atom != DW_OP_stack_value) {
      registers[number] =
          read(base + (length > 1 ? rule[1].number : 0)).value_or(0);
    }
  }
  registers[kSp] = base;
  return true;
}

}  // namespace

struct Unwinder::File {
  explicit File(const support::Path& path)
      : symbolizer(path),
        fd(open(path.c_str(), O_RDONLY | O_CLOEXEC)),
        dwarf(dwarf_begin(fd.get(), DWARF_C_READ), dwarf_end) {}

  symbols::Symbolizer symbolizer;
  support::Fd fd;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf;
};

Unwinder::Unwinder(const image::Image& image) : image_(image) {
  for (const support::Path& path : image.elf_files) {
    files_.push_back(std::make_unique<File>(path));
  }
}

Unwinder::~Unwinder() = default;

target::Backtrace Unwinder::frames_at(std::uint32_t address) const {
  for (const auto& file : files_) {
    // With no source there, the image's own table is quicker to search.
    if (file->symbolizer.source_at(address).empty()) {
      continue;
    }
    // A function in assembly is said to start at its odd, Thumb address.
    if (auto frames = file->symbolizer.frames_at(address | 1);
        !frames.empty() && !frames[0].file.empty() &&
        !frames[0].function.empty()) {
      for (target::Frame& frame : frames) {
        frame.address = address;
      }
      return frames;
    }
  }
  const auto location = image_.symbols.locate(address);
  return {{address, location ? location->name : ""}};
}

bool Unwinder::has_code_of(std::string_view function) const {
  return std::any_of(files_.begin(), files_.end(), [&](const auto& file) {
    return !file->symbolizer.statements_of(function).empty();
  });
}

target::Backtrace Unwinder::unwind(std::span<const std::uint32_t, 16> start,
                                   const ReadWord& read,
                                   Registers* last) const {
  Registers own;
  Registers& registers = last != nullptr ? *last : own;
  std::copy(start.begin(), start.end(), registers.begin());
  target::Backtrace backtrace;
  std::uint32_t address = registers[kPc];
  for (bool innermost = true; backtrace.size() < kMostFrames;
       innermost = false) {
    const target::Backtrace frames = frames_at(address);
    backtrace.insert(backtrace.end(), frames.begin(), frames.end());
    const std::uint32_t sp = registers[kSp];
    const bool stepped =
        std::any_of(files_.begin(), files_.end(), [&](const auto& file) {
          return step(dwarf_getcfi(file->dwarf.get()), address, registers,
                      read);
        });
    // Just inside the call that it returns to.
    address = (registers[kLr] & ~1U) - 2;
    if ((!innermost && (!stepped || registers[kSp] <= sp)) ||
        (registers[kLr] & 1) == 0 || !image_.contains(address)) {
      break;
    }
  }
  return backtrace;
}

}  // namespace ringside::firmware
