#include "harness/kinds/firmware/search/comparison_log.h"

#include <algorithm>
#include <cctype>

namespace ringside::firmware {
namespace {

using proxy::Bytes;
using proxy::firmware::Feedback;

constexpr std::uint32_t kLongestText = 32;
constexpr std::uint32_t kLongestBinary = 8;
constexpr std::size_t kTextsAString = 2;

bool is_text(std::uint8_t byte) {
  return std::isprint(byte) != 0 || std::isspace(byte) != 0;
}

}  // namespace

void ComparisonLog::begin() {
  recent_.clear();
  texts_.clear();
  origins_.clear();
  parses_payload_ = false;
  core_.trace(*this, true);
}

void ComparisonLog::end() {
  core_.trace(*this, false);
  feedback_.comparisons.clear();
  feedback_.texts.clear();
  feedback_.parsed.assign(origins_.parsed(Feedback::kMostParsed));
  for (const auto& [key, recent] : recent_) {
    for (Comparison comparison :
         std::span(recent.items)
             .first(std::min(recent.count, recent.items.size()))) {
      comparison.never_equal = !met_.contains(key);
      comparison.guards_table = precedes_table(recent.block);
      feedback_.comparisons.add(comparison);
      last_operands[recent.block] = {comparison.a, comparison.b};
    }
  }
  for (const auto& [address, texts] : texts_) {
    for (const Feedback::TextComparison& text : texts) {
      feedback_.texts.add(text);
    }
  }
}

std::uint32_t ComparisonLog::time() const {
  return core_.feed().timeline->size();
}

bool ComparisonLog::is_flash(std::uint32_t address) const {
  const auto* region = core_.region_at(address);
  return region != nullptr &&
         region->kind == firmware_config::Region::Kind::kFlash;
}

bool ComparisonLog::precedes_table(std::uint32_t block) {
  constexpr std::uint32_t kLookAhead = 10;
  const auto [known, first] = tables_.try_emplace(block, false);
  const auto size = core_.blocks.find(block);
  for (std::uint32_t at = 0;
       first && size != core_.blocks.end() && at < kLookAhead; at += 2) {
    const std::uint32_t code =
        core_.word_at(block + size->second + at).value_or(0);
    // TBB or TBH; LDR pc, [Rn, Rm, LSL #2]; MOV pc, Rm with a low register.
    known->second |= (code & 0xffe0'ffff) == 0xf000'e8df ||
                     (code & 0xfff0'fff0) == 0xf020'f850 ||
                     (code & 0xffc7) == 0x4687;
  }
  return known->second;
}

Bytes ComparisonLog::text_at(std::uint32_t address) const {
  Bytes bytes(kLongestText);
  // A function's message ends where its region does.
  while (!bytes.empty() &&
         !core_.qemu().peek(address, bytes.data(), bytes.size())) {
    bytes.resize(
        std::min<std::size_t>(bytes.size() - 1, -address % kLongestText));
  }
  bytes.erase(std::find(bytes.begin(), bytes.end(), 0), bytes.end());
  return bytes;
}

void ComparisonLog::add_texts(std::uint32_t expected, proxy::ByteView found,
                              const Origins::Byte& source) {
  Bytes wanted = text_at(expected);
  if (!std::all_of(wanted.begin(), wanted.end(), is_text)) {
    wanted.resize(is_flash(expected)
                      ? std::min<std::size_t>(wanted.size(), kLongestBinary)
                      : 0);
  }
  if (wanted.size() < 2 ||
      std::equal(wanted.begin(), wanted.end(), found.begin(), found.end())) {
    return;
  }
  Feedback::TextComparison text{
      .time = time(), .origin = source.origin, .origin_back = source.back};
  text.found.assign(found);
  text.expected.assign(wanted);
  auto& texts = texts_[expected];
  // A register may still point at the string when the next function is called,
  // and that must not push out the real comparison.
  const auto worth = [](const Feedback::TextComparison& each) {
    return (each.origin != 0 ? 2 : 0) + (each.found.all().empty() ? 0 : 1);
  };
  if (texts.size() == kTextsAString) {
    const auto least = std::ranges::min_element(texts, {}, worth);
    if (worth(*least) > worth(text)) {
      return;
    }
    texts.erase(least);
  }
  texts.push_back(text);
}

/// A function that is given a constant string and another may compare them a
/// word at a time.
void ComparisonLog::block(std::uint32_t address) {
  block_ = address;
  time_ = time();
  origins_.block(address);
  site_ = core_.first_site(address);
  const std::uint32_t* registers = core_.live_registers();
  if (std::exchange(link_, registers[14]) == link_ || time() == 0) {
    return;
  }
  for (const auto& [expected, found] :
       {std::pair(registers[1], registers[0]), {registers[0], registers[1]}}) {
    if (expected >= kLongestText * 8 && is_flash(expected) &&
        core_.is_ram(found)) {
      if (const Bytes wanted = text_at(expected);
          std::all_of(wanted.begin(), wanted.end(), is_text)) {
        add_texts(expected, text_at(found), origins_.at(found));
      }
    }
  }
}

void ComparisonLog::loaded(std::uint32_t address, unsigned size,
                           std::uint32_t value) {
  if (size == 1) {
    loads_[load_count_++ % loads_.size()] = {address, value};
  } else if (size == 2) {
    origins_.loaded_pair(address, value);
  } else if (size == 4) {
    origins_.loaded_word(address, value);
  }
  if (std::exchange(time_, time()) == time_) {
    origins_.loaded(address, value);
    return;
  }
  const auto [stream, taken] = core_.feed().timeline->back();
  if (taken == 1) {
    origins_.read(value, time_);
  } else if (core_.feed().input().streams[stream].is_memory()) {
    origins_.read_several(address,
                          proxy::bytes_of(value).first(
                              std::min<std::size_t>(taken, sizeof value)),
                          time_);
  }
}

void ComparisonLog::storing(std::uint32_t address, unsigned size,
                            std::uint32_t value) {
  origins_.storing(address, value);
  if (size == 2) {
    origins_.storing_pair(address, value);
  } else if (size == 4) {
    origins_.storing_word(address, value);
  }
}

void ComparisonLog::received(std::uint32_t address, proxy::ByteView message,
                             std::size_t size) {
  origins_.received(address, message, size, time());
}

/// Two bytes that were just loaded are a place in two strings.
void ComparisonLog::compared_bytes(std::uint32_t a, std::uint32_t b) {
  const auto source_of = [&](std::uint32_t value) {
    for (std::size_t back = 1; back <= loads_.size(); ++back) {
      if (const ByteLoad& load = loads_[(load_count_ - back) % loads_.size()];
          load.value == value) {
        return load.address;
      }
    }
    return 0U;
  };
  const std::uint32_t sources[] = {source_of(a), source_of(b)};
  const std::uint32_t values[] = {a, b};
  for (const std::size_t i : {0, 1}) {
    std::uint32_t expected = sources[i];
    std::uint32_t found = sources[1 - i];
    if (expected == 0 || values[i] == 0 || (found != 0 && is_flash(found))) {
      continue;
    }
    if (found == 0 || !core_.is_ram(found)) {
      if (is_flash(expected)) {
        add_texts(expected, proxy::bytes_of(values[1 - i]).first(1));
      }
      continue;
    }
    const auto byte_at = [&](std::uint32_t at) {
      return core_.word_at(at).value_or(0) & 0xff;
    };
    while (sources[i] - expected < kLongestText / 2 &&
           byte_at(expected - 1) != 0 &&
           byte_at(expected - 1) == byte_at(found - 1)) {
      --expected;
      --found;
    }
    add_texts(expected, text_at(found), origins_.at(found));
  }
  loads_ = {};
}

void ComparisonLog::compared(std::uint32_t a, std::uint32_t b) {
  const std::uint32_t site = site_++;
  const bool bytes = (a | b) <= UINT8_MAX;
  const std::uint64_t key = std::uint64_t{site} << 32 | (bytes ? b + 1 : 0);
  parses_payload_ |= bytes && origins_.is_payload(a);
  if (a == b) {
    met_.insert(key);
    return;
  }
  if (time() == 0) {
    return;
  }
  Recent& recent = recent_[key];
  recent.block = block_;
  const std::size_t size = recent.items.size();
  if (const Comparison& last = recent.items[(recent.count + size - 1) % size];
      recent.count != 0 && last.a == a && last.b == b) {
    return;
  }
  const Origins::Byte source =
      b <= UINT8_MAX ? origins_.of_operand(a) : Origins::Byte();
  recent.items[recent.count++ % size] = {
      .time = time(),
      .site = site,
      .a = a,
      .b = b,
      .has_read_zero = std::min(a, b) == 0 && origins_.has_just_loaded(0),
      .follows_payload = origins_.has_just_loaded_payload(),
      .origin = source.origin,
      .origin_back = source.back,
      .latest = origins_.latest()};
  if (bytes && (recent.count < 64 || recent.count % 16 == 0)) {
    compared_bytes(a, b);
  }
}

}  // namespace ringside::firmware
