#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>

#include "harness/kinds/firmware/checks/check.h"
#include "proxy/firmware/streams.h"

namespace ringside::firmware {

/// The overflows that the search goes on behind. Shipping firmware may write
/// past a buffer at every start, to no ill effect, and that one finding must
/// not hide all that follows.
class Tolerance {
 public:
  /// A run with so many new edges did not crash, but is not kept because of
  /// `violation`.
  void note_loss(const Violation& violation, std::size_t new_edges,
                 std::size_t known_edges);

  /// Takes over what `input` tolerates, which another worker may have learned.
  void learn(const proxy::firmware::Streams& input);
  void mark(proxy::firmware::Streams& input) const;

 private:
  /// Both by Writer::name.
  std::set<std::uint32_t> tolerated_;
  std::map<std::uint32_t, unsigned> losses_;
};

}  // namespace ringside::firmware
