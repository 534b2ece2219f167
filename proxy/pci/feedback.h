#pragma once

#include "proxy/pci/driver.h"

namespace ringside::proxy::pci {

/// What the target tells the mutator, in a shared area.
struct Feedback {
  /// Neighbouring words of a BAR that run the same code when used.
  struct Run {
    Register first;
    std::uint32_t words;
    /// What the first of them reads as after a reset.
    std::uint32_t value;
    /// Runs of one kind run the same code.
    std::uint32_t kind;
    /// Of each word, in bytes.
    std::uint8_t size = 4;
  };

  struct Read {
    std::uint16_t step;
    std::int16_t answer;  ///< -1 if there was none.
    std::uint32_t size;
  };

  /// The coverage of the next execution that ends, once the mutator wants it.
  struct Edges {
    static constexpr std::size_t kMost = std::size_t{1} << 16;
    bool is_wanted;
    /// How many it ran, with each repeat.
    std::int64_t work;
    std::uint32_t count;
    std::array<std::uint8_t, kMost> ran;
  };

  /// Written once, with the runs. Until then it has no functions.
  Layout layout;
  std::uint32_t run_count;
  std::array<Run, 8192> runs;
  /// Those that the device takes note of.
  std::uint32_t event_count;
  std::array<HostEvent, 32> events;

  /// The DMA reads of the last execution whose comparisons were logged.
  std::uint32_t read_count;
  std::array<Read, 1024> reads;

  Edges edges;

  void add(const Read& read) {
    if (read_count < reads.size()) {
      reads[read_count++] = read;
    }
  }

  static constexpr const char* kVariable = "RINGSIDE_PCI_FD";
};

}  // namespace ringside::proxy::pci
