#include "harness/kinds/firmware/engine/core.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/regions.h"
#include "harness/kinds/firmware/engine/helpers.h"
#include "proxy/error.h"

namespace ringside::firmware {
namespace {

using firmware_config::kSysTick;
using firmware_config::Range;
using firmware_config::Region;

constexpr const char* kCoreNames[] = {
    "cortex-m0", "cortex-m0plus", "cortex-m3",  "cortex-m4",
    "cortex-m7", "cortex-m33",    "cortex-m23", "cortex-m55"};

/// On a board, about what six instructions take at its clock rate. The generic
/// machine has no real time; with this, a SysTick cycle is one nanosecond,
/// the least that QEMU's timers take.
constexpr std::uint32_t kBoardBlockNanoseconds = 200;
constexpr std::uint32_t kGenericBlockNanoseconds = 32;

/// Stores this near the vector table are null pointers, not flash programming.
constexpr std::uint32_t kVectorTableSize = 0x400;
constexpr std::size_t kMostOptionWords = 64;
constexpr std::size_t kMostSerialOutput = std::size_t{1} << 20;
/// The trace unit's first port, which is what other debuggers print through.
constexpr std::uint32_t kDebugConsole = 0xe0000000;

Core& core_of(void* context) { return *static_cast<Core*>(context); }

template <auto kEvent, typename... Arguments>
void tell_tracers(void* tracers, Arguments... arguments) {
  for (Tracer* tracer : *static_cast<std::vector<Tracer*>*>(tracers)) {
    (tracer->*kEvent)(arguments...);
  }
}

template <auto kEvent, typename... Arguments>
void tell_tracer(void* tracer, Arguments... arguments) {
  (static_cast<Tracer*>(tracer)->*kEvent)(arguments...);
}

LibqemuRegionKind kind_of(const Region& region) {
  switch (region.kind) {
    case Region::Kind::kFlash:
      return region.writable ? LIBQEMU_WRITABLE_FLASH : LIBQEMU_FLASH;
    case Region::Kind::kRam:
      return region.writable ? LIBQEMU_RAM : LIBQEMU_READ_ONLY_RAM;
    case Region::Kind::kRom:
      return LIBQEMU_READ_ONLY_RAM;
    case Region::Kind::kPeripheral:
      return LIBQEMU_PERIPHERAL;
    case Region::Kind::kAlias:
      break;
  }
  return LIBQEMU_ALIAS;
}

/// About a counter for each `bytes` of image. With one, collisions are rare.
std::uint32_t map_size_for(const image::Image& image, std::size_t bytes) {
  std::size_t size = 0;
  for (const image::Segment& segment : image.segments) {
    size += segment.bytes.size();
  }
  return std::clamp<std::size_t>(std::bit_ceil(size / bytes), 1 << 12, 1 << 16);
}

}  // namespace

Core::Core(const std::string& flavour, const image::Image& image,
           const firmware_config::Config& config)
    : image_(image),
      config_(config),
      machine_(flavour),
      qemu_(*machine_.library().firmware),
      peripherals_(config, qemu_.reading_instruction,
                   [this](std::uint32_t address, proxy::ByteView bytes) {
                     receive(address, bytes, bytes.size());
                   }) {
  setup_.map_size = map_size_for(image, 1);
  setup_.map_part = map_size_for(image, 4);
  describe_machine();
  connect();
  qemu_.configure(&setup_);
  // Room for translations in MiB, which discarded ones fill sooner or later.
  const std::uint32_t cache = setup_.map_size / 1024;
  machine_.boot({"-display", "none", "-nodefaults", "-accel",
                 fmt::format("tcg,thread=single,tb-size={}", cache), "-machine",
                 config.board.value_or(LIBQEMU_GENERIC_MACHINE), "-chardev",
                 fmt::format("{},id=serial", LIBQEMU_SERIAL_BACKEND), "-serial",
                 "chardev:serial"});
  stand_ins_.load();
  load(image);
  live_ = qemu_.live();
  qemu_.before_checkpoint();
  const snapshot::Tracking tracking = snapshot::choose_tracking();
  memory_.emplace(machine_.seal(), tracking);
}

void Core::describe_machine() {
  for (const Region& region : config_.regions) {
    regions_.push_back({kind_of(region), region.range.start, region.range.size,
                        region.alias_of});
  }
  const auto& rules = config_.interrupts;
  setup_.core = kCoreNames[static_cast<std::size_t>(config_.core)];
  setup_.priority_bits = config_.priority_bits;
  // An M0 has no MPU.
  setup_.mpu_regions =
      config_.core != firmware_config::Core::kM0 ? config_.mpu_regions : 0;
  setup_.no_bit_band = !config_.chip.bit_band;
  setup_.regions = regions_.data();
  setup_.region_count = regions_.size();
  helpers_ = find_helpers(image_, config_.vector_table);
  setup_.helpers = helpers_.data();
  setup_.helper_count = helpers_.size();
  setup_.mute_systick =
      std::count(rules.never.begin(), rules.never.end(), kSysTick) != 0 ||
      (!rules.only.empty() &&
       std::count(rules.only.begin(), rules.only.end(), kSysTick) == 0);
  setup_.nanoseconds_a_block =
      config_.board ? kBoardBlockNanoseconds : kGenericBlockNanoseconds;
  setup_.stack_limit = config_.stack_limit.value_or(0);
  for (const auto& hook : config_.hooks) {
    stops_.insert(hook.address);
  }
  for (const auto& trigger : rules.triggers) {
    stops_.insert(trigger.address);
  }
  if (config_.snapshot_at) {
    stops_.insert(*config_.snapshot_at);
  }
  if (config_.function) {
    stops_.insert(config_.return_point());
  }
  if (config_.inject) {
    stops_.insert(config_.inject->address);
  }
}

void Core::connect() {
  setup_.context = this;
  setup_.read = [](void* self, std::uint32_t address, unsigned size) {
    if (const auto computed = core_of(self).stand_ins_.read(address)) {
      return *computed;
    }
    if (core_of(self).peripherals_.state.last_read == 0) {
      core_of(self).rings_.receive_for(address);
    }
    const auto value = core_of(self).peripherals_.read(address, size);
    if (!value) {
      core_of(self).qemu_.pause();
    }
    return value.value_or(0);
  };
  setup_.write = [](void* self, std::uint32_t address, unsigned /*size*/,
                    std::uint32_t value) {
    Core& core = core_of(self);
    core.peripherals_.state.flash_unlocked |=
        core.stand_ins_.write(address, value);
    core.rings_.note_write(address);
    core.peripherals_.write(
        {address, value, core.exception(), core.live_registers()[13]});
  };
  setup_.flash_write = [](void* self, std::uint32_t address, unsigned size,
                          std::uint32_t value) {
    return core_of(self).allow_flash_write(
        address, proxy::bytes_of(value).first(std::min(size, 4U)));
  };
  setup_.system_write = [](void* self, std::uint32_t address,
                           std::uint32_t value) {
    core_of(self).note_system_write(address, value);
  };
  setup_.is_added = [](void* self, std::uint32_t address) {
    using proxy::firmware::Stream;
    return core_of(self).feed().find(address & -Stream::kAddedSize,
                                     Stream::kAdded) != nullptr;
  };
  setup_.serial_write = [](void* self, const std::uint8_t* data,
                           std::size_t size) {
    if (std::string& output = core_of(self).serial_output;
        output.size() < kMostSerialOutput) {
      output += proxy::as_text({data, size});
    }
  };
  setup_.stops_at = [](void* self, std::uint32_t address) {
    return core_of(self).stops_.contains(address) ||
           core_of(self).watched_.contains(address) ||
           !core_of(self).may_execute(address) ||
           core_of(self).stand_ins_.replaces(address);
  };
  setup_.translated = [](void* self, std::uint32_t address,
                         std::uint32_t size) {
    ++core_of(self).translations;
    if (core_of(self).may_execute(address)) {
      std::uint32_t& known = core_of(self).blocks[address];
      known = std::max(known, size);
    }
  };
  setup_.was_restored = [](void* self, const void* byte) {
    return core_of(self).memory_->was_restored(byte);
  };
}

void Core::connect_tracers() {
  // Mostly there is one, and it is called for each load and store.
  tracing_ = tracers_.size() == 1
                 ? LibqemuTracer{tracers_[0], tell_tracer<&Tracer::block>,
                                 tell_tracer<&Tracer::compared>,
                                 tell_tracer<&Tracer::loaded>,
                                 tell_tracer<&Tracer::storing>}
                 : LibqemuTracer{&tracers_, tell_tracers<&Tracer::block>,
                                 tell_tracers<&Tracer::compared>,
                                 tell_tracers<&Tracer::loaded>,
                                 tell_tracers<&Tracer::storing>};
}

void Core::trace(Tracer& tracer, bool wanted) {
  std::erase(tracers_, &tracer);
  if (wanted) {
    tracers_.push_back(&tracer);
  }
  connect_tracers();
  qemu_.trace(tracers_.empty() ? nullptr : &tracing_);
}

void Core::load(const image::Image& image) {
  for (const image::Segment& segment : image.segments) {
    std::vector<Range> holes;
    for (proxy::ByteView rest = segment.bytes; !rest.empty();) {
      const auto at = static_cast<std::uint32_t>(segment.end() - rest.size());
      const std::size_t loaded = qemu_.load(at, rest.data(), rest.size());
      if (loaded == 0 && !holes.empty() && end_of(holes.back()) == at) {
        ++holes.back().size;
      } else if (loaded == 0) {
        holes.push_back({at, 1});
      }
      rest = rest.subspan(std::max<std::size_t>(loaded, 1));
    }
    for (const Range& hole : holes) {
      const std::string text = fmt::format(
          "the image has bytes at {}, where {} has no flash or RAM",
          range_text(hole), config_.board.value_or("the memory map"));
      // A vendor's option bytes may lie where a board models registers.
      if (!config_.board ||
          Range{segment.address, segment.bytes.size()}.contains(
              config_.entry)) {
        throw proxy::UserError(text);
      }
      left_out_.push_back(text + ", so they are left out");
    }
  }
  qemu_.start(config_.vector_table, config_.entry, config_.initial_sp);
}

bool Core::allow_flash_write(std::uint32_t address, proxy::ByteView bytes) {
  const Region* region = region_at(address);
  if (region->kind != Region::Kind::kFlash) {
    return false;
  }
  if (config_.same_value_stores &&
      std::ranges::equal(bytes, bytes_at(address, bytes.size()))) {
    return true;
  }
  // A family's option pages are programmed from their first byte.
  const bool is_option_page =
      !config_.chip.flash_keys.empty() && !region->executable;
  if (is_option_page && expectations.option_words.size() < kMostOptionWords) {
    expectations.option_words.insert(address & ~3U);
  }
  return peripherals_.state.flash_unlocked &&
         (is_option_page || address - region->range.start >= kVectorTableSize);
}

void Core::program_flash(std::uint32_t address, proxy::ByteView bytes) {
  const Region* region = region_at(address);
  if (bytes.empty() || region == nullptr ||
      region->kind != Region::Kind::kFlash ||
      region != region_at(address + bytes.size() - 1)) {
    return;
  }
  // Which pages an updater erases is often the input's choice. Were its own
  // code among them, each such choice would be a crash.
  const Range written{address, bytes.size()};
  for (const image::Segment& segment : image_.segments) {
    const Range held{segment.address, segment.bytes.size()};
    if (region->executable && overlap(written, held)) {
      return;
    }
  }
  qemu_.debugger->poke(address, bytes.data(), bytes.size());
}

std::uint32_t Core::first_site(std::uint32_t block) const {
  const auto helper =
      std::ranges::upper_bound(helpers_, block, {}, &LibqemuHelper::end);
  if (helper != helpers_.end() && block >= helper->start) {
    block += live_.callers[helper - helpers_.begin()] << 12;
  }
  return block << 4;
}

void Core::receive(std::uint32_t address, proxy::ByteView message,
                   std::size_t size) {
  if (!is_ram(address)) {
    return;
  }
  store(address, message.first(size));
  for (Tracer* tracer : tracers_) {
    tracer->received(address, message, size);
  }
}

void Core::print(proxy::ByteView text) {
  if (config_.board) {
    setup_.serial_write(this, text.data(), text.size());
    return;
  }
  for (const std::uint8_t byte : text) {
    peripherals_.write({config_.console.value_or(kDebugConsole), byte});
  }
}

void Core::note_system_write(std::uint32_t address, std::uint32_t value) {
  constexpr Range kPriorities{0xe000e400, 0x1f0};
  constexpr Range kSystemPriorities{0xe000ed18, 12};
  constexpr std::uint32_t kRegionNumber = 0xe000ed98;
  constexpr std::uint32_t kRegionBase = 0xe000ed9c;
  constexpr std::uint32_t kNamesRegion = 1 << 4;
  const bool is_v7 = config_.core < firmware_config::Core::kM33;
  if (kPriorities.contains(address) || kSystemPriorities.contains(address)) {
    // It sets every bit, to see which of them stay.
    expectations.counts_priority_bits |= value == 0xff || value == ~0U;
  } else if (address == kRegionNumber ||
             (address == kRegionBase && is_v7 && (value & kNamesRegion) != 0)) {
    expectations.mpu_regions =
        std::max(expectations.mpu_regions, value % 16 + 1);
  }
}

const Region* Core::region_at(std::uint32_t address) const {
  const Region* region = firmware_config::region_at(config_.regions, address);
  return region != nullptr && region->kind == Region::Kind::kAlias
             ? firmware_config::region_at(
                   config_.regions,
                   address - region->range.start + region->alias_of)
             : region;
}

bool Core::may_execute(std::uint32_t address) const {
  const Region* region = region_at(address);
  return config_.board ||
         (region != nullptr &&
          (region->executable || stand_ins_.has_code_at(address)));
}

bool Core::branches_to_itself(std::uint32_t address) const {
  constexpr std::uint16_t kInstruction = 0xe7fe;
  return static_cast<std::uint16_t>(word_at(address).value_or(0)) ==
         kInstruction;
}

bool Core::is_ram(std::uint32_t address) const {
  const Region* region = region_at(address);
  return region != nullptr && region->kind == Region::Kind::kRam;
}

LibqemuEvent Core::run(std::uint64_t count) {
  LibqemuEvent event = LIBQEMU_RAN;
  machine_.begin_step();
  machine_.call([&] { event = qemu_.run(count); });
  return event;
}

void Core::skip(std::uint64_t count) {
  machine_.call([&] { qemu_.skip(count); });
}

LibqemuRegisters Core::registers() const {
  LibqemuRegisters registers{};
  qemu_.registers(&registers);
  return registers;
}

std::optional<std::uint32_t> Core::word_at(std::uint32_t address) const {
  std::uint32_t word = 0;
  return qemu_.peek(address, &word, sizeof word) ? std::optional(word)
                                                 : std::nullopt;
}

proxy::Bytes Core::bytes_at(std::uint32_t address, std::size_t size) const {
  proxy::Bytes bytes(size);
  return size == 0 || qemu_.peek(address, bytes.data(), size) ? bytes
                                                              : proxy::Bytes();
}

proxy::Bytes Core::code_of(std::uint32_t block) const {
  const auto found = blocks.find(block);
  proxy::Bytes code(found != blocks.end() ? found->second : 0);
  return code.empty() || qemu_.peek(block, code.data(), code.size())
             ? code
             : proxy::Bytes();
}

void Core::watch(std::uint32_t address, bool watching) {
  if (watching ? watched_.insert(address).second
               : watched_.erase(address) != 0) {
    machine_.call([&] { qemu_.retranslate(address); });
  }
}

Core::Saved Core::save() {
  qemu_.before_checkpoint();
  return {memory_->checkpoint(), peripherals_.state, feed().position(),
          serial_output,         stand_ins_.state,   rings_.state};
}

void Core::restore(const Saved& saved) {
  const bool same = saved.memory == memory_->base();
  memory_->restore(saved.memory);
  qemu_.after_restore(same);
  if (config_.board) {
    serial_output = saved.serial_output;
  } else {
    peripherals_.state = saved.peripherals;
    stand_ins_.state = saved.stand_ins;
    rings_.state = saved.rings;
    feed().seek(saved.position);
  }
}

}  // namespace ringside::firmware
