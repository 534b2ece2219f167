#pragma once

#include <string>
#include <vector>

#include "proxy/qtest/command.h"

namespace ringside::qtest {

/// Stands in a transcript where the host acts, which qtest has no command for.
inline const proxy::qtest::Command kHostActs =
    proxy::qtest::Passive{"endianness"};

/// What an input does on the host's side of its devices.
struct HostSide {
  /// QEMU's options. The script puts a socket's number in place of each
  /// `@net@`, `@char@`, `@vsock@`, `@diskSIZE@` and `@nullSIZE@`.
  std::vector<std::string> arguments;
  /// The lines for each kHostActs, in order: `qmp JSON`, or
  /// `host ACTION BACKEND VALUE HEX`.
  std::vector<std::string> acts;
};

/// A script for `sh` that holds a small Python program. That is QEMU's monitor,
/// disks and peers, and sends it the commands.
std::string to_hosted_script(const HostSide& host,
                             const proxy::qtest::Commands& commands,
                             std::string_view title);

}  // namespace ringside::qtest
