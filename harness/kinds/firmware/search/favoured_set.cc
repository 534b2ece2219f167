#include "harness/kinds/firmware/search/favoured_set.h"

#include <algorithm>
#include <cmath>

#include "proxy/firmware/feedback.h"

namespace ringside::firmware {
namespace {

constexpr std::size_t kMostBytes = std::size_t{32} << 20;
constexpr double kLevelsAnOctave = 8;
/// Less is lost in the cost of starting a run.
constexpr std::uint64_t kLeastEffort = 2048;

std::uint8_t level_of(std::uint64_t effort) {
  return static_cast<std::uint8_t>(std::min(
      kLevelsAnOctave * std::log2(effort + kLeastEffort), UINT8_MAX - 1.0));
}

}  // namespace

std::vector<std::uint32_t> FavouredSet::shortcuts(proxy::ByteView map,
                                                  std::uint64_t effort) const {
  constexpr std::size_t kStride = 64;
  const std::uint8_t* hits = map.data();
  const std::uint8_t* levels = levels_.data();
  const std::uint8_t near = level_of(effort) + 1;
  std::vector<std::uint32_t> edges;
  for (std::size_t start = 0; start < levels_.size(); start += kStride) {
    std::uint8_t any = 0;
    for (std::size_t i = start; i < start + kStride; ++i) {
      any |= std::min<std::uint8_t>(hits[i], std::max(levels[i], near) - near);
    }
    for (std::size_t i = start; any != 0 && i < start + kStride; ++i) {
      if (hits[i] != 0 && levels[i] > near) {
        edges.push_back(i);
      }
    }
  }
  return edges;
}

void FavouredSet::offer(proxy::ByteView input, proxy::ByteView map,
                        std::uint64_t effort) {
  const std::uint64_t hash = proxy::firmware::Feedback::hash_of(input);
  if (entries_.contains(hash) || bytes_ + input.size() > kMostBytes) {
    return;
  }
  const std::uint8_t level = level_of(effort);
  Entry entry{.spent = UINT64_MAX};
  for (std::size_t i = 1; i < levels_.size(); ++i) {
    if (map[i] == 0 || (levels_[i] != 0 && levels_[i] <= level)) {
      continue;
    }
    if (levels_[i] == 0) {
      entry.spent = 0;
    } else {
      // What has been tried on the input that it replaces need not be again.
      Entry& loser = entries_.at(owners_[i]);
      entry.spent = std::min(entry.spent, loser.spent / 2);
      if (--loser.edges == 0) {
        bytes_ -= loser.input.size();
        entries_.erase(owners_[i]);
      }
    }
    levels_[i] = level;
    owners_[i] = hash;
    ++entry.edges;
  }
  if (entry.edges != 0) {
    entry.input = proxy::to_bytes(input);
    bytes_ += input.size();
    entries_.emplace(hash, std::move(entry));
  }
}

void FavouredSet::charge(std::uint64_t effort) {
  if (const auto entry = entries_.find(current_); entry != entries_.end()) {
    entry->second.spent += (effort + kLeastEffort) / shares_;
  }
}

void FavouredSet::reward() {
  if (const auto entry = entries_.find(current_); entry != entries_.end()) {
    entry->second.spent /= 2;
  }
}

proxy::ByteView FavouredSet::next() const {
  const Entry* best = nullptr;
  for (const auto& [hash, entry] : entries_) {
    if (best == nullptr || entry.spent < best->spent) {
      best = &entry;
    }
  }
  return best != nullptr ? proxy::ByteView(best->input) : proxy::ByteView();
}

}  // namespace ringside::firmware
