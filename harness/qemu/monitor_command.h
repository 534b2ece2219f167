#pragma once

#include <libqemu_backends.h>

#include <span>
#include <string>

#include "harness/qemu/machine.h"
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

inline void run_in(Machine& machine, std::span<const MonitorCommand> commands) {
  for (const MonitorCommand& command : commands) {
    machine.call([&] {
      machine.library().backends->monitor(command.name.c_str(),
                                          command.arguments.c_str());
    });
  }
}

}  // namespace ringside::qemu
