#include "harness/hosted/runtime/descriptors.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/hosted/runtime/mappings.h"
#include "harness/hosted/runtime/streams.h"
#include "harness/hosted/runtime/undo.h"

namespace ringside::hosted::runtime {
namespace {

using Type = Descriptor::Type;

struct stat first_log;

Type look_at(int fd) {
  constexpr dev_t kRandom = 0x108;
  constexpr dev_t kUrandom = 0x109;
  struct stat file{};
  if (sys(SYS_fstat, fd, &file) != 0) {
    return Type::kClosed;
  }
  if (file.st_ino == first_log.st_ino && file.st_dev == first_log.st_dev) {
    return Type::kLog;
  }
  // A pidfd or the like has no type.
  if (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) ||
      (file.st_mode & S_IFMT) == 0) {
    return Type::kStream;
  }
  if (S_ISCHR(file.st_mode) &&
      (file.st_rdev == kRandom || file.st_rdev == kUrandom)) {
    return Type::kRandom;
  }
  return S_ISREG(file.st_mode) || S_ISBLK(file.st_mode) ? Type::kRegular
         : S_ISDIR(file.st_mode)                        ? Type::kDirectory
                                                        : Type::kPassive;
}

void forget_in_epolls(const auto& matches) {
  world->epoll_entries.erase_if(matches);
}

Result close_fd(int fd) {
  if (type_of(fd) == Type::kClosed) {
    return -EBADF;
  }
  File* const file = file_of(fd);
  if (file != nullptr) {
    release(*file);
  } else {
    forget_in_epolls([&](const EpollEntry& entry) {
      return entry.file == 0 && entry.fd == fd;
    });
  }
  // A virtual fd with a low number has a real one to keep its place.
  if (!tracking && (file == nullptr || fd < kFirstVirtualFd)) {
    sys(SYS_close, fd);
  }
  world->descriptors[fd] = {tracking ? Type::kClosed : Type::kUnknown};
  return 0;
}

Result duplicate(int fd, int least_number) {
  if (File* const file = file_of(fd)) {
    ++file->references;
    return install(file);
  }
  if (tracking && type_of(fd) == Type::kRegular) {
    note_offset(fd);
  }
  return take_real(sys(SYS_fcntl, fd, F_DUPFD, least_number));
}

Result duplicate_to(int fd, int to, Word flags) {
  if (to < 0 || to >= kFirstOwnFd) {
    return -EBADF;
  }
  if (fd == to) {
    return to;
  }
  close_fd(to);
  File* const file = file_of(fd);
  if (file == nullptr || (to < kFirstVirtualFd && !tracking)) {
    channel->spoiled |= tracking;
    sys(SYS_dup3, file == nullptr ? fd : proc_fd, to,
        file == nullptr ? flags : O_CLOEXEC);
    world->descriptors[to] = {};
  }
  if (file != nullptr) {
    ++file->references;
    world->descriptors[to] = {.type = Type::kVirtual, .file = id_of(*file)};
  }
  return to;
}

Result control(const Call& call) {
  File* const file = file_of(call.fd());
  switch (call.fd(1)) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
      return duplicate(call.fd(), call.fd(2));
    case F_GETFL:
      return file == nullptr ? pass(call)
                             : O_RDWR | (file->nonblocking ? O_NONBLOCK : 0);
    case F_SETFL:
      if (file != nullptr) {
        file->nonblocking = (call[2] & O_NONBLOCK) != 0;
        return 0;
      }
      break;
    case F_GETLK:
    case F_OFD_GETLK:
      at<flock>(call[2])->l_type = F_UNLCK;
      return 0;
    case F_GET_SEALS:
      return file == nullptr ? pass(call) : -EINVAL;
    default:
      break;
  }
  return file != nullptr || (tracking && !was_opened_in_input(call.fd()))
             ? 0
             : pass(call);
}

Result control_device(const Call& call) {
  File* const file = file_of(call.fd());
  if (file == nullptr) {
    return tracking ? -ENOTTY : pass(call);
  }
  switch (call[1]) {
    case FIONBIO:
      file->nonblocking = *at<int>(call[2]) != 0;
      return 0;
    case FIONREAD:
      *at<std::uint32_t>(call[2]) = file->tail - file->head;
      return 0;
    case FIOCLEX:
    case FIONCLEX:
      return 0;
    default:
      return -ENOTTY;
  }
}

}  // namespace

void set_up_descriptors() {
  sys(SYS_fstat, STDERR_FILENO, &first_log);
  world->file_count = 1;
}

Type type_of(int fd) {
  if (fd < 0 || fd >= kFirstOwnFd) {
    return Type::kClosed;
  }
  Type& type = world->descriptors[fd].type;
  if (type == Type::kUnknown) {
    const Type found = look_at(fd);
    // In start-up, a call that we pass on unseen may yet open it.
    if (found == Type::kClosed && !tracking) {
      return found;
    }
    type = found;
  }
  return type;
}

bool is_real(int fd) { return type_of(fd) > Type::kVirtual; }

File* file_of(int fd) {
  return type_of(fd) == Type::kVirtual
             ? &world->files[world->descriptors[fd].file]
             : nullptr;
}

File* new_file(File::Kind kind) {
  FileId id = 1;
  while (id < world->file_count && world->files[id].kind != File::Kind::kFree) {
    ++id;
  }
  if (id == kMostFiles) {
    return nullptr;
  }
  world->file_count = most<FileId>(world->file_count, id + 1);
  return &(world->files[id] = {.kind = kind, .references = 1, .stamp = 1});
}

void release(File& file) {
  if (--file.references != 0) {
    return;
  }
  const FileId id = id_of(file);
  disconnect(file);
  forget_in_epolls([&](const EpollEntry& entry) {
    return entry.file == id || entry.epoll == id;
  });
  if (file.real > 0 && !tracking) {
    sys(SYS_close, file.real);
  }
  file = {};
}

Result install(File* file) {
  if (file == nullptr) {
    return -ENFILE;
  }
  for (int fd = kFirstVirtualFd; fd < kFirstOwnFd; ++fd) {
    if (world->descriptors[fd].type <= Type::kClosed) {
      world->descriptors[fd] = {.type = Type::kVirtual, .file = id_of(*file)};
      return fd;
    }
  }
  release(*file);
  return -EMFILE;
}

void stir(File& file) {
  ++file.stamp;
  note_change();
}

Result take_real(Result fd) {
  if (fd >= kFirstVirtualFd) {
    sys(SYS_close, fd);
    return -EMFILE;
  }
  if (fd >= 0) {
    world->descriptors[fd] = {.offset_known = tracking};
    if (tracking) {
      note_opened(static_cast<int>(fd));
    }
  }
  return fd;
}

void hide_fd(int fd) {
  if (fd < kFirstVirtualFd) {
    world->descriptors[fd] = {Type::kClosed};
  }
}

int own_copy(Result fd, bool close_original) {
  const auto own =
      static_cast<int>(sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, kFirstOwnFd));
  if (close_original) {
    sys(SYS_close, fd);
  }
  if (tracking && own >= 0) {
    note_opened(own);
  }
  return own;
}

Result manage_descriptors(const Call& call) {
  if (call.number == SYS_close_range) {
    const auto last = least<unsigned>(call.fd(1), kFirstOwnFd - 1);
    for (unsigned fd = call.fd();
         fd <= last && (call[2] & CLOSE_RANGE_CLOEXEC) == 0; ++fd) {
      close_fd(static_cast<int>(fd));
    }
    return 0;
  }
  if (type_of(call.fd()) == Type::kClosed) {
    return -EBADF;
  }
  switch (call.number) {
    case SYS_close:
      return close_fd(call.fd());
    case SYS_dup:
      return duplicate(call.fd(), 0);
    case SYS_dup2:
      return duplicate_to(call.fd(), call.fd(1), 0);
    case SYS_dup3:
      return duplicate_to(call.fd(), call.fd(1), call[2]);
    case SYS_fcntl:
      return control(call);
    default:
      return control_device(call);
  }
}

void make_pipes_real() {
  for (FileId id = 1; id < world->file_count; ++id) {
    File& reader = world->files[id];
    int ends[2];
    if (reader.kind != File::Kind::kPipe || !reader.no_more_output ||
        reader.peer == 0 || sys(SYS_pipe2, ends, O_CLOEXEC) != 0) {
      continue;
    }
    sys(SYS_write, ends[1], world->buffers[id] + reader.head,
        reader.tail - reader.head);
    const FileId files[] = {id, reader.peer};
    for (unsigned end = 0; end < 2; ++end) {
      if (world->files[files[end]].nonblocking) {
        sys(SYS_fcntl, ends[end], F_SETFL, O_NONBLOCK);
      }
      for (EpollEntry& entry : world->epoll_entries) {
        entry.file = entry.file == files[end] ? 0 : entry.file;
      }
      for (int fd = 0; fd < kFirstOwnFd; ++fd) {
        if (world->descriptors[fd].file == files[end]) {
          sys(SYS_dup3, ends[end], fd, fd < kFirstVirtualFd ? 0 : O_CLOEXEC);
          world->descriptors[fd] = {Type::kStream};
        }
      }
      world->files[files[end]] = {};
      sys(SYS_close, ends[end]);
    }
  }
}

}  // namespace ringside::hosted::runtime
