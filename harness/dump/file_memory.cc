#include "harness/dump/file_memory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "proxy/error.h"

namespace ringside::dump {

File::File(const support::Path& path)
    : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!fd_ || fstat(fd(), &status) != 0) {
    throw proxy::UserError(path, "", std::strerror(errno));
  }
  if (!S_ISREG(status.st_mode)) {
    throw proxy::UserError(path, "", "a dump must be a regular file");
  }
  size_ = status.st_size;
  support::count_as_read(path);
}

bool File::read(std::uint64_t offset, std::span<std::uint8_t> into) const {
  while (!into.empty() && offset < size_) {
    const ssize_t count =
        pread(fd(), into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0) {
      throw proxy::UserError("", fmt::format("byte {}", offset),
                             std::strerror(errno));
    }
    if (count == 0) {
      break;
    }
    offset += count;
    into = into.subspan(count);
  }
  return into.empty();
}

bool File::starts_with(std::string_view magic) const {
  proxy::Bytes start(magic.size());
  return read(0, start) && proxy::as_text(start) == magic;
}

FileMemory::FileMemory(std::shared_ptr<const File> file,
                       std::vector<Segment> segments)
    : file_(std::move(file)) {
  std::ranges::stable_sort(
      segments, {}, [](const Segment& each) { return each.memory.start; });
  for (Segment& segment : segments) {
    Range& memory = segment.memory;
    memory.size = std::min(memory.size, kNoAddress - memory.start);
    add_region(memory);
    const std::uint64_t held =
        std::min({segment.stored, memory.size,
                  file_->size() - std::min(segment.offset, file_->size())});
    const std::uint64_t covered =
        segments_.empty() ? 0 : segments_.back().memory.end();
    const std::uint64_t skipped = covered - std::min(covered, memory.start);
    if (held > skipped) {
      segments_.push_back({{memory.start + skipped, held - skipped},
                           segment.offset + skipped,
                           held - skipped});
    }
  }
}

std::span<const Segment> FileMemory::segments_from(
    std::uint64_t address) const {
  return {std::ranges::upper_bound(
              segments_, address, {},
              [](const Segment& each) { return each.memory.end(); }),
          segments_.end()};
}

bool FileMemory::read(std::uint64_t address,
                      std::span<std::uint8_t> into) const {
  bool whole = true;
  for (const Segment& segment : segments_from(address)) {
    const std::uint64_t gap =
        segment.memory.start - std::min(segment.memory.start, address);
    if (gap >= into.size()) {
      break;
    }
    std::ranges::fill(into.first(gap), 0);
    address += gap;
    const auto part = into.subspan(
        gap, std::min(into.size() - gap, segment.memory.end() - address));
    whole &=
        file_->read(segment.offset + (address - segment.memory.start), part) &&
        gap == 0;
    address += part.size();
    into = into.subspan(gap + part.size());
  }
  std::ranges::fill(into, 0);
  return whole && into.empty();
}

std::uint64_t FileMemory::next_stored(std::uint64_t address) const {
  for (const Segment& segment : segments_from(address)) {
    const std::uint64_t skipped =
        address - std::min(address, segment.memory.start);
    const off_t data = lseek(
        file_->fd(), static_cast<off_t>(segment.offset + skipped), SEEK_DATA);
    if (data >= 0 && data - segment.offset < segment.stored) {
      return segment.memory.start + (data - segment.offset);
    }
  }
  return kNoAddress;
}

}  // namespace ringside::dump
