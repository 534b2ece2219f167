#pragma once

#include <cstdint>
#include <optional>

#include "harness/kinds/firmware/checks/address_map.h"
#include "harness/kinds/firmware/checks/flow.h"
#include "harness/kinds/firmware/checks/globals.h"

namespace ringside::firmware {

/// Finds the accesses that leave the global that their pointer is meant for.
class Overruns {
 public:
  struct Overrun {
    const Globals::Global* global = nullptr;
    std::uint32_t address = 0;
    /// A loop has walked out of it, as against an index that is anywhere.
    bool walked = false;
  };

  explicit Overruns(const Globals& globals) : globals_(globals) {}

  std::optional<Overrun> check(const Access& access, Shadow& shadow);
  [[nodiscard]] std::size_t bytes() const { return sites_.bytes(); }

 private:
  /// The last access of one instruction.
  struct Site {
    Origin pointer;
    std::uint32_t address = 0;
    /// From the access before, if both were in `global`. Otherwise 0.
    std::uint32_t stride = 0;
    const Globals::Global* global = nullptr;
  };

  std::optional<Overrun> through_global(const Access& access, Shadow& shadow);
  std::optional<Overrun> through_address(const Access& access);
  [[nodiscard]] const Globals::Global* array_of(
      const Access& access, const Globals::Global* reached) const;

  const Globals& globals_;
  AddressMap<Site> sites_;
};

/// Whether an access stays within `size` bytes at `start`. A load may take the
/// rest of an aligned word too, as code for strings does.
bool fits(const Access& access, std::uint32_t start, std::uint32_t size);

}  // namespace ringside::firmware
