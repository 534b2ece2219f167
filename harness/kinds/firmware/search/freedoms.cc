#include "harness/kinds/firmware/search/freedoms.h"

#include <fmt/core.h>

#include "harness/kinds/firmware/engine/blame.h"
#include "harness/kinds/firmware/search/survey.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Stream;
using proxy::firmware::Streams;

/// What a run may take longer, once it goes another way here and there.
constexpr std::uint64_t kLeeway = 20'000;

}  // namespace

Freedoms::Freedoms(Player& player, const firmware_config::Firmware& firmware,
                   Ending ending)
    : player_(player),
      firmware_(firmware),
      input_(player.core.feed().input()),
      key_(key_of(ending)),
      blocks_(player.engine.counts().blocks()) {
  input_.stop_after = 0;
}

std::uint64_t Freedoms::key_of(Ending ending) const {
  if (!is_crash(ending)) {
    return ending >= Ending::kAbandoned ? 1 : 0;
  }
  const auto cause = root_cause(player_.core, player_.engine, ending);
  return chain(
      2, cause ? cause->by.block : player_.core.qemu().progress().last_block);
}

Engine::Plan Freedoms::plan() const {
  Engine::Plan plan = player_.plan(target::Patience::kBrief);
  plan.between_slices = [this] {
    return player_.engine.counts().blocks() > 2 * blocks_ + kLeeway;
  };
  return plan;
}

bool Freedoms::survives(const Streams& input, const Registers& registers) {
  Core& core = player_.core;
  // A harmless detour may read registers that the input has nothing for.
  core.peripherals().set_fallback([&](std::uint32_t address, unsigned) {
    const std::uint32_t site = core.qemu().reading_instruction();
    const AccessModel* access = registers.find(address, site);
    return access != nullptr && access->exits != 0 ? access->values.front()
           : access != nullptr && access->reads_bytes()
               ? std::nullopt
               : std::optional(
                     core.peripherals().state.recent.at(address).value_or(0));
  });
  const Ending ending = player_.replay(input, plan());
  core.peripherals().set_fallback(nullptr);
  return key_of(ending) == key_;
}

std::string Freedoms::name_of(std::uint32_t address) const {
  const auto name = firmware_.register_names.find(address);
  return name != firmware_.register_names.end()
             ? name->second
             : fmt::format("{:#010x}", address);
}

std::string Freedoms::needed_of_registers(Registers& registers) {
  Streams unchecked = input_;
  unchecked.checks = proxy::firmware::Checks::kNone;
  Streams input = input_;
  deal_out(input, survey(player_, unchecked, plan(), registers),
           [](const Feed::Want& want) {
             return Stream{.address = want.address, .site = want.site};
           });
  Streams faithful = input;
  registers.make_faithful(faithful);
  if (survives(faithful, registers) || !survives(input, registers)) {
    return "";
  }
  // Each stays away if the failure can do without it, so one is found.
  for (const std::size_t index : registers.freedoms(input)) {
    registers.read_back(input.streams[index]);
    if (!survives(input, registers)) {
      return fmt::format(
          "it needs the register {} to read as something else than the "
          "firmware wrote, "
          "though the firmware uses it as a setting",
          name_of(input.streams[index].address));
    }
  }
  const auto dma =
      std::ranges::find(input.streams, Stream::kDma, &Stream::site);
  return dma == input.streams.end()
             ? ""
             : fmt::format(
                   "it needs DMA that the firmware did not start, as through "
                   "the register {}",
                   name_of(dma->address));
}

std::string Freedoms::needed(Registers registers) {
  return input_.plain || input_.faithful ? "" : needed_of_registers(registers);
}

}  // namespace ringside::firmware
