#pragma once

#include <unordered_set>
#include <vector>

#include "proxy/firmware/streams.h"
#include "proxy/random.h"

namespace ringside::firmware {

/// Makes up whole messages, from those of seeds and of inputs that were kept.
class MessageMaker {
 public:
  /// `are_frames` says that they go through an Ethernet controller.
  explicit MessageMaker(bool are_frames) : are_frames_(are_frames) {}

  /// Also takes a file of bare bytes for a message.
  void remember(const proxy::firmware::Streams& input);
  /// One that it remembers. Empty if there is none.
  [[nodiscard]] proxy::ByteView sample(proxy::Random& random) const;
  proxy::Bytes make(std::size_t room, proxy::Random& random) const;

 private:
  void remember(proxy::Bytes message);

  bool are_frames_;
  std::vector<proxy::Bytes> samples_;
  std::unordered_set<std::size_t> seen_;
};

}  // namespace ringside::firmware
