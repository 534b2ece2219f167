#pragma once

#include <cstdint>
#include <string>

#include "harness/kinds/firmware/checks/check.h"
#include "harness/kinds/firmware/checks/functions.h"
#include "harness/kinds/firmware/checks/globals.h"
#include "harness/kinds/firmware/checks/heap.h"
#include "harness/kinds/firmware/checks/shadow.h"

namespace ringside::firmware {

/// An access that is, or may prove to be, the bug.
struct Damage {
  enum class Kind : std::uint8_t {
    kPointer,  ///< The word at `address` went from `was` to `value`.
    kReturnAddress,
    kSavedRegister,
    kFrameOverrun,  ///< The rest are accesses of `size` bytes at `address`.
    kGlobalOverrun,
    kHeapOverrun,
    kDeadFrame,
    kStray,
    kThroughNull,
  };

  Kind kind = Kind::kPointer;
  Culprit by;
  std::uint32_t address = 0;
  std::uint32_t was = 0;
  std::uint32_t value = 0;
  std::uint32_t size = 0;
  bool store = true;
  const Globals::Global* global = nullptr;
  std::uint32_t block_start = 0;
  Heap::Block block;

  [[nodiscard]] Violation describe(const Functions& functions) const;
};

/// Chooses the code that a violation's title names.
Violation attribute(const Functions& functions, std::string what,
                    std::string detail, const Culprit& by);

}  // namespace ringside::firmware
