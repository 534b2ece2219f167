#include "harness/kinds/firmware/checks/overwrites.h"

namespace ringside::firmware {
namespace {

constexpr unsigned kAllLanes = 0xf;
/// Steps of a pointer that make a loop, as against the way to a field.
constexpr unsigned kShortestLoop = 3;
/// A compiler also pushes the registers below this to make room for locals.
constexpr std::uint8_t kFirstSavedRegister = 4;

bool holds_saved_register(const Shadow::Word& word) {
  return word.saved >= kFirstSavedRegister && word.saved != kNoRegister;
}

}  // namespace

void note_overwrite(const Core& core, const Program& program,
                    const Access& access, const Culprit& by, bool stray,
                    Shadow::Word& word) {
  const Origin& pointer = access.pointer;
  const bool whole = access.size == 4 && access.address % 4 == 0;
  const bool moved = pointer.indexed || pointer.steps >= kShortestLoop;
  word.ever_set = word.ever_set || access.value != 0;
  // A function may do as it likes with the fixed places of its own frame.
  if (access.effect.left == kStackPointer && !moved) {
    word.saved = kNoRegister;
  }
  const bool saved = holds_saved_register(word);
  const bool blind = !whole || stray || saved ||
                     ((moved || by.entry != 0) && access.value != 0 &&
                      !program.is_pointer(access.value));
  if (!blind) {
    word.lanes = 0;
    word.overwritten = false;
  } else {
    if (word.lanes == 0 && !word.blank) {
      word.was = core.word_at(access.address & ~3U).value_or(0);
      word.overwritten = saved || program.is_pointer(word.was);
    }
    word.lanes |= ((1U << access.size) - 1) << access.address % 4 & kAllLanes;
    word.by = by;
  }
  word.blank = false;
}

bool is_damaged(const Core& core, const Program& program,
                const Shadow::Word& word, std::uint32_t value) {
  if (!word.overwritten || value == word.was || value == 0) {
    return false;
  }
  if (word.lanes != kAllLanes || !program.is_pointer(value)) {
    return true;
  }
  return program.follows_call(word.was) && core.may_execute(value) &&
         !program.is_entry(value) && !program.follows_call(value);
}

bool is_smashed(const Access& access, const Shadow::Word& word) {
  return access.effect.moves_stack && word.overwritten &&
         access.value != word.was && holds_saved_register(word) &&
         (word.frame != 0 || word.saved == access.effect.target);
}

}  // namespace ringside::firmware
