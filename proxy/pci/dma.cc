#include "proxy/pci/dma.h"

#include <algorithm>

namespace ringside::proxy::pci {
namespace {

/// A step that has used more separate ranges than this gets no more answers.
constexpr std::size_t kMostRanges = 256;

}  // namespace

void Answerer::begin_step(std::span<const Answer> answers,
                          std::vector<Read>* reads) {
  answers_ = answers.first(std::min(answers.size(), kMaxAnswers));
  reads_ = reads;
  taken_.reset();
  touched_.clear();
}

void Answerer::touch(Range range) {
  fresh_.clear();
  const auto first =
      std::ranges::lower_bound(touched_, range.start, {}, &Range::end);
  auto last = first;
  Range joined = range;
  for (; last != touched_.end() && last->start <= range.end; ++last) {
    if (range.start < last->start) {
      fresh_.push_back({range.start, last->start});
    }
    range.start = last->end;
    joined = {std::min(joined.start, last->start),
              std::max(joined.end, last->end)};
  }
  if (range.start < range.end) {
    fresh_.push_back(range);
  }
  touched_.insert(touched_.erase(first, last), joined);
}

std::optional<std::size_t> Answerer::take_answer(std::size_t size,
                                                 bool starts_fresh) {
  for (const bool any : {false, true}) {
    for (std::size_t i = 0; i < answers_.size(); ++i) {
      if (!taken_[i] && answers_[i].any == any &&
          (starts_fresh || answers_[i].around) &&
          (any || answers_[i].data.size() == size)) {
        taken_[i] = true;
        return i;
      }
    }
  }
  return std::nullopt;
}

Answerer::Fresh Answerer::on_dma(std::uint64_t address,
                                 std::span<std::uint8_t> ram,
                                 bool only_writes) {
  if (touched_.size() > kMostRanges) {
    return Fresh::kNothing;
  }
  touch({address, address + ram.size()});
  if (only_writes || fresh_.empty()) {
    return Fresh::kNothing;
  }
  Read read{ram.size(), take_answer(ram.size(), fresh_[0].start == address)};
  for (const Range& range : fresh_) {
    const std::size_t start = range.start - address;
    const std::size_t end = std::min(range.end - address, kMaxDataSize);
    if (!read.answer || start >= end ||
        (start != 0 && !answers_[*read.answer].around)) {
      break;
    }
    const Bytes& data = answers_[*read.answer].data;
    for (std::size_t at = start; at < end;) {
      const std::size_t from = at % data.size();
      const std::size_t size = std::min(data.size() - from, end - at);
      std::copy_n(&data[from], size, &ram[at]);
      at += size;
    }
    if (reads_ != nullptr) {
      read.written.push_back(
          {range.start, to_bytes(ram.subspan(start, end - start))});
    }
  }
  const Fresh whole = read.answer ? Fresh::kAnswered : Fresh::kAll;
  if (reads_ != nullptr && (read.answer || reads_->size() < kMostRanges)) {
    reads_->push_back(std::move(read));
  }
  return fresh_[0].end - fresh_[0].start == ram.size() ? whole : Fresh::kPart;
}

}  // namespace ringside::proxy::pci
