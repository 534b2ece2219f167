#include "harness/kinds/firmware/search/checksums.h"

#include <algorithm>

#include "proxy/firmware/messages.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Feedback;
using proxy::firmware::Stream;
using proxy::firmware::Streams;

constexpr unsigned kTestsAnAnalysis = 2;
/// Bytes are compared everywhere, so both operands must have had so many
/// values.
constexpr std::size_t kByteValues = 4;
/// Flags and round numbers have fewer set.
constexpr int kFewestBitsOfASum = 4;
constexpr std::size_t kMostFailedRepairs = 16;
/// Other comparisons can pass the test too, and each repair costs a run.
constexpr unsigned kFailuresUntilForgotten = 32;
/// What is always put right with the same value is an address or a magic word.
constexpr unsigned kRepeatsUntilForgotten = 96;
/// So many bytes near the field are changed in turn. Some may be a length, or
/// lie outside what is summed.
constexpr std::size_t kProbes = 8;
constexpr std::size_t kProbesThatMustTell = 3;
/// How far before a comparison a single byte is looked for, which is easily
/// equal by chance.
constexpr std::size_t kByteReach = 4;

bool holds_bytes(const Stream& stream) {
  return stream.has_messages() || stream.is_buffer() ||
         stream.site == Stream::kOthers || stream.width == 1;
}

}  // namespace

proxy::Bytes Checksums::Form::bytes_of(std::uint32_t value) const {
  proxy::Bytes bytes(size);
  proxy::store_le(bytes, inverted ? ~value : value);
  if (big_endian) {
    std::ranges::reverse(bytes);
  }
  return bytes;
}

void Checksums::Miss::apply(Streams& input) const {
  replace_bytes(input.stream(stream, stream >> 32), offset, wanted.size(),
                wanted);
}

std::optional<Checksums::Miss> Checksums::locate(const Form& form,
                                                 std::uint32_t a,
                                                 std::uint32_t b) const {
  const Feed& feed = player_.core.feed();
  const proxy::Bytes field = form.bytes_of(form.is_first ? a : b);
  for (std::size_t i = 0; i < feed.cursors().size(); ++i) {
    const Stream& stream = feed.input().streams[i];
    if (!holds_bytes(stream)) {
      continue;
    }
    const std::size_t end = feed.cursors()[i].position;
    const std::size_t reach =
        std::min(end, form.size == 1 && !stream.has_messages()
                          ? kByteReach
                          : proxy::firmware::kMaxMessage);
    const auto recent = proxy::ByteView(stream.bytes).first(end).last(reach);
    if (const auto found = std::ranges::find_end(recent, field);
        !found.empty()) {
      return Miss{stream.key(), end - (recent.end() - found.begin()),
                  form.bytes_of(form.is_first ? b : a)};
    }
  }
  return std::nullopt;
}

std::optional<Checksums::Form> Checksums::form_of(std::uint32_t a,
                                                  std::uint32_t b) const {
  const std::size_t size = (a | b) > 0xffff ? 4 : (a | b) > 0xff ? 2 : 1;
  for (unsigned way = 0; way < (size == 1 ? 2 : 8); ++way) {
    if (const Form form{way % 2 == 0, size, (way & 2) != 0, (way & 4) != 0};
        locate(form, a, b)) {
      return form;
    }
  }
  return std::nullopt;
}

bool Checksums::is_address(std::uint32_t value) const {
  return value > 0xffff && player_.core.region_at(value) != nullptr;
}

/// A seed passes a check from the start, and the solver soon passes it by
/// chance. Then no parent may ever be seen to fail it.
void Checksums::note_pass(std::uint32_t site, std::uint32_t value) {
  if (value <= 0xff || std::popcount(value) < kFewestBitsOfASum ||
      known_.contains(site) || passed_->contains(site) || is_address(value)) {
    return;
  }
  std::optional<Miss>& spoiler = (*passed_)[site];
  if (const auto form = std::has_single_bit(++histories_[site].passes)
                            ? form_of(value, value)
                            : std::nullopt) {
    spoiler = locate(*form, value, value);
    spoiler->wanted[0] ^= 0x10;
  }
}

void Checksums::compared(std::uint32_t a, std::uint32_t b) {
  const std::uint32_t number = comparisons_++;
  if (!may_check_[block_ % may_check_.size()] &&
      !(passed_ && a == b && a > 0xff)) {
    return;
  }
  const std::uint32_t site = player_.core.first_site(block_) + number;
  if (site == suspect_ && a != b && !suspected_form_) {
    suspected_form_ = form_of(a, b);
    suspect_is_blank_ = std::min(a, b) == 0;
  } else if (passed_ && a == b) {
    note_pass(site, a);
  }
  const auto known = known_.find(site);
  if (known == known_.end()) {
    return;
  }
  reached_ = true;
  if (a == b) {
    matched_.insert(site);
  }
  if (a != b && misses_.size() < kMostFailedRepairs) {
    if (auto miss = locate(known->second, a, b)) {
      miss->site = site;
      misses_.push_back(std::move(*miss));
    }
  }
}

void Checksums::begin() {
  reached_ = false;
  matched_.clear();
  misses_.clear();
  player_.core.trace(*this, true);
}

void Checksums::end() { player_.core.trace(*this, false); }

bool Checksums::is_worth_repairing(bool follows_repair) {
  // An outer sum goes wrong again when an inner one is put right, but alone.
  const bool failed =
      follows_repair &&
      std::ranges::equal(misses_, repaired_, [](const Miss& a, const Miss& b) {
        return a.site == b.site && a.offset == b.offset;
      });
  for (const Miss& miss : follows_repair ? repaired_ : std::vector<Miss>()) {
    unsigned& failures = histories_[miss.site].failures;
    failures = failed || !matched_.contains(miss.site)
                   ? failures + 1
                   : std::max(failures, 1U) - 1;
    if (failures > kFailuresUntilForgotten) {
      failures = 0;
      known_.erase(miss.site);
    }
  }
  for (const Miss& miss : misses_) {
    History& history = histories_[miss.site];
    const bool is_same =
        std::exchange(history.wanted, miss.wanted) == miss.wanted;
    history.repeats = is_same ? history.repeats + 1 : 0;
    if (history.repeats > kRepeatsUntilForgotten) {
      history.repeats = 0;
      known_.erase(miss.site);
    }
  }
  repaired_ = misses_;
  return !failed && !misses_.empty();
}

void Checksums::repair(Streams& input) const {
  for (const Miss& miss : misses_) {
    miss.apply(input);
  }
}

void Checksums::watch(const Streams& input, const Engine::Plan& plan) {
  begin();
  player_.replay(input, plan);
  end();
}

bool Checksums::is_worth_testing(const Feedback::Comparison& seen) {
  if (known_.contains(seen.site)) {
    return false;
  }
  if ((seen.a | seen.b) > 0xff) {
    // Counts and lengths are small, and what is summed looks random.
    // But zeros pass many a sum, and then its field stays zero.
    const bool is_blank = seen.has_read_zero && !is_address(seen.a | seen.b) &&
                          std::popcount(seen.a | seen.b) >= kFewestBitsOfASum;
    return (std::min(seen.a, seen.b) > 0xff || is_blank) &&
           !(is_address(seen.a) && is_address(seen.b)) &&
           std::min(seen.a - seen.b, seen.b - seen.a) > 0xff &&
           histories_[seen.site].is_due();
  }
  History& history = histories_[seen.site];
  history.firsts.insert(seen.a);
  history.seconds.insert(seen.b);
  return std::min(history.firsts.size(), history.seconds.size()) >=
             kByteValues &&
         history.is_due();
}

/// Of the one site that is known. A field that has been put right goes wrong
/// again whichever of its neighbours is changed. No magic number or length
/// does.
bool Checksums::is_check(Streams input, const Engine::Plan& plan) {
  watch(input, plan);
  if (misses_.empty()) {
    return false;
  }
  misses_.resize(1);
  const Miss field = misses_[0];
  const auto fails = [&](const Streams& tried) {
    watch(tried, plan);
    return std::ranges::any_of(misses_, [&](const Miss& miss) {
      return miss.stream == field.stream && miss.offset == field.offset;
    });
  };
  repair(input);
  // A number that only happens to stand in the input does not pass then, though
  // the run may go another way.
  if (fails(input) || matched_.empty()) {
    return false;
  }
  // What is summed is mostly before the field, and else behind it.
  bool is_fenced_in = true;
  for (const bool before : {true, false}) {
    std::size_t told = 0;
    std::size_t passed = 0;
    for (std::size_t i = 0; i < kProbes && passed < kProbesThatMustTell; ++i) {
      Streams changed = input;
      Stream& stream = changed.stream(field.stream, field.stream >> 32);
      const std::size_t at = before ? field.offset - 1 - i
                                    : field.offset + field.wanted.size() + i;
      if (at >= stream.bytes.size()) {
        break;
      }
      replace_bytes(stream, at, 1, proxy::Bytes(1, stream.bytes[at] ^ 0x10));
      if (changed == input) {
        break;  // The message ends here.
      }
      if (!fails(changed)) {
        passed += reached_ ? 1 : 0;
        is_fenced_in &= !reached_ || !before;
      } else if (++told == kProbesThatMustTell || field.wanted.size() > 1) {
        // In a message of only a header, few bytes are not checked sooner.
        return true;
      }
    }
  }
  // The sum of a bare header cannot be put to the test, since any change there
  // is refused sooner. Putting another kind of word right does little harm.
  return is_fenced_in && field.wanted.size() > 1 && field.offset >= kProbes / 2;
}

bool Checksums::test(std::uint32_t site, const Streams& input,
                     const Engine::Plan& plan) {
  suspect_ = site;
  // A helper's caller changes only the higher bits of a site.
  may_check_.set((site >> 4) % may_check_.size());
  suspected_form_.reset();
  watch(input, plan);
  suspect_.reset();
  if (!suspected_form_) {
    return false;
  }
  const bool is_blank = suspect_is_blank_ && suspected_form_->size > 1;
  auto others = std::exchange(known_, {{site, *suspected_form_}});
  bool is_one = is_check(input, plan);
  if (!is_one && is_blank) {
    known_[site].big_endian = true;
    is_one = is_check(input, plan);
  }
  if (is_one) {
    others.merge(known_);
  }
  known_ = std::move(others);
  return is_one;
}

bool Checksums::learn(const Streams& input,
                      std::span<const Feedback::Comparison> comparisons,
                      const Engine::Plan& plan) {
  if (std::ranges::none_of(input.streams, holds_bytes)) {
    return false;
  }
  passed_.emplace();
  watch(input, plan);
  bool is_reached = reached_;
  const auto passed = *std::exchange(passed_, std::nullopt);
  for (const auto& [site, spoiler] : passed) {
    if (spoiler) {
      Streams spoilt = input;
      spoiler->apply(spoilt);
      is_reached |= test(site, spoilt, plan);
    }
  }
  std::set<std::uint32_t> tested;
  for (const Feedback::Comparison& seen : comparisons) {
    if (tested.size() < kTestsAnAnalysis && !tested.contains(seen.site) &&
        is_worth_testing(seen)) {
      tested.insert(seen.site);
      is_reached |= test(seen.site, input, plan);
    }
  }
  return is_reached;
}

}  // namespace ringside::firmware
