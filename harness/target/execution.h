#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ringside::target {

/// What a target did with an input.
enum class Verdict { kOk, kRejected, kCrash, kHang };

/// "ok", "rejected", "crash" or "hang".
std::string_view name_of(Verdict verdict);

constexpr bool is_finding(Verdict verdict) {
  return verdict == Verdict::kCrash || verdict == Verdict::kHang;
}

struct Frame {
  std::uint64_t address = 0;
  std::string function;  ///< Empty where it is not known.
  std::string file;
  unsigned line = 0;
};

/// Innermost first, with a frame for each inlined call.
using Backtrace = std::vector<Frame>;

/// "function (file:line)", or as much of that as is known.
std::string describe(const Frame& frame);
/// A numbered line a frame.
std::vector<std::string> describe(const Backtrace& backtrace);

struct DescriptorReport {
  std::uint32_t index = 0;
  bool in_indirect_table = false;
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  std::uint16_t flags = 0;  ///< Virtio's: 1 next, 2 writable, 4 indirect.
  std::uint16_t next = 0;
};

/// A descriptor chain as it was offered, and what became of it.
struct ChainReport {
  std::uint32_t step = 0;  ///< From 1.
  std::uint32_t queue = 0;
  std::uint32_t head = 0;
  /// In the order that a device follows them, up to the first repeat.
  std::vector<DescriptorReport> descriptors;
  std::string flaw;  ///< How it is malformed, if it is.
  std::string fate;
  /// The length that it came back with, if it did, and its status if the device
  /// has a name for that.
  std::uint32_t used = 0;
  std::string status;
};

/// One run, explained. Its text comes from the target: escape it for display.
struct Execution {
  Verdict verdict = Verdict::kOk;
  /// For a finding, its cause: the same bug gives the same title, and findings
  /// are grouped by it. For a rejection, the target's reason.
  std::string title;
  std::uint64_t coverage_hash = 0;
  /// What the target wrote to its console.
  std::string output;
  Backtrace backtrace;
  std::vector<ChainReport> chains;
  /// Further lines: registers, the sanitizer's view, how the run ended.
  std::vector<std::string> details;
  bool from_sanitizer = false;
  /// Why this finding may be the emulator's fault, if there is a reason.
  std::string doubt;
  /// Whether that holds of the failure itself, whichever input leads to it.
  bool doubt_is_final = false;
  /// For a finding, what Target::reaches needs to know besides the backtrace,
  /// in a form of the target's own. A stored finding may lack it.
  std::string place;
};

/// Lines for a terminal or a report, already printable.
std::string explain(const Execution& execution);

/// Where a recursion overflows is chance, so name it by its first function in
/// alphabetical order.
Backtrace name_recursion(const Backtrace& backtrace);

/// `what`, then the innermost functions: one fault can hide several bugs, which
/// its callers tell apart.
std::string make_title(std::string_view what, const Backtrace& backtrace,
                       std::size_t functions);

}  // namespace ringside::target
