#include "proxy/firmware/solver.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <unordered_set>

#include "proxy/firmware/messages.h"
#include "proxy/firmware/solver_search.h"
#include "proxy/firmware/values.h"

namespace ringside::proxy::firmware {
namespace {

constexpr std::size_t kMostEdits = 96;
/// Of those, for sites that are well known and operands of unknown origin.
constexpr std::size_t kMostGuesses = 24;
constexpr std::size_t kMostOpenAParent = 6;
constexpr unsigned kFewSightings = 8;
constexpr std::size_t kMostTokens = 192;
/// Runs for a goal that no input has met, and for one that some input has.
constexpr unsigned kTriesForNew = 24;
constexpr unsigned kTriesForKnown = 2;
constexpr unsigned kTriesAtOnce = 2;
/// About one in three finds the right place and the right lengths.
constexpr unsigned kResizesAtOnce = 4;
/// These are run with checks too, which is slow.
constexpr unsigned kTriesAtBound = 8;
constexpr unsigned kTriesForTable = 4;
constexpr unsigned kShortestTable = 3;
constexpr unsigned kLongestTable = 32;
/// These runs are long. Mutation alone makes a few repeats.
constexpr unsigned kTriesForCount = 3;
constexpr unsigned kTriesForDuration = 32;
constexpr std::size_t kDurationsAParent = 2;
constexpr std::uint32_t kShortestDuration = 128;
constexpr std::uint32_t kLongestDuration = 16384;
constexpr std::size_t kFewestRepeats = 6;
constexpr std::size_t kMostRepeatedBytes = kMaxInputSize / 4 * 3;

Bytes decimal(std::uint32_t value) {
  return to_bytes(as_bytes(std::to_string(static_cast<std::int32_t>(value))));
}

/// A switch compares one byte with many values at one site.
std::uint64_t turn_key(const Feedback::Comparison& comparison) {
  return std::uint64_t{comparison.site} << 32 |
         std::min<std::uint32_t>(comparison.b, 256);
}

}  // namespace

void Solver::Edit::apply(Streams& input) const {
  replace_bytes(input.streams[stream], offset, length, bytes);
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
  const std::uint64_t goal =
      comparison.site * 0x1'0001ULL +
      (size == 1 ? wanted : 256 + (wanted == comparison.a ? 1 : 0));
  if (!worth_trying(goal,
                    comparison.never_equal ? kTriesForNew : kTriesForKnown,
                    random)) {
    return;
  }
  const std::uint32_t time = search.time_of(comparison);
  // The test may be for more or for less.
  // Or it is the subtraction that starts a jump table.
  const std::uint32_t aim = tries_[goal] == 1 || !random.one_in(3) ? wanted
                            : size == 1 && random.one_in(2)
                                ? wanted + random.below(kLongestTable)
                                : wanted + (random.one_in(2) ? 1 : -1);
  const bool is_at_bound = comparison.never_equal && aim - wanted + 1 <= 2 &&
                           tries_[goal] <= kTriesAtBound;
  const unsigned resizes =
      !comparison.never_equal ? (random.one_in(4) ? 1 : 0)
      : tries_[goal] <= kTriesAtOnce && comparison.origin == 0 ? kResizesAtOnce
                                                               : 1;
  for (unsigned n = resizes; n > 0; --n) {
    if (auto edit = search.resize(found, aim, time)) {
      search.edits.push_back(std::move(*edit));
    }
  }
  if (auto edit = found == comparison.a ? search.steer(comparison, aim)
                                        : std::nullopt) {
    const bool is_exact = edit->bytes[0] == aim;
    if (is_exact && aim == wanted) {
      add_token(search.parent.input.streams[edit->stream], edit->bytes);
    }
    edit->is_at_bound = is_at_bound;
    search.edits.push_back(std::move(*edit));
    // Small numbers are often equal by chance.
    if (is_exact && found > kLongestTable) {
      return;
    }
  }
  if (auto edit = search.replace_read(found, aim, comparison.time)) {
    search.edits.push_back(std::move(*edit));
  }
  const auto swap = [&](const Bytes& from, const Bytes& to) {
    const auto place = search.find(from, time, from.size());
    if (place) {
      search.edits.push_back(search.replace(*place, to));
      search.edits.back().is_at_bound = size > 1 && is_at_bound;
      if (aim == wanted && (size > 1 || comparison.b == wanted)) {
        add_token(search.parent.input.streams[place->stream],
                  search.edits.back().bytes);
      }
    }
    return place.has_value();
  };
  const bool swapped = swap(bytes_of_number(found, size, false),
                            bytes_of_number(aim, size, false));
  if ((!swapped || found == 0 || comparison.origin == 0) && size == 1 &&
      comparison.never_equal && comparison.b == wanted) {
    // A message that was too short leaves the field as it was.
    if (auto edit = search.insert_before(
            comparison.latest != 0 ? comparison.latest : comparison.time,
            aim)) {
      search.edits.push_back(std::move(*edit));
    }
  }
  if (size > 1) {
    swap(bytes_of_number(found, size, true), bytes_of_number(aim, size, true));
  }
  swap(decimal(found), decimal(aim));
  if (auto edit =
          size > 1 ? search.shift_field(found, aim, time) : std::nullopt) {
    edit->is_at_bound = is_at_bound;
    search.edits.push_back(std::move(*edit));
  }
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
    if (starts[i] < ends[i] && ends[i] <= bytes.size() &&
        !parent.input.streams[i].has_messages()) {
      Bytes& added = edit.others.emplace_back(Edit{i, ends[i]}).bytes;
      for (std::size_t n = 0; n < times; ++n) {
        added.insert(added.end(), bytes.begin() + starts[i],
                     bytes.begin() + ends[i]);
      }
    }
  }
  search.edits.push_back(std::move(edit));
}

/// A test against a small bound may guard a jump table, whose cases no
/// comparison shows. The first case's number may have been subtracted.
void Solver::solve_table(Search& search, const Feedback::Comparison& bound,
                         std::span<const Feedback::Comparison> all) {
  if (bound.guards_table
          ? bound.b > kMostEdits
          : bound.b < kShortestTable || bound.b > kLongestTable ||
                sightings_[bound.site] > 1) {
    return;
  }
  const auto subtraction = std::ranges::find_if(all, [&](const auto& other) {
    return other.site + 1 == bound.site && other.a - other.b == bound.a;
  });
  const std::uint32_t first = subtraction != all.end() ? subtraction->b : 0;
  std::optional<Edit> edit = search.steer(bound, 0);
  if (const auto place =
          edit || bound.a + first > UINT8_MAX
              ? std::nullopt
              : search.find(bytes_of_number(bound.a + first, 1, false),
                            bound.time, 1)) {
    edit = search.replace(*place, bytes_of_number(first, 1, false));
  }
  const std::uint64_t goal = ~std::uint64_t{bound.site} << 2;
  if (edit &&
      (bound.guards_table ? worth_trying(goal, kTriesForTable, search.random)
                          : tries_[goal]++ == 0)) {
    for (std::uint32_t index = 0; index <= bound.b; ++index) {
      search.edits.push_back(*edit);
      ++edit->bytes[0];
    }
  }
}

/// A number that is not in the input may be how long a flag was polled for, in
/// units that are not known.
void Solver::solve_duration(Search& search,
                            const Feedback::Comparison& comparison) {
  const std::uint32_t distance =
      std::min(comparison.a - comparison.b, comparison.b - comparison.a);
  Random& random = search.random;
  if (!comparison.never_equal || search.last_polled.empty() ||
      distance < kShortestDuration || distance > kLongestDuration ||
      !worth_trying(~std::uint64_t{comparison.site} << 1, kTriesForDuration,
                    random)) {
    return;
  }
  const std::size_t index = random.pick(search.last_polled);
  const Stream& stream = search.parent.input.streams[index];
  const std::size_t width = search.parent.width(index);
  // From a quarter to eight times as many.
  const std::size_t rounds = std::min<std::size_t>(
      (distance * (16 + random.below(16)) << random.below(5)) / 64,
      kMostRepeatedBytes / width);
  Edit edit{index, stream.bytes.size()};
  for (std::size_t n = 0; n < rounds; ++n) {
    append_value(edit.bytes, stream.value ^ search.parent.uses[index].mask,
                 width);
  }
  search.edits.push_back(std::move(edit));
}

void Solver::solve_text(Search& search, const Feedback::TextComparison& text) {
  const ByteView expected = text.expected.all();
  const std::uint64_t goal = std::hash<std::string_view>()(as_text(expected));
  // A message's magic word has the other fields at fixed places behind it, and
  // what is there now need not be text.
  if (auto edit = search.steer(
          {.origin = text.origin, .origin_back = text.origin_back}, 0);
      edit && search.parent.input.streams[edit->stream].has_messages() &&
      worth_trying(~goal, kTriesForNew, search.random)) {
    edit->bytes = to_bytes(expected);
    edit->length = std::min<std::size_t>(expected.size(), text.origin_back + 1);
    search.edits.push_back(std::move(*edit));
  }
  const auto place = search.find(text.found.all(), text.time, 1);
  if (!place) {
    return;
  }
  Edit edit = search.replace(*place, expected);
  add_token(search.parent.input.streams[place->stream], edit.bytes);
  if (!worth_trying(goal, kTriesForNew, search.random)) {
    return;
  }
  search.edits.push_back(edit);
  // What was found may go on past the word, or be a mere start of it.
  append_value(edit.bytes, random_separator(search.random),
               search.parent.width(place->stream));
  edit.length = search.random.one_in(2) ? edit.length : 0;
  search.edits.push_back(std::move(edit));
}

std::vector<Solver::Candidate> Solver::by_rarity(
    const Search& search, std::span<const Feedback::Comparison> comparisons) {
  std::unordered_set<std::uint32_t> seen;
  std::vector<Candidate> candidates;
  for (const Feedback::Comparison& comparison : comparisons) {
    unsigned& sightings = sightings_[comparison.site];
    sightings += seen.insert(comparison.site).second ? 1 : 0;
    const bool is_traced = comparison.origin != 0 ||
                           search.holds(comparison.a) ||
                           search.holds(comparison.b) ||
                           search.holds_length(comparison.a, comparison.b) ||
                           search.holds_length(comparison.b, comparison.a);
    // However many parents come to it, it may never have had its turn.
    const unsigned count =
        is_traced && comparison.never_equal
            ? std::min(sightings, 1 + turns_[turn_key(comparison)])
            : sightings;
    candidates.push_back(
        {comparison, is_traced, count,
         std::uint64_t{count} * (comparison.never_equal ? 1 : 8) *
             (is_traced ? 1 : 8) * (comparison.follows_payload ? 1 : 4) *
             (16 + search.random.below(48))});
  }
  std::ranges::sort(candidates, {}, &Candidate::rank);
  return candidates;
}

std::vector<Solver::Edit> Solver::solve(const Parent& parent,
                                        const Feedback& analysis,
                                        Random& random) {
  Search search(parent, analysis.comparisons.all(), random);
  open_.clear();
  const auto each = [&](auto items, std::size_t limit, const auto& solve_one) {
    const std::size_t first = random.below(items.size());
    for (std::size_t i = 0; i < items.size() && search.edits.size() < limit;
         ++i) {
      solve_one(items[(first + i) % items.size()]);
    }
  };
  each(analysis.texts.all(), kMostEdits / 2,
       [&](const auto& text) { solve_text(search, text); });
  const auto comparisons = analysis.comparisons.all();
  for (std::size_t i = 1; i < comparisons.size(); ++i) {
    solve_count(search, comparisons[i - 1], comparisons[i]);
  }
  each(comparisons, search.edits.size() + kDurationsAParent,
       [&](const auto& comparison) { solve_duration(search, comparison); });
  for (const Candidate& candidate : by_rarity(search, comparisons)) {
    const auto& [comparison, is_traced, count, rank] = candidate;
    const std::size_t before = search.edits.size();
    if (before >= kMostEdits) {
      break;
    }
    if (before >= kMostGuesses && count > kFewSightings && !is_traced) {
      continue;
    }
    // A site that is new may not be seen again for a long time.
    for (unsigned n = count == 1 ? kTriesAtOnce : 1; n > 0; --n) {
      solve_number(search, comparison, comparison.a, comparison.b);
    }
    if ((comparison.a | comparison.b) > 0xff || random.one_in(4)) {
      solve_number(search, comparison, comparison.b, comparison.a);
    }
    if (is_traced && comparison.never_equal) {
      ++turns_[turn_key(comparison)];
      if (open_.size() < kMostOpenAParent && search.edits.size() > before) {
        open_.push_back(comparison);
      }
    }
    solve_table(search, comparison, comparisons);
    if (count > 1) {
      search.thin_early_edits(before);
    }
  }
  std::reverse(search.edits.begin(), search.edits.end());
  return std::move(search.edits);
}

}  // namespace ringside::proxy::firmware
