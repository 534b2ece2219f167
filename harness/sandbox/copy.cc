#include "harness/sandbox/copy.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <set>

#include "harness/support/fd.h"
#include "proxy/error.h"

namespace ringside::sandbox {
namespace {

using proxy::HarnessError;
using support::Fd;
using support::Path;

/// The copy is made at each start of a backend. This many small files take
/// about a tenth of a second.
constexpr unsigned kMostEntries = 4096;
constexpr std::uint64_t kPage = 4096;

/// In order, so that every copy of one folder is the same.
std::set<Path> names_in(const Path& folder) {
  std::set<Path> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error);
       !error && entry != end(entry); entry.increment(error)) {
    names.insert(entry->path().filename());
  }
  return names;
}

/// A file system that compresses has fewer blocks than the copy will need.
std::uint64_t size_of_copy(const Path& file) {
  const Fd source(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::uint64_t size = 0;
  for (off_t at = 0; (at = lseek(source.get(), at, SEEK_DATA)) >= 0;) {
    const off_t end = lseek(source.get(), at, SEEK_HOLE);
    size += (end - at + kPage - 1) / kPage * kPage;
    at = std::max(end, at + 1);
  }
  return size;
}

}  // namespace

void copy_sparsely(const Path& from, const Path& to) {
  const Fd source(open(from.c_str(), O_RDONLY | O_CLOEXEC));
  const Fd copy(open(to.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  struct stat status{};
  bool well = source && copy && fstat(source.get(), &status) == 0 &&
              fchmod(copy.get(), (status.st_mode & S_IRWXU) | 0600) == 0 &&
              ftruncate(copy.get(), status.st_size) == 0;
  for (off_t at = 0; well && (at = lseek(source.get(), at, SEEK_DATA)) >= 0;) {
    const off_t end = lseek(source.get(), at, SEEK_HOLE);
    well = lseek(copy.get(), at, SEEK_SET) == at &&
           sendfile(copy.get(), source.get(), &at, end - at) > 0;
  }
  if (!well || errno != ENXIO) {
    throw HarnessError::from_errno("copying " + from.string());
  }
}

void copy_contents(const Path& from, const Path& to, std::uint64_t& room) {
  struct stat top{};
  if (stat(from.c_str(), &top) != 0) {
    throw HarnessError::from_errno("copying " + from.string());
  }
  unsigned entries = 0;
  for (std::deque<Path> folders(1); !folders.empty(); folders.pop_front()) {
    for (const Path& name : names_in(from / folders.front())) {
      const Path entry = folders.front() / name;
      const Path source = from / entry;
      struct stat status{};
      if (++entries > kMostEntries) {
        return;
      }
      if (lstat(source.c_str(), &status) != 0) {
        continue;
      }
      if (S_ISDIR(status.st_mode) && status.st_dev == top.st_dev) {
        create_directory(to / entry);
        folders.push_back(entry);
      } else if (S_ISLNK(status.st_mode)) {
        std::error_code there_already;
        copy_symlink(source, to / entry, there_already);
      } else if (S_ISREG(status.st_mode) && access(source.c_str(), R_OK) == 0) {
        if (const std::uint64_t size = size_of_copy(source); size <= room) {
          room -= size;
          copy_sparsely(source, to / entry);
        }
      }
    }
  }
}

}  // namespace ringside::sandbox
