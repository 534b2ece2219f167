#include "harness/kinds/firmware/engine/calls.h"

#include <algorithm>

#include "harness/kinds/firmware/config/regions.h"
#include "harness/kinds/firmware/image/thumb.h"
#include "proxy/firmware/messages.h"

namespace ringside::firmware {
namespace {

using firmware_config::Config;
using firmware_config::Signature;
using image::thumb::kLr;
using image::thumb::kSp;
using Kind = Signature::Argument::Kind;

constexpr std::size_t kArgumentRegisters = 4;

std::uint32_t end_of_region(const Config& config, std::string_view name) {
  return end_of(
      std::ranges::find(config.regions, name, &firmware_config::Region::name)
          ->range);
}

/// An overflow of the function's own frame has some room to run into.
std::uint32_t call_sp(const Config& config) {
  return end_of_region(config, firmware_config::kCallStack) - 2048;
}

void jump(Core& core, std::uint32_t address) {
  core.live_registers()[kLr] = address | 1;
  core.qemu().return_to_caller(nullptr);
}

bool call_function(Core& core, const Signature& function) {
  const auto message = core.feed().take_message(proxy::firmware::kMaxMessage);
  if (!message) {
    return false;
  }
  // With no length, it is a string.
  const std::uint32_t ending = function.count(Kind::kLength) == 0 ? 1 : 0;
  // As near to unmapped memory as the alignment of a word allows.
  const std::uint32_t buffer =
      (end_of_region(core.config(), firmware_config::kCallInput) -
       message->size() - ending) &
      ~3U;
  core.store(buffer + message->size(), proxy::Bytes(ending));
  core.receive(buffer, *message, message->size());
  std::uint32_t* registers = core.live_registers();
  for (std::size_t i = 0; i < function.arguments.size(); ++i) {
    const auto [kind, number] = function.arguments[i];
    const std::uint32_t value = kind == Kind::kBuffer   ? buffer
                                : kind == Kind::kLength ? message->size()
                                                        : number;
    if (i < kArgumentRegisters) {
      registers[i] = value;
    } else {
      core.store(registers[kSp] + 4 * (i - kArgumentRegisters),
                 proxy::bytes_of(value));
    }
  }
  jump(core, function.address);
  registers[kLr] = core.config().return_point() | 1;
  return true;
}

bool answer_call(Core& core, const Signature& receiver) {
  const auto argument = [&](Kind kind) {
    return core.live_registers()[std::ranges::find(receiver.arguments, kind,
                                                   &Signature::Argument::kind) -
                                 receiver.arguments.begin()];
  };
  const std::uint32_t room = std::min<std::uint32_t>(
      argument(Kind::kLength), proxy::firmware::kMaxMessage);
  const auto message = core.feed().take_message(room);
  if (!message) {
    return false;
  }
  const std::uint32_t size = std::min<std::size_t>(message->size(), room);
  core.receive(argument(Kind::kBuffer), *message, size);
  core.qemu().return_to_caller(&size);
  return true;
}

}  // namespace

void begin_calls(Core& core) {
  core.peripherals().state.is_calling = true;
  core.live_registers()[kSp] = call_sp(core.config());
  jump(core, core.config().return_point());
}

bool wants_message(const Core& core) {
  const Config& config = core.config();
  if (!config.function && !config.inject) {
    return false;
  }
  const LibqemuRegisters now = core.registers();
  return config.function ? now.r[15] == config.return_point() &&
                               now.r[kSp] == call_sp(config)
                         : now.r[15] == config.inject->address;
}

bool pass_message(Core& core) {
  const Config& config = core.config();
  return config.function ? call_function(core, *config.function)
                         : answer_call(core, config.inject.value());
}

bool is_past_message(const Config& config, std::uint32_t address) {
  // As far as a length of 16 bits reaches.
  return config.function &&
         address - end_of_region(config, firmware_config::kCallInput) <
             0x1'0000;
}

}  // namespace ringside::firmware
