#include "harness/dump/kdump.h"

#include <endian.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <libkdumpfile/kdumpfile.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

#include "harness/support/process.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::dump {
namespace {

constexpr std::string_view kKdumpMagic = "KDUMP   ";
constexpr std::string_view kFlatMagic = "makedumpfile";

/// The flattened form is a page of header, and then writes to make the plain
/// one, which Debian 12's libkdumpfile needs. That goes in a file with no name,
/// so no copy of a guest's memory outlasts this process.
support::Fd unflatten(const File& flat, bool& is_cut) {
  const support::Path folder = std::filesystem::temp_directory_path();
  support::Fd plain(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  const auto no_room = [&] {
    return proxy::HarnessError::from_errno(fmt::format(
        "unpacking the dump in {}, which TMPDIR can change", folder.string()));
  };
  if (!plain) {
    throw no_room();
  }
  proxy::Bytes piece(std::size_t{1} << 20);
  std::uint64_t record[2];
  for (std::uint64_t at = kPageSize; flat.read(
           at, {reinterpret_cast<std::uint8_t*>(record), sizeof record});) {
    std::uint64_t offset = be64toh(record[0]);
    if (offset == kNoAddress) {
      return plain;
    }
    // Only the bitmaps leave gaps, at two bits for each page of addresses.
    constexpr std::uint64_t kLargestGap = std::uint64_t{1} << 32;
    if (offset > flat.size() + kLargestGap) {
      throw proxy::UserError("", fmt::format("byte {}", at),
                             "a record lies far outside the dump");
    }
    at += sizeof record;
    for (const std::uint64_t end =
             at + std::min(be64toh(record[1]), flat.size() - at);
         at < end;) {
      const auto part =
          std::span(piece).first(std::min(piece.size(), end - at));
      flat.read(at, part);
      if (lseek(plain.get(), static_cast<off_t>(offset), SEEK_SET) < 0 ||
          !support::write_all(plain.get(), part)) {
        throw no_room();
      }
      at += part.size();
      offset += part.size();
    }
  }
  is_cut = true;
  return plain;
}

/// In a child, since libkdumpfile trusts a file more than we can.
void check_headers(int fd) {
  support::Child trial([&] {
    prctl(PR_SET_DUMPABLE, 0);
    close(STDERR_FILENO);
    kdump_ctx_t* context = kdump_new();
    kdump_attr_t ram;
    _exit(kdump_open_fd(context, fd) != KDUMP_OK ||
          kdump_get_attr(context, KDUMP_ATTR_MEMORY_PAGEMAP, &ram) != KDUMP_OK);
  });
  if (trial.wait() != 0) {
    throw proxy::UserError(
        "not a readable kdump file: its headers are damaged or cut short");
  }
}

/// It is never freed, since Debian 12's libkdumpfile can crash in doing so. A
/// command opens a dump only once or twice.
kdump_ctx_t* lasting_context() {
  static auto& all = *new std::vector<kdump_ctx_t*>;
  return all.emplace_back(kdump_new());
}

class KdumpMemory final : public Memory {
 public:
  KdumpMemory(std::shared_ptr<const File> file, bool& is_cut)
      : file_(std::move(file)),
        plain_(file_->starts_with(kFlatMagic) ? unflatten(*file_, is_cut)
                                              : support::Fd()) {
    // Mapped pages would count as ours.
    check(
        kdump_set_number_attr(context_, "file.mmap_policy", KDUMP_MMAP_NEVER));
    const int fd = plain_ ? plain_.get() : file_->fd();
    check_headers(fd);
    check(kdump_open_fd(context_, fd));
    check(kdump_get_number_attr(context_, KDUMP_ATTR_PAGE_SIZE, &page_));
    stored_ = bitmap(KDUMP_ATTR_FILE_PAGEMAP);
    kdump_bmp_t* ram = bitmap(KDUMP_ATTR_MEMORY_PAGEMAP);
    for (kdump_addr_t first = 0; kdump_bmp_find_set(ram, &first) == KDUMP_OK;) {
      kdump_addr_t end = first;
      check(kdump_bmp_find_clear(ram, &end));
      add_region({first * page_, (end - first) * page_});
      first = std::max(end, first + 1);
    }
    if (!regions().empty()) {
      const std::uint64_t last = regions().back().end() - page_;
      is_cut |= first_stored(last) == last && !read_page(last, {});
    }
  }

  bool read(std::uint64_t address,
            std::span<std::uint8_t> into) const override {
    bool whole = true;
    while (!into.empty()) {
      const auto part =
          into.first(std::min(into.size(), page_ - address % page_));
      if (!read_page(address, part)) {
        std::ranges::fill(part, 0);
        whole = false;
      }
      address += part.size();
      into = into.subspan(part.size());
    }
    return whole;
  }

  [[nodiscard]] std::uint64_t next_stored(
      std::uint64_t address) const override {
    return first_stored(address);
  }

 private:
  [[nodiscard]] std::uint64_t first_stored(std::uint64_t address) const {
    kdump_addr_t page = address / page_;
    return kdump_bmp_find_set(stored_, &page) == KDUMP_OK
               ? std::max(address, page * page_)
               : kNoAddress;
  }

  /// With nowhere to read into, it only tries.
  [[nodiscard]] bool read_page(std::uint64_t address,
                               std::span<std::uint8_t> into) const {
    std::uint8_t spare = 0;
    std::size_t size = std::max<std::size_t>(into.size(), 1);
    const kdump_status status =
        kdump_read(context_, KDUMP_MACHPHYSADDR, address,
                   into.empty() ? &spare : into.data(), &size);
    if (status == KDUMP_ERR_NOTIMPL) {
      check(status);
    }
    return status == KDUMP_OK;
  }

  void check(kdump_status status) const {
    if (status != KDUMP_OK) {
      const char* cause = kdump_get_err(context_);
      throw proxy::UserError(
          "not a readable kdump file: " +
          proxy::printable(cause != nullptr ? cause : kdump_strerror(status)));
    }
  }

  [[nodiscard]] kdump_bmp_t* bitmap(const char* name) const {
    kdump_attr_t attribute;
    check(kdump_get_attr(context_, name, &attribute));
    return attribute.val.bitmap;
  }

  std::shared_ptr<const File> file_;
  support::Fd plain_;
  kdump_ctx_t* context_ = lasting_context();
  kdump_num_t page_ = 0;
  /// The context's.
  kdump_bmp_t* stored_ = nullptr;
};

}  // namespace

bool is_kdump(const File& file) {
  return file.starts_with(kKdumpMagic) || file.starts_with(kFlatMagic);
}

std::unique_ptr<Memory> open_kdump(std::shared_ptr<const File> file,
                                   bool& is_cut) {
  return std::make_unique<KdumpMemory>(std::move(file), is_cut);
}

}  // namespace ringside::dump
