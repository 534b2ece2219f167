#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "harness/symbols/symbol_table.h"

namespace ringside::firmware {

/// Follows the firmware's allocator by its entry points. It knows only the
/// blocks that it has seen handed out, so it flags only accesses by those.
class Heap {
 public:
  /// Which argument holds what, or -1.
  struct Entry {
    const char* name;
    int size;
    int count;
    int freed;
  };

  struct Block {
    std::uint32_t size = 0;
    bool freed = false;
  };

  /// The outermost call of the allocator, while it lasts.
  struct Call {
    std::uint32_t returns_to = 0;
    std::uint32_t sp = 0;
    std::optional<std::uint32_t> size;
    std::uint32_t freed = 0;
  };

  struct State {
    std::map<std::uint32_t, Block> blocks;
    std::optional<Call> call;

    /// The one that holds `address`, or null.
    [[nodiscard]] const std::pair<const std::uint32_t, Block>* block_at(
        std::uint32_t address) const;
  };

  struct Misuse {
    std::string what;
    std::string detail;
  };

  explicit Heap(const image::SymbolTable& symbols);

  std::optional<Misuse> at_block(State& state, std::uint32_t address,
                                 const std::uint32_t* registers) const;
  static std::optional<Misuse> check(const State& state, std::uint32_t address,
                                     unsigned size, bool store);
  /// For an access that does not belong to the block at `start`.
  static Misuse misuse(std::uint32_t start, const Block& block,
                       std::uint32_t address, unsigned size, bool store);
  [[nodiscard]] bool is_entry(std::uint32_t address) const {
    return entries_.contains(address);
  }

 private:
  std::unordered_map<std::uint32_t, const Entry*> entries_;
};

}  // namespace ringside::firmware
