#include "proxy/codec.h"
#include <fmt/core.h>
#include "proxy/error.h"

namespace ringside::proxy {

Bytes within_limit(Bytes input) {
  if (input.size() > kMaxInputSize) {
    throw UserError(
        fmt::format("too large: the limit for an input in binary is {} bytes",
                    kMaxInputSize));
  }
  return input;
}

Bytes Codec::read_or_empty(ByteView file) const {
  try {
    return read(file);
  } catch (const UserError&) {
    return empty_input();
  }
}

Bytes Codec::read_dump(ByteView /*file*/) const {
  throw UserError("--format dump is for virtio targets");
}

}  // namespace ringside::proxy
