#include "harness/kinds/firmware/search/trimmer.h"

#include <algorithm>

#include "proxy/firmware/messages.h"
#include "proxy/firmware/schedule.h"
#include "proxy/firmware/timeline.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Streams;

/// Trimming one input takes this many trials, and more while they are cheap or
/// succeed. New counts alone are worth a quarter of that.
constexpr int kFewestTrials = 8;
constexpr int kMostTrials = 48;
constexpr std::uint64_t kCheapEffort = 600'000;
constexpr std::uint64_t kLeeway = 16;

proxy::Bytes& bytes_in(Streams& input, std::uint64_t key) {
  return input.stream(key, key >> 32).bytes;
}

/// The key of the stream of bytes that was read most.
std::optional<std::uint64_t> longest_message(
    const Streams& input, const std::vector<Feed::Taken>& timeline) {
  std::vector<std::size_t> reads(input.streams.size());
  for (const auto& [stream, size] : timeline) {
    reads[stream] += size == 1 ? 1 : 0;
  }
  const auto most = std::ranges::max_element(reads);
  if (most == reads.end() || *most < 2) {
    return std::nullopt;
  }
  return input.streams[most - reads.begin()].key();
}

constexpr std::uint8_t bucket_start(std::uint8_t count) {
  return count < 4 ? count : count < 8 ? 4 : 8;
}

}  // namespace

Trimmer::News Trimmer::news(bool faithful) const {
  constexpr std::size_t kStride = 64;
  const std::uint8_t* map = player_.map.data();
  const std::uint8_t* most = (faithful ? most_faithfully_ : most_).data();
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

void Trimmer::absorb(bool faithful) {
  const auto raise = [map = player_.map.data(),
                      size = most_.size()](std::uint8_t* most) {
    for (std::size_t i = 0; i < size; ++i) {
      most[i] = std::max<std::uint8_t>(most[i], map[i] >> 2 == 1 ? 7 : map[i]);
    }
  };
  raise(most_.data());
  if (faithful) {
    raise(most_faithfully_.data());
  }
}

std::size_t Trimmer::faithful_edges() const {
  return most_.size() - std::ranges::count(most_faithfully_, 0);
}

std::optional<Trimmer::Reach> Trimmer::reach(Streams input, const News& news,
                                             std::uint64_t blocks,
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
  plan.quiet_after = blocks;
  // A test that takes longer is of no use.
  plan.between_slices = [&] {
    return has_all() || player_.engine.counts().blocks() > blocks + kLeeway;
  };
  input.checks = checked ? proxy::firmware::Checks::kBounds
                         : proxy::firmware::Checks::kNone;
  input.stop_after = 0;
  Feed& feed = player_.core.feed();
  const Ending ending = replayer_.replay(std::move(input), plan);
  if (is_crash(ending) || !has_all()) {
    return std::nullopt;
  }
  Reach result{feed.consumed(), replayer_.timeline()};
  result.input.checks = proxy::firmware::Checks::kNone;
  // The last block of a hang is what makes it one. The mutator also takes this
  // for the input's cost.
  const bool stuck = is_hang(ending) || ending == Ending::kAbandoned;
  result.input.stop_after = std::max<std::uint64_t>(
      player_.engine.counts().blocks() - (stuck ? 1 : 0), 1);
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

std::size_t Trimmer::inherited(const Reach& child) const {
  std::vector<std::size_t> common;
  for (const proxy::firmware::Stream& stream : child.input.streams) {
    const auto own = std::ranges::find(parent_.streams, stream.key(),
                                       &proxy::firmware::Stream::key);
    common.push_back(own == parent_.streams.end()
                         ? 0
                         : std::ranges::mismatch(stream.bytes, own->bytes).in1 -
                               stream.bytes.begin());
  }
  std::size_t time = 0;
  for (const auto& [stream, size] : child.timeline) {
    if (common[stream] < size) {
      break;
    }
    common[stream] -= size;
    ++time;
  }
  return time;
}

std::optional<Streams> Trimmer::trim(Streams input, const News& news,
                                     std::uint64_t blocks, bool was_checked) {
  auto best = reach(std::move(input), news, blocks, false);
  if (!best) {
    return std::nullopt;
  }
  const int share = news.has_edges ? 1 : 4;
  const std::uint64_t began = replayer_.effort();
  int trials = 0;
  bool has_changed = false;
  const auto attempt = [&](Streams shorter) {
    add_spare_time(shorter);
    auto better =
        reach(std::move(shorter), news, best->input.stop_after, false);
    ++trials;
    if (better && better->input.stop_after <= best->input.stop_after) {
      trials -=
          better->input.stop_after < best->input.stop_after / 8 * 7 ? 2 : 0;
      best = std::move(better);
      has_changed = true;
    }
  };
  const auto may_go_on = [&] {
    const std::uint64_t spent = replayer_.effort() - began;
    return trials * share <
           (spent * share < kCheapEffort ? kMostTrials : kFewestTrials);
  };
  // Stretches of time are taken out of all streams at once, so that they stay
  // in step.
  const auto erase_after = [&](std::size_t start) {
    const auto size = [&] { return std::max(best->timeline.size(), start); };
    for (std::size_t length = (size() - start) / 2; length > 0; length /= 2) {
      for (std::size_t end = size(); end >= start + length && may_go_on();
           end = std::min(end - length, size())) {
        Streams shorter = best->input;
        proxy::firmware::erase_time(shorter, best->timeline, end - length, end);
        attempt(std::move(shorter));
      }
    }
  };
  erase_after(inherited(*best));
  trials = 0;
  for (const std::uint8_t longest : {7, 3}) {
    if (Streams hurried = best->input; shorten_delays(hurried, longest)) {
      attempt(std::move(hurried));
    }
  }
  if (const auto message = longest_message(best->input, best->timeline)) {
    const std::uint64_t key = *message;
    for (std::size_t length = bytes_in(best->input, key).size() / 2;
         length > 0 && may_go_on(); length /= 2) {
      for (std::size_t at = 0; may_go_on();) {
        Streams shorter = best->input;
        proxy::Bytes& bytes = bytes_in(shorter, key);
        const std::size_t size = bytes.size();
        if (at + length >= size) {
          break;
        }
        // Status streams then have more than is needed, which does no harm.
        bytes.erase(bytes.begin() + at, bytes.begin() + at + length);
        drop_deliveries(shorter, best->timeline, key, length);
        attempt(std::move(shorter));
        at += bytes_in(best->input, key).size() < size ? 0 : length;
      }
    }
    trials = 0;
  }
  erase_after(0);
  // Or the lengths that are then solved for are long too, and so is each run.
  if (news.has_edges) {
    for (const std::size_t size : {16, 48, 128}) {
      if (Streams shorter = best->input;
          proxy::firmware::cut_last_payload(shorter, size)) {
        attempt(std::move(shorter));
      }
    }
  }
  // A check costs more than all of the trials. A cut seldom brings in an
  // overflow, which matters only in the one input that has some edge.
  best = reach(best->input, news, best->input.stop_after,
               !was_checked || (has_changed && news.has_edges));
  return best ? std::optional(std::move(best->input)) : std::nullopt;
}

}  // namespace ringside::firmware
