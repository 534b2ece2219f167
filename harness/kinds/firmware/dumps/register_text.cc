#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "harness/kinds/firmware/dumps/chip_dump.h"
#include "harness/kinds/firmware/image/thumb.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::chip_dump {
namespace {

constexpr std::pair<std::string_view, unsigned> kRegisterNames[] = {
    {"sb", 9},
    {"sl", 10},
    {"fp", 11},
    {"ip", 12},
    {"sp", 13},
    {"lr", 14},
    {"pc", 15},
    {"xpsr", LIBQEMU_XPSR},
    {"cpsr", LIBQEMU_XPSR},
    {"msp", LIBQEMU_MSP},
    {"psp", LIBQEMU_PSP},
    {"primask", LIBQEMU_PRIMASK},
    {"basepri", LIBQEMU_BASEPRI},
    {"control", LIBQEMU_CONTROL},
    {"cfsr", kCfsr},
    {"hfsr", kHfsr},
    {"mmfar", kMmfar},
    {"bfar", kBfar}};

std::optional<unsigned> register_named(std::string_view word) {
  if (const auto number = proxy::parse_number(word.substr(1));
      word[0] == 'r' && number && *number <= image::thumb::kPc) {
    return number;
  }
  const auto* found = std::ranges::find(
      kRegisterNames, word, &std::pair<std::string_view, unsigned>::first);
  return found != std::end(kRegisterNames) ? std::optional(found->second)
                                           : std::nullopt;
}

/// With spaces for punctuation and for what is in brackets: a register's
/// number, its width, its other name, or a symbol.
std::string only_words(std::string_view line) {
  std::string text = proxy::to_lower(line);
  int depth = 0;
  for (char& c : text) {
    depth += c == '(' || c == '<' ? 1 : 0;
    const bool kept =
        depth == 0 &&
        (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_');
    depth -= depth > 0 && (c == ')' || c == '>') ? 1 : 0;
    c = kept ? c : ' ';
  }
  return text;
}

}  // namespace

Registers parse_registers(std::string_view text) {
  Registers registers;
  std::size_t number = 0;
  const std::string plain = proxy::without_colours(text);
  for (const std::string_view line : proxy::split_lines(plain)) {
    ++number;
    const std::string bare = only_words(line);
    const auto words = proxy::split_words(bare);
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
      const auto named = register_named(words[i]);
      const bool prefixed = words[i + 1].starts_with("0x");
      const auto value =
          proxy::parse_hex_number(words[i + 1].substr(prefixed ? 2 : 0));
      if (named && (value ? *value > UINT32_MAX : prefixed)) {
        throw proxy::UserError::at_line(
            number, fmt::format("{} is no value for {}",
                                proxy::excerpt(words[i + 1]), words[i]));
      }
      if (named && value) {
        registers[*named] = *value;
      }
    }
  }
  for (const auto& [name, index] :
       {std::pair{"pc", image::thumb::kPc}, {"sp", image::thumb::kSp}}) {
    if (!registers[index]) {
      throw proxy::UserError(fmt::format(
          "no value for {}; expected the output of gdb's 'info registers', "
          "OpenOCD's 'reg' or J-Link's 'regs'",
          name));
    }
  }
  return registers;
}

}  // namespace ringside::chip_dump
