#include "harness/kinds/firmware/checks/damage.h"

#include <fmt/core.h>

#include <utility>

namespace ringside::firmware {

Violation attribute(const Functions& functions, std::string what,
                    std::string detail, const Culprit& by) {
  Violation found{.what = std::move(what),
                  .by = {by.entry, by.link},
                  .detail = std::move(detail),
                  .instruction = by.instruction};
  const std::uint32_t owner = by.owner != 0 ? functions.at(by.owner).start : 0;
  if (found.what == kDangling) {
    // Whoever uses the pointer later, the fault is in leaving it behind.
    found.by = {owner != 0 ? owner : by.instruction};
  } else if (by.entry == 0) {
    // With no name, only its start makes one title of a function's stores.
    const Functions::Function function = functions.at(by.instruction);
    found.by = {function.named ? by.instruction : function.start};
    found.victim = owner != function.start ? owner : 0;
  }
  return found;
}

Violation Damage::describe(const Functions& functions) const {
  const auto change = [&](const char* what) {
    return fmt::format(
        "it changed the {} at {:#010x} from {:#010x} to {:#010x}", what,
        address, was, value);
  };
  const std::string access = fmt::format(
      "a {} of {} at {:#010x}", store ? "write" : "read", size, address);
  std::string what = store ? kCorruption : kOverread;
  std::string detail;
  switch (kind) {
    case Kind::kPointer:
      detail = change("pointer");
      break;
    case Kind::kReturnAddress:
      detail = change("return address");
      break;
    case Kind::kSavedRegister:
      detail = change("saved register");
      break;
    case Kind::kFrameOverrun:
      detail = access + ", past a buffer on the stack, onto a return address";
      break;
    case Kind::kGlobalOverrun:
      detail = fmt::format("{}, which is offset {} of {}, a global of {} bytes",
                           access,
                           static_cast<std::int32_t>(address - global->start),
                           global->name, global->size);
      if (store && by.entry != 0) {
        // One function may copy into several, each with a bug of its own. The
        // number after a function's static changes from build to build.
        const std::string& name = global->name;
        what += " outside " + name.substr(0, name.find('.'));
      }
      break;
    case Kind::kHeapOverrun: {
      auto misuse = Heap::misuse(block_start, block, address, size, store);
      return attribute(functions, std::move(misuse.what),
                       std::move(misuse.detail), by);
    }
    case Kind::kDeadFrame:
      what = kDangling;
      detail = access + ", in the frame of a function that has returned";
      break;
    case Kind::kStray:
      detail = access + ", through a pointer that has left RAM";
      break;
    case Kind::kThroughNull:
      what = kNullRead;
      detail =
          access + ", where the chip shows its flash, so it does not fault";
      break;
  }
  return attribute(functions, std::move(what), std::move(detail), by);
}

}  // namespace ringside::firmware
