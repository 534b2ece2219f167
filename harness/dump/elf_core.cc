#include "harness/dump/elf_core.h"

#include <gelf.h>

#include <algorithm>

#include "proxy/error.h"

namespace ringside::dump {
namespace {

/// Linux's default limit on a process's mappings is 65,530.
constexpr std::size_t kMostSegments = 1 << 20;
constexpr std::uint64_t kMostNoteBytes = 64 << 20;

void read_notes(Elf* elf, const GElf_Phdr& header, ElfCore& core) {
  Elf_Data* data =
      elf_getdata_rawchunk(elf, static_cast<std::int64_t>(header.p_offset),
                           header.p_filesz, ELF_T_NHDR);
  GElf_Nhdr note;
  std::size_t name = 0;
  std::size_t body = 0;
  for (std::size_t at = 0;
       data != nullptr &&
       (at = gelf_getnote(data, at, &note, &name, &body)) != 0;) {
    const auto* bytes = static_cast<const std::uint8_t*>(data->d_buf);
    const std::string_view owner =
        proxy::as_text({bytes + name, note.n_namesz});
    core.notes.push_back({std::string(owner.substr(0, owner.find('\0'))),
                          note.n_type,
                          proxy::to_bytes({bytes + body, note.n_descsz})});
  }
}

}  // namespace

bool is_elf_core(const File& file) {
  std::uint8_t type[2];
  return file.starts_with(ELFMAG) && file.read(EI_NIDENT, type) &&
         proxy::load_le(type) == ET_CORE;
}

ElfCore::ElfCore(const File& file) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(
      elf_begin(file.fd(), ELF_C_READ, nullptr), elf_end);
  const auto damaged = [] {
    return proxy::UserError(
        std::string("the core file's headers cannot be read: ") +
        elf_errmsg(-1));
  };
  GElf_Ehdr whole;
  std::size_t count = 0;
  if (gelf_getehdr(elf.get(), &whole) == nullptr ||
      elf_getphdrnum(elf.get(), &count) != 0) {
    throw damaged();
  }
  if (count == 0 || count > kMostSegments) {
    throw proxy::UserError("a core file must have 1 to 1048576 segments");
  }
  machine = whole.e_machine;
  std::uint64_t room = kMostNoteBytes;
  for (std::size_t i = 0; i < count; ++i) {
    GElf_Phdr header;
    if (gelf_getphdr(elf.get(), static_cast<int>(i), &header) == nullptr) {
      throw damaged();
    }
    is_cut |= header.p_filesz != 0 &&
              !Range{0, file.size()}.holds({header.p_offset, header.p_filesz});
    if (header.p_type == PT_LOAD) {
      loads.push_back(
          {{{header.p_vaddr, header.p_memsz}, header.p_offset, header.p_filesz},
           header.p_paddr,
           (header.p_flags & PF_X) != 0});
    } else if (header.p_type == PT_NOTE && header.p_filesz <= room) {
      room -= header.p_filesz;
      read_notes(elf.get(), header, *this);
    }
  }
}

const ElfCore::Note* ElfCore::note(std::uint32_t type) const {
  const auto found = std::ranges::find_if(notes, [&](const Note& each) {
    return each.type == type && each.owner == "CORE";
  });
  return found != notes.end() ? &*found : nullptr;
}

}  // namespace ringside::dump
