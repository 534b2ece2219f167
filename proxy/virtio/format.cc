#include "proxy/virtio/format.h"

#include <fmt/core.h>

#include <cmath>

#include "proxy/compare/input_to_state.h"
#include "proxy/error.h"
#include "proxy/hex_dump.h"
#include "proxy/qtest/report.h"
#include "proxy/text.h"
#include "proxy/version.h"
#include "proxy/virtio/binary.h"
#include "proxy/virtio/dump_seeds.h"
#include "proxy/virtio/mutator.h"
#include "proxy/virtio/script.h"
#include "proxy/virtio/simplifier.h"
#include "proxy/virtio/wire.h"

namespace ringside::proxy::virtio {
namespace {

/// Whether the first descriptor's flags are all ones that virtio defines.
bool looks_like_binary_dump(ByteView file) {
  constexpr std::size_t kOffset = offsetof(SplitDescriptor, flags);
  return file.size() < kOffset + 2 || (load_le(file.subspan(kOffset, 2)) &
                                       ~(kNext | kWrite | kIndirect)) == 0;
}

/// Text with a stray control character would otherwise run as binary steps.
void check_not_damaged_text(ByteView file) {
  const std::string_view text = as_text(file);
  if (!looks_like_script(text) && !looks_like_hex_dump(text)) {
    return;
  }
  std::size_t number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (!decode_text(as_bytes(line))) {
      throw UserError::at_line(number,
                               "a control character in " + excerpt(line));
    }
  }
}

/// A reset visits every queue, and a PCI write may rebuild the memory map.
bool is_upheaval(const Step& step) {
  const auto* write = std::get_if<Write>(&step);
  const auto* host = std::get_if<Host>(&step);
  return std::holds_alternative<Negotiate>(step) || step == Step(Status{0}) ||
         (host != nullptr && host->action == Host::Action::kMonitor) ||
         (write != nullptr && write->space == Space::kPci);
}

}  // namespace

Steps dump_steps(Bytes table) {
  return {Memory{0, {Address::Base::kDescriptors}, std::move(table)}, Offer{}};
}

Bytes Format::read_dump(ByteView file) const {
  const auto text = decode_text(file);
  if (text && looks_like_hex_dump(*text)) {
    return encode(dump_steps(parse_hex_dump(*text, kMaxDataSize)));
  }
  if (file.size() > kMaxDataSize) {
    throw UserError(
        fmt::format("too large: the limit for a descriptor dump is {} bytes",
                    kMaxDataSize));
  }
  return encode(dump_steps(to_bytes(file)));
}

Bytes Format::read(ByteView file) const {
  if (!has_header(file, kMagic, {1, kVersion}) && !file.empty()) {
    const auto text = decode_text(file);
    if (!text) {
      check_not_damaged_text(file);
    }
    if (text && looks_like_script(*text)) {
      return within_limit(encode(parse_script(*text)));
    }
    if (text && !looks_like_hex_dump(*text) &&
        qtest::looks_like_report(*text)) {
      throw UserError(
          "these are qtest commands; with their QEMU command line, "
          "'ringside run FILE' runs them");
    }
    if ((text && looks_like_hex_dump(*text)) || looks_like_binary_dump(file)) {
      return read_dump(file);
    }
  }
  return within_limit(to_bytes(file));
}

std::string Format::to_text(ByteView input) const {
  return format_script(decode(input), device_);
}

std::unique_ptr<proxy::Mutator> Format::mutator(afl::Link link) const {
  compare::InputToState first(afl::create_shared<compare::Log>(link));
  return mutator_of([this, dumps = DumpSeeds(),
                     guide = std::move(first)](const Mutation& m) mutable {
    if (auto guided = guide.mutate(m.input, m.random)) {
      return std::move(*guided);
    }
    Steps steps = decode(dumps.parent_for(m));
    const auto kept = static_cast<std::ptrdiff_t>(m.keep * std::ssize(steps));
    Steps front(std::move_iterator(steps.begin()),
                std::move_iterator(steps.begin() + kept));
    steps.erase(steps.begin(), steps.begin() + kept);
    mutate(steps, m.other, device_, m.random);
    steps.insert(steps.begin(), std::move_iterator(front.begin()),
                 std::move_iterator(front.end()));
    return encode(std::move(steps));
  });
}

std::size_t Format::cost(ByteView input) const {
  // In microseconds, from profiles of virtio-blk.
  constexpr double kAnyInput = 12;
  constexpr double kChain = 4;
  constexpr double kUpheaval = 100;
  double total = kAnyInput;
  for (const Step& step : decode(input)) {
    const auto* chain = std::get_if<Chain>(&step);
    total +=
        chain != nullptr
            ? kChain * (1 + chain->repeat.value_or(0) + chain->jump.value_or(0))
        : is_upheaval(step) ? kUpheaval
                            : 1;
  }
  // A long input's mutants also change its decisive step less often.
  return static_cast<std::size_t>(std::pow(total / kAnyInput, 1.5));
}

std::optional<Bytes> Format::simpler(ByteView input, std::size_t index,
                                     Effort effort) const {
  Steps steps = decode(input);
  if (!simplify(steps, index, effort)) {
    return std::nullopt;
  }
  return encode(std::move(steps));
}

}  // namespace ringside::proxy::virtio
