#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "harness/kinds/firmware/engine/engine.h"

namespace ringside::firmware {

/// A register, and the block that reads it. The same register is often polled
/// for different bits in different places.
using Site = std::pair<std::uint32_t, std::uint32_t>;

/// The first answers at each site, in order.
using Script = std::map<Site, std::vector<std::uint32_t>>;

/// Where firmware is left once it reaches no new code.
enum class Settled {
  kMainLoop,  ///< It goes round, or sleeps, with interrupts allowed.
  kIdle,      ///< It does nothing but take interrupts.
  kMasked,    ///< It goes round with interrupts off, as error handlers do.
  kPolling,   ///< No answer that was tried ends its wait for one register.
  kEnded,     ///< It asked for a reset, or reached an exit point.
  kHung,
  kCrashed,
};

/// The state that attempts go on from, and the coverage up to there.
struct Outset {
  Engine::Saved engine;
  proxy::Bytes map;
};

/// One run through start-up. It answers reads as they come: from a script, and
/// past that by trying other values while a register is polled to no effect.
/// Every fourth is steady: its registers keep their values, as hardware's do,
/// until one bit of one register has to change.
class Attempt {
 public:
  struct Read {
    Site site;
    unsigned size = 0;
    std::uint32_t value = 0;
    /// What the firmware had last written to the register.
    std::optional<std::uint32_t> written;
  };

  /// The number of the one whose handlers find no event.
  static constexpr unsigned kCalm = 4;
  /// Of the one where a register that has not been written repeats the one
  /// before it, as an acknowledgement repeats its request.
  static constexpr unsigned kEchoing = 8;

  /// `number` chooses its guesses.
  Attempt(Core& core, unsigned number, Script script = {})
      : core_(&core), number_(number), script_(std::move(script)) {}

  /// Like this one, but with `script`.
  [[nodiscard]] Attempt with(Script script) const;
  /// Like this one up to the handler that it ended in. From there on, `site`
  /// gives `value` unless the firmware waits for another.
  [[nodiscard]] Attempt with_pin(const Site& site, std::uint32_t value) const;

  /// Has it give up soon after its script for `site`, unless it has by then
  /// reached code that `other` did not. `other` must last until then.
  void compare_with(const Attempt& other, Site site);
  /// With `patience`, it stops after that much effort with no new code. It
  /// leaves the core where it stopped.
  void run(Engine& engine, const Outset& origin,
           std::optional<std::uint64_t> patience);

  [[nodiscard]] unsigned number() const { return number_; }
  [[nodiscard]] bool is_calm() const { return number_ == kCalm; }
  [[nodiscard]] Ending ending() const { return ending_; }
  [[nodiscard]] Settled settled() const { return settled_; }
  [[nodiscard]] bool failed() const { return settled_ >= Settled::kHung; }
  [[nodiscard]] bool made_no_difference() const { return no_difference_; }
  /// The block in which it was last seen outside a handler.
  [[nodiscard]] std::uint32_t place() const { return place_; }
  [[nodiscard]] bool at_snapshot_point() const {
    return ending_ == Ending::kStopped && !gave_up_;
  }
  [[nodiscard]] std::size_t edges() const { return edges_; }
  [[nodiscard]] bool reaches_beyond(const Attempt& other) const;
  /// In blocks that would take as long: of all of it, and of the longest
  /// stretch that led to new code.
  [[nodiscard]] std::uint64_t effort() const { return effort_; }
  [[nodiscard]] std::uint64_t longest_wait() const { return longest_wait_; }

  [[nodiscard]] const std::vector<Read>& reads() const { return reads_; }
  /// How many of them led anywhere, and their answers.
  [[nodiscard]] std::size_t fruitful_reads() const;
  [[nodiscard]] Script script() const { return script_of(fruitful_reads()); }
  /// Those of the handler that it ended in, if any.
  [[nodiscard]] std::span<const Read> fatal_reads() const;
  /// The interrupt that led there, as an exception's number, or 0.
  [[nodiscard]] std::uint32_t fatal_interrupt() const {
    return in_handler_ && settled_ > Settled::kIdle ? interrupt_ : 0;
  }
  /// When it was last outside a handler, in blocks.
  [[nodiscard]] std::uint64_t survival() const { return survival_; }
  /// The registers that it kept coming back to.
  [[nodiscard]] std::set<std::uint32_t> lasting() const;
  /// How many reads come before the snapshot. 0 if there is no telling.
  [[nodiscard]] std::size_t boot_reads() const;

 private:
  struct Register {
    std::uint32_t value = 0;
    std::size_t edges = 0;  ///< When it was last read.
    unsigned misses = 0;
    std::uint32_t before = 0;  ///< Its value before those.
    std::size_t reads = 0;
    /// Whether the last read came right after another.
    bool spinning = false;
    /// What last ended such a run of reads.
    std::optional<std::uint32_t> ends_wait;
    /// How many reads came before its first.
    std::size_t age = 0;
  };

  /// Of an address.
  struct LastAnswer {
    std::uint32_t value = 0;
    std::optional<std::uint32_t> written;  ///< As it was then.
  };

  /// Since the last new edge.
  struct Lull {
    std::uint64_t began = 0;  ///< As effort.
    std::uint64_t blocks = 0;
    std::uint64_t exceptions = 0;
    std::size_t guesses = 0;
    std::size_t close_reads = 0;  ///< Right after one at the same site.
    bool allows_interrupts = false;
  };

  void note_progress();
  void look(std::uint32_t place);
  [[nodiscard]] Script script_of(std::size_t reads) const;
  [[nodiscard]] bool is_steady() const { return number_ % 4 == 0; }
  [[nodiscard]] bool yields(const Register& known) const;
  void choose_steadily(const Read& read, Register& known);
  [[nodiscard]] std::uint32_t guess(const Read& read, unsigned misses) const;
  void choose(const Read& read, Register& known, bool again);
  std::optional<std::uint32_t> answer(std::uint32_t address, unsigned size);
  [[nodiscard]] Settled judge(const Engine& engine) const;

  Core* core_;
  unsigned number_;
  Script script_;
  std::map<Site, std::uint32_t> pins_;
  proxy::Bytes map_;
  std::map<Site, Register> registers_;
  std::map<std::uint32_t, LastAnswer> answers_;
  std::vector<Read> reads_;
  std::size_t edges_ = 0;
  /// How many reads came before the last new edge.
  std::size_t fruitful_reads_ = 0;
  LibqemuProgress start_{};
  std::uint64_t last_read_ = 0;  ///< In blocks.
  std::uint64_t exceptions_at_read_ = 0;
  std::uint64_t effort_ = 0;
  std::uint64_t longest_wait_ = 0;
  Lull lull_;
  std::uint32_t place_ = 0;
  std::uint64_t survival_ = 0;
  /// How many reads had been made by then.
  std::size_t safe_reads_ = 0;
  /// The first that was taken since.
  std::uint32_t interrupt_ = 0;

  const Attempt* other_ = nullptr;
  Site changed_;
  /// At which read to compare with `other_`.
  std::size_t comparison_due_ = 0;
  bool no_difference_ = false;

  bool gave_up_ = false;
  bool in_handler_ = false;
  Ending ending_ = Ending::kLimit;
  Settled settled_ = Settled::kHung;
};

/// How good an outcome is. Error paths have code of their own, so edges count
/// for less where the firmware has not come to its work.
std::size_t score_of(std::size_t edges, Settled settled);

}  // namespace ringside::firmware
