#pragma once

#include "harness/debug/step_debuggee.h"
#include "harness/qemu/stepped_target.h"
#include "libqemu_observer.h"

namespace ringside::qemu {

/// A device and its guest's RAM. In QEMU, its accesses and interrupts show too.
class DeviceDebuggee : public debug::StepDebuggee {
 public:
  std::vector<debug::Area> areas() override;
  bool read(std::uint64_t address, std::span<std::uint8_t> into) override;
  bool write(std::uint64_t address, proxy::ByteView bytes) final;

 protected:
  /// It comes to own `target`, which is null if the device is in another
  /// process.
  DeviceDebuggee(SteppedTarget* target,
                 std::unique_ptr<proxy::StepCodec> codec);

  virtual proxy::Bytes step_that_writes(std::uint64_t address,
                                        proxy::ByteView bytes) = 0;
  virtual std::uint64_t ram_size() { return ram_.size(); }
  void restore_machine(const target::Checkpoint& saved,
                       std::span<const proxy::Bytes> taken) override;
  target::Execution apply(proxy::ByteView step) override;

  /// The base class owns it.
  SteppedTarget* qemu_;
  const proxy::Platform& platform_ =
      qemu_ != nullptr ? qemu_->bus().platform() : proxy::kQ35;
  proxy::GuestAddress ram_start_ =
      qemu_ != nullptr ? qemu_->ram_start() : platform_.ram;

 private:
  void observe(const LibqemuSeen& seen);

  proxy::ByteView ram_;
};

}  // namespace ringside::qemu
