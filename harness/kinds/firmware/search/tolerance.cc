#include "harness/kinds/firmware/search/tolerance.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Stream;
using proxy::firmware::Streams;

/// By then, code that can be reached without the overflow has been.
constexpr unsigned kManyLosses = 32;
constexpr std::size_t kMostTolerated = 32;

}  // namespace

bool Tolerance::note_loss(std::uint32_t writer) {
  return ++losses_[writer] >= kManyLosses;
}

void Tolerance::learn(const Streams& input) {
  for (const Stream& stream : input.streams) {
    if (stream.site == Stream::kTolerated &&
        tolerated_.size() < kMostTolerated) {
      tolerated_.insert(stream.address);
    }
  }
}

void Tolerance::mark(Streams& input) const {
  for (const std::uint32_t name : tolerated_) {
    if (input.streams.size() < proxy::firmware::kMaxStreams) {
      input.stream(name, Stream::kTolerated);
    }
  }
}

}  // namespace ringside::firmware
