#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/kinds/firmware/image/image.h"

namespace ringside::image {

/// Large enough for an ELF file with its debugging information.
inline constexpr std::size_t kMaxFileBytes = 256 << 20;
inline constexpr std::size_t kMaxLoadedBytes = 32 << 20;

enum class Format { kElf, kIntelHex, kSRecord, kUf2, kDfuSe, kDfu, kRaw };

/// By content. Empty for text that is in no image format.
std::optional<Format> recognise(proxy::ByteView contents);

/// Where the bytes of a raw binary or a plain DFU file go. The other formats
/// carry their own addresses, and refuse a placement.
struct Placement {
  std::optional<std::uint32_t> address;  ///< Unset: infer it.
  std::uint32_t offset = 0;              ///< Bytes of the file to pass over.
  std::optional<std::uint32_t> size;     ///< Load no more than this.

  bool operator==(const Placement&) const = default;
};

struct ImageFile {
  support::Path path;
  Placement placement;
  /// If the address was inferred: each placement that the bytes leave likely,
  /// the best first. Only booting can tell several apart.
  std::vector<Placement> guesses;
};

/// Throws UserError. Completes `placement` with whatever it infers.
Image parse_image(proxy::ByteView contents, Placement& placement);
Image parse_image(proxy::ByteView contents, Placement& placement,
                  std::vector<Placement>& guesses);

/// Reads and merges `files`, such as a bootloader and an application, and
/// completes their placements. They may overlap only where their bytes agree.
/// A raw binary with no address takes its guess of this `rank`, or its last.
Image load_images(std::vector<ImageFile>& files, std::size_t rank = 0);

/// A symbol from a source that gives no types or sizes. A Thumb function's
/// value may be odd.
struct NamedValue {
  std::string name;
  std::uint32_t value = 0;
};

/// Adds `names` to the image's symbols, in place of any of the same name.
void add_symbols(Image& image, const std::vector<NamedValue>& names);

}  // namespace ringside::image
