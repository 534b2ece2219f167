#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "harness/kinds/firmware/image/image.h"
#include "harness/symbols/symbolizer.h"
#include "harness/target/execution.h"

namespace ringside::firmware {

/// Backtraces of firmware, from whatever its image has: DWARF, symbols, or
/// nothing but the link register.
class Unwinder {
 public:
  using Registers = std::array<std::uint32_t, 16>;
  using ReadWord = std::function<std::optional<std::uint32_t>(std::uint32_t)>;

  explicit Unwinder(const image::Image& image);
  ~Unwinder();

  /// At least one frame, and more where calls were inlined.
  [[nodiscard]] target::Backtrace frames_at(std::uint32_t address) const;

  /// Whether DWARF has code for a function of that name, inlined or not.
  [[nodiscard]] bool has_code_of(std::string_view function) const;

  /// Ends at the handler of an exception, since where that struck is chance.
  /// `last` gets the registers with which the outermost frame was entered.
  [[nodiscard]] target::Backtrace unwind(
      std::span<const std::uint32_t, 16> start, const ReadWord& read,
      Registers* last = nullptr) const;

 private:
  struct File;

  const image::Image& image_;
  std::vector<std::unique_ptr<File>> files_;
};

}  // namespace ringside::firmware
