#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "proxy/bytes.h"

namespace ringside::dump {

inline constexpr std::uint64_t kPageSize = 4096;
inline constexpr std::uint64_t kNoAddress = ~std::uint64_t{0};

struct Range {
  std::uint64_t start = 0;
  std::uint64_t size = 0;

  [[nodiscard]] std::uint64_t end() const { return start + size; }
  [[nodiscard]] bool holds(const Range& other) const {
    return other.start - start < size &&
           other.size <= size - (other.start - start);
  }
};

/// The memory in a dump, which stays in its file however large it is.
class Memory {
 public:
  /// How much more `scan` shows than it asks to be looked at.
  static constexpr std::size_t kLookahead = 32 * 1024;
  /// The first `own` bytes are new, and start on a page.
  using Visit = std::function<void(std::uint64_t address, proxy::ByteView bytes,
                                   std::size_t own)>;

  virtual ~Memory() = default;

  /// What was RAM, even if the file has lost it. In order, and none touch.
  [[nodiscard]] const std::vector<Range>& regions() const { return regions_; }
  [[nodiscard]] const Range* region_at(std::uint64_t address) const;
  [[nodiscard]] bool is_ram(const Range& range) const;
  [[nodiscard]] std::uint64_t size() const;

  /// False if the dump lacks any of it. What it lacks reads as zeros.
  virtual bool read(std::uint64_t address,
                    std::span<std::uint8_t> into) const = 0;
  /// The first address from here on that may hold other than zeros.
  [[nodiscard]] virtual std::uint64_t next_stored(
      std::uint64_t address) const = 0;

  template <typename T>
  [[nodiscard]] std::optional<T> load(std::uint64_t address) const {
    T value;
    return read(address,
                {reinterpret_cast<std::uint8_t*>(&value), sizeof value})
               ? std::optional(value)
               : std::nullopt;
  }

  /// Shows all that is stored, a piece at a time.
  void scan(const Visit& visit) const;

 protected:
  /// In order of their starts.
  void add_region(const Range& range);

 private:
  std::vector<Range> regions_;
};

/// Where a machine puts a block of RAM: at `base`, and what does not fit in
/// `low` bytes at 4 GiB.
struct Layout {
  std::string_view name;
  std::uint64_t base = 0;
  std::uint64_t low = kNoAddress;

  [[nodiscard]] std::uint64_t address_of(std::uint64_t offset) const;
};

/// Those that a block of `size` bytes may have had, the likeliest first.
std::vector<Layout> layouts_for(std::uint64_t size);

/// A block as its guest saw it.
class LaidOutMemory final : public Memory {
 public:
  LaidOutMemory(const Memory& block, const Layout& layout);

  bool read(std::uint64_t address, std::span<std::uint8_t> into) const override;
  [[nodiscard]] std::uint64_t next_stored(
      std::uint64_t address) const override {
    return address;
  }

 private:
  const Memory& block_;
  Layout layout_;
};

}  // namespace ringside::dump
