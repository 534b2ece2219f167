#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "harness/kinds/firmware/config/config.h"
#include "harness/kinds/firmware/dumps/chip_dump.h"
#include "harness/kinds/firmware/image/load.h"
#include "harness/support/files.h"
#include "harness/target/target_file.h"

namespace ringside::firmware_config {

/// What a target is made from, besides the settings in its Config. Paths are
/// absolute.
struct Sources {
  std::vector<image::ImageFile> images;
  /// Those that the target file adds to the image's own.
  std::vector<image::NamedValue> symbols;
  std::optional<support::Path> svd;
  std::optional<chip_dump::Files> dump;
  std::map<std::uint32_t, std::uint32_t> svd_reset_values;
  /// The file behind each kCaptured rule, by its index in Config::registers.
  std::map<std::size_t, support::Path> captures;
};

/// Why each inferred setting has its value, as a sentence. What the user chose
/// has no entry.
struct Reasons {
  std::map<std::string, std::string> keys;       ///< By target file key.
  std::map<std::uint32_t, std::string> regions;  ///< By start address.
};

/// The target file keys whose settings the boot search can correct.
inline constexpr std::string_view kAdjustableKeys[] = {
    "core",        "priority_bits",     "mpu_regions", "regions",
    "semihosting", "same_value_stores", "interrupts"};

struct Family;

struct Firmware {
  image::Image image;
  Config config;
  /// Null if it is not known.
  const Family* family = nullptr;
  /// Those of kAdjustableKeys that the user has not settled.
  std::set<std::string_view> adjustable;
  /// "USART1.DR" by address, from the SVD file.
  std::map<std::uint32_t, std::string> register_names;
  /// Printable lines for the user, such as keys that are not honoured.
  std::vector<std::string> warnings;
  /// The state that it starts from, in place of its own start-up.
  std::optional<chip_dump::ChipDump> dump;
  Sources sources;
  Reasons reasons;
};

/// Takes a bare image, a target file or Fuzzware's config.yml, and throws
/// UserError for a bad one. `board` overrides the file's. With a board, the
/// core, regions, register and interrupt settings keep Config's defaults.
Firmware load_firmware(const support::Path& image_or_target_file,
                       const std::optional<std::string>& board);

/// `rank` is as for image::load_images.
Firmware load_firmware(const target::TargetFile& file,
                       const std::optional<std::string>& board,
                       std::size_t rank = 0);

/// A commented target file that loads to the same Config. It names other files
/// relative to the folder of the file `where_it_will_be_saved`.
std::string init_text(const Firmware& firmware,
                      const support::Path& where_it_will_be_saved);

/// Writes `folder`/target.yml and copies of the files that it needs. It leaves
/// nothing to inference, and loads to the same Config and digest anywhere.
void save_portable(const Firmware& firmware, const support::Path& folder);

}  // namespace ringside::firmware_config
