#include "harness/qemu/device_debuggee.h"
#include <dlfcn.h>
#include <fmt/core.h>
#include <algorithm>

namespace ringside::qemu {

using debug::Condition;
using debug::Event;

DeviceDebuggee::DeviceDebuggee(SteppedTarget* target,
                               std::unique_ptr<proxy::StepCodec> codec)
    : StepDebuggee(std::unique_ptr<target::Target>(target), std::move(codec)),
      qemu_(target) {
  if (qemu_ != nullptr) {
    auto* const start_observing = reinterpret_cast<LibqemuObserve*>(
        dlsym(dlopen(qemu_->machine().path().c_str(), RTLD_NOW | RTLD_NOLOAD),
              "libqemu_observe"));
    const LibqemuArea ram = start_observing(
        [](void* self, const LibqemuSeen* seen) {
          static_cast<DeviceDebuggee*>(self)->observe(*seen);
        },
        this);
    ram_ = {static_cast<const std::uint8_t*>(ram.start), ram.size};
  }
}

void DeviceDebuggee::observe(const LibqemuSeen& seen) {
  const bool message = value_of(platform_.messages) != 0 &&
                       seen.kind == LIBQEMU_SEEN_MMIO && seen.writes &&
                       seen.address >> 20 == value_of(platform_.messages) >> 20;
  const auto kind = message || seen.kind == LIBQEMU_SEEN_LINE
                        ? Event::Kind::kInterrupt
                    : seen.kind == LIBQEMU_SEEN_DMA ? Event::Kind::kDma
                    : seen.writes                   ? Event::Kind::kWrite
                                                    : Event::Kind::kRead;
  if (triggers_ == nullptr) {
    return;
  }
  if (kind == Event::Kind::kDma) {
    triggers_->touch(
        seen.writes ? Condition::Kind::kStore : Condition::Kind::kLoad,
        seen.address, seen.size);
  }
  if (!triggers_->wants(kind)) {
    return;
  }
  const char* verb = seen.writes ? "write" : "read";
  if (kind == Event::Kind::kDma) {
    see({kind, seen.address, seen.size,
         fmt::format("dma {} {}, {} byte{}", verb,
                     names_.describe(seen.address), seen.size,
                     seen.size == 1 ? "" : "s")});
  } else if (kind == Event::Kind::kInterrupt) {
    const std::uint64_t number = message ? seen.value & 0xff : seen.address;
    see({kind, number, 1,
         fmt::format("interrupt {}, by {}", number,
                     message ? "message" : "line")});
  } else {
    see({kind, seen.address, seen.size,
         fmt::format("{} {:#x} ({}) = {:#0{}x}", verb, seen.address,
                     seen.region, seen.value, 2 + 2 * seen.size)});
  }
}

std::vector<debug::Area> DeviceDebuggee::areas() {
  return {{value_of(ram_start_), ram_size(), "rw-", "ram"}};
}

bool DeviceDebuggee::read(std::uint64_t address, std::span<std::uint8_t> into) {
  address -= value_of(ram_start_);
  if (address > ram_.size() || into.size() > ram_.size() - address) {
    return false;
  }
  std::copy_n(ram_.data() + address, into.size(), into.data());
  return true;
}

bool DeviceDebuggee::write(std::uint64_t address, proxy::ByteView bytes) {
  interpose(step_that_writes(address, bytes));
  return true;
}

void DeviceDebuggee::restore_machine(const target::Checkpoint& saved,
                                     std::span<const proxy::Bytes> taken) {
  StepDebuggee::restore_machine(saved, taken);
  qemu_->machine().begin_run(target::Patience::kFull);
}

target::Execution DeviceDebuggee::apply(proxy::ByteView step) {
  qemu_->continue_at(now().ticks);
  return StepDebuggee::apply(step);
}

}  // namespace ringside::qemu
