#include "harness/kinds/firmware/search/receive_paths.h"

#include <algorithm>
#include "harness/kinds/firmware/engine/doubts.h"

namespace ringside::firmware {
namespace {

constexpr std::size_t kMostPathAnswers = 4;

}  // namespace

void ReceivePaths::begin_run() {
  chosen_.reset();
  has_chosen_ = false;
  recent_.clear();
}

void ReceivePaths::forget_old_answers() {
  if (const std::uint64_t now = core_.qemu().progress().exceptions;
      std::exchange(exceptions_, now) != now) {
    recent_.clear();
  }
}

void ReceivePaths::saw_status(std::uint64_t key, std::uint32_t value) {
  forget_old_answers();
  std::erase_if(recent_, [&](auto& answer) { return answer.first == key; });
  if (recent_.size() == kMostPathAnswers) {
    recent_.erase(recent_.begin());
  }
  recent_.emplace_back(key, value);
}

void ReceivePaths::saw_message_byte(std::uint64_t key) {
  forget_old_answers();
  const std::uint32_t exception = core_.exception();
  auto way = std::ranges::find_if(ways_, [&](const Way& known) {
    return known.key == key && known.exception == exception;
  });
  if (way == ways_.end()) {
    way = ways_.insert(way, {key, exception});
  }
  // The input may have had the answers itself.
  if (!recent_.empty()) {
    way->answers = std::exchange(recent_, {});
  }
}

bool ReceivePaths::come_by_interrupt() const {
  return std::ranges::any_of(
      ways_, [](const Way& way) { return way.exception >= kFirstInterrupt; });
}

void ReceivePaths::choose(const Feed& feed, proxy::Random& random) {
  if (std::exchange(has_chosen_, true) || ways_.empty()) {
    return;
  }
  std::vector<const Way*> waiting;
  const auto& streams = feed.input().streams;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    for (const Way& way : ways_) {
      if (way.key == streams[i].key() &&
          feed.cursors()[i].position < streams[i].bytes.size()) {
        waiting.push_back(&way);
      }
    }
  }
  if (!waiting.empty() && !random.one_in(4)) {
    chosen_ = *random.pick(waiting);
  } else if (random.one_in(2)) {
    chosen_ = random.pick(ways_);
  }
}

std::optional<std::uint8_t> ReceivePaths::exception() const {
  return chosen_ && chosen_->exception >= kFirstInterrupt &&
                 chosen_->exception <= UINT8_MAX
             ? std::optional<std::uint8_t>(chosen_->exception)
             : std::nullopt;
}

std::optional<std::uint32_t> ReceivePaths::status(std::uint64_t key) const {
  if (chosen_) {
    for (const auto& [known, value] : chosen_->answers) {
      if (known == key) {
        return value;
      }
    }
  }
  return std::nullopt;
}

}  // namespace ringside::firmware
