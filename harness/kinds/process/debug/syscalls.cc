#include "harness/kinds/process/debug/syscalls.h"

#include <fmt/core.h>
#include <seccomp.h>

#include <cstring>
#include <map>
#include <memory>

#include "harness/debug/expression.h"

namespace ringside::debug {
namespace {

constexpr std::size_t kBufferBytesShown = 32;
constexpr std::int64_t kLastError = 4095;

/// A letter for each argument: a decimal, a hex number, a string, bytes that
/// go in, or bytes that come out. Other calls are shown with three numbers.
const std::map<std::string_view, std::string_view> kArguments = {
    {"access", "sd"},       {"brk", "x"},         {"chdir", "s"},
    {"clone", "xx"},        {"close", "d"},       {"dup", "d"},
    {"dup2", "dd"},         {"execve", "sxx"},    {"exit", "d"},
    {"exit_group", "d"},    {"fcntl", "ddx"},     {"fork", ""},
    {"fstat", "dx"},        {"getegid", ""},      {"geteuid", ""},
    {"getgid", ""},         {"getpid", ""},       {"getppid", ""},
    {"getrandom", "odx"},   {"gettid", ""},       {"getuid", ""},
    {"ioctl", "dxx"},       {"kill", "dd"},       {"lseek", "ddd"},
    {"mkdir", "sx"},        {"mmap", "xxxxdx"},   {"munmap", "xx"},
    {"newfstatat", "dsxx"}, {"open", "sx"},       {"openat", "dsx"},
    {"pread64", "dodd"},    {"pwrite64", "didd"}, {"read", "dod"},
    {"readlink", "sod"},    {"recvfrom", "dodx"}, {"rename", "ss"},
    {"sendto", "didx"},     {"socket", "ddd"},    {"stat", "sx"},
    {"statx", "dsx"},       {"tgkill", "ddd"},    {"unlink", "s"},
    {"vfork", ""},          {"wait4", "dxx"},     {"write", "did"},
};

std::string bytes_at(const process::Tracee& task, process::Address address,
                     std::uint64_t size) {
  proxy::Bytes bytes(std::min(size, kBufferBytesShown));
  return task.read(address, bytes)
             ? quote(bytes) + (size > bytes.size() ? "..." : "")
             : fmt::format("{:#x}", address);
}

}  // namespace

std::string describe(const process::Tracee& task, const process::Syscall& call,
                     std::optional<std::int64_t> result) {
  const std::unique_ptr<char, decltype(&std::free)> known(
      seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE,
                                       static_cast<int>(call.number)),
      std::free);
  std::string text =
      known ? known.get() : fmt::format("syscall_{}", call.number);
  const auto found = kArguments.find(text);
  const std::string_view letters =
      found != kArguments.end() ? found->second : "xxx";
  text += '(';
  for (std::size_t i = 0; i < letters.size(); ++i) {
    const std::uint64_t value = call.arguments[i];
    text += i == 0 ? "" : ", ";
    text += letters[i] == 'd' ? std::to_string(static_cast<std::int32_t>(value))
            : letters[i] == 's'
                ? quote(proxy::as_bytes(task.read_string(value, 256)))
            : letters[i] == 'i' ? bytes_at(task, value, call.arguments[i + 1])
            : letters[i] == 'o' && result >= 0 ? bytes_at(task, value, *result)
                                               : fmt::format("{:#x}", value);
  }
  if (!result) {
    return text + ')';
  }
  const char* error = *result < 0 && *result >= -kLastError
                          ? strerrorname_np(static_cast<int>(-*result))
                          : nullptr;
  return error != nullptr      ? fmt::format("{}) = -{}", text, error)
         : *result > INT32_MAX ? fmt::format("{}) = {:#x}", text, *result)
                               : fmt::format("{}) = {}", text, *result);
}

}  // namespace ringside::debug
