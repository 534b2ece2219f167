#include "proxy/firmware/havoc.h"

#include <bit>

#include "proxy/firmware/message_mutation.h"
#include "proxy/firmware/values.h"

namespace ringside::proxy::firmware {
namespace {

constexpr unsigned kBatch = 16;
constexpr std::size_t kLongestRepeated = 8192;

const Stream* same_in(const Streams& donor, const Stream& stream) {
  for (const Stream& other : donor.streams) {
    if (other.key() == stream.key() && other.width == stream.width) {
      return &other;
    }
  }
  return nullptr;
}

void mutate_schedule(Bytes& bytes, std::size_t from, Random& random) {
  const std::size_t events = (bytes.size() - from) / sizeof(Event);
  const std::size_t at = from + random.below(events) * sizeof(Event);
  const Event event = random_event(random);
  const ByteView fresh = bytes_of(event);
  const std::uint64_t how = events != 0 ? random.below(6) : 0;
  if (how <= 1) {
    bytes.insert(bytes.begin() + at, fresh.begin(), fresh.end());
  } else if (how == 2) {
    bytes.erase(bytes.begin() + at, bytes.begin() + at + sizeof(Event));
  } else if (how == 3) {
    bytes[at + offsetof(Event, repeat)] += random.below(9) - 2;
  } else {
    const std::size_t field = random.below(sizeof(Event));
    bytes[at + field] = fresh[field];
  }
}

std::uint32_t status_value(const Feedback::Use& use, std::uint32_t old,
                           Random& random) {
  const auto values = use.values.all();
  const std::uint64_t how = random.below(4);
  std::uint32_t bits = use.mask != 0 ? use.mask : ~0U;
  for (std::uint64_t n = random.below(std::popcount(bits)); n > 0; --n) {
    bits &= bits - 1;
  }
  return how <= 1 && !values.empty() ? random.pick(values)
         : how <= 2                  ? old ^ (bits & -bits)
                                     : random.next();
}

}  // namespace

void Havoc::choose_cut(Random& random) {
  // What an input was kept for is at its end, where changes also cost least.
  const std::size_t end = parent_.timeline.size();
  const std::size_t length = end - (random.one_in(12) ? 0 : parent_.late);
  cut_ = end - std::min<std::size_t>(
                   length, random.one_in(4)
                               ? 1 + random.below(length)
                               : 1 + random.below(4 << random.below(7)));
  offsets_ = offsets_at(parent_.input, parent_.timeline, cut_);
  choices_.clear();
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    const std::size_t size = parent_.input.streams[i].bytes.size();
    offsets_[i] = std::min(offsets_[i], size);
    const std::size_t worth =
        std::bit_width((size - offsets_[i]) / parent_.width(i));
    const std::size_t weight = parent_.input.streams[i].has_messages() ? 24
                               : parent_.is_data(i)                    ? 4
                                                                       : 1;
    choices_.insert(choices_.end(), worth * weight, i);
  }
}

std::size_t Havoc::choose_stream(Random& random) const {
  return choices_.empty() ? random.below(offsets_.size())
                          : random.pick(choices_);
}

void Havoc::mutate_status(Bytes& bytes, std::size_t index,
                          Random& random) const {
  const std::size_t width = parent_.width(index);
  const std::size_t from = std::min(offsets_[index], bytes.size());
  const std::size_t open = (bytes.size() - from) / width;
  if (open == 0 || random.one_in(4)) {
    mutate_bytes(bytes, width, {}, random, from);
    return;
  }
  const std::size_t first = random.below(open);
  const auto word = [&](std::size_t step) {
    return std::span(bytes).subspan(from + step * width, width);
  };
  const std::uint32_t value =
      status_value(parent_.uses[index], load_le(word(first)), random);
  const std::size_t end =
      std::min(open, first + (random.one_in(3) ? some_count(random) : 1));
  for (std::size_t step = first; step < end; ++step) {
    store_le(word(step), value);
  }
}

void Havoc::mutate_stream(Streams& child, std::size_t index,
                          const Streams& donor, const Solver& solver,
                          Random& random) const {
  Stream& stream = child.streams[index];
  const std::size_t width = parent_.width(index);
  const std::size_t from = std::min(offsets_[index], stream.bytes.size());
  const auto* tokens = solver.tokens(stream);
  if (stream.address == Stream::kSchedule) {
    mutate_schedule(stream.bytes, from, random);
  } else if (stream.has_messages()) {
    const Stream* same = same_in(donor, stream);
    mutate_messages(
        stream.bytes, from,
        same != nullptr ? ByteView(same->bytes) : ByteView(),
        tokens != nullptr ? std::span(*tokens) : std::span<const Bytes>(),
        random);
  } else if (!parent_.is_data(index)) {
    mutate_status(stream.bytes, index, random);
  } else if (tokens != nullptr && random.one_in(3)) {
    const Bytes& token = random.pick(*tokens);
    const std::size_t open = (stream.bytes.size() - from) / width;
    Solver::Edit{index, from + random.below(open + 1) * width,
                 random.one_in(2) ? token.size() : 0, token}
        .apply(child);
  } else {
    const Stream* same = same_in(donor, stream);
    mutate_bytes(stream.bytes, width,
                 same != nullptr ? ByteView(same->bytes) : ByteView(), random,
                 from);
  }
}

/// Frees a register that costs no input, or settles one that does.
void Havoc::mutate_setting(Streams& child, Random& random) const {
  const std::size_t count = offsets_.size();
  const std::size_t late = std::min(parent_.first_late_stream(), count - 1);
  const std::size_t index =
      random.one_in(4)
          ? random.below(count)
          : count - 1 - random.below(std::min<std::size_t>(count - late, 16));
  Stream& stream = child.streams[index];
  const Feedback::Use& use = parent_.uses[index];
  const std::size_t width = parent_.width(index);
  if (stream.is_mark() || stream.has_messages() ||
      (use.role == Role::kModified && !random.one_in(8))) {
    return;
  }
  if (stream.then == Stream::Then::kEnd) {
    if (!stream.bytes.empty() && !stream.is_buffer() &&
        (use.role != Role::kData || random.one_in(4))) {
      stream.value = load_le(ByteView(stream.bytes)
                                 .last(std::min({width, stream.bytes.size(),
                                                 sizeof stream.value})));
      stream.then = Stream::Then::kValue;
    }
    return;
  }
  const std::uint32_t other = status_value(use, stream.value, random);
  const std::uint64_t how = random.below(3);
  if (how == 0 || stream.address == Stream::kSchedule) {
    stream.then = Stream::Then::kEnd;
    stream.value = 0;
  } else if (how == 1) {
    stream.then = Stream::Then::kValue;
    stream.value = other;
  } else {
    for (std::size_t n = some_count(random); n > 1; --n) {
      append_value(stream.bytes, stream.value, width);
    }
    append_value(stream.bytes, other, width);
  }
}

Streams Havoc::child(ByteView other, const Solver& solver, Random& random) {
  Streams child = parent_.input;
  if (child.streams.empty()) {
    return child;
  }
  if (batch_left_-- == 0) {
    batch_left_ = kBatch - 1;
    choose_cut(random);
  }
  const Timeline timeline = parent_.timeline;
  const std::size_t later = std::min(
      timeline.size(), cut_ + 1 + random.below(timeline.size() - cut_));
  const std::uint64_t how = random.below(20);
  const Streams donor = how >= 16 ? decode(other) : Streams();
  if (how <= 1) {
    erase_time(child, timeline, how == 0 ? cut_ : later, timeline.size());
  } else if (how == 2) {
    erase_time(child, timeline, cut_, later);
  } else if (how == 3) {
    const std::size_t times = random.one_in(2) ? 1 : some_count(random);
    edit_time(child, timeline, cut_, later,
              [&](Bytes& bytes, auto first, auto last) {
                const Bytes part(first, last);
                const auto at = last - bytes.begin();
                for (std::size_t n = times;
                     n > 0 && bytes.size() < kLongestRepeated; --n) {
                  bytes.insert(bytes.begin() + at, part.begin(), part.end());
                }
              });
  } else if (how == 4) {
    mutate_setting(child, random);
  } else if (how > 6) {
    const std::size_t first = choose_stream(random);
    for (std::uint64_t n = 1 + random.below(1 << random.below(4)); n > 0; --n) {
      mutate_stream(child, random.one_in(4) ? choose_stream(random) : first,
                    donor, solver, random);
    }
  }
  return child;
}

}  // namespace ringside::proxy::firmware
