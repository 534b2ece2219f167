#include "harness/kinds/firmware/dumps/core_file.h"

#include <elf.h>
#include <fmt/core.h>

#include "harness/dump/elf_core.h"
#include "proxy/error.h"

namespace ringside::chip_dump {
namespace {

/// Of r0 in Arm's NT_PRSTATUS. The status register follows r15.
constexpr std::size_t kFirstRegister = 72;

struct StatusNote {
  Elf32_Nhdr header{sizeof "CORE", sizeof words, NT_PRSTATUS};
  char owner[8] = "CORE";
  std::uint32_t words[37]{};
};

}  // namespace

ChipDump read_core(const dump::File& file, std::uint32_t ram) {
  const dump::ElfCore core(file);
  if (core.machine != EM_ARM) {
    throw proxy::UserError("this core file is not of a 32-bit Arm");
  }
  const dump::ElfCore::Note* status = core.note(NT_PRSTATUS);
  if (status == nullptr ||
      status->contents.size() < kFirstRegister + 4 * (LIBQEMU_XPSR + 1)) {
    throw proxy::UserError(core.is_cut
                               ? "it has been cut short before its registers"
                               : "this core file has no registers");
  }
  if (core.loads.size() >= PN_XNUM - 1) {
    throw proxy::UserError("it has too many segments for a chip's memory");
  }
  ChipDump dump{.form = "a core file", .is_cut = core.is_cut, .is_core = true};
  for (std::size_t i = 0; i <= LIBQEMU_XPSR; ++i) {
    dump.registers[i] = proxy::load_le(
        std::span(status->contents).subspan(kFirstRegister + 4 * i, 4));
  }
  std::uint64_t room = kLargestDump;
  for (const dump::ElfCore::Load& load : core.loads) {
    auto [memory, offset, stored] = load.segment;
    std::uint64_t start = memory.start != 0 ? memory.start : load.physical;
    // In a handler, gdb may take all from address 0 on for the stack.
    if (stored > kLargestDump && start < ram) {
      const std::uint64_t skipped = std::min(ram - start, stored);
      start += skipped;
      offset += skipped;
      stored -= skipped;
    }
    stored = std::min(stored, file.size() - std::min(offset, file.size()));
    if (stored > room) {
      throw proxy::UserError(fmt::format(
          "too large: the limit is {} bytes of memory", kLargestDump));
    }
    room -= stored;
    proxy::Bytes bytes(stored);
    file.read(offset, bytes);
    dump.memory.push_back(
        {static_cast<std::uint32_t>(start), std::move(bytes)});
  }
  return dump;
}

proxy::Bytes write_core(const ChipDump& dump) {
  proxy::Bytes file;
  const auto add = [&](proxy::ByteView bytes) {
    file.insert(file.end(), bytes.begin(), bytes.end());
  };
  const auto count = static_cast<Elf32_Half>(dump.memory.size() + 1);
  add(proxy::bytes_of(
      Elf32_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32,
                             ELFDATA2LSB, EV_CURRENT},
                 .e_type = ET_CORE,
                 .e_machine = EM_ARM,
                 .e_version = EV_CURRENT,
                 .e_phoff = sizeof(Elf32_Ehdr),
                 .e_ehsize = sizeof(Elf32_Ehdr),
                 .e_phentsize = sizeof(Elf32_Phdr),
                 .e_phnum = count}));
  Elf32_Off offset = sizeof(Elf32_Ehdr) + count * sizeof(Elf32_Phdr);
  const auto describe = [&](Elf32_Word type, Elf32_Addr address,
                            Elf32_Word size) {
    add(proxy::bytes_of(Elf32_Phdr{type, offset, address, address, size, size,
                                   PF_R | PF_W, 1}));
    offset += size;
  };
  StatusNote note;
  for (std::size_t i = 0; i <= LIBQEMU_XPSR; ++i) {
    note.words[kFirstRegister / 4 + i] = dump.registers[i].value_or(0);
  }
  describe(PT_NOTE, 0, sizeof note);
  for (const image::Segment& segment : dump.memory) {
    describe(PT_LOAD, segment.address, segment.bytes.size());
  }
  add(proxy::bytes_of(note));
  for (const image::Segment& segment : dump.memory) {
    add(segment.bytes);
  }
  return file;
}

}  // namespace ringside::chip_dump
