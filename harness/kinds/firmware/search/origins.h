#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "proxy/firmware/feedback.h"

namespace ringside::firmware {

/// Follows bytes of input through RAM to the comparisons that they decide. It
/// sees no registers, so it takes a byte that is stored or compared to be an
/// equal one that has just been loaded.
///
/// An origin is the length of the timeline once the byte was read. 0 is none.
class Origins {
 public:
  struct Byte {
    std::uint32_t value = 0;
    std::uint32_t origin = 0;
    /// How many bytes follow it in its message, if it is part of one.
    std::uint32_t back = 0;
    /// It lies behind the headers of a frame.
    bool is_payload = false;
    std::uint64_t when = 0;
    /// While it is held: its place in `loads_`.
    std::size_t load = 0;
  };

  void clear() { *this = {}; }
  void block(std::uint32_t address) {
    ++blocks_;
    block_ = address;
  }

  void read(std::uint32_t value, std::uint32_t origin);
  /// One load at `address` has taken all of `bytes`.
  void read_several(std::uint32_t address, proxy::ByteView bytes,
                    std::uint32_t origin);
  /// The first `size` bytes of a message have been put at `address`.
  void received(std::uint32_t address, proxy::ByteView message,
                std::size_t size, std::uint32_t origin);
  void loaded(std::uint32_t address, std::uint32_t value);
  void storing(std::uint32_t address, std::uint32_t value);
  void loaded_pair(std::uint32_t address, std::uint32_t value);
  void storing_pair(std::uint32_t address, std::uint32_t value);
  /// Messages are also copied a word at a time.
  void loaded_word(std::uint32_t address, std::uint32_t value);
  void storing_word(std::uint32_t address, std::uint32_t value);

  /// An operand that is no such byte may be one of the very last, less an
  /// offset or some bits. Or it is a length in a message, plus a header's size.
  [[nodiscard]] Byte of_operand(std::uint32_t value) const;
  [[nodiscard]] bool has_just_loaded(std::uint32_t value) const {
    return find(value) != nullptr;
  }
  /// Whether an operand is a byte of a frame's payload, and hardly by chance.
  [[nodiscard]] bool is_payload(std::uint32_t value) const;

  [[nodiscard]] Byte at(std::uint32_t address) const {
    const auto found = memory_.find(address);
    return found != memory_.end() ? found->second : Byte();
  }

  /// Of the last byte that was loaded: where a parser has got to.
  [[nodiscard]] std::uint32_t latest() const { return held_.front().origin; }
  [[nodiscard]] bool has_just_loaded_payload() const;
  /// Those that were loaded and not just stored again, the latest first. Of a
  /// loop, such as a checksum's, only the last few.
  [[nodiscard]] std::vector<proxy::firmware::Feedback::Source> parsed(
      std::size_t most) const;

 private:
  struct Word {
    std::uint32_t address = 0;
    std::uint32_t value = 0;
  };

  struct Load {
    /// It has no origin if it was a copy.
    proxy::firmware::Feedback::Source source;
    std::uint32_t block;
  };

  void hold(Byte byte);
  [[nodiscard]] const Byte* find(std::uint32_t value) const;

  std::unordered_map<std::uint32_t, Byte> memory_;
  /// The latest first.
  std::array<Byte, 4> held_;
  std::vector<Load> loads_;
  std::uint32_t block_ = 0;
  std::uint64_t blocks_ = 0;
  bool has_message_ = false;
  /// As many as one instruction may load.
  std::array<Word, 8> words_;
  std::size_t word_count_ = 0;
  /// From the last word of a message that was copied, to its copy.
  std::uint32_t distance_ = 0;
};

}  // namespace ringside::firmware
