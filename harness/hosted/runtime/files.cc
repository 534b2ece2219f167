#include "harness/hosted/runtime/files.h"

#include <fcntl.h>
#include <linux/falloc.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/hosted/runtime/descriptors.h"
#include "harness/hosted/runtime/mappings.h"
#include "harness/hosted/runtime/polling.h"
#include "harness/hosted/runtime/streams.h"
#include "harness/hosted/runtime/undo.h"

namespace ringside::hosted::runtime {
namespace {

using Type = Descriptor::Type;

constexpr Word kAtOffset = ~Word{0};
constexpr Word kAll = ~Word{0};
constexpr Word kHere = static_cast<Word>(AT_FDCWD);

/// Any call that moves bytes, in one form.
struct Transfer {
  bool writes = false;
  msghdr* message = nullptr;
  Word flags = 0;
  Word offset = kAtOffset;
};

Result transfer_stream(const Call& call, const Transfer& how, Word size) {
  if (how.writes) {
    return tracking ? static_cast<Result>(size) : pass(call);
  }
  if ((readiness(call.fd()) & ~POLLOUT) != 0) {
    note_change();
    return pass(call);
  }
  return (how.flags & MSG_DONTWAIT) != 0 ||
                 (sys(SYS_fcntl, call.fd(), F_GETFL) & O_NONBLOCK) != 0
             ? -EAGAIN
             : kBlock;
}

Result transfer_real(const Call& call, const Transfer& how) {
  const int fd = call.fd();
  const Type type = type_of(fd);
  const msghdr& message = *how.message;
  if (message.msg_iovlen > UIO_MAXIOV) {
    return -EINVAL;
  }
  Word size = 0;
  for (Word i = 0; i < message.msg_iovlen; ++i) {
    const iovec& part = message.msg_iov[i];
    size += part.iov_len;
    if (type == Type::kRandom && !how.writes) {
      fill_randomly(part.iov_base, part.iov_len);
    } else if (type != Type::kLog) {
      prepare_buffer(word_of(part.iov_base), part.iov_len,
                     how.writes ? Access::kRead : Access::kWrite);
    }
  }
  if (type == Type::kStream) {
    return transfer_stream(call, how, size);
  }
  if (type == Type::kLog && tracking && how.writes) {
    write_log(message.msg_iov, message.msg_iovlen);
  }
  if (type == Type::kRandom || (type == Type::kLog && tracking)) {
    return static_cast<Result>(size);
  }
  if (type == Type::kRegular && tracking) {
    if (how.offset == kAtOffset) {
      note_offset(fd);
    }
    if (how.writes) {
      const bool appends = (how.flags & RWF_APPEND) != 0 ||
                           (sys(SYS_fcntl, fd, F_GETFL) & O_APPEND) != 0;
      note_contents(fd,
                    appends                   ? kAll
                    : how.offset != kAtOffset ? how.offset
                                              : sys(SYS_lseek, fd, 0, SEEK_CUR),
                    size);
    }
  }
  return pass(call);
}

/// The same call, in the form that takes folders.
Call with_folders(const Call& c) {
  switch (c.number) {
    case SYS_open:
      return {SYS_openat, {kHere, c[0], c[1], c[2]}};
    case SYS_creat:
      return {SYS_openat, {kHere, c[0], O_CREAT | O_WRONLY | O_TRUNC, c[1]}};
    case SYS_mkdir:
      return {SYS_mkdirat, {kHere, c[0], c[1]}};
    case SYS_mknod:
      return {SYS_mknodat, {kHere, c[0], c[1], c[2]}};
    case SYS_symlink:
      return {SYS_symlinkat, {c[0], kHere, c[1]}};
    case SYS_link:
      return {SYS_linkat, {kHere, c[0], kHere, c[1]}};
    case SYS_unlink:
      return {SYS_unlinkat, {kHere, c[0]}};
    case SYS_rmdir:
      return {SYS_unlinkat, {kHere, c[0], AT_REMOVEDIR}};
    case SYS_rename:
      return {SYS_renameat2, {kHere, c[0], kHere, c[1]}};
    case SYS_renameat:
      return {SYS_renameat2, {c[0], c[1], c[2], c[3]}};
    default:
      return c;
  }
}

Result open_file(const Call& call) {
  const Word flags =
      call.number == SYS_openat ? call[2] : at<open_how>(call[2])->flags;
  const char* const path = at<char>(call[1]);
  struct stat old{};
  const bool is_new = (flags & (O_CREAT | O_TRUNC)) != 0 &&
                      sys(SYS_newfstatat, call[0], path, &old, 0) != 0;
  if ((flags & O_TRUNC) != 0 && S_ISREG(old.st_mode)) {
    const auto fd = static_cast<int>(
        take_real(sys(SYS_openat, call[0], path, O_WRONLY | O_CLOEXEC)));
    if (fd >= 0) {
      note_contents(fd, 0, kAll);
      hide_fd(fd);
    }
  }
  // Opening a named pipe would wait for its other end, and all threads with it.
  Call quick = call;
  quick.argument[2] |= call.number == SYS_openat ? O_NONBLOCK : 0;
  const Result fd = pass(quick);
  if (is_new && fd >= 0) {
    note_made(call.fd(), path);
  }
  return take_real(fd);
}

Result make_name(const Call& call, unsigned folder) {
  const Result result = pass(call);
  if (result == 0) {
    note_made(call.fd(folder), at<char>(call[folder + 1]));
  }
  return result;
}

Result remove_name(const Call& call, unsigned folder, bool removes) {
  const bool noted =
      removes && note_removed(call.fd(folder), at<char>(call[folder + 1]));
  const Result result = pass(call);
  if (noted && result != 0) {
    drop_last_note();
  }
  return result;
}

Result rename_file(const Call& call) {
  struct stat from{};
  struct stat to{};
  sys(SYS_newfstatat, call[0], call[1], &from, AT_SYMLINK_NOFOLLOW);
  sys(SYS_newfstatat, call[2], call[3], &to, AT_SYMLINK_NOFOLLOW);
  if (from.st_ino == to.st_ino) {
    return pass(call);  // Which does nothing.
  }
  const Result result = remove_name(call, 2, (call[4] & RENAME_EXCHANGE) == 0);
  if (result == 0) {
    note_renamed(call.fd(), at<char>(call[1]), call.fd(2), at<char>(call[3]),
                 call[4]);
  }
  return result;
}

Result change_open_file(const Call& call) {
  const int fd = call.fd();
  const Type type = type_of(fd);
  if (type != Type::kRegular && type != Type::kDirectory) {
    return type == Type::kClosed      ? -EBADF
           : call.number == SYS_lseek ? -ESPIPE
                                      : -EINVAL;
  }
  if (call.number == SYS_lseek || call.number == SYS_getdents64) {
    note_offset(fd);
  }
  if (call.number == SYS_getdents64) {
    prepare_buffer(call[1], call[2], Access::kWrite);
  } else if (call.number == SYS_ftruncate && type == Type::kRegular) {
    note_contents(fd, call[1], kAll);
  } else if (call.number == SYS_fallocate && type == Type::kRegular) {
    const bool shifts =
        (call[1] & (FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE)) != 0;
    note_contents(fd, call[2], shifts ? kAll : call[3]);
  }
  return pass(call);
}

}  // namespace

Result transfer(const Call& call) {
  iovec single{at<void>(call[1]), call[2]};
  msghdr plain{.msg_iov = &single, .msg_iovlen = 1};
  Transfer how{.message = &plain};
  switch (call.number) {
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
      how.writes = true;
      break;
    default:
      break;
  }
  switch (call.number) {
    case SYS_preadv2:
    case SYS_pwritev2:
      how.flags = call[5] & RWF_APPEND;
      [[fallthrough]];
    case SYS_preadv:
    case SYS_pwritev:
      how.offset = call[3];
      [[fallthrough]];
    case SYS_readv:
    case SYS_writev:
      plain = {.msg_iov = at<iovec>(call[1]), .msg_iovlen = call[2]};
      break;
    case SYS_pread64:
    case SYS_pwrite64:
      how.offset = call[3];
      break;
    case SYS_recvfrom:
    case SYS_sendto:
      how.flags = call[3];
      break;
    case SYS_recvmsg:
    case SYS_sendmsg:
      how.message = at<msghdr>(call[1]);
      how.flags = call[2];
      break;
    default:
      break;
  }
  if (File* const file = file_of(call.fd())) {
    return how.offset != kAtOffset ? -ESPIPE
           : how.writes            ? send(*file, *how.message, how.flags)
                                   : receive(*file, *how.message, how.flags);
  }
  return is_real(call.fd()) ? transfer_real(call, how) : -EBADF;
}

Result change_files(const Call& given) {
  const Call call = with_folders(given);
  const bool opens = call.number == SYS_openat || call.number == SYS_openat2;
  if (call.number == SYS_memfd_create || (opens && !tracking)) {
    return take_real(pass(call));
  }
  if (!tracking) {
    return pass(call);
  }
  switch (call.number) {
    case SYS_openat:
    case SYS_openat2:
      return open_file(call);
    case SYS_mkdirat:
    case SYS_mknodat:
      return make_name(call, 0);
    case SYS_symlinkat:
      return make_name(call, 1);
    case SYS_linkat:
      return make_name(call, 2);
    case SYS_unlinkat:
      return remove_name(call, 0, true);
    case SYS_renameat2:
      return rename_file(call);
    default:
      return change_open_file(call);
  }
}

Result describe_file(const Call& call) {
  const bool extended = call.number == SYS_statx;
  const bool in_folder = extended || call.number == SYS_newfstatat;
  const Address buffer = call[extended ? 4 : in_folder ? 2 : 1];
  const bool of_fd =
      call.number == SYS_fstat || (in_folder && call.fd() != AT_FDCWD &&
                                   (call[1] == 0 || *at<char>(call[1]) == 0));
  if (of_fd && !is_real(call.fd())) {
    const File* const file = file_of(call.fd());
    if (file == nullptr) {
      return -EBADF;
    }
    const auto mode = static_cast<std::uint16_t>(
        0600 | (file->kind == File::Kind::kPipe ? S_IFIFO
                : file->family != 0             ? S_IFSOCK
                                                : 0));
    if (extended) {
      *at<struct statx>(buffer) = {.stx_mask = STATX_TYPE, .stx_mode = mode};
    } else {
      *at<struct stat>(buffer) = {.st_ino = id_of(*file), .st_mode = mode};
    }
    return 0;
  }
  prepare_buffer(buffer, extended ? sizeof(struct statx) : sizeof(struct stat),
                 Access::kWrite);
  const Result result = pass(call);
  if (result == 0 && tracking && extended) {
    auto& file = *at<struct statx>(buffer);
    file.stx_atime = file.stx_btime = file.stx_ctime = file.stx_mtime = {};
  } else if (result == 0 && tracking) {
    auto& file = *at<struct stat>(buffer);
    file.st_atim = file.st_ctim = file.st_mtim = {};
  }
  return result;
}

void fill_randomly(void* bytes, Word size) {
  for (Word i = 0; i < size; ++i) {
    // Knuth's generator for MMIX.
    world->random = world->random * 6364136223846793005 + 1442695040888963407;
    static_cast<std::uint8_t*>(bytes)[i] = world->random >> 56;
  }
}

}  // namespace ringside::hosted::runtime
