#include "harness/kinds/firmware/image/thumb_scan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <unordered_set>

#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::image {
namespace {

using thumb::field;
using thumb::kPc;
using thumb::sign_extend;

/// Matches a 32-bit instruction, with its first halfword on top.
struct Pattern {
  std::uint32_t mask;
  std::uint32_t bits;
};

constexpr Pattern kWideInV6M[] = {
    {0xf800d000, 0xf000d000},  // BL
    {0xffe0d000, 0xf3808000},  // MSR
    {0xffe0d000, 0xf3e08000},  // MRS
    {0xfff0d000, 0xf3b08000},  // DSB, DMB, ISB
};
constexpr Pattern kFpv5[] = {
    {0xff000f00, 0xee000b00},  // arithmetic on doubles
    {0xff000e10, 0xfe000a00},  // VSEL, VMAXNM, VRINTA, VCVTA and the like
};
constexpr Pattern kV8M[] = {
    {0xffffffff, 0xe97fe97f},  // SG
    {0xfff0f03f, 0xe840f000},  // TT
    {0xffe00f80, 0xe8c00f80},  // LDA, STL
    {0xfff0ff7e, 0xf380880a},  // MSR MSPLIM, MSR PSPLIM
};
constexpr Pattern kV81M[] = {
    {0xff80d001, 0xf000c001},  // DLS, WLS, LE and their vector forms
    {0xfff0c000, 0xea508000},  // CSEL, CSINC, CSINV, CSNEG
};
constexpr Pattern kWideEndsFlow[] = {
    {0xffff8000, 0xe8bd8000},  // POP {..., pc}
    {0xff70f000, 0xf850f000},  // LDR pc
    {0xfff0f000, 0xf7f0a000},  // UDF
    {0xffff0000, 0xffff0000},  // erased flash
};

template <std::size_t N>
bool matches(const Pattern (&patterns)[N], std::uint32_t instruction) {
  return std::any_of(patterns, patterns + N, [&](const Pattern& pattern) {
    return (instruction & pattern.mask) == pattern.bits;
  });
}

/// ThumbExpandImm.
std::uint32_t expand_immediate(std::uint32_t imm12) {
  constexpr std::uint32_t kSpreads[] = {1, 0x00010001, 0x01000100, 0x01010101};
  return imm12 < 0x400 ? (imm12 & 0xff) * kSpreads[imm12 >> 8]
                       : std::rotr(0x80 | (imm12 & 0x7f), imm12 >> 7);
}

/// With flash at 0, any small odd number points into code. So down there, a
/// leaf function counts only after a return or a NOP.
bool begins_function(const Image& image, std::uint32_t address) {
  const proxy::ByteView code = image.bytes_from(address);
  const std::uint32_t before =
      thumb::halfword(image.bytes_from(address - 2), 0);
  const bool after_end = before == thumb::kBxLr || before >> 8 == 0xbd ||
                         before == 0xbf00 || before == 0x46c0;
  return thumb::pushes_lr(code) || ((after_end || address >= 0x10000) &&
                                    thumb::looks_like_function(code));
}

/// Decodes runs of instructions, and tracks which registers hold constants.
class Scanner {
 public:
  Scanner(const Image& image, int call_depth)
      : image_(image), call_depth_(call_depth) {}

  CodeFacts scan(const std::vector<std::uint32_t>& roots) && {
    for (const std::uint32_t root : roots) {
      pending_.push_back({root, 0, {}});
    }
    while (!pending_.empty()) {
      run_ = pending_.front();
      pending_.pop_front();
      conditional_ = 0;
      while (step()) {
      }
    }
    return std::move(facts_);
  }

 private:
  using Value = std::optional<std::uint32_t>;
  struct Run {
    std::uint32_t pc = 0;
    int depth = 0;
    std::array<Value, 16> registers;
  };

  /// This and the decoders return whether the next instruction can follow.
  bool step() {
    const proxy::ByteView code = image_.bytes_from(run_.pc);
    const std::uint32_t first = thumb::halfword(code, 0);
    // Literals are how a run notices that a call did not return.
    if (first == 0 || facts_.literals.contains(run_.pc & ~3U) ||
        !seen_.insert(run_.pc).second) {
      return false;
    }
    ++facts_.instructions;
    const bool conditional = conditional_ > 0;
    conditional_ -= conditional ? 1 : 0;
    const bool is_wide = thumb::is_wide(first);
    const bool continues =
        is_wide ? wide(first, thumb::halfword(code, 2)) : narrow(first);
    run_.pc += is_wide ? 4 : 2;
    return continues || conditional;
  }

  Value& reg(std::uint32_t number) { return run_.registers[number]; }

  Value plus(std::uint32_t number, std::uint32_t addend) {
    return reg(number) ? Value(*reg(number) + addend) : std::nullopt;
  }

  void branch(std::uint32_t target) {
    pending_.push_front({target, run_.depth, run_.registers});
  }

  void jump_through(Value target) {
    if (target && *target % 2 == 1) {
      facts_.jumps.insert(*target - 1);
      branch(*target - 1);
    }
  }

  void call(Value target) {
    if (target && run_.depth < call_depth_) {
      pending_.push_back({*target, run_.depth + 1, {}});
    }
    for (const std::uint32_t scratch : {0, 1, 2, 3, 12}) {
      reg(scratch).reset();
    }
  }

  void load_literal(std::uint32_t number, std::uint32_t offset) {
    const std::uint32_t address = ((run_.pc + 4) & ~3U) + offset;
    reg(number) = image_.word_at(address);
    if (reg(number)) {
      facts_.literals[address] = *reg(number);
      facts_.constants.insert(*reg(number));
    }
  }

  void access(bool is_load, Value address) {
    if (address) {
      (is_load ? facts_.loads : facts_.stores).insert(*address);
    }
  }

  void transfer(bool is_load, std::uint32_t number, Value address) {
    access(is_load, address);
    if (is_load) {
      reg(number).reset();
    }
  }

  void forget(std::uint32_t list) {
    for (; list != 0; list &= list - 1) {
      reg(std::countr_zero(list)).reset();
    }
  }

  bool narrow(std::uint32_t op) {
    const std::uint32_t rd = field(op, 0, 3);
    const std::uint32_t rn = field(op, 3, 3);
    const std::uint32_t high = field(op, 8, 3);
    const std::uint32_t imm5 = field(op, 6, 5);
    const std::uint32_t imm8 = field(op, 0, 8);
    const bool is_load = field(op, 11, 1) == 1;
    if (op < 0x0800) {  // LSLS
      reg(rd) = reg(rn) ? Value(*reg(rn) << imm5) : std::nullopt;
    } else if (op < 0x2000) {  // LSRS, ASRS, ADDS, SUBS
      reg(rd).reset();
    } else if (op < 0x2800) {  // MOVS
      reg(high) = imm8;
    } else if (op >= 0x3000 && op < 0x4000) {  // ADDS, SUBS
      reg(high) = plus(high, op < 0x3800 ? imm8 : -imm8);
    } else if (op >= 0x4000 && op < 0x4800) {
      return narrow_registers(op);
    } else if (op >= 0x4800 && op < 0x5000) {
      load_literal(high, imm8 * 4);
    } else if (op >= 0x5000 && op < 0x6000) {  // register offset
      transfer(op >= 0x5600, rd, plus(rn, reg(field(op, 6, 3)).value_or(0)));
    } else if (op >= 0x6000 && op < 0x9000) {  // word, byte, halfword
      constexpr std::uint32_t kScales[] = {4, 1, 2};
      transfer(is_load, rd, plus(rn, imm5 * kScales[(op >> 12) - 6]));
    } else if (op >= 0x9800 && op < 0xb000) {  // LDR from SP, ADR, ADD to SP
      reg(high).reset();
    } else if (op >= 0xb000 && op < 0xc000) {
      return narrow_miscellaneous(op);
    } else if (op >= 0xc000 && op < 0xd000) {  // STM, LDM
      transfer(is_load, high, reg(high));
      forget(is_load ? imm8 : 0);
    } else if (op >= 0xd000 && op < 0xde00) {
      branch(run_.pc + 4 + sign_extend(imm8 * 2, 9));
    } else if (op >= 0xe000) {
      branch(run_.pc + 4 + sign_extend(field(op, 0, 11) * 2, 12));
      return false;
    }
    return op >> 8 != 0xde;  // UDF
  }

  bool narrow_registers(std::uint32_t op) {
    const std::uint32_t rd = field(op, 7, 1) << 3 | field(op, 0, 3);
    const Value source = reg(field(op, 3, 4));
    switch (op >> 8) {
      case 0x42:  // mostly comparisons
      case 0x45:
        return true;
      case 0x44:  // ADD
        reg(rd).reset();
        return rd != kPc;
      case 0x46:  // MOV
        reg(rd) = source;
        return rd != kPc;
      case 0x47:
        jump_through(source);
        if (field(op, 7, 1) == 0) {  // BX, not BLX
          return false;
        }
        call(std::nullopt);
        return true;
      default:
        reg(field(op, 0, 3)).reset();
        return true;
    }
  }

  bool narrow_miscellaneous(std::uint32_t op) {
    facts_.semihosting_calls += op == thumb::kSemihostingCall ? 1 : 0;
    if ((op & 0xf500) == 0xb100) {  // CBZ, CBNZ
      ++facts_.beyond_v6m;
      branch(run_.pc + 4 + (field(op, 9, 1) << 6 | field(op, 3, 5) << 1));
    } else if (op >> 8 == 0xbf && field(op, 0, 4) != 0) {  // IT
      ++facts_.beyond_v6m;
      conditional_ = 4 - std::countr_zero(op);
    } else if ((op & 0xfe00) == 0xbc00) {  // POP
      forget(op & 0xff);
      return field(op, 8, 1) == 0;
    } else if ((op & 0xf700) == 0xb200) {  // extend, reverse
      reg(field(op, 0, 3)).reset();
    }
    return true;
  }

  bool wide(std::uint32_t first, std::uint32_t second) {
    const std::uint32_t whole = first << 16 | second;
    facts_.beyond_v6m += matches(kWideInV6M, whole) ? 0 : 1;
    facts_.fpv5 += matches(kFpv5, whole) ? 1 : 0;
    facts_.v8m += matches(kV8M, whole) ? 1 : 0;
    facts_.v81m += matches(kV81M, whole) ? 1 : 0;
    if ((whole & 0xf8008000) == 0xf0008000) {
      return wide_control(first, second);
    }
    if ((whole & 0xffffffe0) == 0xe8dff000) {
      branch_through_table(field(second, 4, 1) + 1);
      return false;
    }
    const bool is_load = field(first, 4, 1) == 1;
    if ((first & 0xf800) == 0xf000) {
      wide_immediate(first, second);
    } else if ((first & 0xfe00) == 0xf800) {
      wide_transfer(first, second);
    } else if ((first & 0xfe00) == 0xe800) {  // several registers, or two
      access(is_load, reg(field(first, 0, 4)));
      const std::uint32_t pair = 1 << (second >> 12) | 1 << field(second, 8, 4);
      forget(!is_load ? 0 : field(first, 6, 1) == 1 ? pair : second);
    } else if ((first & 0xec00) == 0xec00) {
      note_float_literal(first, second);
    } else {
      reg(field(second, 8, 4)).reset();
    }
    return !matches(kWideEndsFlow, whole);
  }

  bool wide_control(std::uint32_t first, std::uint32_t second) {
    if (thumb::is_bl(first, second)) {
      const std::uint32_t target = thumb::branch_target(run_.pc, first, second);
      call(target);
      return !reads_table_after_call(target);
    }
    if ((second & 0x5000) == 0x1000) {
      branch(thumb::branch_target(run_.pc, first, second));
      return false;
    }
    if ((second & 0x5000) == 0 && field(first, 7, 3) != 7) {
      branch(
          run_.pc + 4 +
          sign_extend(field(first, 10, 1) << 20 | field(second, 11, 1) << 19 |
                          field(second, 13, 1) << 18 |
                          field(first, 0, 6) << 12 | field(second, 0, 11) << 1,
                      21));
    }
    return !matches(kWideEndsFlow, first << 16 | second);
  }

  /// ARMv6-M compilers put a switch's table after a call to a helper, which
  /// finds it by copying the link register at once.
  [[nodiscard]] bool reads_table_after_call(std::uint32_t target) const {
    const proxy::ByteView code = image_.bytes_from(target);
    return (thumb::halfword(code, 0) & 0xff00) == 0xb400 &&
           (thumb::halfword(code, 2) & 0xfff8) == 0x4670;
  }

  /// TBB and TBH. The table ends where the nearest case begins.
  void branch_through_table(std::uint32_t width) {
    constexpr std::size_t kLongest = 512;
    const proxy::ByteView table = image_.bytes_from(run_.pc + 4);
    std::size_t end = std::min(table.size(), kLongest);
    for (std::size_t at = 0; at + width <= end; at += width) {
      const std::size_t offset = proxy::load_le(table.subspan(at, width)) * 2;
      if (offset <= at) {
        break;
      }
      end = std::min(end, offset);
      branch(run_.pc + 4 + offset);
    }
  }

  void wide_immediate(std::uint32_t first, std::uint32_t second) {
    const std::uint32_t rn = field(first, 0, 4);
    const std::uint32_t imm12 = field(first, 10, 1) << 11 |
                                field(second, 12, 3) << 8 | field(second, 0, 8);
    Value& rd = reg(field(second, 8, 4));
    if ((first & 0xfbf0) == 0xf240) {  // MOVW
      rd = rn << 12 | imm12;
    } else if ((first & 0xfbf0) == 0xf2c0) {  // MOVT
      rd = (rn << 12 | imm12) << 16 | (rd.value_or(0) & 0xffff);
      facts_.constants.insert(*rd);
    } else if ((first & 0xfbef) == 0xf04f) {  // MOV
      rd = expand_immediate(imm12);
    } else if ((first & 0xfbe0) == 0xf100) {  // ADD
      rd = plus(rn, expand_immediate(imm12));
    } else {
      rd.reset();
    }
  }

  void wide_transfer(std::uint32_t first, std::uint32_t second) {
    const std::uint32_t rn = field(first, 0, 4);
    const std::uint32_t rt = second >> 12;
    const std::uint32_t imm12 = field(second, 0, 12);
    const bool adds_imm12 = field(first, 7, 1) == 1;
    if ((first & 0xff7f) == 0xf85f) {
      load_literal(rt, adds_imm12 ? imm12 : -imm12);
      jump_through(rt == kPc ? reg(rt) : std::nullopt);
    } else if (rn != kPc) {
      // The other forms add a register or at most 255: the base is near enough.
      transfer(field(first, 4, 1) == 1, rt, plus(rn, adds_imm12 ? imm12 : 0));
    }
  }

  /// Keeps what VLDR loads from being taken for code.
  void note_float_literal(std::uint32_t first, std::uint32_t second) {
    if ((first & 0xffbf) == 0xed9f) {
      const std::uint32_t at = ((run_.pc + 4) & ~3U) + field(second, 0, 8) * 4;
      seen_.insert(at);
    }
  }

  const Image& image_;
  int call_depth_;
  CodeFacts facts_;
  std::deque<Run> pending_;
  std::unordered_set<std::uint32_t> seen_;
  Run run_;
  int conditional_ = 0;  ///< Instructions left in an IT block.
};

}  // namespace

CodeFacts scan_code(const Image& image, const std::vector<std::uint32_t>& roots,
                    int call_depth) {
  return Scanner(image, call_depth).scan(roots);
}

std::vector<std::uint32_t> likely_functions(const Image& image) {
  std::set<std::uint32_t> found;
  for (const Symbol& function : image.symbols.functions()) {
    std::uint32_t address = function.address;
    for (const Section& section : image.sections) {
      if (section.stored_at && function.address >= section.address &&
          function.address < section.end()) {
        address = *section.stored_at + (function.address - section.address);
      }
    }
    found.insert(address);
  }
  for (const Segment& segment : image.segments) {
    for (std::size_t at = segment.address % 2; at + 4 <= segment.bytes.size();
         at += 2) {
      const std::uint32_t address = segment.address + at;
      const std::uint32_t first = thumb::halfword(segment.bytes, at);
      const std::uint32_t second = thumb::halfword(segment.bytes, at + 2);
      if (thumb::is_bl(first, second)) {
        const auto called = thumb::branch_target(address, first, second);
        if (thumb::pushes_lr(image.bytes_from(called))) {
          found.insert(called);
        }
      } else if (address % 4 == 0 && first % 2 == 1) {
        const std::uint32_t pointed = (second << 16 | first) - 1;
        if (begins_function(image, pointed)) {
          found.insert(pointed);
        }
      }
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace ringside::image
