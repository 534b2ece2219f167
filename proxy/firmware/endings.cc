#include "proxy/firmware/endings.h"

#include <algorithm>

namespace ringside::proxy::firmware {
namespace {

constexpr std::size_t kMostEndings = 256;
constexpr std::size_t kLongestEnding = 4096;
/// A radio may take two interrupts to deliver a frame, and a pause after each.
constexpr std::uint64_t kMostEvents = 6;

/// Just before one of the last events that data follows, or else late.
std::size_t start_of_ending(const Parent& parent, Random& random) {
  std::uint64_t events = 1 + random.below(kMostEvents);
  bool has_data = false;
  for (std::size_t time = parent.timeline.size(); time-- > 0;) {
    const std::size_t stream = parent.timeline[time].stream;
    has_data |= parent.is_data(stream) && parent.width(stream) == 1;
    if (parent.input.streams[stream].address == Stream::kSchedule && has_data &&
        --events == 0) {
      return time;
    }
  }
  return parent.late + random.below(parent.timeline.size() - parent.late);
}

}  // namespace

void Endings::remember(const Parent& parent, Random& random) {
  const std::vector<std::size_t> starts = offsets_at(
      parent.input, parent.timeline, start_of_ending(parent, random));
  std::vector<Stream> ending;
  std::size_t size = 0;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    Stream stream = parent.input.streams[i];
    stream.bytes.erase(
        stream.bytes.begin(),
        stream.bytes.begin() + std::min(starts[i], stream.bytes.size()));
    size += stream.bytes.size();
    if (!stream.bytes.empty()) {
      ending.push_back(std::move(stream));
    }
  }
  if (size != 0 && size <= kLongestEnding) {
    (endings_.size() < kMostEndings ? endings_.emplace_back()
                                    : random.pick(endings_)) =
        std::move(ending);
  }
}

bool Endings::append_one(Streams& input, Random& random) const {
  if (endings_.empty()) {
    return false;
  }
  for (const Stream& part : random.pick(endings_)) {
    const auto own = std::ranges::find(input.streams, part.key(), &Stream::key);
    if (own == input.streams.end() && input.streams.size() < kMaxStreams) {
      input.streams.push_back(part);
    } else if (own != input.streams.end() && own->width == part.width) {
      own->bytes.insert(own->bytes.end(), part.bytes.begin(), part.bytes.end());
    }
  }
  return true;
}

}  // namespace ringside::proxy::firmware
