#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "proxy/firmware/streams.h"

namespace ringside::firmware {

/// The overflows that the search goes on behind. Shipping firmware may write
/// past a buffer at every start, to no ill effect, and that one finding must
/// not hide all that follows.
class Tolerance {
 public:
  /// A run with new edges did not crash, but is not kept because of an overflow
  /// by `writer`. True if that one is worth passing over.
  bool note_loss(std::uint32_t writer);

  /// Takes over what `input` tolerates.
  void learn(const proxy::firmware::Streams& input);
  void mark(proxy::firmware::Streams& input) const;

 private:
  /// Both by Writer::name.
  std::set<std::uint32_t> tolerated_;
  std::map<std::uint32_t, unsigned> losses_;
};

}  // namespace ringside::firmware
