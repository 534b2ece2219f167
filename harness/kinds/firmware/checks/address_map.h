#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace ringside::firmware {

/// A hash table in one array, since it is looked into at each access of the
/// firmware's and copied at each checkpoint. No key may be 0xffffffff.
template <typename Value>
class AddressMap {
 public:
  [[nodiscard]] const Value* find(std::uint32_t key) const {
    const Slot& slot = slots_[place_of(key)];
    return slot.key == key ? &slot.value : nullptr;
  }

  /// Valid until another key is added.
  Value& operator[](std::uint32_t key) {
    Slot* slot = &slots_[place_of(key)];
    if (slot->key != key) {
      if (2 * ++count_ > slots_.size()) {
        grow();
        slot = &slots_[place_of(key)];
      }
      slot->key = key;
    }
    return slot->value;
  }

  [[nodiscard]] std::size_t bytes() const {
    return slots_.size() * sizeof(Slot);
  }

 private:
  static constexpr std::uint32_t kFree = 0xffff'ffff;
  static constexpr std::size_t kFirstSize = 64;

  struct Slot {
    std::uint32_t key = kFree;
    Value value{};
  };

  [[nodiscard]] std::size_t place_of(std::uint32_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = key * 0x9e37'79b9'7f4a'7c15U >> 40 & mask;
    while (slots_[place].key != key && slots_[place].key != kFree) {
      place = (place + 1) & mask;
    }
    return place;
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (Slot& slot : old) {
      if (slot.key != kFree) {
        slots_[place_of(slot.key)] = std::move(slot);
      }
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kFirstSize);
  std::size_t count_ = 0;
};

}  // namespace ringside::firmware
