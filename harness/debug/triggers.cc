#include "harness/debug/triggers.h"

#include <algorithm>

namespace ringside::debug {
namespace {

bool overlaps(const Condition& condition, std::uint64_t start,
              std::uint64_t size) {
  return start <= condition.last &&
         (start >= condition.first || condition.first - start < size);
}

}  // namespace

Triggers::Triggers(std::vector<Condition> conditions, EventKinds traced)
    : conditions_(std::move(conditions)), traced_(traced), wanted_(traced) {
  for (const Condition& condition : conditions_) {
    wanted_ |= condition.events;
    if (condition.kind == Condition::Kind::kAddress) {
      maybe_watched_.set(condition.first % maybe_watched_.size());
    }
  }
}

void Triggers::fire(const Condition& condition) {
  if (std::none_of(fired.begin(), fired.end(), [&](const Condition& other) {
        return other.id == condition.id;
      })) {
    fired.push_back(condition);
  }
}

void Triggers::touch(Condition::Kind kind, std::uint64_t address,
                     std::uint64_t size) {
  for (const Condition& condition : conditions_) {
    if (condition.kind == kind && overlaps(condition, address, size)) {
      fire(condition);
    }
  }
}

void Triggers::match(const Event& event) {
  const auto kind = static_cast<std::size_t>(event.kind);
  for (const Condition& condition : conditions_) {
    if (condition.events[kind] &&
        overlaps(condition, event.number, event.size)) {
      fire(condition);
      cause = event.text;
    }
  }
}

void Triggers::record(Event event) {
  const auto kind = static_cast<std::size_t>(event.kind);
  if (traced_[kind] && trace.size() < kMostEvents) {
    trace.push_back(std::move(event));
  } else if (traced_[kind]) {
    ++untraced;
  }
}

}  // namespace ringside::debug
