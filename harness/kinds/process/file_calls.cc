#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>

#include "harness/kinds/process/world.h"

namespace ringside::process {
namespace {

/// The end is kept, since that is where a program says why it stopped.
constexpr std::size_t kMostOutput = std::size_t{64} * 1024;

bool is_ours(std::uint64_t fd) { return static_cast<int>(fd) >= kTextFd; }

}  // namespace

Answer World::read(const Request& request, File& file) {
  const Channel channel =
      file.kind == Kind::kStdin ? Channel::kStdin : Channel::kFile;
  if (file.kind == Kind::kOutput) {
    return -EBADF;
  }
  if (file.kind > Kind::kInput) {
    return receive(request, file);
  }
  if (state.channel != channel && state.channel != Channel::kAny) {
    return 0;
  }
  const bool positioned =
      request.call.number == SYS_pread64 || request.call.number == SYS_preadv;
  if (positioned && file.kind == Kind::kStdin) {
    return -ESPIPE;
  }
  if (announce(channel)) {
    return Step{};
  }
  // The C library's own buffering asks again until it has enough. So giving it
  // a line at a time changes nothing, and makes each line a step.
  const bool by_line = request.call.number == SYS_read &&
                       stdio.buffer_at(request.task, request[1]);
  const Buffers buffers(request);
  const proxy::ByteView part =
      feed.take(state.position, positioned ? request[3] : file.offset,
                buffers.size, by_line);
  if (!buffers.fill(request.task, part)) {
    return -EFAULT;
  }
  file.offset += positioned ? 0 : part.size();
  return std::ssize(part);
}

Answer World::write(const Request& request, const File& file) {
  if (file.kind == Kind::kStdin || file.kind == Kind::kInput) {
    return -EBADF;
  }
  const Buffers buffers(request);
  for (const auto& [start, length] : buffers.parts) {
    if (listening) {
      proxy::Bytes part(std::min(length, kMostOutput));
      request.task.read(start + length - part.size(), part);
      state.output += proxy::as_text(part);
    }
  }
  if (state.output.size() > 2 * kMostOutput) {
    state.output.erase(0, state.output.size() - kMostOutput);
  }
  return static_cast<std::int64_t>(buffers.size);
}

Answer World::seek(const Request& request, File& file) {
  if (file.kind != Kind::kInput) {
    return -ESPIPE;
  }
  const std::uint64_t whence = request[2];
  if (whence == SEEK_END && announce(Channel::kFile)) {
    return Step{};
  }
  const auto offset = static_cast<std::int64_t>(
      request[1] + (whence == SEEK_END   ? feed.show_length(state.position)
                    : whence == SEEK_CUR ? file.offset
                                         : 0));
  if (offset < 0 || whence > SEEK_END) {
    return -EINVAL;
  }
  file.offset = offset;
  return offset;
}

Answer World::control(const Request& request, File& file) {
  const auto command = static_cast<std::uint32_t>(request[1]);
  if (request.call.number == SYS_fcntl) {
    switch (command) {
      case F_DUPFD:
      case F_DUPFD_CLOEXEC:
        return open_as(request, request.call, &file - state.files.data());
      case F_GETFL:
        return (file.kind == Kind::kOutput ? O_WRONLY
                : file.kind > Kind::kInput ? O_RDWR
                                           : O_RDONLY) |
               (file.nonblocking ? O_NONBLOCK : 0);
      case F_SETFL:
        file.nonblocking = (request[2] & O_NONBLOCK) != 0;
        return 0;
      default:
        return Pass{};
    }
  }
  if (command == FIONBIO) {
    file.nonblocking = request.task.read_value<int>(request[2]) != 0;
    return 0;
  }
  if (command == FIONREAD && file.kind >= Kind::kConnection) {
    if (announce(Channel::kSocket)) {
      return Step{};
    }
    if (state.position.offset != 0 &&
        feed.peek_message(state.position, 1).empty()) {
      feed.end_message(state.position);
    }
    const int size =
        static_cast<int>(feed.peek_message(state.position, SIZE_MAX).size());
    return request.task.write(request[2], proxy::bytes_of(size)) ? 0 : -EFAULT;
  }
  return command == FIOCLEX || command == FIONCLEX ? Answer(Pass{}) : -ENOTTY;
}

std::optional<Answer> World::answer_for_file(const Request& request,
                                             File& file) {
  switch (request.call.number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
      return read(request, file);
    case SYS_write:
    case SYS_writev:
      return write(request, file);
    case SYS_lseek:
      return seek(request, file);
    case SYS_fcntl:
    case SYS_ioctl:
      return control(request, file);
    case SYS_dup:
      return open_as(request, request.call, &file - state.files.data());
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_statx:
      if (file.kind != Kind::kInput) {
        return std::nullopt;
      }
      if (announce(Channel::kFile)) {
        return Step{};
      }
      feed.show_length(state.position);
      return Pass{};
    default:
      return answer_for_socket(request, file);
  }
}

std::optional<Answer> World::answer_for_fd(const Request& request) {
  File* const file = file_at(request, request[0]);
  switch (request.call.number) {
    case SYS_close:
      forget(request.process, static_cast<int>(request[0]));
      return is_ours(request[0]) ? Answer(-EBADF) : Pass{};
    case SYS_dup2:
    case SYS_dup3:
      if (is_ours(request[1])) {
        return -EBADF;
      }
      return Replace{
          request.call, [this, request,
                         index = file != nullptr ? file - state.files.data()
                                                 : -1](std::int64_t fd) {
            if (fd >= 0 && fd != static_cast<int>(request[0])) {
              forget(request.process, static_cast<int>(fd));
            }
            if (fd >= 0 && index >= 0) {
              state.fds[{request.process, static_cast<int>(fd)}] = index;
            }
          }};
    case SYS_mmap:
      if (const File* mapped = file_at(request, request[4]);
          (request[3] & MAP_ANONYMOUS) == 0 && mapped != nullptr &&
          mapped->kind == Kind::kInput) {
        if (announce(Channel::kFile)) {
          return Step{};
        }
        feed.take(state.position, 0, feed.show_length(state.position), false);
        maps_input = true;
      }
      wrote_files |=
          (request[3] & MAP_SHARED) != 0 && (request[2] & PROT_WRITE) != 0;
      return Pass{};
    // Callers fall back to reading and writing.
    case SYS_sendfile:
    case SYS_tee:
    case SYS_splice:
    case SYS_copy_file_range:
      return -EINVAL;
    default:
      break;
  }
  if (auto answer =
          file != nullptr ? answer_for_file(request, *file) : std::nullopt) {
    return answer;
  }
  switch (request.call.number) {
    // The sandbox leaves these to us.
    case SYS_bind:
    case SYS_listen:
      return -EPERM;
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_ftruncate:
    case SYS_fallocate:
      wrote_files = true;
      return Pass{};
    // Nothing that it writes outlasts a run.
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
      return 0;
    default:
      return std::nullopt;
  }
}

}  // namespace ringside::process
