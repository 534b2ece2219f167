#pragma once

#include <bit>
#include <optional>
#include <unordered_set>
#include <vector>

#include "proxy/firmware/solver.h"

namespace ringside::proxy::firmware {

Bytes bytes_of_number(std::uint32_t value, std::size_t size, bool big_endian);

/// Finds an operand in the streams of one parent, by the time at which each
/// step was read.
struct Solver::Search {
  const Parent& parent;
  Random& random;
  std::vector<std::vector<std::uint32_t>> times;
  std::vector<std::size_t> data_streams;
  /// The few polled flags that were first read last.
  std::vector<std::size_t> last_polled;
  std::vector<std::size_t> late_offsets;
  /// The numbers of 2 and 4 bytes, in either order, late in streams of bytes,
  /// and at the ends of the messages that comparisons are about.
  std::unordered_set<std::uint32_t> numbers;
  std::vector<Edit> edits;

  Search(const Parent& analysed,
         std::span<const Feedback::Comparison> comparisons, Random& choices);

  void add_numbers(ByteView bytes);

  /// When to look back from for a comparison's operand. A network stack may
  /// have taken in further messages before it parses one.
  [[nodiscard]] std::uint32_t time_of(
      const Feedback::Comparison& comparison) const;

  /// Whether it is among `numbers`, and not one that is there by chance.
  [[nodiscard]] bool holds(std::uint32_t value) const {
    return value > UINT8_MAX && std::popcount(value) > 2 &&
           numbers.contains(value);
  }

  /// Whether `claimed` could be a field of the input plus a header's size, and
  /// `actual` the length of a message.
  [[nodiscard]] bool holds_length(std::uint32_t claimed,
                                  std::uint32_t actual) const;

  [[nodiscard]] std::size_t steps_before(std::size_t stream,
                                         std::uint32_t time) const;

  /// The first step that may hold what is compared after step `end`.
  [[nodiscard]] std::size_t look_back(std::size_t stream,
                                      std::size_t end) const;

  struct Place {
    std::size_t stream;
    std::size_t step;
    std::size_t length;  ///< Of the match, in steps.
  };

  /// Where the longest start of `text` was read before `time`, a byte a step.
  /// Of equal matches, mostly the latest.
  std::optional<Place> find(ByteView text, std::uint32_t time,
                            std::size_t shortest);

  /// Changes the byte that the comparison's first operand comes from, so that
  /// this becomes `wanted`.
  [[nodiscard]] std::optional<Edit> steer(
      const Feedback::Comparison& comparison, std::uint32_t wanted) const;

  /// Drops most of the edits, from the one at `first`, that would mean running
  /// a long parent all over again. Its ancestors have had them.
  void thin_early_edits(std::size_t first);

  Edit replace(const Place& place, ByteView text);

  /// Puts a byte among the last few of a message that were read by `time`.
  std::optional<Edit> insert_before(std::uint32_t time, std::uint8_t byte);

  /// Where the last message has a number of 16 bits that is nearly `found`, as
  /// a length is once a header's size has been added.
  std::optional<Edit> shift_field(std::uint32_t found, std::uint32_t wanted,
                                  std::uint32_t time);

  /// Where `found` could be the size of a part of the last message.
  std::optional<Edit> resize(std::uint32_t found, std::uint32_t wanted,
                             std::uint32_t time);

  /// Where one read gave `found`, perhaps in a field of it.
  std::optional<Edit> replace_read(std::uint32_t found, std::uint32_t wanted,
                                   std::uint32_t time);
};

}  // namespace ringside::proxy::firmware
