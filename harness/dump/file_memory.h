#pragma once

#include <memory>

#include "harness/dump/memory.h"
#include "harness/support/fd.h"
#include "harness/support/files.h"

namespace ringside::dump {

/// An open dump.
class File {
 public:
  /// Throws UserError.
  explicit File(const support::Path& path);

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// False if it ends first. Throws UserError if the disk fails.
  bool read(std::uint64_t offset, std::span<std::uint8_t> into) const;
  [[nodiscard]] bool starts_with(std::string_view magic) const;

 private:
  support::Fd fd_;
  std::uint64_t size_ = 0;
};

/// A piece of memory that lies in a file as it is.
struct Segment {
  Range memory;
  std::uint64_t offset = 0;
  /// How much of it the file should hold.
  std::uint64_t stored = 0;
};

class FileMemory final : public Memory {
 public:
  /// Where segments overlap, the one that starts first counts.
  FileMemory(std::shared_ptr<const File> file, std::vector<Segment> segments);

  bool read(std::uint64_t address, std::span<std::uint8_t> into) const override;
  [[nodiscard]] std::uint64_t next_stored(std::uint64_t address) const override;

 private:
  [[nodiscard]] std::span<const Segment> segments_from(
      std::uint64_t address) const;

  std::shared_ptr<const File> file_;
  /// In order, each cut down to what the file does hold.
  std::vector<Segment> segments_;
};

}  // namespace ringside::dump
