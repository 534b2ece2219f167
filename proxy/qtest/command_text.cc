#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>

#include "proxy/error.h"
#include "proxy/qtest/command.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

/// A line's words. The first is the command's name.
using Words = std::vector<std::string_view>;

template <typename Number>
Number read_number(std::string_view word,
                   Number (*convert)(const char*, char**, int)) {
  const std::string text(word);
  char* end = nullptr;
  errno = 0;
  const Number value = convert(text.c_str(), &end, 0);
  if (errno != 0 || end != text.c_str() + text.size()) {
    throw UserError(fmt::format("{} is not a 64-bit number", excerpt(word)));
  }
  return value;
}

std::uint64_t number(std::string_view word) {
  return read_number(word, std::strtoull);
}

std::uint64_t bounded(std::string_view word, std::uint64_t limit,
                      std::string_view what) {
  const std::uint64_t value = number(word);
  if (value > limit) {
    throw UserError(fmt::format("{} {} is over the limit of {:#x}", what,
                                excerpt(word), limit));
  }
  return value;
}

GuestAddress address(std::string_view word) {
  return GuestAddress{number(word)};
}

std::uint16_t port(std::string_view word) {
  return bounded(word, 0xffff, "port");
}

std::uint32_t size(std::string_view word) {
  return bounded(word, kMaxAccessSize, "size");
}

/// QEMU takes a negative time, and leaves the clock as it is.
std::int64_t nanoseconds(std::string_view word) {
  return read_number(word, std::strtoll) < 0
             ? 0
             : bounded(word, kMaxNanoseconds, "time");
}

std::int32_t integer(std::string_view word) {
  const auto value = read_number(word, std::strtoll);
  if (value != static_cast<std::int32_t>(value)) {
    throw UserError(fmt::format("{} is not a 32-bit number", excerpt(word)));
  }
  return static_cast<std::int32_t>(value);
}

std::string name(std::string_view word, std::string_view punctuation) {
  constexpr std::size_t kLongest = 255;
  const auto allowed = [&](unsigned char c) {
    return std::isalnum(c) || punctuation.find(c) != std::string_view::npos;
  };
  if (word.size() > kLongest ||
      !std::all_of(word.begin(), word.end(), allowed)) {
    throw UserError(
        fmt::format("{} is not a name that QEMU uses", excerpt(word)));
  }
  return std::string(word);
}

constexpr std::string_view kPathPunctuation = "/-_.,:@[]";

/// QEMU passes over a last digit that has no partner.
Bytes hex_data(std::string_view word) {
  if (word.size() > 2 && (word.starts_with("0x") || word.starts_with("0X")) &&
      std::isxdigit(static_cast<unsigned char>(word.back()))) {
    if (auto data = parse_hex_bytes(word.substr(2, (word.size() - 2) & ~1UL))) {
      return *data;
    }
  }
  throw UserError(fmt::format("{} is not 0x and hex digits", excerpt(word)));
}

Bytes base64_data(std::string_view word) {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string_view digits =
      word.substr(0, word.find_last_not_of('=') + 1);
  if (word.size() % 4 != 0 || word.size() - digits.size() > 2 ||
      digits.find_first_not_of(kAlphabet) != std::string_view::npos) {
    throw UserError(fmt::format("{} is not base64", excerpt(word)));
  }
  Bytes data;
  std::uint32_t bits = 0;
  unsigned count = 0;
  for (const char digit : digits) {
    bits = bits << 6 | kAlphabet.find(digit);
    count += 6;
    if (count >= 8) {
      count -= 8;
      data.push_back(static_cast<std::uint8_t>(bits >> count));
    }
  }
  return data;
}

/// Indexed by the logarithm of an access's width.
constexpr std::string_view kSuffixes = "bwlq";

std::uint8_t width(const Words& words) {
  return 1U << kSuffixes.find(words[0].back());
}

Command port_in(const Words& words) {
  return PortIn{port(words[1]), width(words)};
}

Command port_out(const Words& words) {
  const std::uint64_t mask = (std::uint64_t{1} << 8 * width(words)) - 1;
  return PortOut{port(words[1]), width(words),
                 static_cast<std::uint32_t>(number(words[2]) & mask)};
}

Command load(const Words& words) {
  return Read{address(words[1]), width(words)};
}

Command store(const Words& words) {
  return Write::of(address(words[1]), width(words), bytes_of(number(words[2])));
}

Command read_base64(const Words& words) {
  return Read{address(words[1]), size(words[2])};
}

Command read_hex(const Words& words) {
  if (size(words[2]) == 0) {
    throw UserError("read needs a size of at least 1");
  }
  return read_base64(words);
}

Command write_hex(const Words& words) {
  return Write::of(address(words[1]), size(words[2]), hex_data(words[3]));
}

Command write_base64(const Words& words) {
  return Write::of(address(words[1]), size(words[2]), base64_data(words[3]));
}

Command fill(const Words& words) {
  return Fill{address(words[1]), size(words[2]),
              static_cast<std::uint8_t>(number(words[3]))};
}

Command clock_step(const Words& words) {
  return words.size() > 1 ? ClockStep{nanoseconds(words[1])} : ClockStep{};
}

Command clock_set(const Words& words) {
  return ClockSet{nanoseconds(words[1])};
}

Command set_irq(const Words& words) {
  return SetIrq{name(words[1], kPathPunctuation),
                name(words[2], kPathPunctuation), integer(words[3]),
                integer(words[4])};
}

Command passive(const Words& words) {
  // An exported module_load must not be able to name a file.
  const auto punctuation = words[0] == "module_load" ? "-_" : kPathPunctuation;
  std::string line(words[0]);
  for (std::size_t i = 1; i < words.size(); ++i) {
    line += ' ' + name(words[i], punctuation);
  }
  return Passive{line};
}

struct Syntax {
  std::string_view name;
  /// One word each; optional ones are in brackets.
  std::string_view operands;
  /// Null for another architecture's command.
  Command (*parse)(const Words&);
};

constexpr Syntax kSyntaxes[] = {
    {"inb", "PORT", port_in},
    {"inw", "PORT", port_in},
    {"inl", "PORT", port_in},
    {"outb", "PORT VALUE", port_out},
    {"outw", "PORT VALUE", port_out},
    {"outl", "PORT VALUE", port_out},
    {"readb", "ADDRESS", load},
    {"readw", "ADDRESS", load},
    {"readl", "ADDRESS", load},
    {"readq", "ADDRESS", load},
    {"writeb", "ADDRESS VALUE", store},
    {"writew", "ADDRESS VALUE", store},
    {"writel", "ADDRESS VALUE", store},
    {"writeq", "ADDRESS VALUE", store},
    {"read", "ADDRESS SIZE", read_hex},
    {"b64read", "ADDRESS SIZE", read_base64},
    {"write", "ADDRESS SIZE DATA", write_hex},
    {"b64write", "ADDRESS SIZE DATA", write_base64},
    {"memset", "ADDRESS SIZE VALUE", fill},
    {"clock_step", "[NANOSECONDS]", clock_step},
    {"clock_set", "NANOSECONDS", clock_set},
    {"set_irq_in", "PATH NAME NUMBER LEVEL", set_irq},
    {"endianness", "", passive},
    {"module_load", "PREFIX NAME", passive},
    {"irq_intercept_in", "PATH [NAME]", passive},
    {"irq_intercept_out", "PATH [NAME]", passive},
    {"rtas", "", nullptr},
    {"csr", "", nullptr},
};

const Syntax* find_syntax(std::string_view word) {
  for (const Syntax& syntax : kSyntaxes) {
    if (syntax.name == word) {
      return &syntax;
    }
  }
  return nullptr;
}

/// The letter that names an access of `bytes` bytes, if there is one.
std::optional<char> suffix(std::uint32_t bytes) {
  if (bytes > 8 || !std::has_single_bit(bytes)) {
    return std::nullopt;
  }
  return kSuffixes[std::countr_zero(bytes)];
}

std::string line_of(const PortIn& in) {
  return fmt::format("in{} {:#x}", *suffix(in.size), in.port);
}

std::string line_of(const PortOut& out) {
  return fmt::format("out{} {:#x} {:#x}", *suffix(out.size), out.port,
                     out.value);
}

std::string line_of(const Read& read) {
  if (const auto letter = suffix(read.size)) {
    return fmt::format("read{} {:#x}", *letter, value_of(read.address));
  }
  return fmt::format("{} {:#x} {:#x}", read.size == 0 ? "b64read" : "read",
                     value_of(read.address), read.size);
}

std::string line_of(const Write& write) {
  if (const auto letter = suffix(write.size)) {
    return fmt::format("write{} {:#x} {:#x}", *letter, value_of(write.address),
                       load_le(write.data));
  }
  return fmt::format("write {:#x} {:#x} 0x{}", value_of(write.address),
                     write.size,
                     write.data.empty() ? "00" : to_hex(write.data));
}

std::string line_of(const Fill& set) {
  return fmt::format("memset {:#x} {:#x} {:#x}", value_of(set.address),
                     set.size, set.value);
}

std::string line_of(const ClockStep& step) {
  return step.nanoseconds ? fmt::format("clock_step {}", *step.nanoseconds)
                          : "clock_step";
}

std::string line_of(const ClockSet& set) {
  return fmt::format("clock_set {}", set.nanoseconds);
}

std::string line_of(const SetIrq& irq) {
  return fmt::format("set_irq_in {} {} {} {}", irq.path, irq.name, irq.number,
                     irq.level);
}

std::string line_of(const Passive& command) { return command.line; }

}  // namespace

bool is_command_name(std::string_view word) {
  return find_syntax(word) != nullptr;
}

Command parse_command(std::string_view line) {
  Words words = split_words(line);
  words.erase(std::find_if(words.begin(), words.end(),
                           [](auto word) { return word.starts_with('#'); }),
              words.end());
  const Syntax* syntax = words.empty() ? nullptr : find_syntax(words[0]);
  if (syntax == nullptr) {
    throw UserError(fmt::format("{} is not a qtest command", excerpt(line)));
  }
  if (syntax->parse == nullptr) {
    throw UserError(
        fmt::format("{} is a qtest command of another architecture; only x86 "
                    "and Arm are supported",
                    syntax->name));
  }
  // QEMU ignores further words, but they mean that two lines have run together.
  const std::size_t most = split_words(syntax->operands).size();
  const std::size_t least = most - syntax->operands.ends_with(']');
  if (words.size() - 1 < least || words.size() - 1 > most) {
    throw UserError(
        fmt::format("expected '{}', found {}",
                    trim(fmt::format("{} {}", syntax->name, syntax->operands)),
                    excerpt(line)));
  }
  return syntax->parse(words);
}

std::string format_command(const Command& command) {
  return std::visit([](const auto& kind) { return line_of(kind); }, command);
}

std::string format_commands(const Commands& commands) {
  std::string text;
  for (const Command& command : commands) {
    text += format_command(command) + '\n';
  }
  return text;
}

}  // namespace ringside::proxy::qtest
