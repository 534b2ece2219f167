#include <fmt/core.h>
#include <libelf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

#include "harness/kinds/firmware/image/formats.h"
#include "harness/kinds/firmware/image/segment_builder.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::image {
namespace {

using proxy::ByteView;
using proxy::UserError;

constexpr std::pair<int, std::string_view> kOtherMachines[] = {
    {EM_386, "x86"},         {EM_X86_64, "x86-64"}, {EM_AARCH64, "AArch64"},
    {EM_RISCV, "RISC-V"},    {EM_AVR, "AVR"},       {EM_XTENSA, "Xtensa"},
    {EM_MSP430, "MSP430"},   {EM_MIPS, "MIPS"},     {EM_PPC, "PowerPC"},
    {EM_PPC64, "PowerPC64"},
};

// "Addenda to, and Errata in, the ABI for the Arm Architecture", section 3.
enum Tag : std::uint8_t {
  kFile = 1,
  kCpuRawName = 4,
  kCpuName = 5,
  kCpuArch = 6,
  kCpuArchProfile = 7,
  kFpArch = 10,
  kCompatibility = 32,
};
constexpr std::uint64_t kFirstFpv5 = 7;
constexpr std::pair<std::uint64_t, Architecture> kArchitectures[] = {
    {10, Architecture::kV7M},         {11, Architecture::kV6M},
    {12, Architecture::kV6M},         {13, Architecture::kV7EM},
    {16, Architecture::kV8MBaseline}, {17, Architecture::kV8M},
    {21, Architecture::kV81M},
};

UserError header_error(const std::string& cause) {
  return {"", "ELF header", cause};
}

UserError libelf_error(const std::string& place) {
  return {"", place, fmt::format("damaged: {}", elf_errmsg(-1))};
}

ByteView slice(ByteView file, std::uint64_t offset, std::uint64_t size,
               const std::string& place) {
  if (size == 0) {
    return {};
  }
  if (offset + size > file.size()) {
    throw UserError(
        "", place,
        fmt::format("truncated: it ends at byte {}, but the file has only {}",
                    offset + size, file.size()));
  }
  return file.subspan(offset, size);
}

/// Comes before libelf, which takes a cut-off table for an absent one.
void check_header(ByteView file) {
  Elf32_Ehdr header;
  std::memcpy(&header, slice(file, 0, sizeof header, "ELF header").data(),
              sizeof header);
  const bool big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
  const int machine =
      big_endian ? __builtin_bswap16(header.e_machine) : header.e_machine;
  if (machine != EM_ARM) {
    std::string name = fmt::format("machine {}", machine);
    for (const auto& [number, known] : kOtherMachines) {
      if (number == machine) {
        name = known;
      }
    }
    throw header_error(fmt::format(
        "built for another architecture: {}, not ARM Cortex-M", name));
  }
  if (big_endian || header.e_ident[EI_CLASS] != ELFCLASS32) {
    throw header_error("only 32-bit little-endian ARM is supported");
  }
  if (header.e_type == ET_REL) {
    throw header_error("this is an object file: link it first");
  }
  if (header.e_phoff % 4 != 0 || header.e_shoff % 4 != 0) {
    throw header_error("damaged: its tables are not aligned");
  }
  slice(file, header.e_phoff, header.e_phnum * sizeof(Elf32_Phdr),
        "program headers");
  slice(file, header.e_shoff, header.e_shnum * sizeof(Elf32_Shdr),
        "section headers");
}

/// The numeric attributes of the whole file. Inference can do without them, so
/// damage only cuts the list short.
std::map<std::uint64_t, std::uint64_t> read_attributes(ByteView section) {
  constexpr std::string_view kVendor("aeabi\0", 6);
  constexpr std::size_t kVendorAt = 5;  // After the version and a length.
  constexpr std::size_t kTagAt = kVendorAt + kVendor.size();
  std::map<std::uint64_t, std::uint64_t> attributes;
  if (section.size() < kTagAt + 5 || section[kTagAt] != kFile ||
      !proxy::as_text(section.subspan(kVendorAt)).starts_with(kVendor)) {
    return attributes;
  }
  const std::size_t end = std::min<std::size_t>(
      section.size(), kTagAt + proxy::load_le(section.subspan(kTagAt + 1, 4)));
  std::size_t at = kTagAt + 5;
  const auto next = [&] { return at < end ? section[at++] : 0; };
  const auto uleb128 = [&] {
    std::uint64_t value = 0;
    for (int shift = 0, byte = 0x80; byte >= 0x80 && shift < 64; shift += 7) {
      byte = next();
      value |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
    }
    return value;
  };
  while (at < end) {
    const std::uint64_t tag = uleb128();
    const bool is_text = tag == kCpuRawName || tag == kCpuName ||
                         (tag > kCompatibility && tag % 2 == 1);
    if (!is_text) {
      attributes[tag] = uleb128();
    }
    while ((is_text || tag == kCompatibility) && next() != 0) {
    }
  }
  return attributes;
}

std::optional<Architecture> architecture_in(ByteView section) {
  auto attributes = read_attributes(section);
  const std::uint64_t profile = attributes[kCpuArchProfile];
  if (profile == 'A' || profile == 'R') {
    throw UserError(
        "", ".ARM.attributes",
        fmt::format("built for another architecture: Cortex-{}, not Cortex-M",
                    static_cast<char>(profile)));
  }
  for (const auto& [number, architecture] : kArchitectures) {
    if (number == attributes[kCpuArch]) {
      return architecture == Architecture::kV7EM &&
                     attributes[kFpArch] >= kFirstFpv5
                 ? Architecture::kV7EMWithFpv5
                 : architecture;
    }
  }
  return std::nullopt;
}

/// Assembly often leaves out .size.
void size_functions(std::vector<Symbol>& symbols) {
  std::map<std::uint32_t, std::uint32_t> sizes;
  for (const Symbol& symbol : symbols) {
    if (symbol.kind != Symbol::Kind::kLabel) {
      sizes[symbol.address] = std::max(sizes[symbol.address], symbol.size);
    }
  }
  constexpr std::uint32_t kLongestGuess = 4096;
  for (Symbol& symbol : symbols) {
    if (symbol.kind == Symbol::Kind::kFunction && symbol.size == 0) {
      const auto next = sizes.upper_bound(symbol.address);
      symbol.size = sizes[symbol.address];
      if (symbol.size == 0 && next != sizes.end() &&
          next->first - symbol.address <= kLongestGuess) {
        symbol.size = next->first - symbol.address;
      }
    }
  }
}

class ElfReader {
 public:
  explicit ElfReader(ByteView file) : file_(proxy::to_bytes(file)) {
    check_header(file_);
    elf_version(EV_CURRENT);
    elf_.reset(elf_memory(reinterpret_cast<char*>(file_.data()), file_.size()));
    std::size_t count = 0;
    if (!elf_ || elf32_getehdr(elf_.get()) == nullptr ||
        elf_getphdrnum(elf_.get(), &count) != 0) {
      throw libelf_error("ELF header");
    }
    const Elf32_Phdr* headers = elf32_getphdr(elf_.get());
    if (headers == nullptr && count > 0) {
      throw libelf_error("program headers");
    }
    std::copy_if(headers, headers + count, std::back_inserter(loads_),
                 [](const Elf32_Phdr& load) { return load.p_type == PT_LOAD; });
  }

  Image read() && {
    for (Elf_Scn* section = nullptr;
         (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
      read_section(section);
    }
    image_.segments = builder_.segments();
    if (image_.segments.empty()) {
      read_program_headers();
    }
    image_.entry = elf32_getehdr(elf_.get())->e_entry & ~1U;
    return std::move(image_);
  }

 private:
  std::string name_at(std::size_t table, std::size_t offset) {
    const char* name = elf_strptr(elf_.get(), table, offset);
    return name == nullptr ? "" : proxy::printable(name);
  }

  void read_section(Elf_Scn* section) {
    const Elf32_Shdr* header = elf32_getshdr(section);
    std::size_t names = 0;
    if (header == nullptr || elf_getshdrstrndx(elf_.get(), &names) != 0) {
      throw libelf_error("section headers");
    }
    const std::string name = name_at(names, header->sh_name);
    const std::string place = "section " + proxy::excerpt(name);
    const ByteView bytes =
        header->sh_type == SHT_NOBITS
            ? ByteView()
            : slice(file_, header->sh_offset, header->sh_size, place);
    if (header->sh_type == SHT_ARM_ATTRIBUTES) {
      image_.architecture = architecture_in(bytes);
    } else if (header->sh_type == SHT_SYMTAB) {
      read_symbols(bytes, header->sh_link);
    } else if ((header->sh_flags & SHF_ALLOC) != 0 && header->sh_size > 0) {
      Section& added = image_.sections.emplace_back(Section{
          .name = name,
          .address = header->sh_addr,
          .size = header->sh_size,
          .writable = (header->sh_flags & SHF_WRITE) != 0,
          .executable = (header->sh_flags & SHF_EXECINSTR) != 0,
      });
      // Sections, not whole segments: a segment can also span padding and the
      // ELF header, which would land on a bootloader below.
      if (!bytes.empty()) {
        added.stored_at = physical_address(*header);
        builder_.add(*added.stored_at, bytes, place);
      }
    }
  }

  [[nodiscard]] std::uint32_t physical_address(
      const Elf32_Shdr& section) const {
    for (const Elf32_Phdr& load : loads_) {
      if (section.sh_offset >= load.p_offset &&
          section.sh_offset - load.p_offset < load.p_filesz) {
        return load.p_paddr + (section.sh_offset - load.p_offset);
      }
    }
    return section.sh_addr;
  }

  void read_program_headers() {
    for (const Elf32_Phdr& load : loads_) {
      const std::string place =
          fmt::format("segment at {:#010x}", load.p_paddr);
      builder_.add(load.p_paddr,
                   slice(file_, load.p_offset, load.p_filesz, place), place);
      if (load.p_memsz > 0) {
        image_.sections.push_back({
            .name = place,
            .address = load.p_vaddr,
            .size = load.p_memsz,
            .stored_at =
                load.p_filesz > 0 ? std::optional(load.p_paddr) : std::nullopt,
            .writable = (load.p_flags & PF_W) != 0,
            .executable = (load.p_flags & PF_X) != 0,
        });
      }
    }
    image_.segments = builder_.segments();
  }

  void read_symbols(ByteView table, std::size_t names) {
    // Many weak handlers alias one default, whose own name says the most.
    std::vector<Symbol> strong;
    std::vector<Symbol> weak;
    for (Elf32_Sym entry; table.size() >= sizeof entry;
         table = table.subspan(sizeof entry)) {
      std::memcpy(&entry, table.data(), sizeof entry);
      const int type = ELF32_ST_TYPE(entry.st_info);
      Symbol symbol{name_at(names, entry.st_name), entry.st_value,
                    entry.st_size};
      if (entry.st_shndx == SHN_UNDEF || type > STT_FUNC ||
          symbol.name.empty() || symbol.name[0] == '$') {
        continue;
      }
      if (type == STT_FUNC) {
        symbol.kind = Symbol::Kind::kFunction;
        symbol.address &= ~1U;
      } else if (type == STT_OBJECT) {
        symbol.kind = Symbol::Kind::kObject;
      }
      (ELF32_ST_BIND(entry.st_info) == STB_WEAK ? weak : strong)
          .push_back(std::move(symbol));
    }
    strong.insert(strong.end(), weak.begin(), weak.end());
    size_functions(strong);
    image_.symbols = SymbolTable(std::move(strong));
  }

  proxy::Bytes file_;  ///< libelf may write to what it is given.
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::vector<Elf32_Phdr> loads_;
  SegmentBuilder builder_;
  Image image_;
};

}  // namespace

bool is_elf(ByteView contents) {
  return proxy::as_text(contents).starts_with(ELFMAG);
}

Image parse_elf(ByteView contents) { return ElfReader(contents).read(); }

}  // namespace ringside::image
