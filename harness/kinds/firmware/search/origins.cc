#include "harness/kinds/firmware/search/origins.h"

#include <algorithm>

#include "proxy/virtio/frame.h"

namespace ringside::firmware {
namespace {

/// In blocks: enough to be returned by one function and passed to two more.
constexpr std::uint64_t kLife = 12;
constexpr std::uint64_t kLifeWhenChanged = 6;
constexpr std::uint32_t kLargestOffset = 0xff;
constexpr std::uint32_t kLargestHeader = 8;
/// Counters and flags are often equal to smaller bytes.
constexpr std::uint32_t kSmallestTelling = 16;
constexpr unsigned kMostABlock = 4;

}  // namespace

void Origins::hold(Byte byte) {
  std::shift_right(held_.begin(), held_.end(), 1);
  byte.when = blocks_;
  byte.load = loads_.size();
  loads_.push_back({{byte.origin, byte.back}, block_});
  held_.front() = byte;
}

void Origins::read(std::uint32_t value, std::uint32_t origin) {
  hold({value, origin});
}

void Origins::read_several(std::uint32_t address, proxy::ByteView bytes,
                           std::uint32_t origin) {
  received(address, bytes, bytes.size(), origin);
  for (std::size_t i = bytes.size(); i-- > 0;) {
    hold(at(address + i));
  }
}

void Origins::storing_pair(std::uint32_t address, std::uint32_t value) {
  const Byte& low = held_[0];
  const Byte& high = held_[1];
  if (low.origin != 0 && low.origin == high.origin &&
      low.back == high.back + 1 && (high.value << 8 | low.value) == value &&
      blocks_ - low.when <= kLife) {
    memory_[address] = low;
    memory_[address + 1] = high;
    loads_[low.load] = loads_[high.load] = {};
  }
}

void Origins::received(std::uint32_t address, proxy::ByteView message,
                       std::size_t size, std::uint32_t origin) {
  has_message_ = true;
  const std::size_t headers = proxy::virtio::payload_offset(message);
  for (std::uint32_t i = 0; i < size; ++i) {
    memory_[address + i] = {message[i], origin,
                            static_cast<std::uint32_t>(message.size() - 1 - i),
                            headers != 0 && i >= headers};
  }
}

void Origins::loaded_word(std::uint32_t address, std::uint32_t value) {
  words_[word_count_++ % words_.size()] = {address, value};
}

void Origins::storing_word(std::uint32_t address, std::uint32_t value) {
  if (!has_message_) {
    return;
  }
  // Equal words, such as zeros, are told apart by how far the last one moved.
  auto* word = std::ranges::find_if(words_, [&](const Word& each) {
    return each.value == value && each.address + distance_ == address;
  });
  if (Word& latest = words_[(word_count_ - 1) % words_.size()];
      word == words_.end()) {
    word = latest.value == value ? &latest
           : value != 0 ? std::ranges::find(words_, value, &Word::value)
                        : word;
  }
  for (std::uint32_t i = 0; word != words_.end() && i < sizeof value; ++i) {
    if (const auto byte = memory_.find(word->address + i);
        byte != memory_.end()) {
      const Byte copy = byte->second;
      memory_[address + i] = copy;
      distance_ = address - word->address;
    }
  }
}

void Origins::loaded(std::uint32_t address, std::uint32_t value) {
  if (value > UINT8_MAX) {
    return;
  }
  if (const auto byte = memory_.find(address);
      byte != memory_.end() && byte->second.value == value) {
    hold(byte->second);
  }
}

void Origins::loaded_pair(std::uint32_t address, std::uint32_t value) {
  for (const std::uint32_t i : {0, 1}) {
    if (const Byte byte = at(address + i);
        byte.origin != 0 && byte.value == (value >> 8 * i & UINT8_MAX)) {
      loads_.push_back({{byte.origin, byte.back}, block_});
    }
  }
}

std::vector<proxy::firmware::Feedback::Source> Origins::parsed(
    std::size_t most) const {
  std::vector<proxy::firmware::Feedback::Source> found;
  std::unordered_map<std::uint32_t, unsigned> by_block;
  for (auto load = loads_.rbegin();
       load != loads_.rend() && found.size() < most; ++load) {
    if (load->source.origin != 0 &&
        std::ranges::count(found, load->source) == 0 &&
        ++by_block[load->block] <= kMostABlock) {
      found.push_back(load->source);
    }
  }
  return found;
}

void Origins::storing(std::uint32_t address, std::uint32_t value) {
  if (const Byte* byte = find(value)) {
    memory_[address] = *byte;
    loads_[byte->load] = {};
    // The next of several that were read at once may be equal, and is next.
    if (byte == held_.data() && held_[1].origin == byte->origin &&
        held_[1].back + 1 == byte->back) {
      std::ranges::rotate(held_, held_.begin() + 1);
    }
  } else if (value <= UINT8_MAX) {
    memory_.erase(address);
  }
}

const Origins::Byte* Origins::find(std::uint32_t value) const {
  const auto byte = std::ranges::find_if(held_, [&](const Byte& one) {
    return one.origin != 0 && one.value == value && blocks_ - one.when <= kLife;
  });
  return byte != held_.end() ? &*byte : nullptr;
}

Origins::Byte Origins::of_operand(std::uint32_t value) const {
  if (const Byte* byte = find(value)) {
    return *byte;
  }
  const Byte& last = held_.front();
  const bool is_near = last.value - value <= kLargestOffset ||
                       (has_message_ && value - last.value <= kLargestHeader);
  return blocks_ - last.when <= kLifeWhenChanged && is_near ? last : Byte();
}

bool Origins::has_just_loaded_payload() const {
  // A CRC that is worked out bit by bit takes 8 to 32 blocks a byte.
  constexpr std::uint64_t kLifeInASum = 48;
  return held_.front().is_payload &&
         blocks_ - held_.front().when <= kLifeInASum;
}

bool Origins::is_payload(std::uint32_t value) const {
  const Byte* byte = value >= kSmallestTelling ? find(value) : nullptr;
  return byte != nullptr && byte->is_payload;
}

}  // namespace ringside::firmware
