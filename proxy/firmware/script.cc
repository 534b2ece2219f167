#include "proxy/firmware/script.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/codec.h"
#include "proxy/error.h"
#include "proxy/firmware/messages.h"
#include "proxy/quoted.h"
#include "proxy/script.h"
#include "proxy/text.h"

namespace ringside::proxy::firmware {
namespace {

constexpr std::size_t kBytesALine = 32;

std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t#"));
  line = trim(line.substr(word.size()));
  return word;
}

struct Name {
  std::string_view text;
  std::uint32_t number;
};

constexpr Name kAddressNames[] = {{"interrupts", Stream::kInterrupts},
                                  {"any", Stream::kAny},
                                  {"schedule", Stream::kSchedule},
                                  {"messages", Stream::kMessages}};
constexpr Name kSiteNames[] = {{"dma", Stream::kDma},
                               {"added", Stream::kAdded},
                               {"others", Stream::kOthers},
                               {"tolerated", Stream::kTolerated}};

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

/// Before an instruction.
constexpr std::string_view kMemoryPrefix = "memory:";

std::optional<std::uint32_t> site_of(std::string_view word) {
  if (!word.starts_with(kMemoryPrefix)) {
    return number_of(word, kSiteNames);
  }
  const Stream memory{
      .site = number_of(word.substr(kMemoryPrefix.size())).value_or(0) | 1};
  return memory.is_memory() ? std::optional(memory.site) : std::nullopt;
}

std::string site_name(const Stream& stream) {
  return stream.is_memory()
             ? fmt::format("{}{:#010x}", kMemoryPrefix, stream.site - 1)
             : name_of(stream.site, kSiteNames);
}

/// `word` is ADDRESS or ADDRESS@SITE.
Stream& stream_named(Streams& streams, std::string_view word) {
  const std::size_t at = std::min(word.find('@'), word.size());
  const auto address = number_of(word.substr(0, at), kAddressNames);
  const auto site = at < word.size() ? site_of(word.substr(at + 1)) : 0;
  if (!address || !site) {
    throw UserError(
        excerpt(word) +
        ": expected a register's address, 'interrupts', 'any' or 'model'");
  }
  if (streams.plain && (*site != 0 || word.substr(0, at) == "schedule")) {
    throw UserError(excerpt(word) + " has no place in a plain input");
  }
  return streams.stream(*address, *site);
}

/// Any of width=N, then=VALUE and written=VALUE.
void take_settings(std::string_view& line, Stream& stream) {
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
      throw UserError(excerpt(word) +
                      ": expected width=1 to 4, then=VALUE or written=VALUE");
    }
    line = rest;
  }
}

void parse_line(std::string_view line, Streams& streams, std::size_t& total) {
  const std::string key = to_lower(take_word(line));
  if (key == "model") {
    const auto id = parse_hex_number(take_word(line));
    streams.model =
        id ? *id : throw UserError("expected the model's id, in hex");
  } else if (key == "stop-after") {
    const auto blocks = number_of(take_word(line));
    streams.stop_after =
        blocks ? *blocks : throw UserError("expected a number of blocks");
  } else if (key == "from-reset") {
    streams.from_reset = true;
  } else if (key == "checked") {
    const auto* form = std::ranges::find(
        kChecksForms, to_lower(take_word(line)), &ChecksForm::word);
    if (form == std::end(kChecksForms)) {
      throw UserError("expected bounds, reads or nulls");
    }
    streams.checks = form->checks;
  } else if (key == "faithful") {
    streams.faithful = true;
  } else if (key == "plain") {
    streams.plain = true;
  } else if (key == "message") {
    const Bytes data = parse_data(line);
    if (data.size() > kMaxMessage) {
      throw UserError(
          fmt::format("the limit of a message is {} bytes", kMaxMessage));
    }
    append_message(streams.at(Stream::kMessages), data);
    total += kMessageHeader + data.size();
  } else {
    Stream& stream = stream_named(streams, key);
    take_settings(line, stream);
    const Bytes data = parse_data(line);
    stream.bytes.insert(stream.bytes.end(), data.begin(), data.end());
    total += data.size();
  }
  if (total > kMaxInputSize) {
    throw UserError(
        fmt::format("too much data: the limit is {} bytes", kMaxInputSize));
  }
  if (streams.streams.size() > kMaxStreams) {
    throw UserError(
        fmt::format("too many streams: the limit is {}", kMaxStreams));
  }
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
  const auto text = std::ranges::count_if(
      bytes, [](std::uint8_t byte) { return byte >= ' ' && byte <= '~'; });
  return text * 4 < std::ssize(bytes) * 3 ? to_hex(bytes) : quote(bytes);
}

}  // namespace

bool looks_like_script(std::string_view text) {
  return Script(text).has_header();
}

Streams parse_script(std::string_view text) {
  const Script script(text);
  // Ringside 0.1.0 shows a file of bare bytes under version 1.
  const bool is_bare =
      std::ranges::all_of(script.lines(), [](const ScriptLine& line) {
        const auto words = line.words();
        return words[0] == "ringside"
                   ? words.back() == "1"
                   : words[0] == "any" || words[0].starts_with("model");
      });
  Streams streams{.plain = is_bare};
  std::size_t total = 0;
  for (const ScriptLine& line :
       script.body("firmware", {is_bare ? 1U : kVersion, kVersion})) {
    if (!line.text.starts_with(kModelTextKey)) {
      parsing_line(line.number, [&] { parse_line(line.text, streams, total); });
    }
  }
  return streams;
}

std::string format_script(const Streams& streams) {
  std::string text = fmt::format("ringside firmware {}\n", kVersion);
  if (streams.model != 0) {
    text += fmt::format("model {:016x}\n", streams.model);
  }
  text += streams.plain ? "plain\n" : "";
  text += streams.faithful ? "faithful\n" : "";
  text += streams.from_reset ? "from-reset\n" : "";
  if (streams.checks != Checks::kNone) {
    const std::string_view word = form_of(streams.checks).word;
    text += fmt::format("checked{}{}\n", word.empty() ? "" : " ", word);
  }
  if (streams.stop_after != 0) {
    text += fmt::format("stop-after {}\n", streams.stop_after);
  }
  for (const Stream& stream : streams.streams) {
    const std::string name = name_of(stream.address, kAddressNames) +
                             (stream.site != 0 ? '@' + site_name(stream) : "");
    const std::string settings = format_settings(stream);
    if (stream.bytes.empty() || !settings.empty()) {
      text += name + settings + '\n';
    }
    const bool events = stream.address == Stream::kSchedule;
    const std::size_t step = events ? sizeof(Event) : kBytesALine;
    ByteView rest = stream.bytes;
    while (const auto message =
               stream.has_messages() ? first_message(rest) : std::nullopt) {
      text += fmt::format("message {}\n", format_data(*message));
      rest = rest.subspan(kMessageHeader + message->size());
    }
    while (!rest.empty()) {
      const ByteView part = rest.first(std::min(step, rest.size()));
      text += fmt::format("{} {}\n", name,
                          events ? to_hex(part) : format_data(part));
      rest = rest.subspan(part.size());
    }
  }
  return text;
}

}  // namespace ringside::proxy::firmware
