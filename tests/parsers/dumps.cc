// Descriptor dumps, and every kind of input as text and as stored.

#include "proxy/formats.h"
#include "proxy/hex_dump.h"
#include "proxy/virtio/format.h"
#include "tests/parsers/fuzzer.h"

namespace ringside::parsers {
namespace {

using namespace proxy;

const std::vector<std::unique_ptr<Codec>>& formats() {
  static const auto all = [] {
    std::vector<std::unique_ptr<Codec>> made;
    for (const char* name :
         {"virtio-blk", "virtio-net", "vhost-user-scsi 3 control", "pci",
          kQtestFormat, kFirmwareFormat, kSerialFormat, "process",
          "scenario"}) {
      made.push_back(make_format(name));
      require(made.back() != nullptr, name);
    }
    return made;
  }();
  return all;
}

/// What a campaign does with an input besides running it.
void use(const Codec& format, ByteView input) {
  Random random(input.size());
  (void)format.cost(input);
  (void)format.simpler(input, random.below(8), Effort::kMinimize);
  (void)format.mutator({})->mutate({input, input, random});
  const std::string text = format.to_text(input);
  if (text.size() <= kMaxInputSize) {
    require(accepts([&] { (void)format.read(as_bytes(text)); }),
            "this, from `show`, can be read:\n" + text);
  }
}

}  // namespace

void parse(ByteView file) {
  for (const auto& format : formats()) {
    accepts([&] { (void)format->read_dump(file); });
    if (Bytes input; accepts([&] { input = format->read(file); })) {
      use(*format, input);
    }
  }
}

std::optional<Bytes> convert(ByteView file, Random& random) {
  const Codec& format = *formats()[random.below(formats().size())];
  Bytes input = format.read(file);
  switch (random.below(4)) {
    case 0:
      return input;
    case 1:
      return format.mutator({})->mutate({input, {}, random});
    case 2:
      return to_bytes(as_bytes(format.to_text(input)));
    default:
      return to_bytes(as_bytes(format_hex_dump(file)));
  }
}

}  // namespace ringside::parsers
