// Memory dumps of guests and of firmware, and the texts that come with them.

#include "harness/kinds/firmware/dumps/inspect.h"
#include "harness/kinds/virtio/dumps/inspect.h"
#include "harness/kinds/virtio/dumps/replay.h"
#include "harness/kinds/virtio/dumps/rings_file.h"
#include "proxy/virtio/binary.h"
#include "tests/parsers/fuzzer.h"

namespace ringside::parsers {
namespace {

void parse_as_guest(const support::Path& path) {
  if (!accepts([&] { virtio_dump::inspect({path}, {}); })) {
    return;
  }
  accepts([&] {
    const auto made = virtio_dump::replay(
        {path}, 2, *proxy::virtio::find_device("virtio-blk"));
    const proxy::Bytes input = made.input_with(made.payload).bytes;
    require(input.size() <= proxy::kMaxInputSize,
            "the input is within its limit");
    require(encode(proxy::virtio::decode(input)) == input,
            "the input is whole");
  });
}

void parse_as_firmware(const support::Path& path) {
  static const firmware_config::Firmware kImage =
      firmware_config::load_firmware("unit.elf", std::nullopt);
  accepts([&] {
    firmware_config::Firmware firmware = kImage;
    chip_dump::attach(firmware, {path});
    chip_dump::inspect(firmware);
  });
}

}  // namespace

void parse(proxy::ByteView file) {
  accepts([&] { virtio_dump::parse_rings(proxy::as_text(file)); });
  accepts([&] { chip_dump::parse_registers(proxy::as_text(file)); });
  const support::Path path = put("dump", file);
  parse_as_guest(path);
  parse_as_firmware(path);
}

/// Most of a dump is of no account, and a change of size moves all the rest.
std::optional<proxy::Bytes> convert(proxy::ByteView file,
                                    proxy::Random& random) {
  proxy::Bytes bytes = proxy::to_bytes(file);
  for (int tries = 0; tries < 100 && bytes.size() > 8; ++tries) {
    const auto word =
        std::span(bytes).subspan(random.below(bytes.size() - 8) & ~1U, 8);
    if (proxy::load_le(word) != 0) {
      const auto part = word.first(std::size_t{2} << random.below(3));
      proxy::store_le(part, random.vary(proxy::load_le(part), part.size() * 8));
      break;
    }
  }
  return bytes;
}

}  // namespace ringside::parsers

/// It keeps a bitmap of each file that it has closed.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libkdumpfile";
}
