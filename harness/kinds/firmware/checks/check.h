#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "harness/kinds/firmware/engine/tracer.h"
#include "harness/target/overflow_titles.h"

namespace ringside::firmware {

/// How the titles of memory errors start.
using target::kCorruption;
using target::kOverread;
inline constexpr const char* kDangling = "dangling pointer to a local";
inline constexpr const char* kNullRead = "read through a null pointer";
inline constexpr const char* kStackOverrun = "overflow of the stack";
inline constexpr const char* kHeapOverflow = "heap buffer overflow";
inline constexpr const char* kUseAfterFree = "use after free";
inline constexpr const char* kDoubleFree = "double free";

/// The code that is to blame, and the address that it returns to.
struct Writer {
  std::uint32_t block = 0;
  std::uint32_t link = 0;

  /// What an input names it by.
  [[nodiscard]] std::uint32_t name() const {
    return link != 0 ? link & ~1U : block;
  }
};

struct Violation {
  std::string what;
  Writer by;
  std::string detail;
  /// In the function whose stack frame it was, or 0.
  std::uint32_t victim = 0;
  /// The instruction that made the access, if the check knows it. `by` then
  /// has a link only if the title is to name the caller.
  std::uint32_t instruction = 0;
  /// It is an access past a global or a heap block, which firmware may survive.
  bool is_overrun = false;
};

/// One run's watch on memory. A copy is a checkpoint of it.
class Check : public Tracer {
 public:
  [[nodiscard]] virtual std::unique_ptr<Check> clone() const = 0;
  /// About how much memory a copy takes.
  [[nodiscard]] virtual std::size_t bytes() const = 0;
  /// The store that made the pointer by which the firmware just went to
  /// `address` and faulted, if one is to blame.
  [[nodiscard]] virtual std::optional<Violation> blame(
      std::uint32_t address) const = 0;

  /// The first. The core is paused at it.
  std::optional<Violation> violation;
  /// Damage that is not sure enough to end the run, but explains any crash.
  std::optional<Violation> suspicion;
  /// The first load out of bounds, in a run that does not stop at those.
  std::optional<Violation> overread;
  /// The same for a load through a null pointer.
  std::optional<Violation> null_read;
  /// The last word that was loaded as 0 had been something else.
  bool null_was_set = false;
};

}  // namespace ringside::firmware
