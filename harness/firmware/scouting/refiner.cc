#include "harness/firmware/scouting/refiner.h"

#include <algorithm>

#include "proxy/firmware/timeline.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Streams;

/// Trimming one input takes this many trials, and more while they are cheap or
/// succeed. New counts alone are worth a quarter of that.
constexpr int kFewestTrials = 8;
constexpr int kMostTrials = 48;
constexpr std::uint64_t kCheapBlocks = 400'000;

/// False if none was longer.
bool shorten_delays(Streams& input, std::uint8_t longest) {
  using proxy::firmware::Event;
  bool changed = false;
  for (proxy::firmware::Stream& stream : input.streams) {
    for (std::size_t at = offsetof(Event, delay);
         stream.address == proxy::firmware::Stream::kSchedule &&
         at < stream.bytes.size();
         at += sizeof(Event)) {
      if (stream.bytes[at] % 16 > longest) {
        stream.bytes[at] = longest;
        changed = true;
      }
    }
  }
  return changed;
}

constexpr std::uint8_t bucket_start(std::uint8_t count) {
  return count < 4 ? count : count < 8 ? 4 : 8;
}

}  // namespace

Refiner::News Refiner::news() const {
  constexpr std::size_t kStride = 64;
  const std::uint8_t* map = player_.map.data();
  const std::uint8_t* most = most_.data();
  News news;
  for (std::size_t start = 0; start < most_.size(); start += kStride) {
    std::uint8_t over = 0;
    for (std::size_t i = start; i < start + kStride; ++i) {
      over |= std::max(map[i], most[i]) ^ most[i];
    }
    for (std::size_t i = start; over != 0 && i < start + kStride; ++i) {
      if (map[i] > most[i] && i != 0) {
        news.counts.emplace_back(i, most[i] == 0 ? 1 : bucket_start(map[i]));
        news.has_edges |= most[i] == 0;
      }
    }
  }
  if (news.has_edges) {
    std::erase_if(news.counts, [&](auto& c) { return most[c.first] != 0; });
  }
  return news;
}

void Refiner::absorb() {
  const std::uint8_t* map = player_.map.data();
  std::uint8_t* most = most_.data();
  for (std::size_t i = 0, size = most_.size(); i < size; ++i) {
    most[i] = std::max<std::uint8_t>(most[i], map[i] >> 2 == 1 ? 7 : map[i]);
  }
}

std::optional<Refiner::Reach> Refiner::reach(Streams input, const News& news,
                                             bool checked) {
  std::size_t reached = 0;
  const auto has_all = [&] {
    while (reached < news.counts.size() &&
           player_.map[news.counts[reached].first] >=
               news.counts[reached].second) {
      ++reached;
    }
    return reached == news.counts.size();
  };
  Engine::Plan plan = player_.plan(target::Patience::kBrief);
  plan.until_quiet = true;
  plan.between_slices = has_all;
  input.checked = checked;
  input.stop_after = 0;
  Feed& feed = player_.core.feed();
  std::vector<Feed::Taken> timeline;
  feed.timeline = &timeline;
  const Ending ending = player_.replay(std::move(input), plan);
  feed.timeline = nullptr;
  if (is_crash(ending) || !has_all()) {
    return std::nullopt;
  }
  Reach result{feed.consumed(), std::move(timeline)};
  result.input.checked = false;
  // The last block of a hang is what makes it one. The mutator also takes this
  // for the input's cost.
  const bool stuck = is_hang(ending) || ending == Ending::kAbandoned;
  result.input.stop_after = std::max<std::uint64_t>(
      player_.engine.watch().blocks() - (stuck ? 1 : 0), 1);
  // The streams that were not read are gone, so the others have moved up.
  std::vector<std::uint16_t> moved(feed.input().streams.size());
  for (std::size_t from = 0, to = 0; to < result.input.streams.size(); ++from) {
    if (feed.input().streams[from].key() == result.input.streams[to].key()) {
      moved[from] = to++;
    }
  }
  for (Feed::Taken& taken : result.timeline) {
    taken.stream = moved[taken.stream];
  }
  return result;
}

std::optional<Streams> Refiner::refine(Streams input, const News& news) {
  auto best = reach(std::move(input), news, false);
  if (!best) {
    return std::nullopt;
  }
  const int share = news.has_edges ? 1 : 4;
  std::uint64_t spent = 0;
  int trials = 0;
  const auto attempt = [&](Streams shorter) {
    auto better = reach(std::move(shorter), news, false);
    spent += player_.engine.watch().blocks();
    ++trials;
    if (better && better->input.stop_after <= best->input.stop_after) {
      trials -=
          better->input.stop_after < best->input.stop_after / 8 * 7 ? 2 : 0;
      best = std::move(better);
    }
  };
  const auto may_go_on = [&] {
    return trials * share <
           (spent * share < kCheapBlocks ? kMostTrials : kFewestTrials);
  };
  for (const std::uint8_t longest : {7, 3}) {
    if (Streams hurried = best->input; shorten_delays(hurried, longest)) {
      attempt(std::move(hurried));
    }
  }
  // Stretches of time are taken out of all streams at once, so that they stay
  // in step.
  for (std::size_t length = best->timeline.size() / 2; length > 0;
       length /= 2) {
    for (std::size_t end = best->timeline.size(); end >= length && may_go_on();
         end = std::min(end - length, best->timeline.size())) {
      Streams shorter = best->input;
      proxy::firmware::erase_time(shorter, best->timeline, end - length, end);
      attempt(std::move(shorter));
    }
  }
  best = reach(std::move(best->input), news, true);
  return best ? std::optional(std::move(best->input)) : std::nullopt;
}

}  // namespace ringside::firmware
