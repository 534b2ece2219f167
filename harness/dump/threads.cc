#include "harness/dump/threads.h"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <sys/procfs.h>
#include <sys/user.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "harness/native/unwinder.h"

namespace ringside::dump {
namespace {

constexpr std::size_t kMostThreads = 4096;

/// Only the files that the core names are read: nothing is downloaded.
constexpr Dwfl_Callbacks kLocalFiles = {
    .find_elf = [](auto...) { return -1; },
    .find_debuginfo = [](auto...) { return -1; }};

void describe(Thread& thread, Dwfl* session, native::Unwinder& unwinder) {
  native::Stack stack;
  for (const native::Address address :
       native::addresses_on_stack(session, thread.id)) {
    Dwfl_Module* module = dwfl_addrmodule(session, address);
    Dwarf_Addr bias = 0;
    Dwarf_Addr start = 0;
    const char* path = nullptr;
    dwfl_module_getelf(module, &bias);
    const char* name = dwfl_module_info(module, nullptr, &start, nullptr,
                                        nullptr, nullptr, &path, nullptr);
    if (name == nullptr) {
      break;
    }
    if (path == nullptr && *name != '/') {
      const std::string place = fmt::format("{}+{:#x}", name, address - start);
      stack.push_back({.shown = {.function = place},
                       .name = place,
                       .runtime = std::strstr(name, "vdso") != nullptr});
      continue;
    }
    const native::Stack here = native::frames_at(
        unwinder.binary(path != nullptr ? path : name), address - bias, bias);
    stack.insert(stack.end(), here.begin(), here.end());
  }
  thread.backtrace = native::backtrace_of(stack);
  if (const native::Stack own = native::own_frames(stack); !own.empty()) {
    thread.function = own.front().shown.function;
  }
}

}  // namespace

std::vector<Thread> threads_in(const File& file, const ElfCore& core) {
  std::vector<Thread> threads;
  for (const ElfCore::Note& note : core.notes) {
    elf_prstatus status;
    if (core.machine == EM_X86_64 && note.type == NT_PRSTATUS &&
        note.contents.size() == sizeof status &&
        threads.size() < kMostThreads) {
      std::memcpy(&status, note.contents.data(), sizeof status);
      const auto registers = std::bit_cast<user_regs_struct>(status.pr_reg);
      threads.push_back(
          {status.pr_pid, static_cast<std::int64_t>(registers.orig_rax) < 0});
    }
  }
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(
      elf_begin(file.fd(), ELF_C_READ_MMAP, nullptr), elf_end);
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(
      dwfl_begin(&kLocalFiles), dwfl_end);
  if (!threads.empty() &&
      dwfl_core_file_report(session.get(), elf.get(), nullptr) >= 0 &&
      dwfl_report_end(session.get(), nullptr, nullptr) == 0 &&
      dwfl_core_file_attach(session.get(), elf.get()) >= 0) {
    native::Unwinder unwinder;
    for (Thread& thread : threads) {
      describe(thread, session.get(), unwinder);
    }
  }
  std::ranges::stable_partition(threads, &Thread::running);
  return threads;
}

}  // namespace ringside::dump
