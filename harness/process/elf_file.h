#pragma once

#include <fcntl.h>
#include <gelf.h>

#include <memory>
#include <string_view>

#include "harness/support/fd.h"
#include "harness/support/files.h"

namespace ringside::process {

/// An ELF file, mapped. Any other file has no sections.
class ElfFile {
 public:
  struct Section {
    GElf_Shdr header{};
    proxy::ByteView bytes;
  };

  explicit ElfFile(const support::Path& path)
      : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
        elf_((elf_version(EV_CURRENT),
              elf_begin(fd_.get(), ELF_C_READ_MMAP, nullptr)),
             elf_end) {}

  [[nodiscard]] Elf* get() const { return elf_.get(); }

  /// Empty if there is none of that name.
  [[nodiscard]] Section section(std::string_view wanted) const {
    std::size_t names = 0;
    elf_getshdrstrndx(get(), &names);
    for (Elf_Scn* at = nullptr; (at = elf_nextscn(get(), at)) != nullptr;) {
      GElf_Shdr header{};
      gelf_getshdr(at, &header);
      const char* name = elf_strptr(get(), names, header.sh_name);
      const Elf_Data* data = name != nullptr && name == wanted
                                 ? elf_rawdata(at, nullptr)
                                 : nullptr;
      if (data != nullptr && data->d_buf != nullptr) {
        return {header,
                {static_cast<const std::uint8_t*>(data->d_buf), data->d_size}};
      }
    }
    return {};
  }

 private:
  support::Fd fd_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_;
};

}  // namespace ringside::process
