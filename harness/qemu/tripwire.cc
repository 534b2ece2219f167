#include "harness/qemu/tripwire.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <cassert>

#include "proxy/error.h"

namespace ringside::qemu {
namespace {

constexpr std::uint8_t kBreakpoint = 0xcc;  // INT3
constexpr std::uintptr_t kPageSize = 4096;

Tripwire* armed = nullptr;

std::uint8_t* byte_at(std::uintptr_t address) {
  return reinterpret_cast<std::uint8_t*>(address);
}

bool patch(std::uintptr_t address, std::uint8_t byte) {
  void* page = byte_at(address - address % kPageSize);
  if (mprotect(page, kPageSize, PROT_READ | PROT_WRITE) != 0) {
    return false;
  }
  *byte_at(address) = byte;
  return mprotect(page, kPageSize, PROT_READ | PROT_EXEC) == 0;
}

}  // namespace

Tripwire::Tripwire(std::span<const std::uintptr_t> instructions) {
  assert(armed == nullptr);
  for (const std::uintptr_t address : instructions) {
    if (originals_.try_emplace(address, *byte_at(address)).second &&
        !patch(address, kBreakpoint)) {
      throw proxy::HarnessError::from_errno("setting a breakpoint in QEMU");
    }
  }
  armed = this;
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  action.sa_sigaction = on_trap;
  sigaction(SIGTRAP, &action, &previous_);
}

Tripwire::~Tripwire() {
  for (const auto& [address, byte] : originals_) {
    patch(address, byte);
  }
  sigaction(SIGTRAP, &previous_, nullptr);
  armed = nullptr;
}

void Tripwire::on_trap(int signal, siginfo_t* info, void* context) {
  greg_t& next = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  const auto found = armed->originals_.find(next - 1);
  if (found == armed->originals_.end() || found->second == kBreakpoint) {
    armed->previous_.sa_sigaction(signal, info, context);
    return;
  }
  armed->tripped_ = true;
  patch(found->first, found->second);
  --next;
}

}  // namespace ringside::qemu
