#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "harness/kinds/firmware/checks/address_map.h"
#include "harness/kinds/firmware/checks/effects.h"
#include "harness/kinds/firmware/checks/origin.h"

namespace ringside::firmware {

/// The code behind an access.
struct Culprit {
  std::uint32_t instruction = 0;
  /// In a function that serves every caller: where it was entered from the
  /// firmware's own code, and where it returns to. Otherwise 0.
  std::uint32_t entry = 0;
  std::uint32_t link = 0;
  /// If it went through a pointer into a stack frame: that pointer's owner.
  std::uint32_t owner = 0;
};

/// What is known of each word of RAM. Copies share the pages that neither has
/// changed.
class Shadow {
 public:
  struct Word {
    /// It holds only while the word is `value`, since DMA and the core's own
    /// stacking go unseen. For a return address, the stack pointer's before.
    Origin origin;
    std::uint32_t value = 0;
    /// Not 0 while it holds a live frame's return address.
    std::uint32_t frame = 0;
    /// What it held before the stores to `lanes`.
    std::uint32_t was = 0;
    Culprit by;
    /// The register that was pushed here.
    std::uint8_t saved = kNoRegister;
    /// A bit for each byte that a copy or a store of a part has written since
    /// the word was last used whole.
    std::uint8_t lanes : 4 = 0;
    /// A bit for each byte that a pointer has been seen to be meant for.
    std::uint8_t proven : 4 = 0;
    /// `was` is a pointer or a saved register.
    bool overwritten : 1 = false;
    /// Stack that has been allocated and not yet written.
    bool blank : 1 = false;
    bool ever_set : 1 = false;
  };

  /// Null if nothing is known.
  [[nodiscard]] const Word* find(std::uint32_t address) const {
    const auto* page = pages_.find(address / kPageBytes);
    return page != nullptr ? &(**page)[address % kPageBytes / 4] : nullptr;
  }

  Word& operator[](std::uint32_t address) {
    std::shared_ptr<Page>& page = pages_[address / kPageBytes];
    if (page.use_count() != 1) {
      page = page ? std::make_shared<Page>(*page) : std::make_shared<Page>();
    }
    return (*page)[address % kPageBytes / 4];
  }

  /// With the pages that a run typically changes between two checkpoints.
  [[nodiscard]] std::size_t bytes() const {
    constexpr std::size_t kBusyPages = 24;
    return pages_.bytes() + kBusyPages * sizeof(Page);
  }

 private:
  static constexpr std::uint32_t kPageBytes = 128;
  using Page = std::array<Word, kPageBytes / 4>;

  AddressMap<std::shared_ptr<Page>> pages_;
};

}  // namespace ringside::firmware
