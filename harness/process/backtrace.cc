#include "harness/process/backtrace.h"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include "harness/sandbox/process_status.h"

namespace ringside::process {
namespace {

constexpr std::size_t kMostFrames = 64;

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

}  // namespace

target::Backtrace Unwinder::backtrace(pid_t task,
                                      const std::vector<Region>& regions) {
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(
      dwfl_begin(&kCallbacks), dwfl_end);
  for (const Region& region : regions) {
    if (region.offset == 0 && region.name.starts_with('/') && !region.shared &&
        dwfl_addrmodule(session.get(), region.start) == nullptr) {
      dwfl_report_elf(session.get(), region.name.c_str(), region.name.c_str(),
                      -1, region.start, false);
    }
  }
  dwfl_report_end(session.get(), nullptr, nullptr);
  dwfl_linux_proc_attach(
      session.get(),
      static_cast<pid_t>(
          sandbox::ProcessStatus(task).number("Tgid").value_or(task)),
      true);
  std::vector<Address> addresses;
  dwfl_getthread_frames(session.get(), task, add_address, &addresses);

  target::Backtrace frames;
  for (const Address address : addresses) {
    Dwfl_Module* module = dwfl_addrmodule(session.get(), address);
    Dwarf_Addr end = 0;
    const char* path = dwfl_module_info(module, nullptr, nullptr, &end, nullptr,
                                        nullptr, nullptr, nullptr);
    if (path == nullptr || address >= end) {
      break;  // What lies beyond is a guess, often from a smashed stack.
    }
    Dwarf_Addr bias = 0;
    dwfl_module_getelf(module, &bias);
    auto& symbols = symbols_[path];
    if (!symbols) {
      symbols = std::make_unique<symbols::Symbolizer>(path);
    }
    target::Backtrace here = symbols->frames_at(address - bias);
    here.resize(std::max<std::size_t>(here.size(), 1));
    const std::string name = support::Path(path).filename();
    for (target::Frame& frame : here) {
      frame.address = address;
      if (frame.function.empty()) {
        frame.function = fmt::format("{}+{:#x}", name, address - bias);
      }
      if (frame.file.empty()) {
        frame.file = name;
      }
      frames.push_back(frame);
    }
  }
  return frames;
}

}  // namespace ringside::process
