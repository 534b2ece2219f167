#include "proxy/firmware/solver.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "proxy/firmware/values.h"

namespace ringside::proxy::firmware {
namespace {

constexpr std::size_t kMostEdits = 96;
constexpr std::size_t kMostTokens = 192;
/// How many reads before a comparison its operand is looked for.
constexpr std::size_t kLookBack = 256;
/// Runs for a goal that no input has met, and for one that some input has.
constexpr unsigned kTriesForNew = 24;
constexpr unsigned kTriesForKnown = 2;
constexpr unsigned kLongestTable = 24;
/// These runs are long. Mutation alone makes a few repeats.
constexpr unsigned kTriesForCount = 3;
constexpr std::size_t kFewestRepeats = 6;
constexpr std::size_t kMostRepeatedBytes = kMaxInputSize / 4 * 3;

/// A byte a read, as a stream of this width holds them.
Bytes widen(ByteView text, std::size_t width) {
  Bytes bytes;
  for (const std::uint8_t byte : text) {
    append_value(bytes, byte, width);
  }
  return bytes;
}

Bytes bytes_of_number(std::uint32_t value, std::size_t size, bool big_endian) {
  Bytes bytes = to_bytes(bytes_of(value).first(size));
  if (big_endian) {
    std::reverse(bytes.begin(), bytes.end());
  }
  return bytes;
}

Bytes decimal(std::uint32_t value) {
  return to_bytes(as_bytes(std::to_string(static_cast<std::int32_t>(value))));
}

}  // namespace

/// The streams of one parent, with the time at which each step was read.
struct Solver::Search {
  const Parent& parent;
  Random& random;
  std::vector<std::vector<std::uint32_t>> times;
  std::vector<std::size_t> data_streams;
  std::vector<Edit> edits;

  Search(const Parent& surveyed, Random& choices)
      : parent(surveyed), random(choices), times(parent.input.streams.size()) {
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
  }

  [[nodiscard]] std::size_t steps_before(std::size_t stream,
                                         std::uint32_t time) const {
    const auto& own = times[stream];
    return std::min<std::size_t>(
        std::lower_bound(own.begin(), own.end(), time) - own.begin(),
        parent.input.streams[stream].bytes.size() / parent.width(stream));
  }

  struct Place {
    std::size_t stream;
    std::size_t step;
    std::size_t length;  ///< Of the match, in steps.
  };

  /// Where the longest start of `text` was read before `time`, a byte a step.
  /// Of equal matches, mostly the latest.
  std::optional<Place> find(ByteView text, std::uint32_t time,
                            std::size_t shortest) {
    std::optional<Place> best;
    for (const std::size_t stream : data_streams) {
      const Bytes& bytes = parent.input.streams[stream].bytes;
      const std::size_t width = parent.width(stream);
      const std::size_t end = steps_before(stream, time);
      for (std::size_t step = end - std::min(end, kLookBack); step < end;
           ++step) {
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

  Edit replace(const Place& place, ByteView text) {
    const std::size_t width = parent.width(place.stream);
    return {place.stream, place.step * width, place.length * width,
            widen(text, width)};
  }

  /// Puts a byte among the last few of a message that were read by `time`.
  std::optional<Edit> insert_before(std::uint32_t time, std::uint8_t byte) {
    for (std::uint32_t at = std::min<std::size_t>(time, parent.timeline.size());
         at-- > 0 && time - at <= kLookBack;) {
      const std::size_t stream = parent.timeline[at].stream;
      if (parent.width(stream) == 1 && parent.is_data(stream)) {
        const std::size_t end = steps_before(stream, time);
        const std::size_t back = random.below(2U << random.below(4));
        return Edit{stream, end - std::min(end, back), 0,
                    Bytes(random.one_in(2) ? 1 : 1 + random.below(4), byte)};
      }
    }
    return std::nullopt;
  }

  /// Where one read gave `found`, perhaps in a field of it.
  std::optional<Edit> replace_read(std::uint32_t found, std::uint32_t wanted,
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
};

void Solver::Edit::apply(Streams& input) const {
  Bytes& into = input.streams[stream].bytes;
  const auto at = into.begin() + std::min(offset, into.size());
  into.insert(
      into.erase(at, at + std::min<std::size_t>(length, into.end() - at)),
      bytes.begin(), bytes.end());
  for (const Edit& other : others) {
    other.apply(input);
  }
}

const std::vector<Bytes>* Solver::tokens(const Stream& stream) const {
  const auto found = tokens_.find(stream.key());
  return found != tokens_.end() ? &found->second : nullptr;
}

void Solver::add_token(const Stream& stream, const Bytes& token) {
  std::vector<Bytes>& known = tokens_[stream.key()];
  if (known.size() < kMostTokens &&
      std::find(known.begin(), known.end(), token) == known.end()) {
    known.push_back(token);
  }
}

bool Solver::worth_trying(std::uint64_t goal, unsigned share, Random& random) {
  // Past its share, a goal still gets a run now and then, in a new context.
  unsigned& tries = tries_[goal];
  if (tries >= share && !random.one_in(2 + 4 * tries / share)) {
    return false;
  }
  ++tries;
  return true;
}

void Solver::solve_number(Search& search,
                          const Feedback::Comparison& comparison,
                          std::uint32_t found, std::uint32_t wanted) {
  Random& random = search.random;
  const std::uint32_t both = found | wanted;
  const std::size_t size = both > 0xffff ? 4 : both > 0xff ? 2 : 1;
  if (!worth_trying(comparison.site * 0x1'0001ULL + (size == 1 ? wanted : 256),
                    comparison.never_equal ? kTriesForNew : kTriesForKnown,
                    random)) {
    return;
  }
  // The test may be for more or for less.
  // Or it is the subtraction that starts a jump table.
  const std::uint32_t aim = !random.one_in(3) ? wanted
                            : size == 1 && random.one_in(2)
                                ? wanted + random.below(kLongestTable)
                                : wanted + (random.one_in(2) ? 1 : -1);
  if (auto edit = search.replace_read(found, aim, comparison.time)) {
    search.edits.push_back(std::move(*edit));
  }
  const auto swap = [&](const Bytes& from, const Bytes& to) {
    const auto place = search.find(from, comparison.time, from.size());
    if (place) {
      search.edits.push_back(search.replace(*place, to));
      if (aim == wanted && (size > 1 || comparison.b == wanted)) {
        add_token(search.parent.input.streams[place->stream],
                  search.edits.back().bytes);
      }
    }
    return place.has_value();
  };
  const bool swapped = swap(bytes_of_number(found, size, false),
                            bytes_of_number(aim, size, false));
  if ((!swapped || found == 0) && size == 1 && comparison.never_equal &&
      comparison.b == wanted) {
    // A message that was too short leaves the field as it was.
    if (auto edit = search.insert_before(comparison.time, aim)) {
      search.edits.push_back(std::move(*edit));
    }
  }
  if (size > 1) {
    swap(bytes_of_number(found, size, true), bytes_of_number(aim, size, true));
  }
  swap(decimal(found), decimal(aim));
}

/// A count that has come nearer to its limit may get there if what the firmware
/// read in between comes again and again. Coverage shows no progress towards
/// that.
void Solver::solve_count(Search& search, const Feedback::Comparison& first,
                         const Feedback::Comparison& second) {
  const auto distance = [](const Feedback::Comparison& c) {
    return std::min(c.a - c.b, c.b - c.a);
  };
  const Parent& parent = search.parent;
  if (first.site != second.site || !second.never_equal ||
      (first.a != second.a && first.b != second.b) ||
      first.time >= second.time || second.time > parent.timeline.size() ||
      distance(second) >= distance(first)) {
    return;
  }
  const std::size_t times =
      distance(second) / (distance(first) - distance(second)) + 1;
  const auto starts = offsets_at(parent.input, parent.timeline, first.time);
  const auto ends = offsets_at(parent.input, parent.timeline, second.time);
  const std::size_t size = std::reduce(ends.begin(), ends.end()) -
                           std::reduce(starts.begin(), starts.end());
  if (times < kFewestRepeats || times * size > kMostRepeatedBytes ||
      !worth_trying(~std::uint64_t{second.site}, kTriesForCount,
                    search.random)) {
    return;
  }
  Edit edit{};
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const Bytes& bytes = parent.input.streams[i].bytes;
    if (starts[i] < ends[i] && ends[i] <= bytes.size()) {
      Bytes& added = edit.others.emplace_back(Edit{i, ends[i]}).bytes;
      for (std::size_t n = 0; n < times; ++n) {
        added.insert(added.end(), bytes.begin() + starts[i],
                     bytes.begin() + ends[i]);
      }
    }
  }
  search.edits.push_back(std::move(edit));
}

void Solver::solve_text(Search& search, const Feedback::TextComparison& text) {
  const ByteView expected = text.expected.all();
  const auto place = search.find(text.found.all(), text.time, 1);
  if (!place) {
    return;
  }
  Edit edit = search.replace(*place, expected);
  add_token(search.parent.input.streams[place->stream], edit.bytes);
  if (!worth_trying(std::hash<std::string_view>()(as_text(expected)),
                    kTriesForNew, search.random)) {
    return;
  }
  search.edits.push_back(edit);
  // What was found may go on past the word, or be a mere start of it.
  append_value(edit.bytes, random_separator(search.random),
               search.parent.width(place->stream));
  edit.length = search.random.one_in(2) ? edit.length : 0;
  search.edits.push_back(std::move(edit));
}

std::vector<Solver::Edit> Solver::solve(const Parent& parent,
                                        const Feedback& survey,
                                        Random& random) {
  Search search(parent, random);
  const auto each = [&](auto items, std::size_t limit, const auto& solve_one) {
    const std::size_t first = random.below(items.size());
    for (std::size_t i = 0; i < items.size() && search.edits.size() < limit;
         ++i) {
      solve_one(items[(first + i) % items.size()]);
    }
  };
  each(survey.texts.all(), kMostEdits / 2,
       [&](const auto& text) { solve_text(search, text); });
  const auto comparisons = survey.comparisons.all();
  for (std::size_t i = 1; i < comparisons.size(); ++i) {
    solve_count(search, comparisons[i - 1], comparisons[i]);
  }
  for (const bool never_equal : {true, false}) {
    each(comparisons, kMostEdits, [&](const auto& comparison) {
      if (comparison.never_equal == never_equal) {
        solve_number(search, comparison, comparison.a, comparison.b);
        if ((comparison.a | comparison.b) > 0xff || random.one_in(4)) {
          solve_number(search, comparison, comparison.b, comparison.a);
        }
      }
    });
  }
  std::reverse(search.edits.begin(), search.edits.end());
  return std::move(search.edits);
}

}  // namespace ringside::proxy::firmware
