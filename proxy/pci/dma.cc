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

std::uint64_t Answerer::touch(Range range) {
  std::uint64_t fresh_end = range.end;
  bool joined = false;
  for (Range& old : touched_) {
    if (old.end > range.start) {
      fresh_end = std::min(fresh_end, std::max(old.start, range.start));
    }
    if (old.end >= range.start && old.start <= range.end) {
      old = {std::min(old.start, range.start), std::max(old.end, range.end)};
      joined = true;
    }
  }
  if (!joined) {
    touched_.push_back(range);
  }
  return fresh_end - range.start;
}

std::optional<std::size_t> Answerer::take_answer(std::size_t size) {
  for (const bool any : {false, true}) {
    for (std::size_t i = 0; i < answers_.size(); ++i) {
      if (!taken_[i] && answers_[i].any == any &&
          (any || answers_[i].data.size() == size)) {
        taken_[i] = true;
        return i;
      }
    }
  }
  return std::nullopt;
}

bool Answerer::on_dma(std::uint64_t address, std::span<std::uint8_t> ram,
                      bool only_writes) {
  if (touched_.size() > kMostRanges) {
    return false;
  }
  const std::uint64_t fresh = touch({address, address + ram.size()});
  if (only_writes || fresh == 0) {
    return false;
  }
  const auto answer = take_answer(ram.size());
  const auto filled = ram.first(answer ? std::min(fresh, kMaxDataSize) : 0);
  for (std::size_t at = 0; answer && at < filled.size();) {
    const Bytes& data = answers_[*answer].data;
    const std::size_t size = std::min(data.size(), filled.size() - at);
    std::copy_n(data.begin(), size, &filled[at]);
    at += size;
  }
  if (reads_ != nullptr && (answer || reads_->size() < kMostRanges)) {
    reads_->push_back({address, ram.size(), answer, to_bytes(filled)});
  }
  return true;
}

}  // namespace ringside::proxy::pci
