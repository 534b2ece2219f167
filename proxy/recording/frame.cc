#include "proxy/recording/frame.h"

#include <fmt/core.h>
#include <zlib.h>

#include <utility>

#include "proxy/error.h"
#include "proxy/reader.h"

namespace ringside::proxy::recording {
namespace {

enum Kind : std::uint8_t {
  kStart = 1,
  kBuild,
  kChannel,
  kReading,
  kResult,
  kInterrupt,
  kMemory,
  kCycle,
  kGap
};

/// RFC 1055.
constexpr std::uint8_t kEnd = 0xc0;
constexpr std::uint8_t kEscape = 0xdb;
constexpr std::uint8_t kEscapedEnd = 0xdc;
constexpr std::uint8_t kEscapedEscape = 0xdd;

constexpr std::uint8_t kRecorderVersion = 1;
constexpr std::size_t kHeaderSize = 10;
constexpr std::size_t kChecksumSize = 4;
constexpr std::size_t kLongestPacket = 128;
/// Stands for no count of progress.
constexpr std::int32_t kAnyProgress = INT32_MIN;

/// A body as a frame holds it.
struct Parts {
  std::uint8_t id = 0;
  std::vector<std::int64_t> words;
  ByteView tail;
};

Parts parts_of(const Start& /*start*/) { return {kRecorderVersion}; }
Parts parts_of(const Build& build) {
  return {0, {build.start, build.size, build.hash}};
}
Parts parts_of(const Channel& channel) {
  return {channel.number,
          {static_cast<int>(channel.role), channel.least, channel.most},
          as_bytes(std::string_view(channel.name).substr(0, kLongestName))};
}
Parts parts_of(const Reading& reading) {
  return {reading.channel, {reading.value}};
}
Parts parts_of(const Result& result) {
  return {result.channel, {result.value}};
}
Parts parts_of(const Interrupt& interrupt) {
  const Place& place = interrupt.place;
  return place.asleep()
             ? Parts{interrupt.exception, {0}}
             : Parts{interrupt.exception,
                     {place.pc, place.progress.value_or(kAnyProgress),
                      place.registers, place.blocks}};
}
Parts parts_of(const Memory& memory) {
  return {0, {memory.address}, memory.bytes};
}
Parts parts_of(const Cycle& cycle) { return {cycle.dumped, {cycle.number}}; }
Parts parts_of(const Gap& gap) {
  return {static_cast<std::uint8_t>(gap.cause), {gap.frames}};
}

std::optional<Body> parse_body(std::uint8_t kind, std::uint8_t id,
                               ByteReader& reader) {
  const auto word = [&] {
    return static_cast<std::uint32_t>(reader.integer(4));
  };
  const auto number = [&] { return static_cast<std::int32_t>(word()); };
  switch (kind) {
    case kStart:
      if (id > kRecorderVersion) {
        throw UserError(fmt::format(
            "recorder version {}; this release reads up to version {}", id,
            kRecorderVersion));
      }
      return Start{};
    case kBuild:
      return Build{word(), word(), word()};
    case kChannel: {
      const std::uint32_t role = word();
      if (role < kReading || role > kInterrupt) {
        return std::nullopt;
      }
      return Channel{static_cast<Role>(role), id, number(), number(),
                     std::string(as_text(reader.take(kLongestName)))};
    }
    case kReading:
      return Reading{id, number()};
    case kResult:
      return Result{id, number()};
    case kInterrupt: {
      Place place{word()};
      if (const std::int32_t progress = reader.done() ? kAnyProgress : number();
          progress != kAnyProgress) {
        place.progress = progress;
      }
      place.registers = word();
      place.blocks = word();
      return Interrupt{id, place.asleep() ? Place() : place};
    }
    case kMemory:
      return Memory{word(), to_bytes(reader.take(kLongestMemory))};
    case kCycle:
      return Cycle{word(), id != 0};
    case kGap:
      return Gap{std::min(static_cast<Gap::Cause>(id), Gap::Cause::kJoinedLate),
                 word()};
    default:
      return std::nullopt;
  }
}

std::uint32_t checksum(ByteView bytes) {
  return crc32(0, bytes.data(), bytes.size());
}

}  // namespace

void append_integer(Bytes& bytes, std::uint64_t value, std::size_t size) {
  bytes.resize(bytes.size() + size);
  store_le(std::span(bytes).last(size), value);
}

void append_frame(Bytes& bytes, const Frame& frame) {
  const Parts parts =
      std::visit([](const auto& body) { return parts_of(body); }, frame.body);
  bytes.push_back(frame.body.index() + 1);
  bytes.push_back(parts.id);
  append_integer(bytes, frame.sequence, 2);
  append_integer(bytes, frame.clock, 4);
  append_integer(bytes, frame.device, 2);
  for (const std::int64_t word : parts.words) {
    append_integer(bytes, word, 4);
  }
  bytes.insert(bytes.end(), parts.tail.begin(), parts.tail.end());
}

std::optional<Frame> parse_frame(ByteView bytes) {
  if (bytes.size() < kHeaderSize) {
    return std::nullopt;
  }
  ByteReader reader(bytes.subspan(2));
  Frame frame;
  frame.sequence = reader.integer(2);
  frame.clock = reader.integer(4);
  frame.device = reader.integer(2);
  auto body = parse_body(bytes[0], bytes[1], reader);
  if (!body) {
    return std::nullopt;
  }
  frame.body = std::move(*body);
  return frame;
}

void append_sealed(Bytes& bytes, ByteView packet) {
  const std::uint32_t sum = checksum(packet);
  bytes.push_back(kEnd);
  for (const ByteView part : {packet, bytes_of(sum)}) {
    for (const std::uint8_t byte : part) {
      if (byte == kEnd || byte == kEscape) {
        bytes.push_back(kEscape);
      }
      bytes.push_back(byte == kEnd      ? kEscapedEnd
                      : byte == kEscape ? kEscapedEscape
                                        : byte);
    }
  }
  bytes.push_back(kEnd);
}

std::optional<ByteView> Unsealer::feed(std::uint8_t byte) {
  if (taken_ == 0) {
    packet_.clear();
    escaped_ = false;
  }
  if (byte != kEnd) {
    ++taken_;
    if (std::exchange(escaped_, byte == kEscape)) {
      byte = byte == kEscapedEnd ? kEnd : byte == kEscapedEscape ? kEscape : 0;
    }
    if (!escaped_ && packet_.size() < kLongestPacket) {
      packet_.push_back(byte);
    }
    return std::nullopt;
  }
  const std::uint64_t taken = std::exchange(taken_, 0);
  if (const ByteView all = packet_; all.size() >= kHeaderSize + kChecksumSize) {
    const ByteView packet = all.first(all.size() - kChecksumSize);
    if (checksum(packet) == load_le(all.last(kChecksumSize))) {
      return packet;
    }
  }
  noise_ += taken;
  return std::nullopt;
}

}  // namespace ringside::proxy::recording
