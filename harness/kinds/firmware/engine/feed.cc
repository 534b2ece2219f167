#include "harness/kinds/firmware/engine/feed.h"

#include <algorithm>
#include <array>
#include <bit>

#include "proxy/firmware/messages.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Stream;
using proxy::firmware::Streams;

/// Firmware that has been given the same answers this often wants others.
constexpr std::uint32_t kMostFreeReads = 2000;

/// For the prefix tree, a stream starts with its settings, and one more stream
/// holds those of the whole input.
constexpr std::size_t kSettingsSize = 6;
constexpr std::uint64_t kShapeStream = ~std::uint64_t{0};
/// Another has a byte for each step before `stop_after`, so that inputs which
/// stop at different times share what comes before.
constexpr std::uint64_t kTimeStream = kShapeStream - 1;
constexpr std::array<std::uint8_t, 4096> kTimeBytes{};

std::uint64_t mix(std::uint64_t key) { return key * 0x9e37'79b9'7f4a'7c15U; }

/// Whether a run can go on where such a stream is missing.
bool is_optional(const Stream& stream) {
  return stream.site == 0 || stream.site % 2 != 0;
}

}  // namespace

void Feed::load(Streams input) {
  input_ = std::move(input);
  cursors_.assign(input_.streams.size(), {});
  counts_ = {};
  index_streams();
}

void Feed::index_streams() {
  slots_.assign(std::bit_ceil(4 * input_.streams.size() + 16), kNone);
  has_register_streams_ = false;
  memories_.clear();
  for (std::size_t i = 0; i < input_.streams.size(); ++i) {
    const Stream& stream = input_.streams[i];
    slots_[slot_of(stream.key())] = i;
    has_register_streams_ |= stream.site == 0 &&
                             stream.address != Stream::kSchedule &&
                             !stream.has_messages();
    if (stream.is_memory()) {
      memories_.push_back(i);
    }
  }
}

/// The last by its key, so that the order of the streams does not matter.
std::uint16_t Feed::memory_for(const Want& want) const {
  std::uint16_t found = kNone;
  for (const std::uint16_t index : memories_) {
    const Stream& stream = input_.streams[index];
    if (stream.covers(want.address, want.site) &&
        (found == kNone || stream.key() > input_.streams[found].key())) {
      found = index;
    }
  }
  return found;
}

std::size_t Feed::slot_of(std::uint64_t key) const {
  for (std::size_t slot = mix(key) >> 48;; ++slot) {
    slot &= slots_.size() - 1;
    if (slots_[slot] == kNone || input_.streams[slots_[slot]].key() == key) {
      return slot;
    }
  }
}

const Stream* Feed::find(std::uint32_t address, std::uint32_t site) const {
  const std::uint16_t index = index_of(address, site);
  return index != kNone ? &input_.streams[index] : nullptr;
}

Stream* Feed::add(Stream stream) {
  if (input_.streams.size() == proxy::firmware::kMaxStreams) {
    return nullptr;
  }
  slots_[slot_of(stream.key())] = input_.streams.size();
  input_.streams.push_back(std::move(stream));
  cursors_.emplace_back();
  if (2 * input_.streams.size() > slots_.size() ||
      input_.streams.back().is_memory()) {
    index_streams();
  }
  return &input_.streams.back();
}

Streams Feed::consumed() const {
  Streams streams = input_;
  streams.streams.clear();
  for (std::size_t i = 0; i < cursors_.size(); ++i) {
    const Stream& stream = input_.streams[i];
    if (cursors_[i].width != 0 || stream.is_mark() ||
        stream.address == Stream::kSchedule) {
      streams.streams.emplace_back(stream).bytes.resize(cursors_[i].position);
    }
  }
  return streams;
}

Feed::Position Feed::position() const {
  Position position{.counts = counts_};
  for (std::size_t i = 0; i < cursors_.size(); ++i) {
    if (cursors_[i].width != 0) {
      position.cursors.emplace_back(input_.streams[i].key(), cursors_[i]);
    }
  }
  return position;
}

void Feed::seek(const Position& position) {
  counts_ = position.counts;
  std::fill(cursors_.begin(), cursors_.end(), Cursor{});
  for (const auto& [key, cursor] : position.cursors) {
    if (const std::uint16_t index = slots_[slot_of(key)]; index != kNone) {
      cursors_[index] = cursor;
      cursors_[index].position = std::min<std::size_t>(
          cursor.position, input_.streams[index].bytes.size());
    }
  }
}

std::span<const target::Stream> Feed::prefix_streams(std::uint8_t kind) {
  std::uint64_t shape =
      mix(std::uint64_t{kind} << 16 | (input_.plain ? 1 : 0) << 8 |
          (input_.faithful ? 8 : 0) | (input_.from_reset ? 4 : 0) |
          static_cast<unsigned>(input_.checks));
  std::size_t size = sizeof shape;
  for (const Stream& stream : input_.streams) {
    size += kSettingsSize + stream.bytes.size();
    shape += is_optional(stream) || is_shared({stream.address, stream.site})
                 ? mix(std::rotl(mix(stream.key()), 29))
                 : 0;
  }
  prefix_bytes_.resize(size);
  prefix_streams_.clear();
  auto* end = prefix_bytes_.data();
  const auto put = [&](proxy::ByteView bytes) {
    end = std::copy(bytes.begin(), bytes.end(), end);
  };
  put(proxy::bytes_of(shape));
  prefix_streams_.push_back({kShapeStream, {prefix_bytes_.data(), end}});
  prefix_streams_.push_back(
      {kTimeStream, {kTimeBytes.data(), steps_allowed()}});
  for (const Stream& stream : input_.streams) {
    const std::uint8_t* start = end;
    put(proxy::bytes_of(stream.width));
    put(proxy::bytes_of(stream.then));
    put(proxy::bytes_of(stream.value));
    put(stream.bytes);
    prefix_streams_.push_back({stream.key(), {start, end}});
  }
  return prefix_streams_;
}

std::size_t Feed::steps_allowed() const {
  return input_.stop_after == 0
             ? kTimeBytes.size()
             : std::min(kTimeBytes.size(), input_.stop_after / kBlocksAStep);
}

bool Feed::has_position(std::uint64_t blocks) const {
  return counts_.exact && blocks / kBlocksAStep < steps_allowed();
}

void Feed::prefix_cursors(std::uint64_t blocks,
                          std::vector<target::Cursor>& cursors) const {
  cursors.push_back({kShapeStream, sizeof(std::uint64_t)});
  cursors.push_back({kTimeStream, blocks / kBlocksAStep + 1});
  for (std::size_t i = 0; i < cursors_.size(); ++i) {
    if (const Cursor& cursor = cursors_[i]; cursor.width != 0) {
      const Stream& stream = input_.streams[i];
      // Bytes too few for a read have been looked at all the same.
      cursors.push_back({stream.key(),
                         kSettingsSize + (cursor.saw_end ? stream.bytes.size()
                                                         : cursor.position),
                         cursor.saw_end});
    }
  }
}

void Feed::count_read() {
  ++counts_.data_reads;
  ++counts_.reads;
  counts_.free_reads = 0;
}

proxy::ByteView Feed::take_from(std::uint16_t index, unsigned size) {
  const proxy::Bytes& bytes = input_.streams[index].bytes;
  Cursor& cursor = cursors_[index];
  cursor.width = size;
  if (bytes.size() - cursor.position < size) {
    cursor.saw_end = true;
    return {};
  }
  if (timeline != nullptr) {
    timeline->push_back({index, static_cast<std::uint16_t>(size)});
  }
  cursor.position += size;
  return {&bytes[cursor.position - size], size};
}

bool Feed::move_site(const Want& want) {
  for (std::size_t i = 0; i < cursors_.size(); ++i) {
    if (Stream& stream = input_.streams[i]; stream.address == want.address &&
                                            !is_optional(stream) &&
                                            cursors_[i].width == 0) {
      stream.site = want.site;
      index_streams();
      counts_.exact = false;
      return true;
    }
  }
  return false;
}

bool Feed::ask_supplier(std::uint16_t index, const Want& want) {
  if (supplier == nullptr) {
    return false;
  }
  if (index != kNone) {
    input_.streams[index].bytes.resize(cursors_[index].position);
  }
  const bool supplied = supplier->supply(
      *this, index != kNone ? &input_.streams[index] : nullptr, want);
  counts_.exact &= !supplied;
  return supplied;
}

proxy::ByteView Feed::take(const Want& want, bool is_data) {
  for (;;) {
    const std::uint16_t index = index_of(want.address, want.site);
    if (index != kNone) {
      if (const auto bytes = take_from(index, want.size); !bytes.empty()) {
        if (is_data) {
          count_read();
        } else if (want.address == Stream::kSchedule) {
          ++counts_.reads;
        }
        return bytes;
      }
      if (input_.streams[index].then != Stream::Then::kEnd) {
        return {};
      }
    }
    if (want.address == Stream::kInterrupts || !ask_supplier(index, want)) {
      return {};
    }
  }
}

bool Feed::open_messages() {
  return find(Stream::kMessages, 0) != nullptr ||
         ask_supplier(kNone, {Stream::kMessages});
}

std::optional<proxy::ByteView> Feed::take_message(unsigned room) {
  using proxy::firmware::kMessageHeader;
  const Want want{Stream::kMessages, 0, room};
  while (open_messages()) {
    const std::uint16_t index = index_of(want.address, want.site);
    const auto message = proxy::firmware::first_message(
        proxy::ByteView(input_.streams[index].bytes)
            .subspan(cursors_[index].position));
    if (message) {
      take_from(index, kMessageHeader + message->size());
    }
    cursors_[index].width = kMessageHeader;
    if (message) {
      count_read();
      counts_.has_message = true;
      return message;
    }
    cursors_[index].saw_end = true;
    if (!ask_supplier(index, want)) {
      break;
    }
  }
  run_dry(want);
  return std::nullopt;
}

std::optional<std::uint32_t> Feed::read_from(std::uint16_t index, unsigned size,
                                             const Stream*& ended) {
  if (index == kNone) {
    return std::nullopt;
  }
  const Stream& stream = input_.streams[index];
  const proxy::ByteView bytes = take_from(
      index, stream.width != 0 ? std::min<unsigned>(stream.width, size) : size);
  if (bytes.empty()) {
    ended = stream.then != Stream::Then::kEnd ? &stream : ended;
    return std::nullopt;
  }
  count_read();
  counts_.has_message |= stream.site == Stream::kOthers || stream.is_memory();
  ended = nullptr;
  return proxy::load_le(bytes);
}

// Every read comes through here.
[[gnu::flatten]] std::optional<std::uint32_t> Feed::read_bytes(
    const Want& want, const Stream*& ended) {
  for (const std::uint32_t address : {want.address, Stream::kAny}) {
    if (const auto value =
            read_from(has_register_streams_ ? index_of(address, 0) : kNone,
                      want.size, ended)) {
      return value;
    }
  }
  for (;;) {
    std::uint16_t own = index_of(want.address, want.site);
    if (own == kNone && sites_moved && move_site(want)) {
      continue;
    }
    own = own != kNone ? own : index_of(want.address, Stream::kOthers);
    own = own != kNone ? own : memory_for(want);
    if (const auto value = read_from(own, want.size, ended)) {
      return value;
    }
    if (ended != nullptr) {
      counts_.exact &= own != kNone;
      counts_.last_free = want;
      ended = ++counts_.free_reads <= kMostFreeReads ? ended : nullptr;
      return std::nullopt;
    }
    if (!ask_supplier(own, want)) {
      return std::nullopt;
    }
  }
}

}  // namespace ringside::firmware
