#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace ringside::proxy {

/// A list that can lie in shared memory, where it starts as zeros.
template <typename T, std::size_t kCapacity>
class SharedList {
 public:
  [[nodiscard]] std::span<const T> all() const {
    return std::span(items_).first(std::min<std::size_t>(size_, kCapacity));
  }
  [[nodiscard]] bool full() const { return size_ >= kCapacity; }
  void clear() { size_ = 0; }
  /// Both leave out what does not fit.
  void add(const T& item) {
    if (!full()) {
      items_[size_++] = item;
    }
  }
  void assign(std::span<const T> items) {
    size_ = std::min(items.size(), kCapacity);
    std::copy_n(items.begin(), size_, items_.begin());
  }

 private:
  std::uint32_t size_ = 0;
  std::array<T, kCapacity> items_;
};

}  // namespace ringside::proxy
