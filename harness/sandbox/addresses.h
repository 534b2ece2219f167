#pragma once

#include <sys/personality.h>

// A program's failure repeats only if its addresses do.

namespace ringside::sandbox {

inline constexpr const char* kHowToFixAddresses =
    "address randomisation cannot be turned off here, as under Docker's "
    "default seccomp profile; start the container with --security-opt "
    "seccomp=unconfined, or with a profile that allows personality(0x40000)";

/// For the programs that this thread starts from now on. False if it is denied.
inline bool fix_addresses() { return personality(ADDR_NO_RANDOMIZE) >= 0; }

/// Leaves the caller as it was.
inline bool can_fix_addresses() {
  const int before = personality(ADDR_NO_RANDOMIZE);
  return before >= 0 && personality(before) >= 0;
}

}  // namespace ringside::sandbox
