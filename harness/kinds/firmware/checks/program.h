#pragma once

#include <cstdint>
#include <memory>
#include <unordered_set>

#include "harness/kinds/firmware/checks/address_map.h"
#include "harness/kinds/firmware/checks/effects.h"
#include "harness/kinds/firmware/checks/functions.h"
#include "harness/kinds/firmware/checks/globals.h"
#include "harness/kinds/firmware/checks/heap.h"
#include "harness/kinds/firmware/checks/origin.h"
#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {

/// What the checks know of the firmware, which is the same in every run.
class Program {
 public:
  struct Block {
    std::uint32_t address = 0;
    proxy::Bytes code;
    Effects effects;
    Functions::Function function;
    bool enters_allocator = false;
    /// The core's record, which grows if the block was first cut short.
    const std::uint32_t* size = nullptr;
    /// The core's count of translations when `code` was last seen to be there.
    mutable std::uint64_t seen_at = 0;
  };

  explicit Program(const Core& core);

  /// The block that is about to run there.
  [[nodiscard]] const std::shared_ptr<const Block>& block(
      std::uint32_t address) const;

  /// Of a constant that an instruction makes, or loads from `literal`.
  [[nodiscard]] Origin origin_of(std::uint32_t value, std::uint32_t instruction,
                                 std::uint32_t literal = 0) const;
  /// Of a value whose past is not known.
  [[nodiscard]] Origin guess(std::uint32_t value) const;
  /// Of `value` once the firmware has handed it on as a pointer.
  [[nodiscard]] Origin settle(const Origin& origin, std::uint32_t value) const;

  [[nodiscard]] bool is_data(std::uint32_t value) const {
    return value >= kLowestData && core_.is_ram(value);
  }
  [[nodiscard]] bool is_pointer(std::uint32_t value) const;
  /// Whether the image holds this code address, or names it as a function.
  [[nodiscard]] bool is_entry(std::uint32_t pointer) const {
    return entries_.contains(pointer);
  }
  [[nodiscard]] bool follows_call(std::uint32_t pointer) const;

 private:
  struct Constant {
    std::uint32_t value = 0;
    Origin origin;
  };

  [[nodiscard]] bool is_current(const Block& block) const;
  [[nodiscard]] bool is_label(std::uint32_t value, std::uint32_t instruction,
                              std::uint32_t literal) const;

  const Core& core_;
  std::unordered_set<std::uint32_t> entries_;
  mutable AddressMap<std::shared_ptr<const Block>> blocks_;
  /// By the instruction that makes them.
  mutable AddressMap<Constant> constants_;

 public:
  const Heap heap;
  const Globals globals;
  const Functions functions;
};

}  // namespace ringside::firmware
