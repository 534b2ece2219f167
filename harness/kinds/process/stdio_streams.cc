#include "harness/kinds/process/stdio_streams.h"

#include <algorithm>
#include <cstddef>
#include <cstdio>

#include "harness/symbols/elf_symbols.h"

namespace ringside::process {
namespace {

/// A program can damage the list.
constexpr unsigned kMostStreams = 64;

std::optional<Address> offset_of_stream_list(const support::Path& library) {
  if (const auto file = symbols::read_elf_symbols(library)) {
    for (const image::Symbol& symbol : file->symbols) {
      if (symbol.name == "_IO_list_all") {
        return symbol.address - file->first_address;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

void StdioStreams::locate(const std::vector<native::Region>& regions) {
  const auto found = std::ranges::find_if(regions, [](const auto& region) {
    return region.starts_file() && region.name.ends_with("/libc.so.6");
  });
  list_ = 0;
  if (found == regions.end()) {
    return;
  }
  if (library_ != found->name) {
    library_ = found->name;
    offset_ = offset_of_stream_list(library_);
  }
  list_ = offset_ ? found->start + *offset_ : 0;
}

bool StdioStreams::buffer_at(const Tracee& task, Address address) const {
  // These fields are part of glibc's ABI, so our FILE is the program's.
  Address stream = located() ? task.read_value<Address>(list_) : 0;
  for (unsigned i = 0; stream != 0 && i < kMostStreams; ++i) {
    if (task.read_value<Address>(stream + offsetof(FILE, _IO_buf_base)) ==
        address) {
      return true;
    }
    stream = task.read_value<Address>(stream + offsetof(FILE, _chain));
  }
  return false;
}

}  // namespace ringside::process
