#include "harness/kinds/pci/stock_machine.h"

#include <fmt/core.h>

#include "harness/kinds/pci/host_events.h"
#include "proxy/qtest/properties.h"
#include "proxy/text.h"

namespace ringside::pci {
namespace {

using proxy::pci::FarEnd;
using proxy::qtest::Properties;

/// The index of the argument that makes the backend, or 0.
std::size_t find_backend(const std::vector<std::string>& arguments,
                         FarEnd end) {
  const bool is_line = end == FarEnd::kLine;
  const char* key = is_line ? "backend" : "type";
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (proxy::qtest::listed(arguments[i - 1],
                             is_line ? "-chardev" : "-netdev -nic")) {
      const Properties backend(arguments[i], key);
      if (backend.get("id") == (is_line ? "line" : "net") &&
          backend.get(key) == (is_line ? "null" : "hubport")) {
        return i;
      }
    }
  }
  return 0;
}

void put_socket_at_line(std::vector<std::string>& arguments) {
  std::string& argument = arguments[find_backend(arguments, FarEnd::kLine)];
  Properties backend(argument, "backend");
  backend.set("backend", "socket");
  backend.set("fd", "@char@");
  argument = backend.text();
}

/// On the hub, frames queue up for a device that is not ready, as they do under
/// the fuzzer. A socket in the port's place would hold back all but the first.
void put_socket_at_hub(std::vector<std::string>& arguments) {
  const Properties port(arguments[find_backend(arguments, FarEnd::kNetwork)],
                        "type");
  arguments.insert(arguments.end(),
                   {"-netdev", "socket,id=far,fd=@net@", "-netdev",
                    fmt::format("hubport,id=far-port,netdev=far,hubid={}",
                                port.get("hubid").value_or("0"))});
}

/// Disks that the script can make fail.
void put_sockets_at_disks(std::vector<std::string>& arguments) {
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i - 1] != "-drive") {
      continue;
    }
    Properties drive(arguments[i], "");
    const bool is_file = drive.get("file") == "null-co://";
    const std::string at = is_file ? "file." : "";
    if (is_file || drive.get("driver").value_or("").starts_with("null-")) {
      drive.set(at + "driver", "nbd");
      drive.set(at + "server.type", "fd");
      drive.set(at + "server.str",
                fmt::format("@null{}@", drive.get(at + "size").value_or("1G")));
      for (const std::string& key : {at + "size", at + "read-zeroes",
                                     at + "latency-ns", std::string("file")}) {
        drive.erase(key);
      }
      arguments[i] = drive.text();
    }
  }
}

qtest::HostSide host_side(const std::vector<std::string>& arguments,
                          const target::Input& input) {
  using proxy::pci::Action;
  const FarEnd end = far_end_in(arguments);
  qtest::HostSide side{arguments};
  if (end == FarEnd::kLine) {
    put_socket_at_line(side.arguments);
  } else if (end == FarEnd::kNetwork) {
    put_socket_at_hub(side.arguments);
  }
  for (const proxy::pci::Step& step : proxy::pci::decode(input.bytes)) {
    if (step.action == Action::kReceive) {
      side.acts.push_back(
          end == FarEnd::kNone
              ? ""
              : fmt::format("host receive 0 0 {}\n", proxy::to_hex(step.data)));
    } else if (step.action == Action::kLink) {
      side.acts.push_back(end != FarEnd::kNetwork
                              ? ""
                              : fmt::format("host link 0 {}\n", step.value));
    } else if (step.action == Action::kEvent) {
      if (step.event.kind == proxy::pci::HostEvent::Kind::kFail) {
        put_sockets_at_disks(side.arguments);
      }
      std::string& lines = side.acts.emplace_back();
      for (const auto& command : commands_for(step.event, arguments)) {
        lines += command.line();
      }
    }
  }
  return side;
}

}  // namespace

FarEnd far_end_in(const std::vector<std::string>& arguments) {
  return find_backend(arguments, FarEnd::kNetwork) != 0 ? FarEnd::kNetwork
         : find_backend(arguments, FarEnd::kLine) != 0  ? FarEnd::kLine
                                                        : FarEnd::kNone;
}

qtest::StockMachine stock_machine(const proxy::Platform& platform,
                                  const std::vector<std::string>& arguments) {
  return {platform, arguments, "", std::bind_front(host_side, arguments)};
}

}  // namespace ringside::pci
