#include "harness/support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "harness/support/fd.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::support {

using proxy::HarnessError;
using proxy::UserError;

namespace {

UserError unreadable(const std::string& name) {
  return {name, "", fmt::format("cannot read: {}", std::strerror(errno))};
}

using Entry = std::filesystem::directory_entry;

std::vector<Path> entries_in(const Path& folder,
                             bool (*is_wanted)(const Entry&,
                                               std::error_code&)) {
  std::vector<Path> paths;
  std::error_code ignored;
  for (const Entry& entry :
       std::filesystem::directory_iterator(folder, ignored)) {
    if (is_wanted(entry, ignored) &&
        !entry.path().filename().string().starts_with('.')) {
      paths.push_back(entry.path());
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

proxy::Bytes read_to_end(int fd, const std::string& name, std::size_t limit) {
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

void write_file(const Path& path, proxy::ByteView contents) {
  // Renaming would replace a link, a pipe or /dev/stdout, not write to it.
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path, ignored);
  const bool in_place = exists(status) && !is_regular_file(status);
  const Path first =
      in_place ? path
               : path.parent_path() / fmt::format(".partial-{}", gettid());
  const Fd file(
      open(first.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file && errno != ENOSPC && errno != EDQUOT) {
    throw UserError(path, "",
                    fmt::format("cannot write: {}", std::strerror(errno)));
  }
  if (!file || !write_all(file.get(), contents) ||
      (!in_place && rename(first.c_str(), path.c_str()) != 0)) {
    const auto error = HarnessError::from_errno("writing " + path.string());
    if (!in_place) {
      unlink(first.c_str());
    }
    throw HarnessError(error);
  }
}

void write_file(const Path& path, std::string_view contents) {
  write_file(path, proxy::as_bytes(contents));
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
