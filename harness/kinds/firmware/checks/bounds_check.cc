#include "harness/kinds/firmware/checks/bounds_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/kinds/firmware/checks/overwrites.h"
#include "harness/kinds/firmware/config/regions.h"
#include "harness/kinds/firmware/engine/doubts.h"

namespace ringside::firmware {
namespace {

using Kind = Origin::Kind;
using proxy::firmware::Checks;

/// How far from a pointer its fields and elements are taken to lie.
constexpr std::uint32_t kReach = 0x1'0000;
/// newlib's string functions load up to two pairs of words at a time.
constexpr std::uint32_t kReadAhead = 16;
/// An exception's frame, and little else.
constexpr std::uint32_t kSmallestStack = 64;
/// It bounds the cost of a checkpoint. Later damage is not followed.
constexpr std::size_t kMostDamages = 2048;

/// A few flags side by side may look like an address too.
bool holds_pointer(const Core& core, const Program& program,
                   std::uint32_t address) {
  const Globals::Global* global = program.globals.at(address);
  return (global == nullptr || global->holds(address + 3)) &&
         program.is_pointer(core.word_at(address).value_or(0));
}

}  // namespace

std::size_t BoundsCheck::bytes() const {
  return sizeof *this + flow_.shadow.bytes() + overruns_.bytes() +
         flow_.waiting().size() * sizeof(Flow::Waiting) +
         damages_.size() * sizeof(Damage);
}

void BoundsCheck::report(Violation found) {
  if (!violation) {
    violation = suspicion ? *suspicion : std::move(found);
    core_.qemu().pause();
  }
}

Damage BoundsCheck::damage_by(Damage::Kind kind, const Access& access) const {
  return {.kind = kind,
          .by = flow_.culprit(access),
          .address = access.address,
          .size = access.size,
          .store = access.store};
}

const Damage* BoundsCheck::damage_behind(const Origin& pointer,
                                         std::uint32_t address) const {
  return pointer.kind == Kind::kCorrupt &&
                 address - pointer.detail + kReach < 2 * kReach
             ? &damages_[pointer.base]
             : nullptr;
}

Origin BoundsCheck::taint(const Damage& damage, std::uint32_t value) {
  if (damages_.size() == kMostDamages) {
    return {};
  }
  damages_.push_back(damage);
  return {.kind = Kind::kCorrupt,
          .base = static_cast<std::uint32_t>(damages_.size() - 1),
          .detail = value};
}

/// The core stacks and unstacks an exception's frame with no store or load that
/// a tracer sees.
std::optional<Damage> BoundsCheck::changed_resumption(
    std::uint32_t address) const {
  const Shadow::Word* word = flow_.shadow.find(address);
  if (word == nullptr || !word->overwritten) {
    return std::nullopt;
  }
  const std::uint32_t value = core_.word_at(address).value_or(0);
  return value != word->was
             ? std::optional(Damage{Damage::Kind::kReturnAddress, word->by,
                                    address, word->was, value})
             : std::nullopt;
}

std::optional<Violation> BoundsCheck::blame(std::uint32_t address) const {
  if (stray_ && stray_address_ == address) {
    return describe(*stray_);
  }
  if (const Damage* damage =
          damage_behind(Flow(flow_).origin_of_fault(), address)) {
    return describe(*damage);
  }
  for (const Flow::Waiting& waiting : flow_.waiting()) {
    if (const auto damage = changed_resumption(waiting.resumption);
        damage && (damage->value & ~1U) == address) {
      return describe(*damage);
    }
  }
  const bool still_reading =
      last_overread_ && last_overread_->by.link == flow_.thread.link &&
      address - last_overread_->address + kReadAhead <= 2 * kReadAhead;
  return still_reading ? std::optional(describe(*last_overread_))
                       : std::nullopt;
}

void BoundsCheck::follow_allocator() {
  std::optional<Heap::Call>& call = flow_.thread.allocating;
  const bool was_allocating = call && call->size;
  const std::uint32_t address = flow_.block().address;
  const std::uint32_t* registers = core_.live_registers();
  // An entry of the allocator's that is not known has handed it out again.
  for (std::uint8_t number = 0; number < 2 && !call; ++number) {
    if (const Kind kind = flow_.thread.origins[number].kind;
        kind == Kind::kGlobal || kind == Kind::kAddress) {
      heap_.blocks.erase(registers[number]);
    }
  }
  // Another task may be in the allocator too, so each keeps its own call.
  heap_.call = call;
  auto misuse = program_.heap.at_block(heap_, address, registers);
  call = std::exchange(heap_.call, std::nullopt);
  if (misuse) {
    report(attribute(program_.functions, std::move(misuse->what),
                     std::move(misuse->detail),
                     {address, address, registers[kLinkRegister]}));
  } else if (call && !call->size) {
    // That task may be given the block before this call returns.
    if (const auto old = heap_.blocks.find(std::exchange(call->freed, 0));
        old != heap_.blocks.end()) {
      old->second.freed = true;
    }
  } else if (was_allocating && !call && registers[0] != 0) {
    flow_.thread.origins[0] = {.kind = Kind::kHeap,
                               .base = registers[0],
                               .detail = heap_.blocks[registers[0]].size};
  }
}

void BoundsCheck::check_jump(std::uint32_t address) {
  const Origin jump = std::exchange(flow_.thread.origins[kProgramCounter], {});
  if (jump.kind != Kind::kCorrupt || (jump.detail & ~1U) != address) {
    return;
  }
  if (!program_.is_entry(jump.detail) && !program_.follows_call(jump.detail)) {
    report(describe(damages_[jump.base]));
  } else if (!suspicion) {
    suspicion = describe(damages_[jump.base]);
  }
}

void BoundsCheck::block(std::uint32_t address) {
  if (const std::uint32_t resumption = flow_.enter(address); resumption != 0) {
    if (const auto damage = changed_resumption(resumption)) {
      report(describe(*damage));
    }
  }
  check_jump(address);
  if (flow_.thread.allocating || flow_.block().enters_allocator) {
    follow_allocator();
  }
  if (!flow_.thread.stack) {
    flow_.thread.stack = stack_at(core_.live_registers()[kStackPointer]);
  }
}

bool BoundsCheck::may_read_ahead(const Access& access,
                                 std::uint32_t end) const {
  return !access.store && access.size > 1 &&
         flow_.block().function.reads_ahead &&
         access.address - end + kReadAhead < 2 * kReadAhead;
}

Flow::Stack BoundsCheck::stack_at(std::uint32_t sp) const {
  if (const auto* block = heap_.block_at(sp - 1);
      block != nullptr && !block->second.freed) {
    return {block->first};
  }
  const Globals::Global* global = program_.globals.at(sp - 1);
  // The engine watches the stack that has a limit.
  return global != nullptr && global->size >= kSmallestStack &&
                 !global->holds(core_.config().stack_limit.value_or(0))
             ? Flow::Stack{global->start, global}
             : Flow::Stack();
}

void BoundsCheck::check_stack(const Access& access) {
  const Flow::Stack stack = flow_.thread.stack.value_or(Flow::Stack());
  const std::uint32_t sp = core_.live_registers()[kStackPointer];
  // An array may only reserve a least size, with free memory below it.
  if (!access.store || access.address >= stack.start ||
      (!access.effect.moves_stack && access.address < sp) ||
      (stack.global != nullptr &&
       program_.globals.at(access.address) == nullptr)) {
    return;
  }
  report({.what = fmt::format(
              "{} {}", kStackOverrun,
              stack.global != nullptr ? stack.global->name : "of a task"),
          .by = {stack.start},
          .detail = fmt::format("a write of {} at {:#010x}, below the stack "
                                "that starts at {:#010x}",
                                access.size, access.address, stack.start),
          .instruction = access.effect.instruction});
}

void BoundsCheck::note_overrun(const Damage& damage) {
  if (damage.store || checks_ == Checks::kReads) {
    Violation found = describe(damage);
    found.is_overrun = true;
    if (core_.feed().find(found.by.name(),
                          proxy::firmware::Stream::kTolerated) == nullptr) {
      report(std::move(found));
    } else if (!suspicion && damage.store &&
               holds_pointer(core_, program_, damage.address & ~3U)) {
      suspicion = std::move(found);
    }
    return;
  }
  last_overread_ = damage;
  if (!overread && !suspicion) {
    overread = describe(damage);
  }
}

std::optional<Damage> BoundsCheck::check_heap(const Access& access) {
  const Origin& pointer = access.pointer;
  const auto found = heap_.blocks.find(pointer.base);
  if (flow_.thread.allocating || found == heap_.blocks.end()) {
    return std::nullopt;
  }
  const auto& [start, block] = *found;
  // What lies before a block is the allocator's, and some code reads it. The
  // block may also have grown in its place, or been handed out again.
  if (!block.freed &&
      (fits(access, start, std::max(block.size, pointer.detail)) ||
       (!access.store && access.address < start) ||
       may_read_ahead(access, start + block.size))) {
    return std::nullopt;
  }
  Damage damage = damage_by(Damage::Kind::kHeapOverrun, access);
  damage.block_start = start;
  damage.block = block;
  block.freed ? report(describe(damage)) : note_overrun(damage);
  return damage;
}

std::optional<Damage> BoundsCheck::check_frame(const Access& access) {
  const Origin& pointer = access.pointer;
  if (access.effect.left == kStackPointer && !pointer.indexed) {
    check_stack(access);
    return std::nullopt;
  }
  std::optional<Damage> damage;
  if (flow_.is_dead(pointer)) {
    if (pointer.base - access.address - 1 < kLargestFrame) {
      damage = damage_by(Damage::Kind::kDeadFrame, access);
    }
  } else if (access.store && (access.address & ~3U) == pointer.base &&
             pointer.base != 0) {
    damage = damage_by(Damage::Kind::kFrameOverrun, access);
  } else {
    check_stack(access);
  }
  if (damage && access.store) {
    report(describe(*damage));
  }
  return damage;
}

std::optional<Damage> BoundsCheck::check_global(const Access& access) {
  const auto overrun = overruns_.check(access, flow_.shadow);
  if (!overrun ||
      may_read_ahead(access, overrun->global->start + overrun->global->size)) {
    return std::nullopt;
  }
  Damage damage = damage_by(Damage::Kind::kGlobalOverrun, access);
  damage.address = overrun->address;
  damage.global = overrun->global;
  if (access.store || overrun->walked || damage.by.entry != 0) {
    note_overrun(damage);
  }
  return damage;
}

/// An image that is linked elsewhere has no use for the flash at 0, except to
/// read its vectors, by a constant or by VTOR. A handler may only have come
/// before its data was set up.
std::optional<Damage> BoundsCheck::check_null(const Access& access) {
  if (access.store || access.address >= kNullReach ||
      !access.pointer.was_null || core_.exception() != 0) {
    return std::nullopt;
  }
  const auto* region =
      firmware_config::region_at(core_.config().regions, access.address);
  if (region == nullptr ||
      region->kind != firmware_config::Region::Kind::kAlias ||
      core_.is_ram(access.address)) {
    return std::nullopt;
  }
  const Damage damage = damage_by(Damage::Kind::kThroughNull, access);
  if (checks_ == Checks::kNulls) {
    report(describe(damage));
  } else if (!null_read && !suspicion) {
    null_read = describe(damage);
  }
  return damage;
}

/// Pools of packets are no heap, but their counts tell what is free.
void BoundsCheck::check_references(const Access& access) {
  if (!flow_.block().function.drops_reference) {
    return;
  }
  const std::uint32_t all_ones = ~0U >> (32 - 8 * access.size);
  if (access.pointer.kind != Kind::kStack &&
      (access.value & all_ones) == all_ones &&
      proxy::load_le(core_.bytes_at(access.address, access.size)) == 0) {
    report(attribute(
        program_.functions, kDoubleFree,
        fmt::format("the count of references at {:#010x} was 0 already",
                    access.address),
        flow_.culprit(access)));
  }
}

std::optional<Damage> BoundsCheck::check_bounds(const Access& access) {
  switch (access.pointer.kind) {
    case Kind::kStack:
      return check_frame(access);
    case Kind::kHeap:
      return check_heap(access);
    case Kind::kGlobal:
    case Kind::kAddress:
      return check_global(access);
    default:
      return check_null(access);
  }
}

Origin BoundsCheck::origin_of_word(const Access& access) {
  const Shadow::Word* word =
      access.address % 4 == 0 ? flow_.shadow.find(access.address) : nullptr;
  if (access.value == 0) {
    null_was_set = word != nullptr && word->ever_set;
  }
  if (word == nullptr || word->lanes == 0) {
    return flow_.stored_origin(access, word);
  }
  Damage damage{Damage::Kind::kPointer, word->by, access.address, word->was,
                access.value};
  // A new thread pops what was stored for it, perhaps over a dead one's frames.
  if (flow_.knows_frame() && is_smashed(access, *word)) {
    damage.kind = word->frame != 0 ? Damage::Kind::kReturnAddress
                                   : Damage::Kind::kSavedRegister;
    report(describe(damage));
  } else if (word->frame == 0) {
    // The frame is older than the run, so only now is it known whose it is.
    if (access.effect.moves_stack && damage.by.owner == 0) {
      damage.by.owner = access.effect.instruction;
    }
    Shadow::Word& used = flow_.shadow[access.address];
    if (is_damaged(core_, program_, used, access.value)) {
      used.origin = taint(damage, access.value);
      used.value = access.value;
    } else if (const auto* block = heap_.block_at(access.value)) {
      // Queues copy their pointers a byte at a time.
      if (used.origin.kind == Kind::kUnknown && !flow_.thread.allocating) {
        used.origin = {.kind = Kind::kHeap,
                       .base = block->first,
                       .detail = block->second.size};
        used.value = access.value;
      }
    }
    used.lanes = 0;
    used.overwritten = false;
    word = &used;
  }
  return flow_.stored_origin(access, word);
}

void BoundsCheck::loaded(std::uint32_t address, unsigned size,
                         std::uint32_t value) {
  if (size > 4) {
    loaded(address, 4, value);
    loaded(address + 4, 4, core_.word_at(address + 4).value_or(0));
    return;
  }
  const Access access = flow_.match(address, size, value, false);
  const std::optional<Damage> damage = check_bounds(access);
  Origin origin;
  if (size == 4) {
    origin = origin_of_word(access);
    origin.was_null = origin.was_null || (value == 0 && core_.is_ram(address) &&
                                          !flow_.is_on_stack(access));
    if (damage) {
      origin = taint(*damage, value);
    } else if (damage_behind(access.pointer, address) != nullptr) {
      origin = {
          .kind = Kind::kCorrupt, .base = access.pointer.base, .detail = value};
    }
  }
  flow_.note_load(access, origin);
}

void BoundsCheck::storing(std::uint32_t address, unsigned size,
                          std::uint32_t value) {
  if (size > 4) {
    storing(address, 4, value);
    storing(address + 4, 4, flow_.next_stored());
    return;
  }
  const Access access = flow_.match(address, size, value, true);
  const Origin& pointer = access.pointer;
  const Damage* behind = damage_behind(pointer, address);
  if (behind != nullptr && !suspicion) {
    suspicion = describe(*behind);
  }
  check_bounds(access);
  if (core_.is_ram(address)) {
    check_references(access);
    Shadow::Word& word = flow_.shadow[address];
    if (!access.effect.moves_stack) {
      note_overwrite(core_, program_, access,
                     behind != nullptr ? behind->by : flow_.culprit(access),
                     behind != nullptr, word);
    }
    flow_.note_store(access, word);
  } else if (pointer.kind >= Kind::kAddress &&
             (pointer.indexed || pointer.steps != 0) &&
             (pointer.kind != Kind::kStack || address > flow_.thread.sp)) {
    stray_ = damage_by(Damage::Kind::kStray, access);
    stray_address_ = address;
  }
}

}  // namespace ringside::firmware
