#include "harness/native/sanitizers.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "harness/native/thread.h"

namespace ringside::native {
namespace {

/// The last mention of an option counts, and the environment counts for more
/// than __asan_default_options. The leak checker cannot work under ptrace.
constexpr std::string_view kOptions =
    ":halt_on_error=1:abort_on_error=1:detect_leaks=0:print_summary=1:"
    "log_path=stderr";

struct Variable {
  std::string_view prefix;
  /// Otherwise it only matters because it could overrule another.
  bool is_needed = true;
};

constexpr Variable kVariables[] = {{"ASAN_OPTIONS="},
                                   {"UBSAN_OPTIONS="},
                                   {"MSAN_OPTIONS="},
                                   {"TSAN_OPTIONS="},
                                   {"LSAN_OPTIONS=", false}};

/// mov eax, 59; syscall; ud2
constexpr std::uint8_t kExecve[] = {0xb8, 59, 0, 0, 0, 0x0f, 0x05, 0x0f, 0x0b};

std::vector<std::string> environment_of(pid_t process) {
  const std::string all = read_proc(process, "environ");
  std::vector<std::string> environment;
  for (std::size_t at = 0; at < all.size();
       at += environment.back().size() + 1) {
    environment.emplace_back(all.c_str() + at);
  }
  return environment;
}

/// The name that it was started by, unless that is a script's.
std::string program_of(pid_t process) {
  const Thread thread(process);
  const std::string vector = read_proc(process, "auxv");
  std::string name;
  for (std::size_t at = 0; at + 16 <= vector.size(); at += 16) {
    const proxy::ByteView entry = proxy::as_bytes(vector).subspan(at, 16);
    for (Address next = proxy::load_le(entry.last(8));
         proxy::load_le(entry.first(8)) == AT_EXECFN &&
         static_cast<char>(thread.word_at(next)) != 0;
         ++next) {
      name += static_cast<char>(thread.word_at(next));
    }
  }
  const std::filesystem::path own = fmt::format("/proc/{}", process);
  std::error_code ignored;
  return equivalent(own / "cwd" / name, own / "exe", ignored)
             ? name
             : read_symlink(own / "exe", ignored).string();
}

}  // namespace

std::vector<std::string> with_sanitizer_options(
    std::vector<std::string> environment) {
  for (const auto& [prefix, is_needed] : kVariables) {
    bool found = false;
    for (std::string& setting : environment) {
      if (setting.starts_with(prefix)) {
        found = true;
        setting += setting.ends_with(kOptions) ? "" : kOptions;
      }
    }
    if (!found && is_needed) {
      environment.push_back(fmt::format("{}{}", prefix, kOptions));
    }
  }
  return environment;
}

bool restore_sanitizer_options(pid_t id) {
  const std::vector<std::string> given = environment_of(id);
  const std::vector<std::string> wanted = with_sanitizer_options(given);
  const std::string program = wanted != given ? program_of(id) : "";
  if (program.empty() || program.ends_with(" (deleted)")) {
    return false;
  }
  // A new stack has argc, then the pointers of argv and of the environment.
  const Thread thread(id);
  user_regs_struct registers = thread.registers();
  const Address arguments = registers.rsp + 8;
  const Address settings = arguments + 8 * (thread.word_at(registers.rsp) + 1);
  bool written = true;
  const auto push = [&](proxy::ByteView bytes) {
    registers.rsp = (registers.rsp - bytes.size()) & ~Address{7};
    written = written && thread.patch(registers.rsp, bytes);
    return registers.rsp;
  };
  const auto push_text = [&](const std::string& text) {
    return push(proxy::as_bytes({text.c_str(), text.size() + 1}));
  };
  std::vector<Address> pointers;
  pointers.reserve(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    pointers.push_back(i < given.size() && wanted[i] == given[i]
                           ? thread.word_at(settings + 8 * i)
                           : push_text(wanted[i]));
  }
  pointers.push_back(0);
  registers.rdi = push_text(program);
  registers.rsi = arguments;
  registers.rdx = push({reinterpret_cast<const std::uint8_t*>(pointers.data()),
                        std::span(pointers).size_bytes()});
  if (!written || !thread.patch(registers.rip, kExecve)) {
    return false;
  }
  thread.set_registers(registers);
  return true;
}

}  // namespace ringside::native
