#include "harness/kinds/virtio/stock_machine.h"

#include <fmt/core.h>

#include "harness/kinds/virtio/virtio_target.h"
#include "proxy/qtest/properties.h"
#include "proxy/text.h"
#include "proxy/virtio/binary.h"
#include "proxy/virtio/layout.h"

namespace ringside::virtio {
namespace {

using proxy::virtio::Device;
using proxy::virtio::Host;
using Words = std::vector<std::string>;

constexpr std::string_view kBackendSocket = "vsock.sock";

/// With backends that lead nowhere, or with the sockets of a qtest::HostSide.
Words arguments_for(const Device& device, bool with_host) {
  constexpr std::string_view kChardev = "ringside-char";
  constexpr std::string_view kPeer = "ringside-vsock";
  Words arguments = machine_arguments(device);
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    std::string& argument = arguments[i];
    if (argument.find("ringside-ram") != std::string::npos) {
      proxy::qtest::Properties disk(argument, "");
      disk.set("driver", with_host ? "nbd" : "null-co");
      if (with_host) {
        disk.set("server.type", "fd");
        disk.set("server.str", fmt::format("@disk{}@", disk.require("size")));
        disk.erase("size");
      } else {
        disk.set("read-zeroes", "on");
      }
      argument = disk.text();
    } else if (argument.starts_with(kChardev)) {
      argument.replace(0, kChardev.size(),
                       with_host ? "socket,fd=@char@" : "ringbuf");
    } else if (argument.starts_with("ringside-net")) {
      arguments[i - 1] = "-netdev";
      argument =
          with_host ? "socket,id=net,fd=@net@" : "hubport,id=net,hubid=0";
    } else if (argument.starts_with(kPeer)) {
      argument.replace(0, kPeer.size(),
                       with_host
                           ? "socket,fd=@vsock@"
                           : fmt::format("socket,path={}", kBackendSocket));
      arguments.insert(
          arguments.end(),
          {"-machine", "memory-backend=ram", "-object",
           fmt::format("memory-backend-memfd,id=ram,share=on,size={}",
                       proxy::virtio::layout::kRamSize)});
    }
  }
  return arguments;
}

std::string lines_for(const Device& device, const Host& step) {
  if (step.action != Host::Action::kMonitor) {
    return fmt::format(
        "host {} {} {} {}\n",
        Host::kActionNames[static_cast<std::size_t>(step.action)], step.index,
        step.value, proxy::to_hex(step.data));
  }
  std::string lines;
  for (const MonitorCommand& command : monitor_commands(device, step)) {
    lines += command.line();
  }
  return lines;
}

qtest::HostSide host_side(const Device& device, const target::Input& input) {
  qtest::HostSide side{arguments_for(device, true)};
  for (const proxy::virtio::Step& step : proxy::virtio::decode(input.bytes)) {
    if (const auto* host = std::get_if<Host>(&step)) {
      side.acts.push_back(lines_for(device, *host));
    }
  }
  return side;
}

}  // namespace

qtest::StockMachine stock_machine(const Device& device) {
  qtest::StockMachine machine{device.platform(), arguments_for(device, false),
                              "", [&device](const target::Input& input) {
                                return host_side(device, input);
                              }};
  for (const std::string& word : machine.arguments) {
    if (word.starts_with(fmt::format("socket,path={}", kBackendSocket))) {
      machine.obstacle = fmt::format(
          "the export needs a vhost-user backend that listens on {}, and so "
          "was not tried",
          kBackendSocket);
    }
  }
  return machine;
}

}  // namespace ringside::virtio
