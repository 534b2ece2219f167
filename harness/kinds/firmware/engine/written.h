#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

namespace ringside::firmware {

/// The value last written to each register, in a table that is cheap to copy.
/// Past a few hundred registers it forgets some.
class Written {
 public:
  [[nodiscard]] std::optional<std::uint32_t> at(std::uint32_t address) const {
    const Entry& entry = entries_[slot_of(address)];
    return entry.address == address ? std::optional(entry.value) : std::nullopt;
  }

  /// Whether it has been given more than two different values.
  [[nodiscard]] bool is_varied(std::uint32_t address) const {
    const Entry& entry = entries_[slot_of(address)];
    return entry.address == address && entry.varied;
  }

  /// How many registers it knows.
  [[nodiscard]] std::size_t size() const {
    return entries_.size() - std::ranges::count(entries_, 0U, &Entry::address);
  }

  void set(std::uint32_t address, std::uint32_t value) {
    Entry& entry = entries_[slot_of(address)];
    if (entry.address != address) {
      entry = {address, value, fold(value)};
    } else if (entry.value != value) {
      entry.varied |=
          entry.other != fold(entry.value) && entry.other != fold(value);
      entry.other = fold(entry.value);
      entry.value = value;
    }
  }

 private:
  struct Entry {
    std::uint32_t address;
    std::uint32_t value;
    /// The value before, folded.
    std::uint16_t other;
    bool varied;
  };

  static std::uint16_t fold(std::uint32_t value) {
    return value * 0x9e37'79b1U >> 16;
  }

  static constexpr unsigned kBits = 9;
  static constexpr std::size_t kProbes = 12;

  [[nodiscard]] std::size_t slot_of(std::uint32_t address) const {
    const std::size_t first = address * 0x9e37'79b1U >> (32 - kBits);
    for (std::size_t slot = first; slot < first + kProbes; ++slot) {
      if (entries_[slot].address == address || entries_[slot].address == 0) {
        return slot;
      }
    }
    return first;
  }

  std::array<Entry, (1U << kBits) + kProbes> entries_{};
};

}  // namespace ringside::firmware
