#include "harness/kinds/process/scratch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ringside::process {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostBytes = std::size_t{64} << 20;
constexpr std::size_t kMostFiles = 256;

bool fill(const support::Fd& file, proxy::ByteView contents) {
  return pwrite(file.get(), contents.data(), contents.size(), 0) ==
             std::ssize(contents) &&
         ftruncate(file.get(), std::ssize(contents)) == 0;
}

bool is_same_file(const support::Fd& file, const support::Path& path) {
  struct stat ours{};
  struct stat named{};
  return fstat(file.get(), &ours) == 0 && lstat(path.c_str(), &named) == 0 &&
         ours.st_ino == named.st_ino;
}

}  // namespace

bool Scratch::add(const support::Path& key, const support::Path& path) {
  std::error_code error;
  Entry& entry = entries_[key];
  entry.type = key == path ? fs::symlink_status(path, error).type()
                           : fs::file_type::regular;
  if (entry.type == fs::file_type::symlink) {
    entry.contents =
        proxy::to_bytes(proxy::as_bytes(read_symlink(path, error).native()));
  } else if (entry.type == fs::file_type::regular) {
    entry.file = support::Fd(open(path.c_str(), O_RDWR | O_CLOEXEC));
    const std::uintmax_t size = file_size(path, error);
    size_ += error ? 0 : size;
    if (error || size_ > kMostBytes) {
      return false;
    }
    entry.contents.resize(size);
    if (!entry.file || !support::read_all(entry.file.get(), entry.contents)) {
      return false;
    }
  } else if (entry.type != fs::file_type::directory) {
    return false;
  }
  return entries_.size() <= kMostFiles;
}

bool Scratch::save(pid_t process, const std::vector<OpenFile>& open_files) {
  std::error_code error;
  for (const auto& item : fs::recursive_directory_iterator(folder_, error)) {
    if (!add(item.path(), item.path())) {
      return false;
    }
  }
  for (const OpenFile& file : open_files) {
    if (const auto named = entries_.find(file.name); named != entries_.end()) {
      named->second.was_open = true;
    } else if (file.name.ends_with(" (deleted)") &&
               (file.flags & O_ACCMODE) != O_RDONLY &&
               !add(std::to_string(file.fd),
                    fmt::format("/proc/{}/fd/{}", process, file.fd))) {
      return false;
    }
  }
  return true;
}

bool Scratch::restore() const {
  std::error_code error;
  std::vector<support::Path> strays;
  for (auto item = fs::recursive_directory_iterator(folder_, error);
       item != end(item); item.increment(error)) {
    const auto known = entries_.find(item->path());
    if (known == entries_.end() ||
        known->second.type != item->symlink_status(error).type() ||
        (known->second.type != fs::file_type::directory &&
         !is_same_file(known->second.file, item->path()))) {
      strays.push_back(item->path());
      item.disable_recursion_pending();
    }
  }
  for (const support::Path& stray : strays) {
    remove_all(stray, error);
  }
  bool exact = true;
  for (const auto& [path, entry] : entries_) {
    if (path.is_relative() || is_same_file(entry.file, path)) {
      exact &= fill(entry.file, entry.contents);
    } else if (entry.type == fs::file_type::directory) {
      exact &= !create_directory(path, error) || !entry.was_open;
    } else if (entry.type == fs::file_type::symlink) {
      create_symlink(proxy::as_text(entry.contents), path, error);
    } else {
      exact &= fill(support::Fd(open(path.c_str(),
                                     O_WRONLY | O_CREAT | O_CLOEXEC, 0600)),
                    entry.contents) &&
               !entry.was_open;
    }
  }
  return exact;
}

void Scratch::clear() {
  entries_.clear();
  size_ = 0;
  std::ignore = restore();
}

}  // namespace ringside::process
