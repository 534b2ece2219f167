#pragma once

#include <vector>

#include "proxy/firmware/timeline.h"

namespace ringside::proxy::firmware {

/// An input, with how the firmware used it.
struct Parent {
  Streams input;
  /// By the index of the stream.
  std::vector<Feedback::Use> uses;
  std::vector<Feedback::Taken> timeline;
  /// Both as in the Feedback.
  std::size_t late = 0;
  std::vector<Feedback::Source> parsed;

  /// Streams are in the order of their first reads. A change to one before this
  /// may mean running all the input again.
  [[nodiscard]] std::size_t first_late_stream() const {
    std::size_t first = 0;
    for (const Feedback::Taken& taken : Timeline(timeline).first(late)) {
      first = std::max<std::size_t>(first, taken.stream + 1);
    }
    return first;
  }
  /// The bytes that one step of a stream takes.
  [[nodiscard]] std::size_t width(std::size_t stream) const {
    return input.streams[stream].is_buffer() ||
                   input.streams[stream].has_messages()
               ? 1
               : std::clamp<std::size_t>(uses[stream].width, 1, 8);
  }
  /// Whether the stream may hold messages, as against flags.
  [[nodiscard]] bool is_data(std::size_t stream) const {
    return (uses[stream].role == Role::kData ||
            uses[stream].role == Role::kUnknown) &&
           input.streams[stream].address != Stream::kSchedule;
  }
};

}  // namespace ringside::proxy::firmware
