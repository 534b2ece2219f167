#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "harness/kinds/firmware/checks/program.h"
#include "harness/kinds/firmware/checks/shadow.h"

namespace ringside::firmware {

/// A stack pointer that moves further has gone to another stack.
inline constexpr std::uint32_t kLargestFrame = 8192;

/// A load or store of up to a word.
struct Access {
  std::uint32_t address = 0;
  std::uint32_t size = 0;
  std::uint32_t value = 0;
  bool store = false;
  Effect effect;
  /// What the address was derived from.
  Origin pointer;
};

/// Follows the origins of the registers, and the frames of the stack. A tracer
/// sees only blocks and accesses, so at each it catches up with the effects of
/// the instructions before. Where it loses track it forgets, and never guesses.
class Flow {
 public:
  /// The global or heap block that a thread's stack lies in.
  struct Stack {
    /// 0 if there is none.
    std::uint32_t start = 0;
    const Globals::Global* global = nullptr;
  };

  /// What belongs to one task, or to one run of a handler.
  static constexpr std::uint8_t kArguments = 4;

  struct Thread {
    /// An address in an argument's register, as it was before a call.
    struct Unsettled {
      Origin origin;
      std::uint32_t value = 0;
    };
    std::array<Unsettled, kArguments> unsettled;
    /// The PC's is that of the last computed jump.
    std::array<Origin, kNoRegister + 1> origins;
    /// As last seen. 0 after a change of stacks.
    std::uint32_t sp = 0;
    /// Unset until it has been looked for, as after a change of stacks.
    std::optional<Stack> stack;
    /// The last block ended in a computed jump that was no call.
    bool returned = false;
    bool in_condition = false;
    /// As `Culprit` has them.
    std::uint32_t entry = 0;
    std::uint32_t link = 0;
    std::optional<Heap::Call> allocating;
  };

  /// A thread that an exception has interrupted.
  struct Waiting {
    Thread thread;
    std::array<std::uint32_t, kProgramCounter> registers{};
    std::uint32_t exception = 0;
    /// Where the core has stacked the address to go on from.
    std::uint32_t resumption = 0;
  };

  Flow(const Core& core, const Program& program);

  /// Returns the `resumption` of a thread that goes on there, or 0.
  std::uint32_t enter(std::uint32_t address);
  /// Finds the instruction behind an access.
  Access match(std::uint32_t address, std::uint32_t size, std::uint32_t value,
               bool store);
  /// The second word of a store of two, which a tracer is not told.
  [[nodiscard]] std::uint32_t next_stored() const {
    return next_ != end_ && next_->target < kProgramCounter
               ? registers_[next_->target]
               : 0;
  }
  /// After a fault: the origin of the address of a load that is still to come,
  /// or else of the jump that ends the block.
  Origin origin_of_fault();

  /// Tells the origin of what was stored, or gives that of what was loaded.
  void note_store(const Access& access, Shadow::Word& word);
  void note_load(const Access& access, const Origin& origin);
  [[nodiscard]] Origin stored_origin(const Access& access,
                                     const Shadow::Word* word) const;

  [[nodiscard]] Culprit culprit(const Access& access) const;
  [[nodiscard]] bool is_on_stack(const Access& access) const;
  /// Whether the frame that a kStack pointer was taken from has returned.
  [[nodiscard]] bool is_dead(const Origin& pointer) const;
  /// Whether the thread has been seen to enter the frame that it is in.
  [[nodiscard]] bool knows_frame() const {
    return thread.origins[kStackPointer].base != 0;
  }
  [[nodiscard]] const Program::Block& block() const { return *block_; }
  [[nodiscard]] const std::vector<Waiting>& waiting() const { return waiting_; }

  Thread thread;
  Shadow shadow;

 private:
  void finish_block();
  void apply(const Effect& effect);
  [[nodiscard]] Origin result_of(const Effect& effect) const;
  [[nodiscard]] Origin pointer_of(const Effect& effect) const;
  void assign(const Effect& effect, const Origin& origin);
  void verify(std::uint8_t number);
  void skip_instruction();
  void lose_track();
  void start_afresh();
  void suspend();
  std::uint32_t switch_thread();
  void cross_functions();
  void follow_stack();

  const Core& core_;
  const Program& program_;
  const std::uint32_t* registers_;
  std::vector<Waiting> waiting_;
  std::uint32_t exception_;
  std::uint32_t frames_ = 0;

  std::shared_ptr<const Program::Block> block_;
  /// The effects of the block that are still to come.
  const Effect* next_ = nullptr;
  const Effect* end_ = nullptr;
  /// The block starts among the instructions that an IT governs.
  bool in_condition_ = false;
  /// Of the last instruction that accessed memory.
  Origin pointer_;
};

}  // namespace ringside::firmware
