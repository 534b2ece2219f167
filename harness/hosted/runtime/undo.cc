#include "harness/hosted/runtime/undo.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/hosted/runtime/descriptors.h"
#include "harness/hosted/runtime/mappings.h"

namespace ringside::hosted::runtime {
namespace {

/// Past this, starting the program again is about as quick.
constexpr std::size_t kMostBytes = std::size_t{256} << 20;
/// The pages that held more than this are given back after each input.
constexpr std::size_t kBytesKept = 1 << 20;

struct Note {
  /// Undone in this order, and from last to first within each group.
  enum class Kind {
    kBytes,
    kHole,
    kSize,
    kOffset,
    kMapped,
    kProtected,
    // A file that is made again is copied from the old one, which by now has
    // its old contents.
    kMade,
    kRemoved,
    kRenamed,
    kOpened,
  };
  Kind kind;
  int fd;
  Word start;
  Word size;
  const char* bytes;
  int other_fd;
  const char* other_path;
};

struct Log {
  List<Note, 1 << 16> notes;
  std::size_t used;
  char bytes[kMostBytes];
};

Log* log = nullptr;

bool add(const Note& note) {
  const bool added = log->notes.add(note) != nullptr;
  channel->spoiled |= !added;
  return added;
}

char* take_bytes(Word size) {
  if (size > kMostBytes - log->used) {
    channel->spoiled = true;
    return nullptr;
  }
  log->used += size;
  return log->bytes + log->used - size;
}

const char* keep(const char* path) {
  const std::size_t size = length_of(path) + 1;
  char* const place = take_bytes(size);
  if (place != nullptr) {
    copy(place, path, size);
  }
  return place;
}

/// One that the program does not know of.
int open_until_restore(Result fd) {
  if (failed(fd)) {
    return -1;
  }
  note_opened(static_cast<int>(fd));
  hide_fd(static_cast<int>(fd));
  return static_cast<int>(fd);
}

bool make_again(const Note& note) {
  struct stat old{};
  sys(SYS_fstat, note.other_fd, &old);
  if (S_ISDIR(old.st_mode)) {
    return sys(SYS_mkdirat, note.fd, note.bytes, old.st_mode) == 0;
  }
  if (S_ISLNK(old.st_mode)) {
    char target[kPage] = {};
    sys(SYS_readlinkat, note.other_fd, "", target, sizeof target - 1);
    return sys(SYS_symlinkat, target, note.fd, note.bytes) == 0;
  }
  if (!S_ISREG(old.st_mode)) {
    return sys(SYS_mknodat, note.fd, note.bytes, old.st_mode, old.st_rdev) == 0;
  }
  const Result from = reopen(note.other_fd, O_RDONLY);
  const Result to = sys(SYS_openat, note.fd, note.bytes,
                        O_WRONLY | O_CREAT | O_EXCL, old.st_mode);
  Result left = old.st_size;
  for (Result sent = 0;
       left > 0 && (sent = sys(SYS_sendfile, to, from, 0, left)) > 0;) {
    left -= sent;
  }
  sys(SYS_close, from);
  sys(SYS_close, to);
  return !failed(to) && left == 0;
}

/// False if it failed.
bool undo(const Note& note) {
  switch (note.kind) {
    case Note::Kind::kBytes:
      return sys(SYS_pwrite64, note.fd, note.bytes, note.size, note.start) ==
             static_cast<Result>(note.size);
    case Note::Kind::kHole:
      return sys(SYS_fallocate, note.fd,
                 FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, note.start,
                 note.size) == 0;
    case Note::Kind::kSize:
      return sys(SYS_ftruncate, note.fd, note.size) == 0;
    case Note::Kind::kOffset:
      return sys(SYS_lseek, note.fd, note.start, SEEK_SET) >= 0;
    case Note::Kind::kMapped:
      unmap_file(note.start, note.start + note.size);
      return true;
    case Note::Kind::kProtected:
      reset_protection(note.start, note.start + note.size);
      return true;
    case Note::Kind::kMade:
      return sys(SYS_unlinkat, note.fd, note.bytes, 0) == 0 ||
             sys(SYS_unlinkat, note.fd, note.bytes, AT_REMOVEDIR) == 0;
    case Note::Kind::kRemoved:
      return make_again(note);
    case Note::Kind::kRenamed:
      return sys(SYS_renameat2, note.other_fd, note.other_path, note.fd,
                 note.bytes, note.size & RENAME_EXCHANGE) == 0;
    case Note::Kind::kOpened:
      return sys(SYS_close, note.fd) == 0;
  }
  return false;
}

/// It has an offset of its own, and can be read whatever the program asked for.
int spare_of(int fd) {
  std::int16_t& spare = world->descriptors[fd].spare;
  if (spare <= 0) {
    spare = static_cast<std::int16_t>(open_until_restore(reopen(fd, O_RDWR)));
  }
  return spare;
}

}  // namespace

void set_up_undo() {
  log = allocate<Log>();
  // Or each input that writes to a disk would open it again.
  for (int fd = 0; fd < kFirstVirtualFd; ++fd) {
    if (type_of(fd) == Descriptor::Type::kRegular &&
        (sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY) {
      spare_of(fd);
    }
  }
  log->notes.size = 0;
}

Result reopen(int fd, int flags) {
  char path[] = "self/fd/0000";
  char* end = path + sizeof path - 5;
  for (int unit = 1000; unit != 0; unit /= 10) {
    if (fd >= unit || unit == 1) {
      *end++ = static_cast<char>('0' + fd / unit % 10);
    }
  }
  *end = 0;
  return sys(SYS_openat, proc_fd, path, flags | O_CLOEXEC);
}

void note_opened(int fd) { add({Note::Kind::kOpened, fd}); }

bool was_opened_in_input(int fd) {
  for (const Note& note : log->notes) {
    if (note.kind == Note::Kind::kOpened && note.fd == fd) {
      return true;
    }
  }
  return false;
}

void note_offset(int fd) {
  if (bool& known = world->descriptors[fd].offset_known; !known) {
    known = true;
    add({Note::Kind::kOffset, fd, word_of(sys(SYS_lseek, fd, 0, SEEK_CUR))});
  }
}

void note_contents(int fd, Word offset, Word size) {
  const int spare = spare_of(fd);
  struct stat file{};
  if (sys(SYS_fstat, spare, &file) != 0) {
    channel->spoiled |= (sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
    return;
  }
  const Word file_size = file.st_size;
  if (offset > file_size || size > file_size - offset) {
    add({Note::Kind::kSize, spare, 0, file_size});
    size = file_size - least(offset, file_size);
  }
  // Whole pages, so that a hole is a hole again.
  const Word end = size != 0 ? least(page_up(offset + size), file_size) : 0;
  for (Word from = page_of(offset); from < end && !channel->spoiled;) {
    const Word data = least<Word>(sys(SYS_lseek, spare, from, SEEK_DATA), end);
    if (data > from) {
      add({Note::Kind::kHole, spare, from, page_up(data) - from});
      from = data;
      continue;
    }
    // Looking for a hole takes time in proportion to the data before it.
    const Word to =
        end - from <= kPage
            ? end
            : least<Word>(sys(SYS_lseek, spare, from, SEEK_HOLE), end);
    if (char* const bytes = take_bytes(to - from)) {
      sys(SYS_pread64, spare, bytes, to - from, from);
      add({Note::Kind::kBytes, spare, from, to - from, bytes});
    }
    from = to;
  }
}

void note_made(int folder, const char* path) {
  add({Note::Kind::kMade, folder, 0, 0, keep(path)});
}

bool note_removed(int folder, const char* path) {
  const int old = open_until_restore(
      sys(SYS_openat, folder, path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
  return old >= 0 && add({Note::Kind::kRemoved, folder, 0, 0, keep(path), old});
}

void drop_last_note() { --log->notes.size; }

void note_renamed(int from_folder, const char* from, int to_folder,
                  const char* to, Word flags) {
  add({Note::Kind::kRenamed, from_folder, 0, flags, keep(from), to_folder,
       keep(to)});
}

void note_mapped(Address start, Address end) {
  add({Note::Kind::kMapped, -1, start, end - start});
}

void note_protected(Address start, Address end) {
  add({Note::Kind::kProtected, -1, start, end - start});
}

bool has_anything_to_undo() { return log->notes.size != 0; }

void undo_all() {
  using Kind = Note::Kind;
  const Kind groups[][2] = {{Kind::kBytes, Kind::kProtected},
                            {Kind::kMade, Kind::kRenamed},
                            {Kind::kOpened, Kind::kOpened}};
  for (const auto& [first, last] : groups) {
    for (std::uint32_t i = log->notes.size; i-- != 0;) {
      const Note& note = log->notes[i];
      if (note.kind >= first && note.kind <= last && !undo(note)) {
        channel->spoiled = true;
      }
    }
  }
  if (log->used > kBytesKept) {
    sys(SYS_madvise, page_up(word_of(log->bytes + kBytesKept)),
        log->used - kBytesKept, MADV_DONTNEED);
  }
  log->notes.size = 0;
  log->used = 0;
}

}  // namespace ringside::hosted::runtime
