#include "proxy/qtest/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/error.h"
#include "proxy/qtest/mutator.h"
#include "proxy/qtest/report.h"
#include "proxy/qtest/simplifier.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

struct Signature {
  std::string_view start;
  std::string_view what;
};

constexpr Signature kForeignFiles[] = {
    {"\x02RV", "a stored input for a virtio target"},
    {"\x1f\x8b\x08", "a gzip file; unpack it first"},
    {"PK\x03\x04", "a zip file; unpack it first"},
    {"\xfd"
     "7zXZ",
     "an xz file; unpack it first"},
    {"\x7f"
     "ELF",
     "a program"},
};

Bytes within_limit(Bytes input) {
  if (input.size() > kMaxInputSize) {
    throw UserError(
        fmt::format("too large: the limit for an input in binary is {} bytes",
                    kMaxInputSize));
  }
  return input;
}

/// A fuzzer may damage a stored input's header, so other binary files count as
/// stored inputs too, unless they are plainly something else.
void refuse_foreign(std::string_view file) {
  for (const Signature& signature : kForeignFiles) {
    if (file.starts_with(signature.start)) {
      throw UserError(fmt::format("not qtest commands but {}", signature.what));
    }
  }
  std::string text(file);
  std::erase_if(text, [](unsigned char c) { return c < ' ' && c != '\n'; });
  if (text.size() * 3 > file.size() && looks_like_report(text)) {
    throw UserError(
        "qtest commands mixed with control characters; save the file as UTF-8");
  }
}

}  // namespace

Bytes Format::read(ByteView file) const {
  if (as_text(file).starts_with(kMagic) && file.size() >= kHeaderSize) {
    if (const std::uint8_t version = file[kMagic.size()]; version != kVersion) {
      throw UserError("", fmt::format("byte {}", kMagic.size()),
                      fmt::format("format version {}; this release reads "
                                  "version {}",
                                  version, kVersion));
    }
  } else if (const auto text = decode_text(file)) {
    if (trim(*text).empty()) {
      throw UserError("the file is empty");
    }
    return within_limit(encode(parse_commands(*text)));
  } else {
    refuse_foreign(as_text(file));
  }
  return within_limit(to_bytes(file));
}

std::string Format::to_text(ByteView input) const {
  const Commands commands = decode(input);
  return commands.empty() ? "# No commands.\n" : format_commands(commands);
}

Bytes Format::empty_input() const { return encode({}); }

Bytes Format::mutate(ByteView input, ByteView other, Random& random) const {
  if (auto guided = guide_.mutate(input, random)) {
    return std::move(*guided);
  }
  Commands commands = decode(input);
  qtest::mutate(commands, other, random);
  Bytes mutant = encode(commands);
  mutant.resize(std::min(mutant.size(), kMaxInputSize));
  return mutant;
}

std::optional<Bytes> Format::simpler(ByteView input, std::size_t index,
                                     Effort effort) const {
  Commands commands = decode(input);
  if (!simplify(commands, index, effort)) {
    return std::nullopt;
  }
  return encode(commands);
}

}  // namespace ringside::proxy::qtest
