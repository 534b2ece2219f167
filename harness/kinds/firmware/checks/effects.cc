// Encodings are from the ARMv7-M Architecture Reference Manual, chapter A5.

#include "harness/kinds/firmware/checks/effects.h"

#include <bit>
#include <utility>

#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

namespace thumb = image::thumb;
using thumb::field;
using Bits = std::uint32_t;

/// The operations of the 32-bit data-processing instructions (A5.3.1).
enum Operation : Bits {
  kBic = 1,
  kOrr = 2,
  kOrn = 3,
  kAdd = 8,
  kSub = 13,
  kRsb = 14
};

constexpr Bits kLargestAlignment = 64;

/// ThumbExpandImm (A5.3.2).
Bits expand(Bits twelve) {
  constexpr Bits kRepeats[] = {1, 0x0001'0001, 0x0100'0100, 0x0101'0101};
  return twelve < 0x400
             ? (twelve & 0xff) * kRepeats[twelve >> 8]
             : std::rotr(0x80 | (twelve & 0x7f), static_cast<int>(twelve >> 7));
}

class Decoder {
 public:
  Effects decode(proxy::ByteView code, Bits address) && {
    for (std::size_t at = 0; at < code.size();) {
      op_ = thumb::halfword(code, at);
      op2_ = thumb::halfword(code, at + 2);
      address_ = address + at;
      conditional_ = governed_ > 0;
      governed_ -= conditional_ ? 1 : 0;
      accessed_ = false;
      thumb::is_wide(op_) ? wide() : narrow();
      at += thumb::is_wide(op_) ? 4 : 2;
    }
    effects_.ends_in_condition = governed_ > 0;
    return std::move(effects_);
  }

 private:
  [[nodiscard]] Bits first(int low, int width = 1) const {
    return field(op_, low, width);
  }
  [[nodiscard]] Bits second(int low, int width = 1) const {
    return field(op2_, low, width);
  }
  [[nodiscard]] bool is(Bits mask, Bits bits) const {
    return (op_ & mask) == bits;
  }

  Effect& add(Effect::Kind kind, Bits target, Bits left = kNoRegister,
              Bits right = kNoRegister, Bits shift = 0) {
    const auto source = [](Bits number) {
      return static_cast<std::uint8_t>(number == kProgramCounter ? kNoRegister
                                                                 : number);
    };
    return effects_.all.emplace_back(
        Effect{.kind = kind,
               .target = static_cast<std::uint8_t>(target),
               .left = source(left),
               .right = source(right),
               .shift = static_cast<std::uint8_t>(shift),
               .conditional = conditional_,
               .follows = accessed_,
               .instruction = address_});
  }
  /// In these encodings, the PC as a target means that there is none.
  void compute(Bits target, Bits left = kNoRegister, Bits right = kNoRegister) {
    if (target != kProgramCounter) {
      add(Effect::Kind::kCompute, target, left, right);
    }
  }
  void set(Bits target, Bits value) {
    add(Effect::Kind::kSet, target).constant = value;
  }
  void offset(Bits target, Bits left, Bits by) {
    add(Effect::Kind::kOffset, target, left).constant = by;
  }
  /// Some number less `source`. A loop that goes through two buffers with one
  /// counter starts from that.
  void negate(Bits target, Bits source) {
    add(Effect::Kind::kSubtract, target, kNoRegister, source);
  }
  void call() {
    effects_.calls = true;
    compute(kLinkRegister);
  }

  Effect& access(Bits load, Bits size, Bits target, Bits base, Bits by) {
    Effect& effect = add(load != 0 ? Effect::Kind::kLoad : Effect::Kind::kStore,
                         target, base);
    effect.size = std::min<Bits>(size, 4);  // More is undefined.
    effect.constant = by + (base == kProgramCounter ? (address_ + 4) & ~3U : 0);
    accessed_ = true;
    return effect;
  }
  void indexed(Bits load, Bits size, Bits target, Bits base, Bits index,
               Bits shift) {
    Effect& effect = access(load, size, target, base, 0);
    effect.right = index != kProgramCounter ? index : kNoRegister;
    effect.shift = shift;
  }
  /// After the accesses of an instruction that moves its base.
  void write_back(Bits base, Bits by) {
    for (auto effect = effects_.all.rbegin();
         effect != effects_.all.rend() && effect->instruction == address_;
         ++effect) {
      effect->moves_stack = base == kStackPointer;
    }
    offset(base, base, by);
  }
  void multiple(Bits load, Bits base, Bits list, bool down, bool moves) {
    const Bits bytes = 4 * std::popcount(list);
    for (Bits at = down ? -bytes : 0; list != 0; list &= list - 1, at += 4) {
      access(load, 4, std::countr_zero(list), base, at);
    }
    if (moves) {
      write_back(base, down ? -bytes : bytes);
    }
  }

  void narrow() {
    if (op_ < 0x4000) {
      narrow_arithmetic();
    } else if (is(0xfc00, 0x4000)) {
      constexpr Bits kTests = 1 << 8 | 1 << 10 | 1 << 11;  // TST, CMP, CMN
      constexpr Bits kNegations = 1 << 9 | 1 << 15;        // RSB, MVN
      if ((kNegations >> first(6, 4) & 1) != 0) {
        negate(first(0, 3), first(3, 3));
      } else if ((kTests >> first(6, 4) & 1) == 0) {
        compute(first(0, 3), first(0, 3), first(3, 3));
      }
    } else if (is(0xfc00, 0x4400)) {
      high_registers();
    } else if (op_ < 0xa000) {
      narrow_access();
    } else if (is(0xf000, 0xa000)) {  // ADR, and ADD from SP
      offset(first(8, 3), first(11) != 0 ? kStackPointer : kNoRegister,
             4 * first(0, 8));
    } else if (is(0xf000, 0xb000)) {
      miscellaneous();
    } else if (is(0xf000, 0xc000)) {
      multiple(first(11), first(8, 3), first(0, 8), false,
               first(11) == 0 || first(static_cast<int>(first(8, 3))) == 0);
    } else {
      effects_.branches_back |= first(is(0xf000, 0xd000) ? 7 : 10) != 0;
    }
  }

  void narrow_arithmetic() {
    const Bits target = first(0, 3);
    const Bits left = first(3, 3);
    if (is(0xffc0, 0)) {
      offset(target, left, 0);
    } else if (is(0xf800, 0)) {
      add(Effect::Kind::kShift, target, left, kNoRegister, first(6, 5));
    } else if (op_ < 0x1800) {
      compute(target, left);
    } else if (is(0xfc00, 0x1800)) {
      add(first(9) != 0 ? Effect::Kind::kSubtract : Effect::Kind::kAdd, target,
          left, first(6, 3));
    } else if (is(0xfc00, 0x1c00)) {
      offset(target, left, first(9) != 0 ? -first(6, 3) : first(6, 3));
    } else if (is(0xf800, 0x2000)) {
      set(first(8, 3), first(0, 8));
    } else if (is(0xf000, 0x3000)) {
      offset(first(8, 3), first(8, 3),
             first(11) != 0 ? -first(0, 8) : first(0, 8));
    }
  }

  void high_registers() {
    const Bits target = first(7) << 3 | first(0, 3);
    if (is(0xff00, 0x4400)) {
      add(Effect::Kind::kAdd, target, target, first(3, 4));
    } else if (is(0xff00, 0x4600)) {
      offset(target, first(3, 4), 0);
    } else if (is(0xff00, 0x4700)) {  // BX, BLX
      offset(kProgramCounter, first(3, 4), 0);
      if (first(7) != 0) {
        call();
      }
    }
  }

  void narrow_access() {
    if (is(0xf800, 0x4800)) {
      access(1, 4, first(8, 3), kProgramCounter, 4 * first(0, 8));
    } else if (is(0xf000, 0x5000)) {
      constexpr Bits kSizes[] = {4, 2, 1, 1, 4, 2, 1, 2};
      indexed(first(9, 3) >= 3 ? 1 : 0, kSizes[first(9, 3)], first(0, 3),
              first(3, 3), first(6, 3), 0);
    } else if (is(0xf000, 0x9000)) {
      access(first(11), 4, first(8, 3), kStackPointer, 4 * first(0, 8));
    } else {
      constexpr Bits kSizes[] = {4, 1, 2};
      const Bits size = kSizes[first(12, 4) - 6];
      access(first(11), size, first(0, 3), first(3, 3), size * first(6, 5));
    }
  }

  void miscellaneous() {
    if (is(0xff00, 0xb000)) {
      const Bits bytes = 4 * first(0, 7);
      offset(kStackPointer, kStackPointer, first(7) != 0 ? -bytes : bytes);
    } else if (is(0xf700, 0xb200)) {  // Extensions and reversals
      compute(first(0, 3), first(3, 3));
    } else if (is(0xfe00, 0xb400)) {
      multiple(0, kStackPointer, first(0, 8) | first(8) << kLinkRegister, true,
               true);
    } else if (is(0xfe00, 0xbc00)) {
      multiple(1, kStackPointer, first(0, 8) | first(8) << kProgramCounter,
               false, true);
    } else if (is(0xff00, 0xbf00) && first(0, 4) != 0) {  // IT
      governed_ = 4 - std::countr_zero(op_);
    }
  }

  void wide() {
    if (is(0xfe40, 0xe800)) {
      multiple(first(4), first(0, 4), op2_, first(8) != 0, first(5) != 0);
    } else if (is(0xff60, 0xe840)) {
      exclusive();
    } else if (is(0xfe40, 0xe840)) {
      dual();
    } else if (is(0xfe00, 0xea00)) {
      shifted_register();
    } else if (is(0xec00, 0xec00)) {
      coprocessor();
    } else if (is(0xf800, 0xf000)) {
      second(15) != 0 ? control() : with_constant();
    } else if (is(0xfe00, 0xf800)) {
      wide_access();
    } else {
      registers_only();
    }
  }

  /// Also table branches, and loads and stores that acquire and release.
  void exclusive() {
    const Bits load = first(4);
    const bool word = first(7) == 0;
    const Bits size = word ? 4 : 1 << second(4, 2);
    if (!word && second(5, 3) == 0) {  // TBB, TBH
      indexed(1, size, kNoRegister, first(0, 4), second(0, 4), second(4));
      effects_.all.back().constant =
          first(0, 4) == kProgramCounter ? address_ + 4 : 0;
      return;
    }
    if (load == 0 && (word || second(6) != 0)) {
      compute(second(word ? 8 : 0, 4));
      conditional_ = true;
    }
    if (second(12, 4) != kProgramCounter) {
      access(load, size, second(12, 4), first(0, 4),
             word ? 4 * second(0, 8) : 0);
    }
  }

  void dual() {
    constexpr Bits kSecureGateway = 0xe97f;
    if (op_ == kSecureGateway) {
      return;
    }
    const Bits by = first(7) != 0 ? 4 * second(0, 8) : -4 * second(0, 8);
    const Bits at = first(8) != 0 ? by : 0;
    access(first(4), 4, second(12, 4), first(0, 4), at);
    access(first(4), 4, second(8, 4), first(0, 4), at + 4);
    if (first(5) != 0) {
      write_back(first(0, 4), by);
    }
  }

  void shifted_register() {
    const Bits target = second(8, 4);
    const Bits left = first(0, 4);
    const Bits right = second(0, 4);
    const Bits operation = first(5, 4);
    const bool plain = second(4, 2) == 0 && second(15) == 0;
    const Bits shift =
        plain ? second(12, 3) << 2 | second(6, 2) : Effect::kScaled;
    if (target == kProgramCounter) {
      return;
    }
    if (operation == kOrr && left == kProgramCounter && plain) {
      add(shift == 0 ? Effect::Kind::kOffset : Effect::Kind::kShift, target,
          right, kNoRegister, shift);
    } else if (operation == kAdd || operation == kSub) {
      add(operation == kAdd ? Effect::Kind::kAdd : Effect::Kind::kSubtract,
          target, left, right, shift);
    } else if (operation == kRsb) {
      negate(target, left);
    } else if (operation == kOrn && left == kProgramCounter && shift == 0) {
      negate(target, right);
    } else {
      compute(target, left, right);
    }
  }

  void with_constant() {
    const Bits target = second(8, 4);
    const Bits left = first(0, 4);
    const Bits twelve = first(10) << 11 | second(12, 3) << 8 | second(0, 8);
    const Bits operation = first(9) == 0 ? first(5, 4) : ~0U;
    if (target == kProgramCounter) {
      return;
    }
    if (is(0xfb70, 0xf240)) {  // MOVW, MOVT
      add(first(7) != 0 ? Effect::Kind::kSetTop : Effect::Kind::kSet, target,
          target)
          .constant = left << 12 | twelve;
    } else if (is(0xfbf0, 0xf200) || is(0xfbf0, 0xf2a0)) {  // ADDW, SUBW
      offset(target, left, first(7) != 0 ? -twelve : twelve);
    } else if ((operation == kOrr || operation == kOrn) &&
               left == kProgramCounter) {
      set(target, operation == kOrr ? expand(twelve) : ~expand(twelve));
    } else if (operation == kAdd || operation == kSub) {
      offset(target, left,
             operation == kAdd ? expand(twelve) : -expand(twelve));
    } else if (operation == kRsb) {
      negate(target, left);
    } else if (operation == kBic && twelve < kLargestAlignment) {
      add(Effect::Kind::kAlign, target, left);
    } else {
      compute(target, left);
    }
  }

  void control() {
    constexpr Bits kStackSelectors = 1 << 8 | 1 << 9 | 1 << 20;
    if (thumb::is_bl(op_, op2_)) {
      call();
    } else if (second(12) != 0 || first(7, 3) != 7) {
      effects_.branches_back |= second(12) == 0 && first(10) != 0;
    } else if (is(0xffe0, 0xf3e0)) {  // MRS
      compute(second(8, 4));
    } else if (is(0xffe0, 0xf380) &&  // MSR, to MSP, PSP or CONTROL
               (kStackSelectors >> second(0, 5) & 1) != 0) {
      compute(kStackPointer);
    }
  }

  void wide_access() {
    const Bits load = first(4);
    const Bits size = 1 << first(5, 2);
    const Bits target = second(12, 4);
    const Bits base = first(0, 4);
    if (size > 4 || (target == kProgramCounter && size < 4)) {  // A hint
      return;
    }
    if (first(7) != 0 || base == kProgramCounter) {
      access(load, size, target, base,
             first(7) != 0 ? second(0, 12) : -second(0, 12));
    } else if (second(11) == 0) {
      indexed(load, size, target, base, second(0, 4), second(4, 2));
    } else {
      const Bits by = second(9) != 0 ? second(0, 8) : -second(0, 8);
      access(load, size, target, base, second(10) != 0 ? by : 0);
      if (second(8) != 0) {
        write_back(base, by);
      }
    }
  }

  void coprocessor() {
    if (is(0xeff0, 0xec50)) {  // To two of the core's registers
      compute(second(12, 4));
      compute(first(0, 4));
    } else if (is(0xef10, 0xee10) && second(4) != 0) {  // To one
      compute(second(12, 4));
    } else if (is(0xee00, 0xec00) && first(7, 2) != 0 && second(9, 3) == 5) {
      floating_access();
    } else if (is(0xee20, 0xec20) && first(0, 4) != kStackPointer) {
      compute(first(0, 4));  // A vector's, which no tracer sees
    }
  }

  void floating_access() {
    const bool single = first(8) != 0 && first(5) == 0;
    const Bits by = first(7) != 0 ? 4 * second(0, 8) : -4 * second(0, 8);
    const Bits words = single ? 1 + second(8) : second(0, 8) & ~second(8);
    for (Bits i = 0; i < words; ++i) {
      access(first(4), 4, kNoRegister, first(0, 4),
             (first(8) != 0 ? by : 0) + 4 * i);
    }
    if (first(5) != 0) {
      write_back(first(0, 4), by);
    }
  }

  void registers_only() {
    const Bits target = second(8, 4);
    const Bits addend = second(12, 4);
    const bool extends_and_adds = is(0xffa0, 0xfa00) && second(7) != 0;
    const bool accumulates =
        is(0xfff0, 0xfb10) || (is(0xfff0, 0xfb00) && second(4, 4) == 0);
    if (extends_and_adds) {
      add(Effect::Kind::kAdd, target, first(0, 4), second(0, 4),
          Effect::kScaled);
    } else if (accumulates && addend != kProgramCounter) {
      add(Effect::Kind::kAdd, target, addend, second(0, 4), Effect::kScaled);
    } else {
      compute(target, first(0, 4), second(0, 4));
      if (is(0xff80, 0xfb80)) {  // A result of 64 bits
        compute(addend);
      }
    }
  }

  Effects effects_;
  Bits op_ = 0;
  Bits op2_ = 0;
  Bits address_ = 0;
  int governed_ = 0;
  bool conditional_ = false;
  bool accessed_ = false;
};

}  // namespace

Effects effects_of(proxy::ByteView code, std::uint32_t address) {
  return Decoder().decode(code, address);
}

}  // namespace ringside::firmware
