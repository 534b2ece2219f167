#pragma once

#include <string>

#include "proxy/text.h"

namespace ringside::qemu {

struct MonitorCommand {
  std::string name;
  /// JSON.
  std::string arguments = "{}";

  /// As one of qtest::HostSide's acts.
  [[nodiscard]] std::string line() const {
    return R"(qmp {"execute": ")" + name + R"(", "arguments": )" +
           std::string(proxy::trim(arguments)) + "}\n";
  }
};

}  // namespace ringside::qemu
