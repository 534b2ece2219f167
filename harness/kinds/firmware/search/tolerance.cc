#include "harness/kinds/firmware/search/tolerance.h"

#include <algorithm>

namespace ringside::firmware {
namespace {

using proxy::firmware::Stream;
using proxy::firmware::Streams;

/// By then, code that can be reached without the overflow has been.
constexpr unsigned kManyLosses = 32;
/// Damaged data alone seldom leads to this much new code, or in a small program
/// to such a share of it.
constexpr std::size_t kManyEdges = 24;
constexpr std::size_t kFewestEdges = 3;
constexpr std::size_t kEdgesAShare = 4;
constexpr std::size_t kMostTolerated = 32;

}  // namespace

bool Tolerance::note_loss(std::uint32_t writer, std::size_t new_edges,
                          std::size_t known_edges) {
  return ++losses_[writer] >= kManyLosses &&
         new_edges >=
             std::clamp(known_edges / kEdgesAShare, kFewestEdges, kManyEdges);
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
