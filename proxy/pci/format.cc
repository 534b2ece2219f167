#include "proxy/pci/format.h"

#include <algorithm>

#include "proxy/error.h"
#include "proxy/runs.h"
#include "proxy/text.h"
#include "proxy/version.h"

namespace ringside::proxy::pci {
namespace {

/// Zeroes the `index`th four bytes that are not zero, or else counts them off.
bool clear_word(Bytes& data, std::size_t& index) {
  for (std::size_t at = 0; at < data.size(); at += 4) {
    const auto word =
        std::span(data).subspan(at, std::min<std::size_t>(4, data.size() - at));
    if (load_le(word) != 0 && index-- == 0) {
      store_le(word, 0);
      return true;
    }
  }
  return false;
}

/// Likewise for the bits of a value that is written.
bool clear_bit(Step& step, std::size_t& index) {
  for (unsigned bit = 64; step.action == Action::kWrite && bit-- > 0;) {
    if ((step.value >> bit & 1) != 0 && index-- == 0) {
      step.value ^= std::uint64_t{1} << bit;
      return true;
    }
  }
  return false;
}

/// Likewise for ever smaller shares of how often an access is made.
bool repeat_less(Step& step, std::size_t& index) {
  for (unsigned bit = std::bit_floor(step.times - 1U); bit != 0; bit /= 2) {
    if (index-- == 0) {
      step.times -= bit;
      return true;
    }
  }
  return false;
}

/// Makes a step cheaper by far, or else counts that off. Its mutants, and those
/// that borrow it, would each pay for it.
bool hasten(Step& step, std::size_t& index) {
  constexpr std::uint64_t kShortWait = 1'000'000;
  if (step.times > 1 && index-- == 0) {
    step.times = (step.times + 3) / 4;
    return true;
  }
  if (step.action == Action::kWait && step.value > kShortWait && index-- == 0) {
    step.value /= 8;
    return true;
  }
  return false;
}

bool simplify_values(Step& step, std::size_t& index) {
  return repeat_less(step, index) || clear_bit(step, index) ||
         clear_word(step.data, index) ||
         std::any_of(step.answers.begin(), step.answers.end(),
                     [&](Answer& a) { return clear_word(a.data, index); });
}

}  // namespace

Bytes Format::read(ByteView file) const {
  if (has_header(file, kMagic, {1, kVersion})) {
    return within_limit(to_bytes(file));
  }
  const auto text = decode_text(file);
  if (!text) {
    throw UserError("neither a stored input for a PCI target nor text");
  }
  return within_limit(encode(parse_script(*text)));
}

std::string Format::to_text(ByteView input) const {
  return format_script(decode(input));
}

std::unique_ptr<proxy::Mutator> Format::mutator(afl::Link link) const {
  return std::make_unique<Mutator>(link);
}

std::optional<Bytes> Format::simpler(ByteView input, std::size_t index,
                                     Effort effort) const {
  Steps steps = decode(input);
  const auto any_step = [&](auto simplify) {
    return std::any_of(steps.begin(), steps.end(),
                       [&](Step& step) { return simplify(step, index); });
  };
  const bool found = erase_run(steps, index) ||
                     any_step([](Step& step, std::size_t& left) {
                       return erase_run(step.answers, left);
                     }) ||
                     any_step(hasten) ||
                     (effort == Effort::kMinimize && any_step(simplify_values));
  return found ? std::optional(encode(steps)) : std::nullopt;
}

}  // namespace ringside::proxy::pci
