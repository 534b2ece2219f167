#pragma once

#include <algorithm>

#include "proxy/codec.h"
#include "proxy/virtio/binary.h"

namespace ringside::proxy::virtio {

/// Keeps a part of a search near the inputs that come from memory dumps. What
/// they have, such as a ring's index, seldom shows in coverage, so afl-fuzz
/// soon prefers quicker inputs without it.
class DumpSeeds {
 public:
  /// The input to mutate: now and then one of those, and otherwise the given.
  ByteView parent_for(const Mutation& mutation) {
    constexpr std::size_t kMostKept = 8;
    for (const ByteView input : {mutation.input, mutation.other}) {
      if (seeds_.size() < kMostKept && is_from_dump(input) &&
          std::ranges::count(seeds_, to_bytes(input)) == 0) {
        seeds_.push_back(to_bytes(input));
      }
    }
    return !seeds_.empty() && mutation.random.one_in(4)
               ? mutation.random.pick(seeds_)
               : mutation.input;
  }

 private:
  /// No mutant needs version 3 unless its parent did.
  static bool is_from_dump(ByteView input) {
    return input.size() > kHeaderSize && as_text(input).starts_with(kMagic) &&
           input[kMagic.size()] == 3;
  }

  std::vector<Bytes> seeds_;
};

}  // namespace ringside::proxy::virtio
