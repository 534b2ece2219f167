#include "harness/kinds/firmware/checks/overruns.h"

#include <utility>

namespace ringside::firmware {
namespace {

using Global = Globals::Global;

/// The longest step of a loop that goes through a buffer, when it is unrolled.
constexpr std::uint32_t kLongestStride = 64;
/// A smaller global is taken for a scalar that a biased base happens to hit.
constexpr std::uint32_t kSmallestArray = 8;

bool fits(const Access& access, const Global& global) {
  return fits(access, global.start, global.size);
}

bool is_short(std::uint32_t stride) {
  return stride != 0 && stride + kLongestStride <= 2 * kLongestStride;
}

}  // namespace

bool fits(const Access& access, std::uint32_t start, std::uint32_t size) {
  const std::uint32_t offset = access.address - start;
  if (!access.store && access.address % access.size == 0) {
    return offset < size || -offset < access.size;
  }
  return offset < size && access.size <= size - offset;
}

std::optional<Overruns::Overrun> Overruns::check(const Access& access,
                                                 Shadow& shadow) {
  const Origin& pointer = access.pointer;
  if (pointer.kind == Origin::Kind::kGlobal) {
    return through_global(access, shadow);
  }
  // A constant address is the compiler's own, and is right.
  return pointer.kind == Origin::Kind::kAddress &&
                 (pointer.indexed || pointer.steps != 0)
             ? through_address(access)
             : std::nullopt;
}

std::optional<Overruns::Overrun> Overruns::through_global(const Access& access,
                                                          Shadow& shadow) {
  const Origin& pointer = access.pointer;
  const Global& global = globals_[pointer.detail];
  const unsigned lane = 1U << pointer.base % 4;
  const Shadow::Word* word =
      pointer.proven ? nullptr : shadow.find(pointer.base);
  const bool proven =
      pointer.proven || (word != nullptr && (word->proven & lane) != 0);
  std::uint32_t stride = 0;
  if (!access.store && (pointer.indexed || pointer.steps != 0)) {
    Site& site = sites_[access.effect.instruction];
    const Site last = std::exchange(site, {pointer, access.address});
    if (last.pointer.base == pointer.base && global.holds(last.address)) {
      stride = access.address - last.address;
    }
  }
  if (fits(access, global)) {
    // A pointer that is biased, as for an array that counts from 1, never
    // touches the global that it points into.
    if (!proven) {
      shadow[pointer.base].proven |= lane;
    }
    return std::nullopt;
  }
  // It may be the end of what lies before.
  if (!proven ||
      (pointer.base == global.start && access.address < global.start)) {
    return std::nullopt;
  }
  return Overrun{&global, access.address, is_short(stride)};
}

/// The global that an index was added to, if a single access shows that.
const Global* Overruns::array_of(const Access& access,
                                 const Global* reached) const {
  const Origin& pointer = access.pointer;
  if (!pointer.indexed || (reached != nullptr && fits(access, *reached) &&
                           reached->holds(pointer.detail))) {
    return nullptr;
  }
  const Global* global = globals_.at(pointer.detail);
  if (global == nullptr || fits(access, *global)) {
    return nullptr;
  }
  // An anchor or a biased base would have led into a variable.
  if (reached == nullptr) {
    return globals_.in_section(access.address) ? nullptr : global;
  }
  if (pointer.base != global->start || pointer.detail != global->start ||
      global->size < kSmallestArray) {
    return nullptr;
  }
  // As when a string's terminator is put after a full buffer.
  const bool off_by_one = access.store && access.size < reached->size &&
                          reached->size < kSmallestArray &&
                          access.address == global->start + global->size;
  return off_by_one || (pointer.steps == 0 && reached->addressed &&
                        access.address > global->start)
             ? global
             : nullptr;
}

std::optional<Overruns::Overrun> Overruns::through_address(
    const Access& access) {
  const Origin& pointer = access.pointer;
  Site& site = sites_[access.effect.instruction];
  const Site last = site;
  const bool related =
      last.global != nullptr && last.pointer.base == pointer.base;
  const std::uint32_t stride = access.address - last.address;
  if (related && fits(access, *last.global)) {
    site = {pointer, access.address, stride, last.global};
    return std::nullopt;
  }
  const Global* reached = globals_.at(access.address);
  site = {pointer, access.address, 0, reached};
  const bool same_array = related && pointer.indexed && last.pointer.indexed &&
                          pointer.detail == last.pointer.detail;
  const bool in_step = related && stride == last.stride;
  if (same_array && reached != nullptr && reached < last.global &&
      reached->holds(pointer.detail)) {
    return Overrun{reached, last.address};  // The one before was the stray.
  }
  if (same_array || (in_step && pointer.steps > last.pointer.steps)) {
    return Overrun{last.global, access.address, in_step && is_short(stride)};
  }
  const Global* array = array_of(access, reached);
  return array != nullptr ? std::optional(Overrun{array, access.address})
                          : std::nullopt;
}

}  // namespace ringside::firmware
