#include "harness/kinds/firmware/search/packet_memories.h"

#include <algorithm>

namespace ringside::firmware {
namespace {

using proxy::firmware::Stream;

/// Fewer in a row may be the registers of a CAN mailbox, or a chip's id.
constexpr unsigned kReadsInARow = 8;

}  // namespace

const Stream* PacketMemories::note(const Feed::Want& want, std::uint32_t mask) {
  readers_[want.address] = want.site;
  if (find(want) != nullptr) {
    return nullptr;
  }
  // Some memories have a gap after each half-word.
  for (const std::uint32_t stride : {want.size, 2 * want.size}) {
    const Stream memory{
        .address = want.address - (kReadsInARow - 1) * stride,
        .site = want.site | 1,
        .width = static_cast<std::uint8_t>(mask <= UINT8_MAX    ? 1
                                           : mask <= UINT16_MAX ? 2
                                                                : 0)};
    std::uint32_t at = memory.address;
    while (at != want.address && readers_.contains(at) &&
           memory.covers(at, readers_.at(at))) {
      at += stride;
    }
    if (at == want.address) {
      return &memories_.emplace_back(memory);
    }
  }
  return nullptr;
}

const Stream* PacketMemories::find(const Feed::Want& want) const {
  const auto found = std::ranges::find_if(memories_, [&](const Stream& memory) {
    return memory.covers(want.address, want.site);
  });
  return found != memories_.end() ? &*found : nullptr;
}

bool PacketMemories::drop_early_streams(proxy::firmware::Streams& input) const {
  const std::size_t before = input.streams.size();
  for (const Stream& memory : memories_) {
    const auto is_early = [&](const Stream& stream) {
      const auto reader = readers_.find(stream.address);
      return reader != readers_.end() &&
             (stream.site == reader->second ||
              stream.site == Stream::kOthers) &&
             memory.covers(stream.address, reader->second);
    };
    if (std::ranges::count_if(input.streams, is_early) <= kReadsInARow) {
      std::erase_if(input.streams, is_early);
    }
  }
  return input.streams.size() != before;
}

}  // namespace ringside::firmware
