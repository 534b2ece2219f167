#include "harness/support/replacement.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "proxy/error.h"

namespace ringside::support {

Replacement::Replacement(Path path) : path_(std::move(path)) {
  constexpr mode_t kPrivate = 0600;
  struct stat old{};
  const bool exists = lstat(path_.c_str(), &old) == 0;
  replaces_ = exists && S_ISREG(old.st_mode);
  if (exists && !replaces_) {
    file_ = Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                    kPrivate));
  } else {
    partial_ = path_.parent_path() / ".partial-XXXXXX";
    file_ = Fd(mkostemp(partial_.data(), O_CLOEXEC));
  }
  if (!file_ && (errno == ENOSPC || errno == EDQUOT || errno == EMFILE)) {
    fail();
  }
  if (!file_) {
    throw proxy::UserError(
        path_, "", fmt::format("cannot write: {}", std::strerror(errno)));
  }
  if (replaces_ && (old.st_mode & S_IRWXU) != kPrivate) {
    fchmod(file_.get(), old.st_mode & S_IRWXU);
  }
}

Replacement::~Replacement() {
  if (!partial_.empty()) {
    unlink(partial_.c_str());
  }
}

void Replacement::fail() const {
  throw proxy::HarnessError::from_errno("writing " + path_.string());
}

void Replacement::append(proxy::ByteView bytes) {
  if (!write_all(file_.get(), bytes)) {
    fail();
  }
}

void Replacement::finish() {
  if ((replaces_ && fdatasync(file_.get()) != 0) ||
      (!partial_.empty() && rename(partial_.c_str(), path_.c_str()) != 0)) {
    fail();
  }
  partial_.clear();
}

}  // namespace ringside::support
