#include "harness/debug/session.h"

#include <fmt/core.h>

#include "harness/debug/expression.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

using proxy::UserError;

constexpr std::uint64_t kLargestRead = std::uint64_t{1} << 20;

/// As an expression names it: "heap" for "[heap]".
std::string plain_name(const Area& area) {
  return area.name.starts_with('[') ? area.name.substr(1, area.name.size() - 2)
                                    : area.name;
}

UserError not_memory(std::uint64_t address, std::uint64_t size) {
  return UserError(fmt::format(
      "{} not memory; 'maps' lists what is",
      size <= 1
          ? fmt::format("{:#x} is", address)
          : fmt::format("some of the {} bytes at {:#x} are", size, address)));
}

}  // namespace

void Session::need_processor(std::string_view command) const {
  if (debuggee.processor() == Processor::kNone) {
    throw UserError(fmt::format(
        "'{}' is for firmware and programs: a device runs steps, not "
        "instructions",
        command));
  }
}

Register Session::find_register(std::string_view name) {
  const std::string wanted = name == "pc"   ? convention().pc
                             : name == "sp" ? convention().sp
                                            : proxy::to_lower(name);
  for (Register& candidate : debuggee.registers()) {
    if (candidate.name == wanted) {
      return std::move(candidate);
    }
  }
  throw UserError(fmt::format("there is no register {}; 'regs' lists them",
                              proxy::excerpt(name)));
}

std::uint64_t Session::evaluate(std::string_view expression) {
  const auto value_of_name = [&](std::string_view name) {
    if (name.starts_with('$')) {
      return name == "$result" ? result : find_register(name.substr(1)).value;
    }
    if (const auto symbol = debuggee.names().find(name)) {
      return symbol->address;
    }
    for (const Area& area : debuggee.areas()) {
      if (plain_name(area) == name) {
        return area.start;
      }
    }
    throw UserError("there is no symbol " + proxy::excerpt(name));
  };
  return debug::evaluate(
      expression, {value_of_name, [&](std::uint64_t address) {
                     return proxy::load_le(read(address, convention().word));
                   }});
}

std::optional<std::uint64_t> Session::size_of(std::string_view expression) {
  const auto symbol = debuggee.names().find(expression);
  return symbol && symbol->size != 0 ? std::optional(symbol->size)
                                     : std::nullopt;
}

proxy::Bytes Session::read(std::uint64_t address, std::uint64_t size) {
  if (size > kLargestRead) {
    throw UserError(fmt::format("the limit is {} bytes", kLargestRead));
  }
  proxy::Bytes bytes(size);
  if (address + size < address || !debuggee.read(address, bytes)) {
    throw not_memory(address, size);
  }
  return bytes;
}

void Session::write(std::uint64_t address, proxy::ByteView bytes) {
  read(address, bytes.size());
  if (!debuggee.write(address, bytes)) {
    throw UserError(fmt::format("{:#x} cannot be written", address));
  }
}

image::Location Session::locate(std::uint64_t address) {
  if (image::Location symbol = debuggee.names().locate(address);
      !symbol.name.empty()) {
    return symbol;
  }
  for (const Area& area : debuggee.areas()) {
    if (address - area.start < std::min<std::uint64_t>(area.size, UINT32_MAX) &&
        !area.name.empty()) {
      return {plain_name(area),
              static_cast<std::uint32_t>(address - area.start)};
    }
  }
  return {};
}

void Session::leave_stop() {
  last_stop = timeline.save();
  last_stop_pages.clear();
}

}  // namespace ringside::debug
