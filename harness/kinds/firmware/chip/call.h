#pragma once

#include <string>

namespace ringside::firmware {

/// What came of a call that a stand-in answered.
struct Call {
  enum class Then {
    kGoOn,
    kExit,   ///< The firmware has said that it is done.
    kReset,  ///< It has asked for a reset, or for the chip's own bootloader.
  };

  Then then = Then::kGoOn;
  /// For the user, if the stand-in does less than the real thing.
  std::string remark;
};

}  // namespace ringside::firmware
