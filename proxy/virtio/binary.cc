#include "proxy/virtio/binary.h"

#include <algorithm>
#include <type_traits>

#include "proxy/reader.h"

namespace ringside::proxy::virtio {
namespace {

/// A first byte from here up says that the full-width number follows.
constexpr std::uint8_t kWide = 0xf0;
/// A byte from here up says that an optional field or a flag is there.
constexpr std::uint8_t kPresent = 0xf4;
constexpr Usual kUsualOffset{64};
constexpr Usual kUsualDataSize{33};
constexpr Usual kUsualExtraBuffers{3};
constexpr std::uint32_t kShortLengths = 64;
constexpr std::uint32_t kSectorSize = 512;
constexpr std::uint32_t kUsualSectors = 8;

/// The low five bits of a step's first byte choose its kind: the index in Step
/// if there is one, and a chain otherwise.
constexpr std::uint8_t kKindMask = 0x1f;

class Reader : public ByteReader {
 public:
  using ByteReader::ByteReader;

  std::uint8_t version = 1;

  template <typename T>
  T number(Usual usual) {
    if (usual.count != 0) {
      if (const std::uint8_t first = byte(); first < kWide) {
        return static_cast<T>(first % usual.count);
      }
    }
    return static_cast<T>(load_le(take(sizeof(T))));
  }

  template <std::unsigned_integral T>
  void operator()(const char* /*name*/, T& value, Usual usual) {
    value = number<T>(usual);
  }

  void operator()(const char* /*name*/, std::uint32_t& length,
                  UsualLength /*tag*/) {
    const std::uint32_t first = byte();
    length = first >= kWide ? number<std::uint32_t>({})
             : first < kShortLengths
                 ? first + 1
                 : (first % kUsualSectors + 1) * kSectorSize;
  }

  void operator()(const char* /*name*/, bool& flag) {
    flag = byte() >= kPresent;
  }

  template <typename T>
    requires std::is_enum_v<T>
  void operator()(const char* /*name*/, T& value) {
    value = static_cast<T>(byte() % names_of(value).size());
  }

  void operator()(const char* /*name*/, Address& address) {
    address.base = static_cast<Address::Base>(byte() % Address::kNames.size());
    address.offset = number<std::uint64_t>(kUsualOffset);
  }

  void operator()(const char* /*name*/, Bytes& data) {
    const std::size_t size = number<std::uint32_t>(kUsualDataSize);
    data = to_bytes(take(size % (kMaxDataSize + 1)));
  }

  template <typename T>
  void operator()(const char* name, std::optional<T>& value, auto... usual) {
    if (byte() >= kPresent) {
      (*this)(name, value.emplace(), usual...);
    }
  }
};

class Writer {
 public:
  Writer(Bytes& bytes, std::uint8_t wanted) : version(wanted), bytes_(bytes) {}

  const std::uint8_t version;

  void byte(std::uint64_t value) {
    bytes_.push_back(static_cast<std::uint8_t>(value));
  }

  template <typename T>
  void number(T value, Usual usual) {
    if (value < usual.count) {
      byte(value);
      return;
    }
    if (usual.count != 0) {
      byte(kWide);
    }
    append(bytes_of(value));
  }

  template <std::unsigned_integral T>
  void operator()(const char* /*name*/, T value, Usual usual) {
    number(value, usual);
  }

  void operator()(const char* /*name*/, std::uint32_t length,
                  UsualLength /*tag*/) {
    const std::uint32_t sectors = length / kSectorSize;
    if (length - 1 < kShortLengths) {
      byte(length - 1);
    } else if (length % kSectorSize == 0 && sectors - 1 < kUsualSectors) {
      byte(kShortLengths + sectors - 1);
    } else {
      byte(kWide);
      number(length, {});
    }
  }

  void operator()(const char* /*name*/, bool flag) { byte(flag ? 0xff : 0); }

  template <typename T>
    requires std::is_enum_v<T>
  void operator()(const char* /*name*/, T value) {
    byte(static_cast<std::uint8_t>(value));
  }

  void operator()(const char* /*name*/, const Address& address) {
    byte(static_cast<std::uint8_t>(address.base));
    number(address.offset, kUsualOffset);
  }

  void operator()(const char* /*name*/, const Bytes& data) {
    number(static_cast<std::uint32_t>(data.size()), kUsualDataSize);
    append(data);
  }

  template <typename T>
  void operator()(const char* name, const std::optional<T>& value,
                  auto... usual) {
    (*this)(name, value.has_value());
    if (value) {
      (*this)(name, *value, usual...);
    }
  }

 private:
  void append(ByteView more) {
    bytes_.insert(bytes_.end(), more.begin(), more.end());
  }

  Bytes& bytes_;
};

// A chain usually has two to four buffers, readable ones first and at least one
// of each kind. A buffer's direction is stored as whether it breaks that order.

std::size_t buffer_count(std::uint8_t stored) {
  return std::max<std::uint8_t>(stored + 2, 1);
}

std::size_t first_writable(std::uint8_t stored, std::size_t count) {
  return 1 + stored % std::max<std::size_t>(count - 1, 1);
}

void read_buffers(Reader& reader, Chain& chain) {
  chain.buffers.resize(
      buffer_count(reader.number<std::uint8_t>(kUsualExtraBuffers)));
  const std::size_t boundary =
      first_writable(reader.byte(), chain.buffers.size());
  std::size_t index = 0;
  for (Buffer& buffer : chain.buffers) {
    bool out_of_order = false;
    reader("", out_of_order);
    buffer.writable = (index++ >= boundary) != out_of_order;
    buffer.fields(reader);
  }
}

void write_buffers(Writer& writer, Chain& chain) {
  const std::size_t count = chain.buffers.size();
  writer.number(static_cast<std::uint8_t>(count - 2), kUsualExtraBuffers);
  const auto readable =
      std::count_if(chain.buffers.begin(), chain.buffers.end(),
                    [](auto& b) { return !b.writable; });
  const auto stored = static_cast<std::uint8_t>(readable - 1);
  writer.byte(stored);
  std::size_t index = 0;
  for (Buffer& buffer : chain.buffers) {
    writer("", buffer.writable != (index++ >= first_writable(stored, count)));
    buffer.fields(writer);
  }
}

}  // namespace

std::uint8_t version_for(const Steps& steps) {
  std::uint8_t version = 1;
  for (const Step& step : steps) {
    if (resumes_ring(step)) {
      return 3;
    }
    version = step.index() < kKindsInVersion1 ? version : 2;
  }
  return version;
}

Steps decode(ByteView input, std::vector<std::size_t>* ends) {
  Reader reader(input);
  const bool marked = as_text(reader.take(kMagic.size())) == kMagic;
  if (const std::uint8_t version = reader.byte();
      marked && version > 1 && version <= kVersion) {
    reader.version = version;
  }
  const std::size_t kinds =
      reader.version > 1 ? std::variant_size_v<Step> : kKindsInVersion1;
  Steps steps;
  while (!reader.done() && steps.size() < kMaxSteps) {
    const std::size_t kind = reader.byte() & kKindMask;
    Step& step = steps.emplace_back(make_step(kind < kinds ? kind : 0));
    visit_fields(step, reader);
    if (auto* chain = std::get_if<Chain>(&step)) {
      read_buffers(reader, *chain);
    }
    if (ends != nullptr) {
      ends->push_back(input.size() - reader.rest().size());
    }
  }
  return steps;
}

Bytes encode(Steps steps) {
  Bytes bytes = to_bytes(as_bytes(kMagic));
  bytes.reserve(kHeaderSize + steps.size() * 64);
  Writer writer(bytes, version_for(steps));
  writer.byte(writer.version);
  for (Step& step : steps) {
    writer.byte(step.index());
    visit_fields(step, writer);
    if (auto* chain = std::get_if<Chain>(&step)) {
      write_buffers(writer, *chain);
    }
  }
  return bytes;
}

}  // namespace ringside::proxy::virtio
