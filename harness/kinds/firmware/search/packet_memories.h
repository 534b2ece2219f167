#pragma once

#include <unordered_map>
#include <vector>

#include "harness/kinds/firmware/search/access_model.h"

namespace ringside::firmware {

/// Finds where firmware copies from a peripheral's own RAM, as from a USB or an
/// Ethernet controller's. With a stream for each address, no mutation could
/// treat the packet as a whole.
class PacketMemories {
 public:
  using Stream = proxy::firmware::Stream;

  /// For each read that is found to take data, which uses the bits of `mask`.
  /// Gives the empty stream of a memory that this has shown, or null.
  const Stream* note(const Feed::Want& want, std::uint32_t mask);
  /// Likewise of one that the read is part of.
  [[nodiscard]] const Stream* find(const Feed::Want& want) const;
  /// Takes out the streams that an input has for single addresses, from before
  /// their memory was known. One that has a whole packet in that form keeps it.
  /// False if there were none.
  bool drop_early_streams(proxy::firmware::Streams& input) const;

 private:
  /// By the address of data: the last instruction that was seen to read it.
  std::unordered_map<std::uint32_t, std::uint32_t> readers_;
  std::vector<Stream> memories_;
};

}  // namespace ringside::firmware
