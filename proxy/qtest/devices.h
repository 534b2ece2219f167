#pragma once

#include <string_view>

#include "proxy/qtest/properties.h"

// Which of QEMU's devices, and which of their properties, stay inside QEMU.

namespace ringside::proxy::qtest {

enum class DeviceKind {
  kUnknown,  ///< Not known to be harmless.
  kPlain,
  kNic,    ///< Fails to start without its option ROM, unless told to have none.
  kSound,  ///< Uses the default audio backend, unless given one.
};

/// `added` lists devices that the user vouches for, separated by spaces.
DeviceKind device_kind(std::string_view driver, std::string_view added = "");

enum class Verdict { kKeep, kDrop, kRefuse };

/// For a property of a device whose kind is known.
Verdict judge_property(const Property& property);

}  // namespace ringside::proxy::qtest
