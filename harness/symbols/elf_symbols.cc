#include "harness/symbols/elf_symbols.h"

#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <memory>

#include "harness/support/fd.h"
#include "proxy/text.h"

namespace ringside::symbols {
namespace {

constexpr std::uint64_t kPage = 4096;
/// In a symbol's version: only programs that were linked long ago get it.
constexpr GElf_Versym kSuperseded = 0x8000;

void visit_sections(Elf* elf, unsigned type, const auto& visit) {
  GElf_Shdr header;
  for (Elf_Scn* section = nullptr;
       (section = elf_nextscn(elf, section)) != nullptr;) {
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type) {
      visit(elf_getdata(section, nullptr), header);
    }
  }
}

void add_symbols(Elf* elf, unsigned table, ElfSymbols& into,
                 std::multimap<std::uint64_t, std::string>& resolvers) {
  Elf_Data* versions = nullptr;
  visit_sections(elf, SHT_GNU_versym, [&](Elf_Data* data, const GElf_Shdr&) {
    versions = table == SHT_DYNSYM ? data : nullptr;
  });
  visit_sections(elf, table, [&](Elf_Data* data, const GElf_Shdr& header) {
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
      const int type = GELF_ST_TYPE(symbol.st_info);
      GElf_Versym version = 0;
      gelf_getversym(versions, i, &version);
      if (name == nullptr || symbol.st_shndx == SHN_UNDEF ||
          symbol.st_shndx == SHN_ABS || (version & kSuperseded) != 0 ||
          symbol.st_value > UINT32_MAX) {
        continue;
      }
      if (type == STT_GNU_IFUNC) {
        resolvers.emplace(symbol.st_value, proxy::printable(name));
      } else if (type == STT_FUNC || type == STT_OBJECT) {
        into.symbols.push_back({proxy::printable(name),
                                static_cast<std::uint32_t>(symbol.st_value),
                                static_cast<std::uint32_t>(symbol.st_size),
                                type == STT_FUNC
                                    ? image::Symbol::Kind::kFunction
                                    : image::Symbol::Kind::kObject});
      }
    }
  });
}

}  // namespace

std::optional<ElfSymbols> read_elf_symbols(const support::Path& file) {
  elf_version(EV_CURRENT);
  const support::Fd fd(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(
      elf_begin(fd.get(), ELF_C_READ, nullptr), elf_end);
  ElfSymbols found{.first_address = UINT64_MAX};
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD) {
      found.first_address =
          std::min(found.first_address, segment.p_vaddr / kPage * kPage);
      found.end_address =
          std::max(found.end_address, segment.p_vaddr + segment.p_memsz);
    }
  }
  if (found.end_address == 0) {
    return std::nullopt;
  }
  std::multimap<std::uint64_t, std::string> resolvers;
  add_symbols(elf.get(), SHT_SYMTAB, found, resolvers);
  add_symbols(elf.get(), SHT_DYNSYM, found, resolvers);
  // Of malloc and __libc_malloc, people know the first.
  std::stable_partition(found.symbols.begin(), found.symbols.end(),
                        [](const image::Symbol& symbol) {
                          return !symbol.name.starts_with('_');
                        });
  visit_sections(elf.get(), SHT_RELA, [&](Elf_Data* data, const GElf_Shdr&) {
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(data, i, &entry) != nullptr; ++i) {
      for (auto [name, end] = resolvers.equal_range(entry.r_addend);
           name != end && GELF_R_TYPE(entry.r_info) == R_X86_64_IRELATIVE;
           ++name) {
        found.chosen.emplace(entry.r_offset, name->second);
      }
    }
  });
  return found;
}

}  // namespace ringside::symbols
