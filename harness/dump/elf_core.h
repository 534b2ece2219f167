#pragma once

#include <string>

#include "harness/dump/file_memory.h"

namespace ringside::dump {

/// The headers and notes of an ELF core file: of a guest, a process or a chip.
struct ElfCore {
  struct Load {
    /// At its virtual address.
    Segment segment;
    std::uint64_t physical = 0;
    bool executable = false;
  };
  struct Note {
    std::string owner;
    std::uint32_t type = 0;
    proxy::Bytes contents;
  };

  /// Throws UserError.
  explicit ElfCore(const File& file);

  /// The first of this type from the owner "CORE". Null for none.
  [[nodiscard]] const Note* note(std::uint32_t type) const;

  unsigned machine = 0;
  std::vector<Load> loads;
  std::vector<Note> notes;
  /// Whether the file ends before all that its headers promise.
  bool is_cut = false;
};

bool is_elf_core(const File& file);

}  // namespace ringside::dump
