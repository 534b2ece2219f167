#include "harness/kinds/firmware/debug/firmware_debuggee.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

using firmware::Ending;
using firmware_config::Region;
using Why = Halt::Why;

/// By their numbers in libqemu_debug.h.
constexpr std::string_view kRegisters[] = {
    "r0",   "r1",  "r2",  "r3",      "r4",      "r5",     "r6", "r7",
    "r8",   "r9",  "r10", "r11",     "r12",     "sp",     "lr", "pc",
    "xpsr", "msp", "psp", "primask", "basepri", "control"};
constexpr std::uint64_t kAddresses = std::uint64_t{1} << 32;
/// The state of an IT block, in xPSR.
constexpr std::uint32_t kConditionBits = 0x0600'fc00;

/// These take about as long as five checkpoints.
constexpr std::uint64_t kStride = 20'000;

}  // namespace

FirmwareDebuggee::FirmwareDebuggee(firmware::Core& core,
                                   const firmware_config::Firmware& firmware)
    : core_(core), debugger_(*core.qemu().debugger), unwinder_(firmware.image) {
  std::vector<image::Symbol> symbols = firmware.image.symbols.all();
  for (const auto& [address, name] : firmware.register_names) {
    symbols.push_back({name, address, 1, image::Symbol::Kind::kObject});
  }
  names_.modules.push_back(
      {firmware.sources.images.back().path.filename(), 0, kAddresses, 0,
       std::make_shared<image::SymbolTable>(std::move(symbols))});
}

void FirmwareDebuggee::attach() {
  watcher_ = {this,
              [](void* self, std::uint32_t address, unsigned exception) {
                return static_cast<FirmwareDebuggee*>(self)->halts_before(
                    address, exception);
              },
              [](void* self, std::uint32_t address, unsigned size,
                 std::uint32_t value) {
                static_cast<FirmwareDebuggee*>(self)->access(false, address,
                                                             size, value);
              },
              [](void* self, std::uint32_t address, unsigned size,
                 std::uint32_t value) {
                static_cast<FirmwareDebuggee*>(self)->access(true, address,
                                                             size, value);
              }};
  debugger_.attach(&watcher_);
  core_.peripherals().listen(true);
  Triggers none;
  run({0}, none);
}

std::uint64_t FirmwareDebuggee::stride() const { return kStride; }

bool FirmwareDebuggee::halts_before(std::uint32_t address, unsigned exception) {
  if (triggers_ == nullptr) {
    return false;
  }
  if (!std::exchange(leaving_, false)) {
    if (dry_at_) {
      return true;
    }
    if (triggers_->wants(Event::Kind::kInterrupt)) {
      note_exception(address, exception);
    }
    triggers_->reach(address);
    if (state_.instructions == limit_ || !triggers_->fired.empty()) {
      return true;
    }
  }
  ++state_.instructions;
  return false;
}

void FirmwareDebuggee::note_exception(std::uint32_t address,
                                      unsigned exception) {
  // The count includes returns, some of which are to another handler.
  if (std::exchange(exceptions_, core_.qemu().progress().exceptions) !=
          exceptions_ &&
      exception != 0 &&
      core_.word_at(core_.registers().vector_table + 4 * exception) ==
          address + 1) {
    triggers_->see(
        {Event::Kind::kInterrupt, exception, 1,
         fmt::format("interrupt {}: {}", exception, names_.describe(address)),
         state_.instructions});
  }
}

void FirmwareDebuggee::access(bool stores, std::uint32_t address, unsigned size,
                              std::uint32_t value) {
  if (triggers_ == nullptr || dry_at_) {
    return;
  }
  if (!stores && core_.peripherals().dry()) {
    dry_at_ = state_.instructions - 1;
    return;
  }
  triggers_->touch(stores ? Condition::Kind::kStore : Condition::Kind::kLoad,
                   address, size);
  const auto kind = stores ? Event::Kind::kWrite : Event::Kind::kRead;
  if (std::uint8_t byte = 0;
      triggers_->wants(kind) && !read(address, {&byte, 1})) {
    triggers_->see({kind, address, size,
                    fmt::format("{} {} = {:#0{}x}", stores ? "write" : "read",
                                names_.describe(address), value,
                                2 + 2 * std::min(size, 4U)),
                    state_.instructions});
  }
}

Halt FirmwareDebuggee::run(const Goal& goal, Triggers& triggers) {
  const std::uint64_t start = state_.instructions;
  limit_ = start + std::min(goal.steps, ~start);
  if (goal.until && goal.until->ticks >= start) {
    limit_ = std::min(limit_, goal.until->ticks);
  }
  const bool first_run = goal.steps == 0;
  if (state_.outcome || state_.starved || (limit_ == start && !first_run)) {
    return {state_.outcome    ? Why::kEnded
            : limit_ == start ? Why::kArrived
                              : Why::kNeedsInput};
  }
  triggers_ = &triggers;
  leaving_ = !first_run;
  exceptions_ = core_.qemu().progress().exceptions;
  dry_at_.reset();
  const Ending ending = resume();
  triggers_ = nullptr;

  Halt halt{Why::kStepped, dry_at_.value_or(state_.instructions) - start};
  if (dry_at_) {
    // The rest of that instruction ran on a made-up value.
    triggers.fired.clear();
    halt.why = Why::kNeedsInput;
    halt.overshot = Moment{*dry_at_};
    halt.note = fmt::format("it needs input, for a read of {}",
                            names_.describe(*core_.peripherals().dry()));
  } else if (ending == Ending::kInputUsed && core_.config().board) {
    state_.starved = true;
    halt.why = Why::kNeedsInput;
    halt.note = "it needs input: the serial port has fallen silent";
  } else if (ending != Ending::kHalted) {
    // To name a loop, the diagnosis runs on.
    const target::Checkpoint end = is_hang(ending) ? save_machine() : nullptr;
    state_.outcome = std::make_shared<target::Execution>(explain(ending));
    if (end) {
      restore_machine(end);
    }
    halt.why = Why::kEnded;
  }
  return halt;
}

target::Execution FirmwareDebuggee::outcome() {
  return state_.outcome ? *state_.outcome : target::Execution();
}

std::string FirmwareDebuggee::take_output() {
  if (core_.config().board) {
    const std::string& all = core_.serial_output;
    return all.substr(
        std::min(std::exchange(serial_shown_, all.size()), all.size()));
  }
  constexpr std::size_t kEnoughToTell = 4096;
  const std::map<std::uint32_t, std::string> writes =
      core_.peripherals().writes();
  core_.peripherals().listen(true);
  for (const auto& [address, text] : writes) {
    std::string& known = all_writes_[address];
    known += text.substr(0, kEnoughToTell - known.size());
  }
  const std::string console =
      writes.empty()
          ? ""
          : firmware::console_text(all_writes_, core_.config().console);
  for (const auto& [address, text] : writes) {
    // A short first line is too little to tell by.
    if (console.empty() ? text.size() > 1 && text.ends_with('\n') &&
                              proxy::printable(text) == text
                        : all_writes_[address] == console) {
      return text;
    }
  }
  return "";
}

target::Checkpoint FirmwareDebuggee::checkpoint() {
  auto saved = std::make_shared<State>(state_);
  saved->machine = save_machine();
  return saved;
}

void FirmwareDebuggee::restore(const target::Checkpoint& checkpoint) {
  state_ = *static_cast<const State*>(checkpoint.get());
  restore_machine(std::exchange(state_.machine, nullptr));
  serial_shown_ = core_.serial_output.size();
}

std::vector<Area> FirmwareDebuggee::areas() {
  std::vector<Area> found;
  for (const Region& region : core_.config().regions) {
    const bool alias = region.kind == Region::Kind::kAlias;
    found.push_back(
        {region.range.start,
         region.range.size,
         {'r', region.writable ? 'w' : '-', region.executable ? 'x' : '-'},
         alias ? fmt::format("{} (of {:#x})", region.name, region.alias_of)
               : region.name,
         !alias && region.kind != Region::Kind::kPeripheral});
  }
  std::sort(found.begin(), found.end(),
            [](const Area& a, const Area& b) { return a.start < b.start; });
  return found;
}

bool FirmwareDebuggee::read(std::uint64_t address,
                            std::span<std::uint8_t> into) {
  return address < kAddresses && into.size() <= kAddresses - address &&
         core_.qemu().peek(address, into.data(), into.size());
}

bool FirmwareDebuggee::write(std::uint64_t address, proxy::ByteView bytes) {
  return debugger_.poke(address, bytes.data(), bytes.size());
}

std::vector<Register> FirmwareDebuggee::registers() {
  // After a fault, these are from just before it.
  const LibqemuRegisters core = core_.registers();
  std::vector<std::uint32_t> values(std::begin(core.r), std::end(core.r));
  values.insert(values.end(), {core.xpsr, core.main_sp, core.process_sp});
  std::vector<Register> found;
  found.reserve(std::size(kRegisters));
  for (unsigned i = 0; i < std::size(kRegisters); ++i) {
    found.push_back(
        {std::string(kRegisters[i]),
         i < values.size() ? values[i] : debugger_.get_register(i)});
  }
  return found;
}

void FirmwareDebuggee::set_register(const std::string& name,
                                    std::uint64_t value) {
  const auto number =
      std::find(std::begin(kRegisters), std::end(kRegisters), name) -
      kRegisters;
  if (number == LIBQEMU_CONTROL) {
    throw proxy::UserError("$control cannot be set");
  }
  debugger_.set_register(number, value);
}

target::Backtrace FirmwareDebuggee::backtrace() {
  const LibqemuRegisters registers = core_.registers();
  return unwinder_.unwind(registers.r,
                          [&](std::uint32_t at) { return core_.word_at(at); });
}

void FirmwareDebuggee::begin_call() {
  caller_.clear();
  for (unsigned i = 0; i <= LIBQEMU_XPSR; ++i) {
    caller_.push_back(debugger_.get_register(i));
  }
  debugger_.set_register(LIBQEMU_XPSR, caller_.back() & ~kConditionBits);
}

void FirmwareDebuggee::end_call() {
  for (unsigned i = 0; i < caller_.size(); ++i) {
    debugger_.set_register(i, caller_[i]);
  }
}

}  // namespace ringside::debug
