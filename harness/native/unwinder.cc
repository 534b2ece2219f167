#include "harness/native/unwinder.h"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "harness/native/thread.h"
#include "harness/sandbox/process_status.h"

namespace ringside::native {
namespace {

constexpr std::size_t kMostFrames = 64;
/// mov rax, 15; syscall: what a signal handler returns to.
constexpr std::uint64_t kSignalReturn = 0x0f00'0000'0fc0'c748;

constexpr Dwfl_Callbacks kCallbacks = {
    .find_elf = dwfl_linux_proc_find_elf,
    .find_debuginfo = [](auto...) { return -1; }};

/// A caller's is that of its call, not of what follows.
int add_address(Dwfl_Frame* frame, void* list) {
  auto& addresses = *static_cast<std::vector<Address>*>(list);
  Dwarf_Addr address = 0;
  bool innermost = false;
  if (!dwfl_frame_pc(frame, &address, &innermost)) {
    return DWARF_CB_ABORT;
  }
  addresses.push_back(innermost ? address : address - 1);
  return addresses.size() < kMostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

bool is_code(const std::vector<Region>& regions, Address address) {
  return std::ranges::any_of(regions, [&](const Region& region) {
    return (region.protection & PROT_EXEC) != 0 && address >= region.start &&
           address < region.end;
  });
}

std::vector<Address> walk(Dwfl* session, pid_t id,
                          const std::vector<Region>& regions) {
  const Thread thread(id);
  const user_regs_struct registers = thread.registers();
  // After a call through a bad pointer, the caller is on top of the stack.
  const bool is_lost = !is_code(regions, registers.rip);
  if (is_lost) {
    user_regs_struct caller = registers;
    caller.rip = thread.word_at(caller.rsp) - 1;
    caller.rsp += sizeof caller.rip;
    thread.set_registers(caller);
  }
  std::vector<Address> addresses = addresses_on_stack(session, id);
  if (is_lost) {
    thread.set_registers(registers);
  }
  return addresses;
}

}  // namespace

std::vector<Address> addresses_on_stack(Dwfl* session, pid_t thread) {
  std::vector<Address> addresses;
  dwfl_getthread_frames(session, thread, add_address, &addresses);
  return addresses;
}

Binary& Unwinder::binary(const std::string& path) {
  auto& known = binaries_[path];
  if (!known) {
    known = std::make_unique<Binary>(path);
  }
  return *known;
}

Stack Unwinder::unwind(pid_t thread, const std::vector<Region>& regions,
                       bool past) {
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(
      dwfl_begin(&kCallbacks), dwfl_end);
  const auto process = static_cast<pid_t>(
      sandbox::ProcessStatus(thread).number("Tgid").value_or(thread));
  for (const Region& region : regions) {
    if (region.name == "[vdso]") {
      // By this name, libdw reads it from the process's memory.
      dwfl_report_module(session.get(),
                         fmt::format("[vdso: {}]", process).c_str(),
                         region.start, region.end);
    } else if (region.starts_file() &&
               dwfl_addrmodule(session.get(), region.start) == nullptr) {
      dwfl_report_elf(session.get(), region.name.c_str(), region.name.c_str(),
                      -1, region.start, false);
    }
  }
  dwfl_report_end(session.get(), nullptr, nullptr);
  dwfl_linux_proc_attach(session.get(), process, true);

  Stack stack;
  for (Address address : walk(session.get(), thread, regions)) {
    address -= std::exchange(past, false) ? 1 : 0;
    Dwfl_Module* module = dwfl_addrmodule(session.get(), address);
    Dwarf_Addr end = 0;
    const char* path = dwfl_module_info(module, nullptr, nullptr, &end, nullptr,
                                        nullptr, nullptr, nullptr);
    if (path == nullptr || address >= end || !is_code(regions, address)) {
      break;  // What lies beyond is a guess, often from a smashed stack.
    }
    if (*path == '[') {
      continue;
    }
    Dwarf_Addr bias = 0;
    dwfl_module_getelf(module, &bias);
    Binary& file = binary(path);
    const Stack here = frames_at(file, address - bias, bias);
    stack.insert(stack.end(), here.begin(), here.end());
    for (const Address at : {address - bias, address - bias + 1}) {
      stack.back().ends_handler |=
          proxy::load_le(file.bytes_in({at, at + 8})) == kSignalReturn;
    }
  }
  return stack;
}

}  // namespace ringside::native
