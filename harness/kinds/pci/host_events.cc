#include "harness/kinds/pci/host_events.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/qtest/machines.h"
#include "proxy/qtest/properties.h"

namespace ringside::pci {
namespace {

using Commands = std::vector<qemu::MonitorCommand>;

/// QEMU has taken these ids, so they need no quoting.
std::optional<std::string> id_of(const std::vector<std::string>& arguments,
                                 const char* option, std::size_t number) {
  const auto values = proxy::qtest::values_after(arguments, option);
  const bool is_device = option == std::string_view("-device");
  unsigned unnamed = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto id =
        proxy::qtest::Properties(values[i], is_device ? "driver" : "file")
            .get("id");
    if (i == number) {
      return id || !is_device
                 ? id
                 : fmt::format("/machine/peripheral-anon/device[{}]", unnamed);
    }
    unnamed += id ? 0 : 1;
  }
  return std::nullopt;
}

qemu::MonitorCommand input_of(const std::string& events) {
  return {"input-send-event", fmt::format(R"({{"events": [{}]}})", events)};
}

qemu::MonitorCommand key_change(unsigned code, bool down) {
  return input_of(fmt::format(
      R"({{"type": "key", "data": {{"down": {}, "key": {{"type": "number", "data": {}}}}}}})",
      down, code));
}

Commands pointer_change(unsigned number) {
  Commands commands = {input_of(fmt::format(
      R"({{"type": "btn", "data": {{"down": {}, "button": "left"}}}})",
      number % 2 != 0))};
  // A mouse takes the one, and a tablet the other.
  for (const char* type : {"rel", "abs"}) {
    commands.push_back(input_of(
        fmt::format(R"({{"type": "{}", "data": {{"axis": "x", "value": {}}}}})",
                    type, number)));
  }
  return commands;
}

}  // namespace

std::vector<qemu::MonitorCommand> commands_for(
    proxy::pci::HostEvent event, const std::vector<std::string>& arguments) {
  using enum proxy::pci::HostEvent::Kind;
  const auto with_id = [&](const char* option, const char* name,
                           const char* key, const char* rest) {
    const auto id = id_of(arguments, option, event.number);
    return id ? Commands{{name,
                          fmt::format(R"({{"{}": "{}"{}}})", key, *id, rest)}}
              : Commands();
  };
  switch (event.kind) {
    case kPause:
      return {{"stop"}, {"cont"}};
    case kEject:
      return with_id("-drive", "eject", "device", R"(, "force": true)");
    case kInsert:
      return with_id("-drive", "blockdev-change-medium", "device",
                     R"(, "force": true, "format": "null-co", "filename": )"
                     R"("json:{\"read-zeroes\": true, \"size\": 2097152}")");
    case kUnplug:
      return with_id("-device", "device_del", "id", "");
    case kKey:
      return {key_change(event.number, true), key_change(event.number, false)};
    case kPointer:
      return pointer_change(event.number);
    case kRefresh:
      // The display is drawn before the file is found to have no name.
      return {{"screendump", R"({"filename": ""})"}};
    case kReset:
      return {{"system_reset"}};
    case kMigrate:
      return {{"ringside-migrate"}};
    case kFail:
      return {{"ringside-fail"}};
  }
  return {};
}

bool is_of_use(proxy::pci::HostEvent event,
               const std::vector<std::string>& arguments,
               proxy::ByteView coverage) {
  using enum proxy::pci::HostEvent::Kind;
  if (event.kind == kFail) {
    // Only a later request shows it.
    return !proxy::qtest::values_after(arguments, "-drive").empty();
  }
  // Counter 0 is for shared code, which is all that draws a card that is blank.
  return std::ranges::any_of(coverage.subspan(event.kind == kRefresh ? 0 : 1),
                             [](std::uint8_t count) { return count != 0; });
}

}  // namespace ringside::pci
