#include "harness/kinds/firmware/checks/flow.h"

#include <algorithm>
#include <utility>

namespace ringside::firmware {
namespace {

using Kind = Origin::Kind;

/// How far above the stack pointer a compiler is taken to spill registers.
constexpr std::uint32_t kSpillReach = 512;
/// More than any RTOS has tasks. Those that were deleted never go on.
constexpr std::size_t kMostWaiting = 256;

// An exception's frame and EXC_RETURN (Armv7-M, B1.5.6 to B1.5.8).
constexpr std::uint32_t kStackedLink = 20;
constexpr std::uint32_t kStackedPc = 24;
constexpr std::uint32_t kStackedStatus = 28;
constexpr std::uint32_t kBasicFrame = 32;
constexpr std::uint32_t kFloatingFrame = 104;
constexpr std::uint32_t kWasRealigned = 1 << 9;
constexpr std::uint32_t kLowestExceptionReturn = 0xffff'ff00;
constexpr std::uint32_t kOnProcessStack = 1 << 2;
constexpr std::uint32_t kWithoutFloats = 1 << 4;

constexpr Origin kUnknownFrame{.kind = Kind::kStack};

/// What holds of a register whether or not it was changed from one to the
/// other.
Origin either(const Origin& one, const Origin& other) {
  if (one.kind == other.kind && one.base == other.base &&
      one.detail == other.detail) {
    return other;
  }
  return {.kind = one.kind == Kind::kMixed || other.kind == Kind::kMixed
                      ? Kind::kMixed
                      : Kind::kUnknown,
          .steps = 1};
}

}  // namespace

Flow::Flow(const Core& core, const Program& program)
    : core_(core),
      program_(program),
      registers_(core.live_registers()),
      exception_(core.exception()),
      block_(std::make_shared<Program::Block>()) {
  start_afresh();
}

void Flow::start_afresh() {
  thread = {};
  for (std::uint8_t number = 0; number < kProgramCounter; ++number) {
    thread.origins[number] = program_.guess(registers_[number]);
  }
  thread.origins[kStackPointer] = kUnknownFrame;
}

void Flow::lose_track() {
  const Origin frame = thread.origins[kStackPointer];
  thread.origins.fill({.steps = 1});
  thread.origins[kStackPointer] = frame;
  next_ = end_;
}

Origin Flow::result_of(const Effect& effect) const {
  const Origin& left = thread.origins[effect.left];
  const Origin& right = thread.origins[effect.right];
  switch (effect.kind) {
    case Effect::Kind::kSet:
      return program_.origin_of(effect.constant, effect.instruction);
    case Effect::Kind::kSetTop:
      return left.kind == Kind::kNumber
                 ? program_.origin_of(
                       effect.constant << 16 | (left.detail & 0xffff),
                       effect.instruction)
                 : Origin();
    case Effect::Kind::kOffset:
      return left.offset(effect.constant);
    case Effect::Kind::kAdd:
      return left.plus(right.shifted(effect.shift));
    case Effect::Kind::kSubtract:
      return left.minus(right.shifted(effect.shift));
    case Effect::Kind::kShift:
      return left.shifted(effect.shift);
    case Effect::Kind::kAlign:
      return left.is_constant() ? left.scaled() : left;
    default:
      return {.steps = std::max(left.steps, right.steps)};
  }
}

void Flow::assign(const Effect& effect, const Origin& origin) {
  if (effect.target == kStackPointer) {
    thread.sp = 0;
    thread.stack.reset();
    thread.origins[kStackPointer] =
        origin.kind == Kind::kStack && !is_dead(origin)
            ? Origin{.kind = Kind::kStack,
                     .base = origin.base,
                     .detail = origin.detail}
            : kUnknownFrame;
  } else if (effect.target != kNoRegister) {
    thread.origins[effect.target] = origin;
    thread.returned = effect.target == kProgramCounter;
  }
}

void Flow::apply(const Effect& effect) {
  const bool from_sp =
      effect.left == kStackPointer || effect.right == kStackPointer;
  if (effect.target == kStackPointer && from_sp) {
    return;
  }
  Origin result = result_of(effect);
  if (from_sp) {
    result.owner = effect.instruction;
  }
  const bool certain = effect.follows || effect.target == kProgramCounter ||
                       !(effect.conditional || in_condition_);
  assign(effect,
         certain ? result : either(thread.origins[effect.target], result));
}

void Flow::skip_instruction() {
  do {
    ++next_;
  } while (next_ != end_ && next_->follows);
}

void Flow::finish_block() {
  // QEMU leaves a block at its start when it finds that a loop is idle.
  if (next_ == block_->effects.all.data() && !in_condition_ &&
      std::any_of(next_, end_, [](const Effect& effect) {
        return effect.is_access() && !effect.conditional;
      })) {
    return;
  }
  while (next_ != end_) {
    if (!next_->is_access()) {
      apply(*next_++);
    } else if (next_->conditional || in_condition_) {
      skip_instruction();
    } else {
      lose_track();
    }
  }
  thread.in_condition = block_->effects.ends_in_condition;
}

/// Stand-ins and skipped delays change registers unseen, and a pointer less an
/// unknown one is a length.
void Flow::verify(std::uint8_t number) {
  Origin& origin = thread.origins[number];
  if (number < kStackPointer && (origin.is_constant() && !origin.indexed
                                     ? origin.detail != registers_[number]
                                     : origin.kind >= Kind::kAddress &&
                                           registers_[number] < kLowestData)) {
    origin = {.steps = 1};
  }
}

Origin Flow::pointer_of(const Effect& effect) const {
  Origin pointer = thread.origins[effect.left];
  if (effect.right != kNoRegister) {
    pointer = pointer.plus(thread.origins[effect.right].shifted(effect.shift));
  }
  if (effect.left == kStackPointer) {
    pointer.owner = effect.instruction;
  }
  return pointer;
}

Access Flow::match(std::uint32_t address, std::uint32_t size,
                   std::uint32_t value, bool store) {
  const auto live = [&](std::uint8_t number) {
    return number == kNoRegister ? 0 : registers_[number];
  };
  while (next_ != end_) {
    const Effect& effect = *next_;
    if (!effect.is_access()) {
      apply(*next_++);
    } else if ((effect.kind == Effect::Kind::kStore) == store &&
               effect.size == size &&
               (effect.follows ||
                address == live(effect.left) + effect.constant +
                               (live(effect.right) << effect.shift))) {
      if (!effect.follows) {
        follow_stack();
        verify(effect.left);
        verify(effect.right);
        pointer_ = pointer_of(effect);
      }
      ++next_;
      return {address, size,   value,
              store,   effect, pointer_.displaced(effect.constant)};
    } else if (effect.conditional || in_condition_) {
      skip_instruction();
    } else {
      break;
    }
  }
  lose_track();
  return {address, size, value, store, {.instruction = block_->address}};
}

Origin Flow::origin_of_fault() {
  for (; next_ != end_; ++next_) {
    if (next_->is_access()) {
      return next_->follows ? pointer_ : pointer_of(*next_);
    }
    apply(*next_);
  }
  return thread.origins[kProgramCounter];
}

bool Flow::is_dead(const Origin& pointer) const {
  if (pointer.base == 0 ||
      pointer.detail == thread.origins[kStackPointer].detail) {
    return false;
  }
  const Shadow::Word* slot = shadow.find(pointer.base);
  return slot == nullptr || slot->frame != pointer.detail;
}

/// Ends the frames that the stack pointer has left, and blanks what it has
/// newly taken in, so that a dead local passes for nothing.
void Flow::follow_stack() {
  const std::uint32_t sp = registers_[kStackPointer];
  const std::uint32_t before = std::exchange(thread.sp, sp);
  if (before - sp <= kLargestFrame) {
    for (std::uint32_t at = sp; at < before; at += 4) {
      shadow[at] = {.blank = true};
    }
    return;
  }
  Origin& frame = thread.origins[kStackPointer];
  while (frame.base != 0 && frame.base < sp) {
    Shadow::Word& slot = shadow[frame.base];
    frame = slot.frame == frame.detail ? slot.origin : kUnknownFrame;
    slot = {.blank = true};
  }
}

bool Flow::is_on_stack(const Access& access) const {
  return access.pointer.kind == Kind::kStack ||
         access.address - registers_[kStackPointer] < kSpillReach;
}

void Flow::note_store(const Access& access, Shadow::Word& word) {
  const Effect& effect = access.effect;
  const Origin& source = thread.origins[effect.target];
  word.value = access.value;
  if (effect.moves_stack) {
    thread.sp = std::min(thread.sp, access.address);
    word = {.origin = source,
            .value = access.value,
            .was = access.value,
            .saved = effect.target};
    if (effect.target == kLinkRegister) {
      word.frame = ++frames_;
      word.origin = std::exchange(
          thread.origins[kStackPointer],
          {.kind = Kind::kStack, .base = access.address, .detail = frames_});
    }
  } else if (word.frame != 0) {
    return;  // Its origin is the frame before.
  } else if (access.size < 4 ||
             (thread.allocating && access.pointer.kind != Kind::kStack)) {
    word.origin = {};  // An allocator's pointers go from one block to the next.
  } else if (is_on_stack(access)) {
    word.origin = source;
  } else {
    word.origin = source.kind == Kind::kNumber
                      ? Origin()
                      : program_.settle(source, access.value);
  }
}

Origin Flow::stored_origin(const Access& access,
                           const Shadow::Word* word) const {
  const Effect& effect = access.effect;
  if (effect.left == kNoRegister) {
    return program_.origin_of(access.value, effect.instruction, access.address);
  }
  const bool known = word != nullptr && word->value == access.value &&
                     word->frame == 0 && !word->blank;
  if (known && word->origin.kind != Kind::kUnknown) {
    return word->origin;
  }
  if (!program_.is_data(access.value)) {
    return known && is_on_stack(access) ? word->origin : Origin();
  }
  const Origin origin = program_.guess(access.value);
  // A switch of tasks or a `longjmp` loads whatever the registers held.
  return is_on_stack(access) || effect.follows ||
                 (next_ != end_ && next_->follows && next_->is_access())
             ? origin
             : program_.settle(origin, access.value);
}

void Flow::note_load(const Access& access, const Origin& origin) {
  assign(access.effect, origin);
}

Culprit Flow::culprit(const Access& access) const {
  return {access.effect.instruction, thread.entry, thread.link,
          access.pointer.kind == Kind::kStack ? access.pointer.owner : 0};
}

/// At the start of a handler. One that follows another at once interrupts
/// nothing new.
void Flow::suspend() {
  const std::uint32_t code = registers_[kLinkRegister];
  const std::uint32_t frame = (code & kOnProcessStack) != 0
                                  ? core_.registers().process_sp
                                  : registers_[kStackPointer];
  const std::uint32_t status =
      core_.word_at(frame + kStackedStatus).value_or(0);
  if ((status & kExceptionNumber) != exception_) {
    return;
  }
  const std::uint32_t sp =
      frame + ((code & kWithoutFloats) != 0 ? kBasicFrame : kFloatingFrame) +
      ((status & kWasRealigned) != 0 ? 4 : 0);
  std::erase_if(waiting_, [&](const Waiting& waiting) {
    return waiting.registers[kStackPointer] == sp;
  });
  if (waiting_.size() == kMostWaiting) {
    waiting_.erase(waiting_.begin());
  }
  Waiting& waiting =
      waiting_.emplace_back(Waiting{.thread = thread,
                                    .exception = exception_,
                                    .resumption = frame + kStackedPc});
  std::copy_n(registers_, kProgramCounter, waiting.registers.begin());
  waiting.registers[kStackPointer] = sp;
  waiting.registers[kLinkRegister] =
      core_.word_at(frame + kStackedLink).value_or(0);
  for (std::uint32_t at = 0; at < kBasicFrame; at += 4) {
    shadow[frame + at] = {};
  }
}

/// A thread is known by its stack pointer, so no RTOS need be known.
std::uint32_t Flow::switch_thread() {
  const auto found = std::ranges::find_if(waiting_, [&](const Waiting& one) {
    return one.registers[kStackPointer] == registers_[kStackPointer] &&
           one.exception == core_.exception();
  });
  std::uint32_t resumption = 0;
  if (found != waiting_.end()) {
    thread = found->thread;
    for (std::uint8_t number = 0; number < kProgramCounter; ++number) {
      if (found->registers[number] != registers_[number]) {
        thread.origins[number] = program_.guess(registers_[number]);
      }
    }
    resumption = found->resumption;
    waiting_.erase(found);
  } else if (core_.exception() != 0 &&
             registers_[kLinkRegister] >= kLowestExceptionReturn) {
    suspend();
    thread = {};
    thread.origins[kStackPointer] = kUnknownFrame;
  } else {
    start_afresh();
  }
  exception_ = core_.exception();
  return resumption;
}

void Flow::cross_functions() {
  const Functions::Function& function = block_->function;
  const bool entered = block_->address == function.start;
  const bool returned = std::exchange(thread.returned, false);
  for (std::uint8_t number = 0; number < kArguments && (entered || returned);
       ++number) {
    Origin& origin = thread.origins[number];
    Thread::Unsettled& before = thread.unsettled[number];
    if (entered && function.takes_arguments) {
      if (origin.kind == Kind::kAddress) {
        before = {origin, registers_[number]};
      }
      origin = program_.settle(origin, registers_[number]);
    } else if (origin.kind == Kind::kGlobal) {
      // It may have been no argument, but an anchor that the callee left alone.
      origin = before.value == registers_[number]
                   ? before.origin
                   : Origin::address(registers_[number]);
    }
  }
  if (!function.shared) {
    thread.entry = thread.link = 0;
  } else if (thread.entry == 0 && entered) {
    thread.entry = function.start;
    thread.link = registers_[kLinkRegister];
  }
}

std::uint32_t Flow::enter(std::uint32_t address) {
  finish_block();
  const std::uint32_t resumption =
      exception_ != core_.exception() ? switch_thread() : 0;
  follow_stack();
  block_ = program_.block(address);
  next_ = block_->effects.all.data();
  end_ = next_ + block_->effects.all.size();
  in_condition_ = thread.in_condition;
  cross_functions();
  return resumption;
}

}  // namespace ringside::firmware
