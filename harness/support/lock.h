#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

#include "harness/support/fd.h"
#include "harness/support/files.h"
#include "proxy/error.h"

namespace ringside::support {

/// A lock on a file, which is made if need be. It ends with its holder, however
/// that ends, and holds between the machines that share a file system.
class FileLock {
 public:
  enum Mode : short { kShared = F_RDLCK, kExclusive = F_WRLCK };

  /// Waits until it is the only holder.
  explicit FileLock(const Path& path)
      : FileLock(path, F_OFD_SETLKW, kExclusive) {}

  static std::optional<FileLock> if_free(const Path& path, Mode mode) {
    FileLock lock(path, F_OFD_SETLK, mode);
    return lock.file_ ? std::optional(std::move(lock)) : std::nullopt;
  }

  /// Keeps nobody from taking it, even for a moment.
  static bool is_held(const Path& path) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    flock range{kExclusive, SEEK_SET};
    return file && fcntl(file.get(), F_OFD_GETLK, &range) == 0 &&
           range.l_type != F_UNLCK;
  }

 private:
  FileLock(const Path& path, int command, Mode mode)
      : file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    flock range{mode, SEEK_SET};
    if (file_ && TEMP_FAILURE_RETRY(fcntl(file_.get(), command, &range)) == 0) {
      return;
    }
    if (!file_ || (errno != EAGAIN && errno != EACCES)) {
      throw proxy::HarnessError::from_errno("locking " + path.string());
    }
    file_ = Fd();
  }

  Fd file_;
};

}  // namespace ringside::support
