#pragma once

#include <vector>

#include "proxy/firmware/parent.h"
#include "proxy/random.h"

namespace ringside::proxy::firmware {

/// How inputs with new edges have ended: their last interrupts, with all that
/// was read for those. Once one way to deliver a message is known, this lets it
/// follow any other input, in whatever state that leaves the firmware.
class Endings {
 public:
  void remember(const Parent& parent, Random& random);
  /// False if there is none yet.
  bool append_one(Streams& input, Random& random) const;

 private:
  std::vector<std::vector<Stream>> endings_;
};

}  // namespace ringside::proxy::firmware
