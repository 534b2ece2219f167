#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proxy/platform/platform.h"

// Which machine a QEMU command line makes, and which flavour of ours has it.

namespace ringside::proxy::qtest {

bool is_pc(std::string_view machine);
/// One of those in qemu-patches/devices/aarch64.mak.
bool is_arm_board(std::string_view machine);

/// The value of each option that is among `flags`.
std::vector<std::string> values_after(const std::vector<std::string>& arguments,
                                      std::string_view flags);
/// Empty if they name none.
std::string machine_in(const std::vector<std::string>& arguments);
/// As in qemu-system-x86_64.
std::string_view architecture_of(const std::vector<std::string>& arguments);

enum class Need {
  kToRun,
  /// Coverage of each device that is named, too.
  kToFuzz,
  /// And of the machine's own.
  kToFuzzAnything,
};

/// With the smallest flavour that will do. `added` lists the devices that the
/// user has added to every flavour.
const Platform& platform_for(const std::vector<std::string>& arguments,
                             Need need, std::string_view added);

}  // namespace ringside::proxy::qtest
