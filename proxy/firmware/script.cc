#include "proxy/firmware/script.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/error.h"
#include "proxy/input_format.h"
#include "proxy/text.h"

namespace ringside::proxy::firmware {
namespace {

constexpr std::size_t kBytesALine = 32;
constexpr std::string_view kEscapes = "n\nr\rt\t\\\\\"\"";

std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t#"));
  line = trim(line.substr(word.size()));
  return word;
}

Bytes take_string(std::string_view& line, std::size_t number) {
  Bytes bytes;
  for (std::size_t i = 1; i < line.size(); ++i) {
    if (line[i] == '"') {
      line = line.substr(i + 1);
      return bytes;
    }
    if (line[i] != '\\') {
      bytes.push_back(line[i]);
      continue;
    }
    const std::string_view escape = line.substr(++i, 3);
    const std::size_t known =
        escape.empty() ? kEscapes.npos : kEscapes.find(escape[0]);
    const auto hex = escape.size() == 3 && escape[0] == 'x'
                         ? parse_hex_bytes(escape.substr(1))
                         : std::nullopt;
    if (!hex && known % 2 != 0) {
      throw UserError::at_line(number,
                               R"(expected \n, \r, \t, \\, \" or \xNN)");
    }
    bytes.push_back(hex ? hex->front() : kEscapes[known + 1]);
    i += hex ? 2 : 0;
  }
  throw UserError::at_line(number, "the string has no closing quote");
}

/// Groups of hex digits or strings, each perhaps with *COUNT.
void take_data(std::string_view line, std::size_t number, Bytes& into,
               std::size_t& total) {
  while (!line.empty() && line[0] != '#') {
    std::optional<Bytes> group;
    if (line[0] == '"') {
      group = take_string(line, number);
    }
    const std::string_view word = take_word(line);
    const std::size_t star = std::min(word.find('*'), word.size());
    const auto count =
        star < word.size() ? parse_number(word.substr(star + 1)) : 1;
    if (group && star != 0) {
      group.reset();
    } else if (!group) {
      group = parse_hex_bytes(word.substr(0, star));
    }
    if (!group || !count) {
      throw UserError::at_line(
          number,
          excerpt(word) +
              ": expected pairs of hex digits or a string, and perhaps *COUNT");
    }
    total += *count * group->size();
    if (*count > kMaxInputSize || total > kMaxInputSize) {
      throw UserError::at_line(
          number,
          fmt::format("too much data: the limit is {} bytes", kMaxInputSize));
    }
    for (std::size_t i = 0; i < *count; ++i) {
      into.insert(into.end(), group->begin(), group->end());
    }
  }
}

struct Name {
  std::string_view text;
  std::uint32_t number;
};

constexpr Name kAddressNames[] = {{"interrupts", Stream::kInterrupts},
                                  {"any", Stream::kAny},
                                  {"schedule", Stream::kSchedule}};
constexpr Name kSiteNames[] = {{"dma", Stream::kDma},
                               {"added", Stream::kAdded},
                               {"others", Stream::kOthers}};

std::optional<std::uint32_t> number_of(std::string_view word,
                                       std::span<const Name> names = {}) {
  for (const Name& name : names) {
    if (name.text == word) {
      return name.number;
    }
  }
  const auto number = parse_number(word);
  return number && *number <= UINT32_MAX
             ? std::optional(static_cast<std::uint32_t>(*number))
             : std::nullopt;
}

std::string name_of(std::uint32_t number, std::span<const Name> names) {
  for (const Name& name : names) {
    if (name.number == number) {
      return std::string(name.text);
    }
  }
  return fmt::format("{:#010x}", number);
}

/// `word` is ADDRESS or ADDRESS@SITE.
Stream& stream_named(Streams& streams, std::string_view word,
                     std::size_t number) {
  const std::size_t at = std::min(word.find('@'), word.size());
  const auto address = number_of(word.substr(0, at), kAddressNames);
  const auto site =
      at < word.size() ? number_of(word.substr(at + 1), kSiteNames) : 0;
  if (!address || !site) {
    throw UserError::at_line(
        number,
        excerpt(word) +
            ": expected a register's address, 'interrupts', 'any' or 'model'");
  }
  if (streams.version == 1 &&
      (*site != 0 || word.substr(0, at) == "schedule")) {
    throw UserError::at_line(
        number, fmt::format("{} needs the header 'ringside firmware {}'",
                            excerpt(word), kVersion));
  }
  return streams.stream(*address, *site);
}

/// Any of width=N, then=VALUE and written=VALUE.
void take_settings(std::string_view& line, std::size_t number, Stream& stream) {
  for (;;) {
    std::string_view rest = line;
    const std::string word = to_lower(take_word(rest));
    const std::size_t equals = word.find('=');
    if (equals == word.npos || word[0] == '"') {
      return;
    }
    const std::string key = word.substr(0, equals);
    const auto value = number_of(word.substr(equals + 1));
    if (value && key == "width" && *value <= 4) {
      stream.width = *value;
    } else if (value && (key == "then" || key == "written")) {
      stream.then =
          key == "then" ? Stream::Then::kValue : Stream::Then::kWritten;
      stream.value = *value;
    } else {
      throw UserError::at_line(
          number, excerpt(word) +
                      ": expected width=1 to 4, then=VALUE or written=VALUE");
    }
    line = rest;
  }
}

/// False if `key` is not one of version 2's own.
bool take_option(const std::string& key, std::string_view line,
                 std::size_t number, Streams& streams) {
  if (key == "from-reset") {
    streams.from_reset = true;
  } else if (key == "checked") {
    streams.checked = true;
  } else if (key == "stop-after") {
    const auto blocks = number_of(take_word(line));
    if (!blocks) {
      throw UserError::at_line(number, "expected a number of blocks");
    }
    streams.stop_after = *blocks;
  } else {
    return false;
  }
  return true;
}

std::string format_settings(const Stream& stream) {
  std::string text =
      stream.width != 0 ? fmt::format(" width={}", stream.width) : "";
  if (stream.then != Stream::Then::kEnd) {
    text += fmt::format(
        " {}={:#x}", stream.then == Stream::Then::kValue ? "then" : "written",
        stream.value);
  }
  return text;
}

std::string format_data(ByteView bytes) {
  const auto is_text = [](std::uint8_t byte) {
    return byte >= 0x20 && byte < 0x7f;
  };
  if (std::count_if(bytes.begin(), bytes.end(), is_text) * 4 <
      std::ssize(bytes) * 3) {
    return to_hex(bytes);
  }
  std::string text = "\"";
  for (const std::uint8_t byte : bytes) {
    const std::size_t known = kEscapes.rfind(static_cast<char>(byte));
    text += known != kEscapes.npos && known % 2 == 1
                ? fmt::format("\\{}", kEscapes[known - 1])
            : is_text(byte) ? std::string(1, static_cast<char>(byte))
                            : fmt::format("\\x{:02x}", byte);
  }
  return text + '"';
}

}  // namespace

bool looks_like_script(std::string_view text) {
  const auto lines = split_lines(text);
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    const auto words = split_words(line);
    return words.size() >= 3 && to_lower(words[0]) == "ringside" &&
           parse_number(words[2]);
  });
}

Streams parse_script(std::string_view text) {
  Streams streams;
  bool started = false;
  std::size_t number = 0;
  std::size_t total = 0;
  for (std::string_view line : split_lines(text)) {
    ++number;
    line = trim(line);
    if (line.starts_with("```") || line.starts_with("$ ") ||
        line.starts_with(kModelTextKey)) {
      continue;
    }
    const std::string key = to_lower(take_word(line));
    if (key.empty()) {
      continue;
    }
    if (!started) {
      started = key == "ringside" && to_lower(take_word(line)) == "firmware";
      const std::uint32_t version = number_of(take_word(line)).value_or(0);
      if (!started || version == 0 || version > kVersion) {
        throw UserError::at_line(
            number, fmt::format("expected the header 'ringside firmware 1' to "
                                "'{}', the versions that this release reads",
                                kVersion));
      }
      streams.version = version;
    } else if (key == "model") {
      const auto id = parse_hex_number(take_word(line));
      if (!id) {
        throw UserError::at_line(number, "expected the model's id, in hex");
      }
      streams.model = *id;
    } else if (streams.version == 1 ||
               !take_option(key, line, number, streams)) {
      Stream& stream = stream_named(streams, key, number);
      if (streams.version > 1) {
        take_settings(line, number, stream);
      }
      take_data(line, number, stream.bytes, total);
    }
    if (streams.streams.size() > kMaxStreams) {
      throw UserError::at_line(
          number,
          fmt::format("too many streams: the limit is {}", kMaxStreams));
    }
  }
  return streams;
}

std::string format_script(const Streams& streams) {
  std::string text = fmt::format("ringside firmware {}\n", streams.version);
  if (streams.model != 0) {
    text += fmt::format("model {:016x}\n", streams.model);
  }
  text += streams.from_reset ? "from-reset\n" : "";
  text += streams.checked ? "checked\n" : "";
  if (streams.stop_after != 0) {
    text += fmt::format("stop-after {}\n", streams.stop_after);
  }
  for (const Stream& stream : streams.streams) {
    const std::string name =
        name_of(stream.address, kAddressNames) +
        (stream.site != 0 ? '@' + name_of(stream.site, kSiteNames) : "");
    const std::string settings = format_settings(stream);
    if (streams.version > 1 && (stream.bytes.empty() || !settings.empty())) {
      text += name + settings + '\n';
    }
    const bool events = stream.address == Stream::kSchedule;
    const std::size_t step = events ? sizeof(Event) : kBytesALine;
    for (ByteView rest = stream.bytes; !rest.empty();) {
      const ByteView part = rest.first(std::min(step, rest.size()));
      text += fmt::format("{} {}\n", name,
                          events ? to_hex(part) : format_data(part));
      rest = rest.subspan(part.size());
    }
  }
  return text;
}

}  // namespace ringside::proxy::firmware
