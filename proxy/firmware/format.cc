#include "proxy/firmware/format.h"

#include <fmt/core.h>

#include "proxy/error.h"
#include "proxy/firmware/messages.h"
#include "proxy/firmware/script.h"
#include "proxy/firmware/values.h"
#include "proxy/runs.h"
#include "proxy/text.h"
#include "proxy/version.h"

namespace ringside::proxy::firmware {
namespace {

std::optional<Streams> script_in(ByteView file) {
  const auto text = decode_text(file);
  return text && looks_like_script(*text) ? std::optional(parse_script(*text))
                                          : std::nullopt;
}

/// Trimming has few trials, so it spends them on large parts of long streams,
/// and keeps to whole words.
std::size_t shortest_run(const Stream& stream, Effort effort) {
  return effort == Effort::kTrim
             ? std::max<std::size_t>(stream.bytes.size() / 16, 4)
         : stream.site == 0 || stream.width == 1 ? 1
                                                 : 4;
}

bool erase_events(Bytes& bytes, std::size_t& index) {
  std::vector<Event> events(bytes.size() / sizeof(Event));
  const auto raw = [&] {
    return reinterpret_cast<std::uint8_t*>(events.data());
  };
  std::copy_n(bytes.begin(), events.size() * sizeof(Event), raw());
  if (!erase_run(events, index)) {
    return false;
  }
  bytes.assign(raw(), raw() + events.size() * sizeof(Event));
  return true;
}

/// Whole ones first, and then parts of each.
bool erase_messages(Bytes& bytes, std::size_t& index) {
  std::vector<Bytes> messages = split_messages(bytes);
  const bool erased = erase_run(messages, index) ||
                      std::ranges::any_of(messages, [&](Bytes& message) {
                        const Bytes before = message;
                        const bool is_shorter = erase_run(message, index);
                        reseal(before, message);
                        return is_shorter;
                      });
  if (erased) {
    bytes = join_messages(messages);
  }
  return erased;
}

}  // namespace

Bytes Format::read(ByteView file) const {
  if (!as_text(file).starts_with(kMagic)) {
    const auto streams = script_in(file);
    return within_limit(streams ? encode(*streams) : to_bytes(file));
  }
  // Ringside 0.1.0 stores bare bytes, and the inputs that a campaign takes from
  // its model, in the model's own layout.
  const bool of_model = file.size() > kMagic.size() && file[kMagic.size()] == 1;
  const Streams old = of_model ? decode(file) : Streams();
  if (!of_model || (old.model == 0 &&
                    !std::ranges::all_of(old.streams, [](const Stream& one) {
                      return one.address == Stream::kAny;
                    }))) {
    has_header(file, kMagic, {kVersion, kVersion});
  }
  return within_limit(to_bytes(file));
}

std::string Format::to_text(ByteView input) const {
  return format_script(decode(input));
}

std::unique_ptr<proxy::Mutator> Format::mutator(afl::Link link) const {
  return std::make_unique<Mutator>(afl::create_shared<Feedback>(link));
}

std::size_t Format::cost(ByteView input) const {
  // A parent is analysed once, and then a few hundred children are enough.
  constexpr std::size_t kBlocks = 8000;
  return 8 + decode(input).stop_after / kBlocks;
}

std::optional<Bytes> Format::simpler(ByteView input, std::size_t index,
                                     Effort effort) const {
  Streams streams = decode(input);
  // The search has trimmed what it found, and better.
  if (effort == Effort::kTrim && !streams.plain) {
    return std::nullopt;
  }
  // Last first: a status register comes before the data that it announces.
  for (std::size_t i = streams.streams.size(); i-- > 0;) {
    Stream& stream = streams.streams[i];
    if (stream.address == Stream::kSchedule ? erase_events(stream.bytes, index)
        : stream.has_messages()
            ? erase_messages(stream.bytes, index)
            : erase_run(stream.bytes, index, shortest_run(stream, effort))) {
      return encode(streams);
    }
  }
  return std::nullopt;
}

Bytes SerialFormat::read(ByteView file) const {
  auto streams = script_in(file);
  if (!streams) {
    return within_limit(to_bytes(file));
  }
  Bytes bytes = streams->at(Stream::kAny);
  if (streams->streams.size() != 1) {
    throw UserError("a board takes only the stream 'any', for its serial port");
  }
  return bytes;
}

std::string SerialFormat::to_text(ByteView input) const {
  return format_script({0, {{Stream::kAny, to_bytes(input)}}, false});
}

std::unique_ptr<proxy::Mutator> SerialFormat::mutator(
    afl::Link /*link*/) const {
  return mutator_of([this](const Mutation& m) {
    Bytes bytes = to_bytes(m.input);
    const auto from = static_cast<std::size_t>(m.keep * m.input.size());
    for (std::uint64_t n = 1 + m.random.below(4); n > 0; --n) {
      mutate_bytes(bytes, 1, m.other, m.random, from);
    }
    return bytes.empty() ? empty_input() : bytes;
  });
}

std::optional<Bytes> SerialFormat::simpler(ByteView input, std::size_t index,
                                           Effort /*effort*/) const {
  Bytes bytes = to_bytes(input);
  if (!erase_run(bytes, index)) {
    return std::nullopt;
  }
  return bytes.empty() && !input.empty() && input.size() > 1 ? empty_input()
                                                             : bytes;
}

}  // namespace ringside::proxy::firmware
