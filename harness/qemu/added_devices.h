#pragma once

#include <string>

#include "harness/support/installation.h"

namespace ringside::qemu {

/// The names that were given to `scripts/build --device`, separated by spaces.
inline std::string added_devices(const std::string& build) {
  constexpr std::size_t kMostBytes = 65536;
  const support::Path file = support::qemu_folder(build) / "added-devices";
  return exists(file) ? support::read_text_file(file, kMostBytes) : "";
}

/// The end of a sentence about a device that this build lacks.
inline std::string how_to_add(const std::string& device,
                              const std::string& build) {
  const bool plain =
      device.find_first_not_of(
          "abcdefghijklmnopqrstuvwxyz"
          "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") == std::string::npos;
  return "to add and instrument it, " +
         support::how_to_build((build.empty() ? "" : "--qemu " + build + ' ') +
                               "--device " + (plain ? device : "NAME"));
}

}  // namespace ringside::qemu
