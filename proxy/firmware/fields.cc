#include "proxy/firmware/fields.h"

#include "proxy/firmware/message_mutation.h"
#include "proxy/firmware/messages.h"

namespace ringside::proxy::firmware {
namespace {

constexpr std::uint8_t kLongestHeader = 32;
constexpr std::size_t kLateFields = 8;

std::uint8_t other_byte(std::uint8_t old, Random& random) {
  switch (random.below(8)) {
    case 0:
      return random.below(old);
    case 1:
      return random.below(32);
    case 2:
      return random.vary(old, 8);
    case 3:
      return random.next();
    case 4:
      return old ^ (1 + random.below(3)) << random.below(7);
    default:
      return old ^ 1U << random.below(8);
  }
}

/// One of the last interrupts before `time`. A radio may take two for a frame.
std::size_t start_of_delivery(const Parent& parent, std::size_t time,
                              Random& random) {
  for (std::uint64_t events = 1 + random.below(3); time > 0 && events > 0;) {
    const Stream& stream = parent.input.streams[parent.timeline[--time].stream];
    events -= stream.address == Stream::kSchedule ? 1 : 0;
  }
  return time;
}

}  // namespace

Fields::Fields(const Parent& parent) {
  for (const auto [origin, back] : parent.parsed) {
    if (origin > parent.timeline.size()) {
      continue;
    }
    const std::size_t stream = parent.timeline[origin - 1].stream;
    const std::size_t end =
        offsets_at(parent.input, parent.timeline, origin)[stream];
    if (end > back && end <= parent.input.streams[stream].bytes.size()) {
      fields_.push_back({stream, end - 1 - back, origin - 1});
    }
  }
}

std::vector<Solver::Edit> Fields::flips(const Parent& parent) const {
  std::vector<Solver::Edit> edits;
  for (unsigned bit = 0; bit < 8 && !fields_.empty(); ++bit) {
    const auto [stream, offset, time] = fields_.front();
    const std::uint8_t flipped =
        parent.input.streams[stream].bytes[offset] ^ 1U << bit;
    edits.push_back({stream, offset, 1, {flipped}});
  }
  return edits;
}

Streams Fields::child(const Parent& parent, Random& random) const {
  Streams child = parent.input;
  // A length is often the last that is looked at before a copy.
  if (const auto& late =
          fields_[random.below(std::min(kLateFields, fields_.size()))];
      child.streams[late.stream].has_messages() && random.one_in(4)) {
    lengthen_field(child.streams[late.stream], late.offset, random);
    return child;
  }
  const bool repeats = random.one_in(3);
  std::size_t earliest = parent.timeline.size();
  do {
    const std::size_t reach =
        !repeats && random.one_in(2) ? kLateFields : fields_.size();
    const auto [stream, offset, time] =
        fields_[random.below(std::min(reach, fields_.size()))];
    Stream& changed = child.streams[stream];
    const std::uint8_t old = changed.bytes[offset];
    // It may be a length.
    const std::uint8_t byte = repeats && random.one_in(2)
                                  ? random.below(std::min(old, kLongestHeader))
                                  : other_byte(old, random);
    replace_bytes(changed, offset, 1, Bytes{byte});
    earliest = std::min(earliest, time);
  } while (random.one_in(3));
  if (!repeats) {
    return child;
  }
  // The changed message follows the good one, and finds what that has left: a
  // session, a first fragment, or just its bytes in a buffer.
  const std::vector<std::size_t> starts =
      offsets_at(parent.input, parent.timeline,
                 start_of_delivery(parent, earliest, random));
  for (std::size_t i = 0; i < starts.size(); ++i) {
    Bytes& bytes = child.streams[i].bytes;
    const Bytes& good = parent.input.streams[i].bytes;
    bytes.erase(bytes.begin(),
                bytes.begin() + std::min(starts[i], bytes.size()));
    bytes.insert(bytes.begin(), good.begin(), good.end());
  }
  return child;
}

}  // namespace ringside::proxy::firmware
