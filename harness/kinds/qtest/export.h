#pragma once

#include <functional>

#include "harness/kinds/qtest/hosted_script.h"
#include "harness/target/capabilities.h"
#include "proxy/platform/platform.h"

namespace ringside::qtest {

/// A target's machine, as any QEMU can make it.
struct StockMachine {
  const proxy::Platform& platform;
  /// QEMU's options, which are inert.
  std::vector<std::string> arguments;
  /// What it needs beside QEMU, if it cannot start with qtest commands alone.
  std::string obstacle;
  /// Null unless inputs have steps of the host's.
  std::function<HostSide(const target::Input&)> host_side;
};

/// A "qtest" script, a "report" or a "c" test, for a target with Transcripts.
/// It has been run, and a finding is cut down to the lines that it needs.
target::Export export_reproducer(const target::Blueprint& blueprint,
                                 const StockMachine& machine,
                                 const std::string& format,
                                 const target::Input& input);

}  // namespace ringside::qtest
