#include "proxy/reader.h"

#include <fmt/core.h>

#include "proxy/error.h"

namespace ringside::proxy {

bool has_header(ByteView file, std::string_view magic, std::uint8_t newest) {
  if (!as_text(file).starts_with(magic) || file.size() == magic.size()) {
    return false;
  }
  if (const std::uint8_t version = file[magic.size()];
      version == 0 || version > newest) {
    throw UserError(
        "", fmt::format("byte {}", magic.size()),
        fmt::format("format version {}; this release reads version{} {}",
                    version, newest == 1 ? "" : "s 1 to", newest));
  }
  return true;
}

}  // namespace ringside::proxy
