#include "harness/kinds/process/world.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

namespace ringside::process {
namespace {

constexpr std::int64_t kSecond = 1'000'000'000;
/// The start of 2025.
constexpr std::int64_t kEpoch = 1'735'689'600;
/// So that a program which spins until some time has passed gets there.
constexpr std::uint64_t kNanosecondsALook = 100'000;
constexpr std::size_t kMostRandomBytes = 1 << 20;

/// Gives `result`, once `value` is written to `to` unless that is null.
template <typename T>
Answer with_value(const Request& request, Address to, const T& value,
                  std::int64_t result = 0) {
  return to == 0 || request.task.write(to, proxy::bytes_of(value)) ? result
                                                                   : -EFAULT;
}

std::uint64_t split_mix(std::uint64_t& state) {
  std::uint64_t z = state += 0x9e37'79b9'7f4a'7c15;
  z = (z ^ z >> 30) * 0xbf58'476d'1ce4'e5b9;
  z = (z ^ z >> 27) * 0x94d0'49bb'1331'11eb;
  return z ^ z >> 31;
}

}  // namespace

Buffers::Buffers(const Request& request) {
  Address list = request[1];
  std::size_t count = request[2];
  switch (request.call.number) {
    case SYS_recvmsg:
    case SYS_sendmsg: {
      const auto header = request.task.read_value<msghdr>(request[1]);
      list = reinterpret_cast<Address>(header.msg_iov);
      count = header.msg_iovlen;
      [[fallthrough]];
    }
    case SYS_readv:
    case SYS_preadv:
    case SYS_writev:
      parts.resize(std::min<std::size_t>(count, UIO_MAXIOV));
      request.task.read(list, {reinterpret_cast<std::uint8_t*>(parts.data()),
                               parts.size() * sizeof(iovec)});
      break;
    default:
      parts = {{list, count}};
  }
  constexpr std::size_t kLargestTransfer = 0x7fff'f000;
  for (auto& [start, length] : parts) {
    size += length = std::min(length, kLargestTransfer - size);
  }
}

bool Buffers::fill(const Tracee& task, proxy::ByteView bytes) const {
  for (const auto& [start, length] : parts) {
    const proxy::ByteView part = bytes.first(std::min(length, bytes.size()));
    if (!part.empty() && !task.write(start, part)) {
      return false;
    }
    bytes = bytes.subspan(part.size());
  }
  return true;
}

std::vector<Span> plain_memory_in(const std::vector<Region>& regions) {
  std::vector<Span> spans;
  for (const Region& region : regions) {
    if (region.is_plain()) {
      spans.emplace_back(region.start, region.end);
    }
  }
  return spans;
}

bool covers(const std::vector<Span>& spans, Address start, std::size_t size) {
  return size != 0 && std::ranges::any_of(spans, [&](const Span& span) {
           return start >= span.first && start < span.second &&
                  size <= span.second - start;
         });
}

World::World(const Launcher& launcher, support::Path scratch)
    : feed(launcher.input_file()),
      program_(launcher.program()),
      scratch_(std::move(scratch)),
      granted_(launcher.granted()) {}

void World::start() {
  state = {.files = {{Kind::kStdin}, {Kind::kOutput}},
           .fds = {{{0, 0}, 0}, {{0, 1}, 1}, {{0, 2}, 1}},
           .channel = program_.channel};
  alone = true;
}

World::File* World::file_at(const Request& request, std::uint64_t fd) {
  const auto found = state.fds.find({request.process, static_cast<int>(fd)});
  return found != state.fds.end() ? &state.files[found->second] : nullptr;
}

Answer World::open_as(const Request& request, const Syscall& call,
                      std::size_t index) {
  return Replace{call, [this, process = request.process, index](auto fd) {
                   if (fd >= 0) {
                     state.fds[{process, static_cast<int>(fd)}] = index;
                   }
                 }};
}

Answer World::open_new(const Request& request, const Syscall& call, File file) {
  state.files.push_back(std::move(file));
  return open_as(request, call, state.files.size() - 1);
}

void World::forget(pid_t process, int fd) {
  state.fds.erase({process, fd});
  if (process == 0) {
    std::erase_if(state.interests, [&](const auto& entry) {
      return entry.first.first == fd || entry.first.second == fd;
    });
  }
}

bool World::announce(Channel channel) {
  state.channel = channel;
  return state.announced = !state.announced;
}

void World::on_fork(pid_t parent, pid_t child) {
  for (const auto& [key, index] : std::map(state.fds)) {
    if (key.first == parent) {
      state.fds[{child, key.second}] = index;
    }
  }
}

void World::on_exec(pid_t process, pid_t pid) {
  wrapper_wrote_files |= wrote_files;
  if (process == 0) {
    state.lasting.clear();
  }
  std::erase_if(state.fds, [&](const auto& entry) {
    std::error_code gone;
    return entry.first.first == process &&
           !std::filesystem::is_symlink(
               fmt::format("/proc/{}/fd/{}", pid, entry.first.second), gone);
  });
}

void World::on_exit(pid_t process) {
  std::erase_if(state.fds, [&](const auto& entry) {
    return entry.first.first == process;
  });
}

bool World::hung_up() const {
  return state.accepted &&
         std::none_of(state.fds.begin(), state.fds.end(), [&](auto& entry) {
           return state.files[entry.second].kind == Kind::kConnection;
         });
}

std::optional<Answer> World::answer_for_time(const Request& request) {
  const auto now = [&] {
    const auto time =
        static_cast<std::int64_t>(state.nanoseconds += kNanosecondsALook);
    return timespec{kEpoch + time / kSecond, time % kSecond};
  };
  const auto sleep = [&](Address length, bool absolute) {
    const auto time = request.task.read_value<timespec>(length);
    const std::uint64_t seconds = time.tv_sec - (absolute ? kEpoch : 0);
    state.nanoseconds = std::max<std::uint64_t>(
        state.nanoseconds, (absolute ? 0 : state.nanoseconds) +
                               seconds % kSecond * kSecond + time.tv_nsec);
    return 0;
  };
  switch (request.call.number) {
    case SYS_clock_gettime:
      return with_value(request, request[1], now());
    case SYS_gettimeofday: {
      const timespec time = now();
      return with_value(request, request[0],
                        timeval{time.tv_sec, time.tv_nsec / 1000});
    }
    case SYS_time: {
      const time_t seconds = now().tv_sec;
      return with_value(request, request[0], seconds, seconds);
    }
    case SYS_nanosleep:
      return sleep(request[0], false);
    case SYS_clock_nanosleep:
      return sleep(request[2], (request[1] & TIMER_ABSTIME) != 0);
    default:
      return std::nullopt;
  }
}

/// Memory from before the snapshot is only shut, so that a restore need not
/// fault each of its pages in again. A use of it still crashes.
Answer World::unmap(const Request& request) const {
  if (request.process != 0 || !covers(state.lasting, request[0], request[1])) {
    return Pass{};
  }
  return Replace{{SYS_mprotect, {request[0], request[1], PROT_NONE}}};
}

Answer World::answer(const Request& request) {
  switch (request.call.number) {
    case SYS_getpid:
      return request.process == 0 ? Answer(kOwnPid) : Pass{};
    case SYS_gettid:
    case SYS_set_tid_address:
      return request.process == 0 && alone ? Answer(kOwnPid) : Pass{};
    case SYS_getppid:
      return request.process == 0 ? Answer(1) : Pass{};
    // It has no privileges to give up, whoever runs it. A server that takes
    // itself for root's still tries, and ends if that fails.
    case SYS_setuid:
    case SYS_setgid:
    case SYS_setreuid:
    case SYS_setregid:
    case SYS_setresuid:
    case SYS_setresgid:
    case SYS_setgroups:
    case SYS_chown:
    case SYS_lchown:
    case SYS_fchown:
    case SYS_fchownat:
      return geteuid() == 0 ? 0 : -EPERM;
    case SYS_getrandom: {
      proxy::Bytes bytes(std::min(request[1], kMostRandomBytes));
      std::generate(bytes.begin(), bytes.end(),
                    [&] { return split_mix(state.random); });
      return request.task.write(request[0], bytes) ? std::ssize(bytes)
                                                   : -EFAULT;
    }
    case SYS_sched_getaffinity:
      return with_value(request, request[2], std::uint64_t{1}, 8);
    case SYS_getrusage:
      return with_value(request, request[1], rusage{});
    case SYS_times:
      return with_value(request, request[0], tms{});
    // Timers never fire: where one did would be chance.
    case SYS_alarm:
      return 0;
    case SYS_setitimer:
      return with_value(request, request[2], itimerval{});
    // The kernel would write to the program's memory at any time, or these
    // would get past us. Callers know older ways.
    case SYS_rseq:
    case SYS_close_range:
    case SYS_openat2:
    case SYS_preadv2:
    case SYS_pwritev2:
    case SYS_recvmmsg:
    case SYS_sendmmsg:
    case SYS_epoll_pwait2:
    case SYS_pidfd_open:
    case SYS_io_setup:
      return -ENOSYS;
    case SYS_munmap:
      return unmap(request);
    case SYS_socket:
      return make_socket(request);
    case SYS_poll:
    case SYS_ppoll:
      return poll(request);
    case SYS_select:
    case SYS_pselect6:
      return select(request);
    case SYS_epoll_ctl:
      return control_epoll(request);
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      return wait_for_epoll(request);
    default:
      std::optional<Answer> answer = answer_for_fd(request);
      answer = answer ? answer : answer_for_path(request);
      answer = answer || !alone ? answer : answer_for_time(request);
      return answer.value_or(Pass{});
  }
}

}  // namespace ringside::process
