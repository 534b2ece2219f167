#include "harness/support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>

#include "harness/support/fd.h"
#include "harness/support/replacement.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::support {

using proxy::HarnessError;
using proxy::UserError;

namespace {

UserError unreadable(const std::string& name) {
  return {name, "", fmt::format("cannot read: {}", std::strerror(errno))};
}

std::mutex read_files_mutex;
/// By device and inode.
std::set<std::pair<dev_t, ino_t>> read_files;

void remember_reading(const struct stat& file) {
  const std::lock_guard lock(read_files_mutex);
  read_files.emplace(file.st_dev, file.st_ino);
}

using Entry = std::filesystem::directory_entry;

std::vector<Path> entries_in(const Path& folder,
                             bool (*is_wanted)(const Entry&,
                                               std::error_code&)) {
  std::vector<Path> paths;
  std::error_code error;
  const std::filesystem::directory_iterator entries(folder, error);
  if (error && error != std::errc::no_such_file_or_directory &&
      error != std::errc::not_a_directory) {
    throw UserError(folder, "", "cannot read: " + error.message());
  }
  for (const Entry& entry : entries) {
    if (is_wanted(entry, error) &&
        !entry.path().filename().string().starts_with('.')) {
      paths.push_back(entry.path());
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

proxy::Bytes read_to_end(int fd, const std::string& name, std::size_t limit) {
  if (struct stat file{}; fstat(fd, &file) == 0) {
    remember_reading(file);
  }
  proxy::Bytes contents;
  std::uint8_t block[16384];
  while (const ssize_t got =
             TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) {
    if (got < 0) {
      throw unreadable(name);
    }
    contents.insert(contents.end(), block, block + got);
    if (contents.size() > limit) {
      throw UserError(name, "",
                      fmt::format("too large: the limit is {} bytes", limit));
    }
  }
  return contents;
}

proxy::Bytes read_file(const Path& path, std::size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) {
    throw unreadable(path);
  }
  return read_to_end(file.get(), path, limit);
}

std::string read_text_file(const Path& path, std::size_t limit) {
  auto text = proxy::decode_text(read_file(path, limit));
  if (!text) {
    throw UserError(path, "", "not a text file");
  }
  return std::move(*text);
}

void count_as_read(const Path& path) {
  if (struct stat file{}; stat(path.c_str(), &file) == 0) {
    remember_reading(file);
  }
}

bool has_read(const Path& path) {
  struct stat file{};
  const std::lock_guard lock(read_files_mutex);
  return stat(path.c_str(), &file) == 0 &&
         read_files.contains({file.st_dev, file.st_ino});
}

void write_file(const Path& path, proxy::ByteView contents) {
  Replacement file(path);
  file.append(contents);
  file.finish();
}

void write_file(const Path& path, std::string_view contents) {
  write_file(path, proxy::as_bytes(contents));
}

void sync(const Path& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // Some file systems have no way to sync a folder.
  if (!file || (fsync(file.get()) != 0 && errno != EINVAL)) {
    throw HarnessError::from_errno("syncing " + path.string());
  }
}

void sync_with_files(const Path& folder) {
  for (const Path& file : files_in(folder)) {
    sync(file);
  }
  sync(folder);
}

void make_private(const Path& path) {
  using std::filesystem::perms;
  // Only its owner can, and some file systems have no modes.
  std::error_code ignored;
  permissions(path, perms::group_all | perms::others_all,
              std::filesystem::perm_options::remove, ignored);
}

std::vector<Path> files_in(const Path& folder) {
  return entries_in(folder, [](const Entry& entry, std::error_code& ignored) {
    return entry.is_regular_file(ignored);
  });
}

std::vector<Path> folders_in(const Path& folder) {
  return entries_in(folder, [](const Entry& entry, std::error_code& ignored) {
    return entry.is_directory(ignored);
  });
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "ringside-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw HarnessError::from_errno("making " + name);
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace ringside::support
