#pragma once

#include <optional>
#include <string>

#include "harness/kinds/qtest/plain_qemu.h"
#include "harness/target/execution.h"

namespace ringside::qtest {

struct BugReport {
  target::Execution failure;
  std::string qemu_version;
  std::string architecture;
  std::string command_line;
  std::string script;
  /// Nothing if the script was not tried there.
  std::optional<PlainRun> on_plain_qemu;
};

/// Markdown, under the headings of QEMU's issue template. It names no file of
/// this machine's.
std::string to_markdown(const BugReport& report);

}  // namespace ringside::qtest
