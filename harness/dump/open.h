#pragma once

#include "harness/dump/elf_core.h"

namespace ringside::dump {

/// A file that holds a virtual machine's memory.
struct GuestDump {
  /// What may be the guest's RAM.
  struct Block {
    std::unique_ptr<Memory> memory;
    /// Where the guest may have had it. Never empty.
    std::vector<Layout> layouts;
  };

  /// Any file that is of no other form is raw memory. Throws UserError.
  explicit GuestDump(const support::Path& path);

  std::shared_ptr<const File> file;
  /// Such as "an ELF dump of a guest".
  std::string form;
  /// A process may have any number. Other dumps have one.
  std::vector<Block> blocks;
  std::optional<ElfCore> process;
  bool is_32_bit_arm = false;
  bool is_raw = false;
  bool is_cut = false;
};

/// Whether it has a dump's header, or is too large for an input.
bool is_guest_dump(const support::Path& path);

}  // namespace ringside::dump
