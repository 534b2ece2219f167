#include "harness/kinds/firmware/engine/first_readers.h"

#include <algorithm>

#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

using image::thumb::kPc;
using image::thumb::kSp;
/// A driver's function, the one that wants a byte, and what it wants it for.
constexpr std::size_t kFunctionsNamed = 3;

}  // namespace

FirstReaders::FirstReaders(Core& core) : core_(core) {
  core_.peripherals().on_take = [this](std::uint32_t address) {
    note(address);
  };
}

void FirstReaders::note(std::uint32_t address) {
  if (moments_.contains(address) ||
      moments_.size() > proxy::firmware::kMaxStreams) {
    return;
  }
  Moment& moment = moments_[address];
  std::copy_n(core_.live_registers(), kPc, moment.registers.begin());
  moment.registers[kPc] = core_.qemu().reading_instruction();
  std::uint32_t at = moment.registers[kSp];
  for (std::uint32_t& word : moment.stack) {
    word = core_.word_at(at).value_or(0);
    at += sizeof word;
  }
  moments_.try_emplace(proxy::firmware::Stream::kAny, moment);
}

std::map<std::uint32_t, std::string> FirstReaders::names(
    const Unwinder& unwinder) const {
  std::map<std::uint32_t, std::string> names;
  for (const auto& entry : moments_) {
    const Moment& moment = entry.second;
    const target::Backtrace frames =
        unwinder.unwind(moment.registers, [&](std::uint32_t at) {
          const std::size_t word = (at - moment.registers[kSp]) / 4;
          return word < moment.stack.size() ? std::optional(moment.stack[word])
                                            : std::nullopt;
        });
    // Without DWARF a caller is a guess.
    if (!frames[0].file.empty()) {
      names[entry.first] = make_title("read", frames, kFunctionsNamed);
    }
  }
  return names;
}

}  // namespace ringside::firmware
