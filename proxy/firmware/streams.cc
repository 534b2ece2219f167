#include "proxy/firmware/streams.h"

#include <algorithm>
#include <bitset>

#include "proxy/reader.h"

namespace ringside::proxy::firmware {
namespace {

// The other flags are in kChecksForms.
constexpr std::uint8_t kFromReset = 1;
constexpr std::uint8_t kPlain = 4;
constexpr std::uint8_t kFaithful = 16;
constexpr std::uint8_t kModelVersion = 1;
constexpr std::size_t kStreamHeaderSize = 18;

void put(Bytes& into, auto... values) {
  (into.insert(into.end(), bytes_of(values).begin(), bytes_of(values).end()),
   ...);
}

}  // namespace

Stream& Streams::stream(std::uint32_t address, std::uint32_t site) {
  for (Stream& known : streams) {
    if (known.address == address && known.site == site) {
      return known;
    }
  }
  return streams.emplace_back(Stream{.address = address, .site = site});
}

Streams decode(ByteView input) {
  if (!as_text(input).starts_with(kMagic)) {
    return {0, {{Stream::kAny, to_bytes(input)}}};
  }
  ByteReader reader(input.subspan(kMagic.size()));
  const bool of_model = reader.byte() <= kModelVersion;
  Streams streams{.model = reader.integer(8)};
  if (!of_model) {
    const std::uint8_t flags = reader.byte();
    streams.from_reset = (flags & kFromReset) != 0;
    streams.checks = std::ranges::find_if(kChecksForms, [&](auto& form) {
                       return (flags & form.flags) == form.flags;
                     })->checks;
    streams.faithful = (flags & kFaithful) != 0;
    streams.plain = (flags & kPlain) != 0;
    streams.stop_after = reader.integer(4);
  }
  streams.streams.reserve(
      std::min(input.size() / kStreamHeaderSize, kMaxStreams));
  // Saves looking for a stream of the same key, nearly always.
  std::bitset<8191> seen;
  for (std::size_t count = 0; !reader.done() && count < kMaxStreams; ++count) {
    const std::uint32_t address = reader.integer(4);
    const std::uint32_t site = of_model ? 0 : reader.integer(4);
    auto known = seen[Stream::key_of(address, site) % seen.size()];
    Stream& stream = known ? streams.stream(address, site)
                           : streams.streams.emplace_back(
                                 Stream{.address = address, .site = site});
    known = true;
    if (!of_model) {
      stream.width = reader.byte() % 5;
      stream.then = static_cast<Stream::Then>(reader.byte() % 3);
      const std::uint32_t value = reader.integer(4);
      stream.value = stream.then == Stream::Then::kEnd ? 0 : value;
    }
    const ByteView more = reader.take(reader.integer(4));
    stream.bytes.insert(stream.bytes.end(), more.begin(), more.end());
  }
  return streams;
}

Bytes encode(const Streams& streams) {
  Bytes input = to_bytes(as_bytes(kMagic));
  input.reserve((streams.streams.size() + 1) * 2 * kStreamHeaderSize);
  put(input, kVersion, streams.model,
      static_cast<std::uint8_t>((streams.from_reset ? kFromReset : 0) |
                                form_of(streams.checks).flags |
                                (streams.faithful ? kFaithful : 0) |
                                (streams.plain ? kPlain : 0)),
      streams.stop_after);
  for (const Stream& stream : streams.streams) {
    put(input, stream.address, stream.site, stream.width, stream.then,
        stream.value, static_cast<std::uint32_t>(stream.bytes.size()));
    input.insert(input.end(), stream.bytes.begin(), stream.bytes.end());
  }
  return input;
}

Bytes encode_for_model(const Streams& streams) {
  Bytes input = to_bytes(as_bytes(kMagic));
  put(input, kModelVersion, streams.model);
  for (const Stream& stream : streams.streams) {
    if (const std::uint32_t size = stream.bytes.size(); size != 0) {
      put(input, stream.address, size);
      input.insert(input.end(), stream.bytes.begin(), stream.bytes.end());
    }
  }
  return input;
}

}  // namespace ringside::proxy::firmware
