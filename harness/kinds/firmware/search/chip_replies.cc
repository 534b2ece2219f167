#include "harness/kinds/firmware/search/chip_replies.h"

#include <algorithm>
#include <utility>

namespace ringside::firmware {
namespace {

/// A command, an address of two bytes, and a filler.
constexpr std::size_t kLongestQuestion = 4;
constexpr std::size_t kEndingsAQuestion = 2;
constexpr std::size_t kMostQuestions = 4096;
constexpr std::uint32_t kControllerSize = 256;

/// The latest first. They went to the register that was written last, of those
/// near `address`.
proxy::Bytes bytes_sent(const Peripherals::State& state,
                        std::uint32_t address) {
  proxy::Bytes bytes;
  std::uint32_t port = 0;
  for (std::uint32_t back = 1; back <= state.sent.size(); ++back) {
    const auto [to, byte] =
        state.sent[(state.sent_count - back) % state.sent.size()];
    if (port == 0 && (to ^ address) < kControllerSize) {
      port = to;
    }
    if (port != 0 && to == port) {
      bytes.push_back(byte);
    }
  }
  return bytes;
}

bool is_filler(std::uint8_t byte) { return byte == 0 || byte == UINT8_MAX; }

/// Of a question that has been asked twice in a row. 0 if none has.
std::size_t length_of_question(proxy::ByteView sent) {
  for (std::size_t length = 1;
       length <= std::min(kLongestQuestion, sent.size() / 2); ++length) {
    if (std::ranges::equal(sent.first(length), sent.subspan(length, length))) {
      return std::ranges::all_of(sent.first(length), is_filler) ? 0 : length;
    }
  }
  return 0;
}

/// Mostly the last before the questions, or one that each repeats.
std::uint8_t setting_in(proxy::ByteView sent, std::size_t length,
                        proxy::Random& random) {
  if (length > 2 && random.one_in(2)) {
    return sent[random.below(length)];
  }
  std::size_t at = length;
  while (at + 1 < sent.size() && sent[at] == sent[at - length]) {
    ++at;
  }
  while (at + 1 < sent.size() && random.one_in(3)) {
    ++at;
  }
  return sent[at];
}

}  // namespace

std::optional<std::uint8_t> ChipReplies::reply(const Peripherals::State& state,
                                               std::uint32_t address,
                                               proxy::Random& random) {
  if (std::exchange(sent_count_, state.sent_count) == state.sent_count) {
    return std::nullopt;
  }
  const proxy::Bytes sent = bytes_sent(state, address);
  if (sent.size() < kLongestQuestion) {
    return std::nullopt;
  }
  const std::uint64_t question =
      std::uint64_t{address} << 32 |
      proxy::load_le(proxy::ByteView(sent).first(kLongestQuestion));
  const std::size_t length = length_of_question(sent);
  if (length == 0 && endings_.size() < kMostQuestions) {
    for (const auto [asked, value] : std::exchange(tried_, {})) {
      proxy::Bytes& values = endings_[asked];
      (values.size() < kEndingsAQuestion ? values.emplace_back()
                                         : random.pick(values)) = value;
    }
  }
  const auto known = endings_.find(question);
  std::optional<std::uint8_t> value;
  // Once the driver has had to ask again, that answer has likely failed.
  if (known != endings_.end() &&
      (length == 0 ? !random.one_in(8) : random.one_in(4))) {
    value = random.pick(known->second);
  } else if (length != 0) {
    value = random.one_in(3) ? random.next() : setting_in(sent, length, random);
  }
  if (length != 0) {
    tried_.push_back({question, *value});
    tried_.erase(tried_.begin(),
                 tried_.end() - std::min(tried_.size(), length));
  }
  return value;
}

}  // namespace ringside::firmware
