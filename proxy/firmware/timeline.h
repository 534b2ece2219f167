#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "proxy/firmware/feedback.h"
#include "proxy/firmware/streams.h"

// A timeline lists what a run took from its streams, in order. With it, all the
// streams can be cut at one moment.

namespace ringside::proxy::firmware {

using Timeline = std::span<const Feedback::Taken>;

/// How many bytes had been taken from each stream at `time`.
inline std::vector<std::size_t> offsets_at(const Streams& input,
                                           Timeline timeline,
                                           std::size_t time) {
  std::vector<std::size_t> offsets(input.streams.size());
  for (const auto& [stream, size] : timeline.first(time)) {
    offsets[stream] += size;
  }
  return offsets;
}

/// Calls `edit(bytes, first, last)` with each stream's part of a stretch.
template <typename Edit>
void edit_time(Streams& input, Timeline timeline, std::size_t from,
               std::size_t to, const Edit& edit) {
  const auto starts = offsets_at(input, timeline, from);
  const auto ends = offsets_at(input, timeline, to);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    Bytes& bytes = input.streams[i].bytes;
    edit(bytes, bytes.begin() + std::min(starts[i], bytes.size()),
         bytes.begin() + std::min(ends[i], bytes.size()));
  }
}

inline void erase_time(Streams& input, Timeline timeline, std::size_t from,
                       std::size_t to) {
  edit_time(input, timeline, from, to, [](Bytes& bytes, auto first, auto last) {
    bytes.erase(first, last);
  });
}

}  // namespace ringside::proxy::firmware
