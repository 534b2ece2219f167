#include "proxy/firmware/solver_search.h"

#include <algorithm>
#include <set>

#include "proxy/firmware/message_mutation.h"
#include "proxy/firmware/messages.h"
#include "proxy/firmware/values.h"

namespace ringside::proxy::firmware {
namespace {

/// How many reads before a comparison its operand is looked for.
constexpr std::size_t kLookBack = 256;
/// The bytes at a message's ends, where its lengths and checksums are.
constexpr std::size_t kHeaders = 160;
constexpr std::size_t kTrailer = 16;

/// A byte a read, as a stream of this width holds them.
Bytes widen(ByteView text, std::size_t width) {
  Bytes bytes;
  for (const std::uint8_t byte : text) {
    append_value(bytes, byte, width);
  }
  return bytes;
}

}  // namespace

Bytes bytes_of_number(std::uint32_t value, std::size_t size, bool big_endian) {
  Bytes bytes = to_bytes(bytes_of(value).first(size));
  if (big_endian) {
    std::reverse(bytes.begin(), bytes.end());
  }
  return bytes;
}

Solver::Search::Search(const Parent& analysed,
                       std::span<const Feedback::Comparison> comparisons,
                       Random& choices)
    : parent(analysed), random(choices), times(parent.input.streams.size()) {
  for (std::uint32_t time = 0; time < parent.timeline.size(); ++time) {
    const auto [stream, size] = parent.timeline[time];
    times[stream].insert(times[stream].end(), size / parent.width(stream),
                         time);
  }
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!times[i].empty() && parent.is_data(i)) {
      data_streams.push_back(i);
    }
  }
  for (const std::size_t stream : data_streams) {
    const ByteView bytes = parent.input.streams[stream].bytes;
    if (parent.input.streams[stream].has_messages()) {
      std::set<std::size_t> ends;
      for (const Feedback::Comparison& comparison : comparisons) {
        ends.insert(steps_before(stream, time_of(comparison)));
      }
      for (const std::size_t end : ends) {
        const ByteView message =
            bytes.first(end).subspan(look_back(stream, end));
        add_numbers(message.first(std::min(message.size(), kHeaders)));
        add_numbers(message.last(std::min(message.size(), kTrailer)));
      }
    } else if (parent.width(stream) == 1) {
      add_numbers(bytes.last(std::min(bytes.size(), kLookBack)));
    }
  }
  late_offsets = offsets_at(parent.input, parent.timeline, parent.late);
  const std::size_t first = random.one_in(8) ? 0 : parent.first_late_stream();
  for (std::size_t i = times.size(); i-- > first && last_polled.size() < 3;) {
    if (parent.uses[i].role == Role::kPolled &&
        parent.input.streams[i].then == Stream::Then::kValue) {
      last_polled.push_back(i);
    }
  }
}

void Solver::Search::add_numbers(ByteView bytes) {
  std::uint32_t big = 0;
  std::uint32_t little = 0;
  for (const std::uint8_t byte : bytes) {
    big = big << 8 | byte;
    little = little >> 8 | std::uint32_t{byte} << 24;
    numbers.insert({big, big & 0xffff, little, little >> 16});
  }
}

std::uint32_t Solver::Search::time_of(
    const Feedback::Comparison& comparison) const {
  const std::uint32_t latest = comparison.latest;
  const bool is_in_message =
      latest != 0 && latest <= parent.timeline.size() &&
      parent.input.streams[parent.timeline[latest - 1].stream].has_messages();
  return is_in_message ? latest : comparison.time;
}

bool Solver::Search::holds_length(std::uint32_t claimed,
                                  std::uint32_t actual) const {
  constexpr std::uint32_t kUsualHeader = 16;
  if (actual == 0 || actual > kMaxMessage || claimed <= UINT8_MAX ||
      claimed > UINT16_MAX + kUsualHeader) {
    return false;
  }
  for (std::uint32_t header = 1; header <= kUsualHeader; ++header) {
    if (holds(claimed - header)) {
      return true;
    }
  }
  return false;
}

std::size_t Solver::Search::steps_before(std::size_t stream,
                                         std::uint32_t time) const {
  const auto& own = times[stream];
  return std::min<std::size_t>(
      std::lower_bound(own.begin(), own.end(), time) - own.begin(),
      parent.input.streams[stream].bytes.size() / parent.width(stream));
}

std::size_t Solver::Search::look_back(std::size_t stream,
                                      std::size_t end) const {
  if (end == 0 || !parent.input.streams[stream].has_messages()) {
    return end - std::min(end, kLookBack);
  }
  const std::size_t last = parent.timeline[times[stream][end - 1]].size;
  return end - std::min(end, last - kMessageHeader);
}

std::optional<Solver::Edit> Solver::Search::shift_field(std::uint32_t found,
                                                        std::uint32_t wanted,
                                                        std::uint32_t time) {
  constexpr std::uint32_t kLargestHeader = 64;
  std::vector<Edit> options;
  for (const std::size_t stream : data_streams) {
    const Stream& source = parent.input.streams[stream];
    const std::size_t end =
        source.has_messages() ? steps_before(stream, time) : 0;
    for (std::size_t at = look_back(stream, end); at + 2 <= end; ++at) {
      for (const bool big_endian : {false, true}) {
        const std::uint32_t value = source.bytes[at + (big_endian ? 1 : 0)] |
                                    source.bytes[at + (big_endian ? 0 : 1)]
                                        << 8;
        if (value != found &&
            value - found + kLargestHeader <= 2 * kLargestHeader) {
          // Mostly a small header has been added.
          options.insert(
              options.end(), found - value <= kLargestHeader / 4 ? 4 : 1,
              {stream, at, 2,
               bytes_of_number(value + wanted - found, 2, big_endian)});
        }
      }
    }
  }
  return options.empty() ? std::nullopt : std::optional(random.pick(options));
}

std::optional<Solver::Edit> Solver::Search::resize(std::uint32_t found,
                                                   std::uint32_t wanted,
                                                   std::uint32_t time) {
  for (const std::size_t stream : data_streams) {
    const Stream& source = parent.input.streams[stream];
    const std::size_t end =
        source.has_messages() ? steps_before(stream, time) : 0;
    const std::size_t start = look_back(stream, end);
    if (end != 0 && found <= end - start && wanted < kMaxMessage / 2) {
      Edit edit{
          stream, start, end - start,
          Bytes(source.bytes.begin() + start, source.bytes.begin() + end)};
      resize_message(edit.bytes, found, wanted, random);
      return edit;
    }
  }
  return std::nullopt;
}

std::optional<Solver::Search::Place> Solver::Search::find(
    ByteView text, std::uint32_t time, std::size_t shortest) {
  std::optional<Place> best;
  for (const std::size_t stream : data_streams) {
    const Bytes& bytes = parent.input.streams[stream].bytes;
    const std::size_t width = parent.width(stream);
    const std::size_t end = steps_before(stream, time);
    for (std::size_t step = look_back(stream, end); step < end; ++step) {
      std::size_t length = 0;
      while (length < text.size() && step + length < end &&
             bytes[(step + length) * width] == text[length]) {
        ++length;
      }
      if (length >= shortest &&
          (!best || length > best->length ||
           (length == best->length &&
            (times[stream][step] > times[best->stream][best->step]) !=
                random.one_in(4)))) {
        best = {stream, step, length};
      }
    }
  }
  return best;
}

std::optional<Solver::Edit> Solver::Search::steer(
    const Feedback::Comparison& comparison, std::uint32_t wanted) const {
  if (comparison.origin == 0 || comparison.origin > parent.timeline.size()) {
    return std::nullopt;
  }
  const std::size_t stream = parent.timeline[comparison.origin - 1].stream;
  const std::size_t steps = steps_before(stream, comparison.origin);
  if (steps <= comparison.origin_back || parent.width(stream) != 1) {
    return std::nullopt;
  }
  const std::size_t at = steps - 1 - comparison.origin_back;
  const std::uint8_t byte = parent.input.streams[stream].bytes[at];
  return Edit{
      stream, at, 1, {static_cast<std::uint8_t>(byte + wanted - comparison.a)}};
}

void Solver::Search::thin_early_edits(std::size_t first) {
  edits.erase(std::remove_if(edits.begin() + first, edits.end(),
                             [&](const Edit& edit) {
                               return edit.offset < late_offsets[edit.stream] &&
                                      !random.one_in(8);
                             }),
              edits.end());
}

Solver::Edit Solver::Search::replace(const Place& place, ByteView text) {
  const std::size_t width = parent.width(place.stream);
  return {place.stream, place.step * width, place.length * width,
          widen(text, width)};
}

std::optional<Solver::Edit> Solver::Search::insert_before(std::uint32_t time,
                                                          std::uint8_t byte) {
  for (std::uint32_t at = std::min<std::size_t>(time, parent.timeline.size());
       at-- > 0 && time - at <= kLookBack;) {
    const std::size_t stream = parent.timeline[at].stream;
    if (parent.width(stream) == 1 && parent.is_data(stream)) {
      const std::size_t end = steps_before(stream, time);
      const std::size_t back =
          random.one_in(2) ? 1 : random.below(2U << random.below(4));
      return Edit{stream, end - std::min(end, back), 0,
                  Bytes(random.one_in(2) ? 1 : 1 + random.below(4), byte)};
    }
  }
  return std::nullopt;
}

std::optional<Solver::Edit> Solver::Search::replace_read(std::uint32_t found,
                                                         std::uint32_t wanted,
                                                         std::uint32_t time) {
  for (std::uint32_t at = std::min<std::size_t>(time, parent.timeline.size());
       at-- > 0 && time - at <= 16;) {
    const std::size_t stream = parent.timeline[at].stream;
    const std::size_t width = parent.width(stream);
    const std::size_t steps = steps_before(stream, at + 1);
    if (width == 1 || width == sizeof(Event) || steps == 0) {
      continue;
    }
    const std::size_t offset = (steps - 1) * width;
    const std::uint32_t value = load_le(
        ByteView(parent.input.streams[stream].bytes).subspan(offset, width));
    for (const std::uint32_t mask :
         {~0U, parent.uses[stream].mask, 0xffffU, 0xfffU, 0xffU}) {
      if ((value & mask) == found && (wanted & mask) == wanted) {
        return Edit{stream, offset, width,
                    bytes_of_number((value & ~mask) | wanted,
                                    std::min<std::size_t>(width, 4), false)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace ringside::proxy::firmware
