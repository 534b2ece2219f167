#include "harness/kinds/firmware/search/freedoms.h"

#include <fmt/core.h>

#include <map>

#include "harness/kinds/firmware/engine/doubts.h"
#include "harness/kinds/firmware/search/survey.h"
#include "proxy/firmware/messages.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Stream;
using proxy::firmware::Streams;

/// What a run may take longer, once it goes another way here and there.
constexpr std::uint64_t kDetourBlocks = 20'000;
/// The most that one peripheral's registers take up.
constexpr std::uint32_t kPeripheralSize = 0x1000;
/// How many bytes of an input are changed, to see whether an address follows.
constexpr unsigned kMostChanges = 96;
constexpr std::size_t kLastBytes = 4;

/// Firmware that has written fewer registers relies on a boot loader's set-up.
constexpr std::size_t kFewestSettings = 16;

/// So many bytes or interrupts may be the cause by their number alone.
constexpr std::size_t kFlood = 32;
/// They stand for any data.
constexpr std::uint8_t kFillers[] = {0x00, 0x75};

/// Whether the read that has just been made took a message's byte, or a whole
/// word from a FIFO.
bool takes_data(Core& core, const Feed::Want& want,
                const Registers& registers) {
  constexpr int kWord = 16;
  const AccessModel* access = registers.find(want.address, want.site);
  const Peripherals::State& state = core.peripherals().state;
  if (Dma::counts(state.dma, state.recent, want.address)) {
    return false;
  }
  if (core.feed().find(want.address, want.site) == nullptr) {
    return core.feed().is_shared(want);
  }
  return access != nullptr && access->role == proxy::firmware::Role::kData &&
         std::popcount(access->mask) >= kWord && !access->answers &&
         !access->writes_back();
}

/// Whether the peripheral with that register may have been started.
bool is_set_up(const Written& written, std::uint32_t address) {
  if (written.size() < kFewestSettings) {
    return true;
  }
  const std::uint32_t base = address & -kPeripheralSize;
  for (std::uint32_t offset = 0; offset < kPeripheralSize; ++offset) {
    if (written.at(base + offset)) {
      return true;
    }
  }
  return false;
}

}  // namespace

Freedoms::Freedoms(Player& player, const firmware_config::Firmware& firmware,
                   Ending ending)
    : player_(player),
      firmware_(firmware),
      input_(player.core.feed().input()),
      ending_(ending),
      key_(key_of(ending)),
      end_{player.core.qemu().progress().last_block,
           player.engine.counts().blocks()},
      missing_(missing_memory(player.core, ending)),
      cause_(root_cause(player.core, player.engine, ending)),
      exception_(player.core.registers().xpsr & kExceptionNumber),
      is_wild_access_(ending == Ending::kFault &&
                      (player.core.registers().cfsr & kBusError) != 0) {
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
    return player_.engine.counts().blocks() > 2 * end_.blocks + kDetourBlocks;
  };
  return plan;
}

bool Freedoms::survives(const Streams& input, const Registers& registers) {
  return key_of(replay_leniently(player_, input, plan(), registers)) == key_;
}

std::string Freedoms::name_of(std::uint32_t address) const {
  const auto name = firmware_.register_names.find(address);
  return name != firmware_.register_names.end()
             ? name->second
             : fmt::format("{:#010x}", address);
}

std::string Freedoms::needed_of_registers(Streams input,
                                          const Registers& registers) {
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
          "it needs the register {} to read as other than the "
          "firmware wrote, though the firmware uses it as a setting",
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

/// A register that is only ever given 0 is taken for flags that are being
/// cleared, but may as well hold an offset.
std::string Freedoms::needed_of_offsets(const Registers& registers) {
  if (!is_wild_access_ || cause_ || !survives(input_, registers)) {
    return "";
  }
  const Written written = player_.core.peripherals().state.recent;
  const std::uint32_t wild = bad_address(player_.core.registers());
  for (std::size_t i = 0; i < input_.streams.size(); ++i) {
    const Stream& stream = input_.streams[i];
    const AccessModel* access = registers.find(stream.address, stream.site);
    if (access == nullptr || access->reads_bytes() || stream.bytes.empty() ||
        written.at(stream.address) != 0U || written.is_varied(stream.address)) {
      continue;
    }
    Streams other = input_;
    proxy::Bytes& bytes = other.streams[i].bytes;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint32_t)) {
      bytes[at] ^= 0x10;
    }
    if (survives(other, registers) &&
        bad_address(player_.core.registers()) != wild) {
      return fmt::format(
          "it takes a wild address from the register {}, which has to read as "
          "other than the 0 that the firmware wrote",
          name_of(stream.address));
    }
  }
  return "";
}

std::string Freedoms::needed_of_interrupts(const Registers& registers) {
  Peripherals& peripherals = player_.core.peripherals();
  // The register that each handler reads first stands for its source.
  std::map<std::uint32_t, std::optional<std::uint32_t>> idle_sources;
  peripherals.on_read = [&](const Feed::Want& want, std::uint32_t& /*value*/) {
    const std::uint32_t exception = player_.core.exception();
    if (exception >= kFirstInterrupt && !idle_sources.contains(exception)) {
      idle_sources[exception] =
          is_set_up(peripherals.state.recent, want.address)
              ? std::nullopt
              : std::optional(want.address);
    }
    // So does firmware that expects messages from a port that it never set up.
    if (const AccessModel* access = registers.find(want.address, want.site);
        exception >= kFirstInterrupt && access != nullptr &&
        access->reads_bytes()) {
      idle_sources[exception].reset();
    }
  };
  const bool repeats = survives(input_, registers);
  peripherals.on_read = nullptr;
  for (const auto& entry : idle_sources) {
    const std::uint32_t exception = entry.first;
    const std::optional<std::uint32_t> source = entry.second;
    if (!repeats || !source) {
      continue;
    }
    peripherals.may_raise = [&](std::uint16_t number) {
      return number != exception ||
             is_set_up(peripherals.state.recent, *source);
    };
    const bool needs_it = !survives(input_, registers);
    peripherals.may_raise = nullptr;
    if (needs_it) {
      return fmt::format(
          "it needs IRQ {} before the firmware has started its source, the "
          "peripheral with the register {}",
          exception - kFirstInterrupt, name_of(*source));
    }
  }
  return "";
}

bool Freedoms::needs_no_data(const std::set<std::uint32_t>& ports,
                             const Registers& registers) {
  return std::ranges::all_of(kFillers, [&](std::uint8_t filler) {
    Streams other = input_;
    for (Stream& stream : other.streams) {
      if (stream.site == Stream::kDma || ports.contains(stream.address)) {
        std::ranges::fill(stream.bytes, filler);
      } else if (stream.has_messages()) {
        auto messages = proxy::firmware::split_messages(stream.bytes);
        for (proxy::Bytes& message : messages) {
          std::ranges::fill(message, filler);
        }
        stream.bytes = proxy::firmware::join_messages(messages);
      }
    }
    return survives(other, registers);
  });
}

std::string Freedoms::needed_of_events(const Registers& registers) {
  struct Source {
    std::uint32_t flags = 0;  ///< The register that its handler first reads.
    std::map<std::uint32_t, std::size_t> values;  ///< How often it had each.
    std::size_t raised = 0;
    std::size_t data = 0;
    std::size_t last_read = 0;
  };
  Peripherals& peripherals = player_.core.peripherals();
  std::map<std::uint32_t, Source> sources;
  std::set<std::uint32_t> ports;
  std::size_t reads = 0;
  peripherals.may_raise = [&](std::uint16_t number) {
    ++sources[number].raised;
    return true;
  };
  peripherals.on_read = [&](const Feed::Want& want, std::uint32_t& value) {
    Source& source = sources[player_.core.exception()];
    source.last_read = ++reads;
    if (takes_data(player_.core, want, registers)) {
      ++source.data;
      ports.insert(want.address);
    } else if (source.flags == 0 || source.flags == want.address) {
      source.flags = want.address;
      ++source.values[value];
    }
  };
  const bool repeats = survives(input_, registers);
  peripherals.on_read = nullptr;
  peripherals.may_raise = nullptr;
  // Too many bytes overflow a buffer, whatever they are.
  if (!repeats ||
      (cause_ &&
       (cause_->is_overrun || player_.core.feed().counts().has_message)) ||
      !needs_no_data(ports, registers)) {
    return "";
  }
  std::vector<std::pair<std::uint32_t, Source>> suspects(sources.begin(),
                                                         sources.end());
  std::ranges::sort(suspects, std::greater(),
                    [](const auto& each) { return each.second.last_read; });
  for (const auto& suspect : suspects) {
    const std::uint32_t exception = suspect.first;
    const Source& source = suspect.second;
    if (exception < kFirstInterrupt || source.flags == 0 ||
        source.data >= kFlood) {
      continue;
    }
    // All that comes late needs a clock's ticks. They stay, as the usual event.
    if (source.raised >= kFlood && exception != exception_) {
      const std::uint32_t usual =
          std::ranges::max_element(source.values, {}, [](const auto& each) {
            return each.second;
          })->first;
      peripherals.on_read = [&, usual](const Feed::Want& want,
                                       std::uint32_t& value) {
        value = want.address == source.flags ? usual : value;
      };
    } else {
      peripherals.may_raise = [&](std::uint16_t number) {
        return number != exception;
      };
    }
    const bool needs_it = !survives(input_, registers);
    peripherals.may_raise = nullptr;
    peripherals.on_read = nullptr;
    if (needs_it) {
      return fmt::format(
          "it needs no received data, only events that IRQ {} reports in the "
          "register {} or beside it, which the device may not have at that "
          "point",
          exception - kFirstInterrupt, name_of(source.flags));
    }
  }
  return needed_of_start_up(registers);
}

/// A control register is left free where an instruction may be testing a bit of
/// the hardware's. In start-up that can also invent a clock's divider.
std::string Freedoms::needed_of_start_up(const Registers& registers) {
  for (std::size_t i = 0; input_.from_reset && i < input_.streams.size(); ++i) {
    const Stream& stream = input_.streams[i];
    const AccessModel* access = registers.find(stream.address, stream.site);
    if (stream.bytes.empty() || access == nullptr || access->waits ||
        !registers.is_modified(stream.address)) {
      continue;
    }
    Streams other = input_;
    registers.read_back(other.streams[i]);
    if (!survives(other, registers)) {
      return fmt::format(
          "it needs no received data, only start-up to find other bits in the "
          "control register {} than the firmware wrote",
          name_of(stream.address));
    }
  }
  return input_.from_reset && is_hang(ending_)
             ? "it needs no received data, only start-up to find its hardware "
               "in another state"
             : "";
}

Freedoms::Doubt Freedoms::needed(Registers registers) {
  if (input_.plain) {
    return {};
  }
  Streams unchecked = input_;
  unchecked.checks = proxy::firmware::Checks::kNone;
  const std::vector<Read> reads = survey(player_, unchecked, plan(), registers);
  if (const auto flags = is_hang(ending_) && input_.faithful
                             ? flags_behind(player_, input_, registers, end_)
                             : std::nullopt) {
    return {fmt::format(
        "the firmware stops itself because the flags of the register {} tell "
        "it that its hardware has failed",
        name_of(*flags))};
  }
  if (!input_.faithful) {
    Streams dealt = input_;
    deal_out(dealt, reads, [](const Feed::Want& want) {
      return Stream{.address = want.address, .site = want.site};
    });
    if (std::string doubt = needed_of_registers(dealt, registers);
        !doubt.empty()) {
      return {doubt};
    }
  }
  if (std::string doubt = needed_of_interrupts(registers);
      !doubt.empty() || !input_.faithful) {
    return {doubt};
  }
  if (std::string doubt = needed_of_offsets(registers); !doubt.empty()) {
    return {doubt};
  }
  // One input that needs no data shows that of the faulting instruction. Many
  // causes share a halt or a failure point, so there it shows nothing of
  // others.
  const std::string doubt = needed_of_events(registers);
  return {doubt,
          !doubt.empty() && !cause_ &&
              (ending_ == Ending::kFault || ending_ == Ending::kNotExecutable)};
}

bool Freedoms::is_steered() {
  if (!missing_) {
    return false;
  }
  const std::uint32_t address = *missing_;
  player_.replay(input_, plan());
  Streams input = player_.core.feed().consumed();
  unsigned changes = 0;
  for (Stream& stream : input.streams) {
    proxy::Bytes& bytes = stream.bytes;
    for (std::size_t back = 1; back <= bytes.size(); ++back) {
      std::uint8_t& byte = bytes[bytes.size() - back];
      // An index is among the last bytes, and a pointer is there as it is.
      if (stream.address == Stream::kSchedule ||
          (back > kLastBytes && byte != address >> 24) ||
          ++changes > kMostChanges) {
        continue;
      }
      byte ^= 1;
      const bool fails = key_of(player_.replay(input, plan())) == key_;
      byte ^= 1;
      if (fails && bad_address(player_.core.registers()) != address) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace ringside::firmware
