#include "harness/kinds/firmware/config/memory_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "harness/kinds/firmware/config/families.h"
#include "harness/kinds/firmware/config/regions.h"

namespace ringside::firmware_config {
namespace {

using Kind = Region::Kind;
using Use = Family::Area::Use;
using AddressSet = std::set<std::uint32_t>;

constexpr Range kPeripherals{0x40000000, 0x20000000};
constexpr Range kPrivateBus{0xe0000000, kMiB};
constexpr std::uint32_t kSram = 0x20000000;
constexpr std::uint32_t kStm32Flash = 0x08000000;

/// Memory that a chip may lack costs little to map, and memory that it has
/// costs a false crash to leave out. Few chips have more than these.
constexpr std::uint64_t kLeastFlash = 2 * kMiB;
constexpr std::uint64_t kLeastRam = 256 * kKiB;

/// Where chips have RAM. The stack or an ELF section proves it; otherwise the
/// code must mention, and store to, this many addresses there.
struct RamWindow {
  Range range;
  std::size_t mentions;
  std::size_t stores;
  std::optional<std::uint32_t> only_with_flash_at;
};
constexpr RamWindow kRamWindows[] = {
    {{kSram, kMiB}, 0, 0},
    {{0x02000000, 64 * kKiB}, 2, 1},                // LPC5410x SRAM0
    {{0x04000000, 256 * kKiB}, 2, 1},               // LPC54 and LPC55 SRAMX
    {{0x10000000, 64 * kKiB}, 1, 0, kStm32Flash},   // STM32 CCM and SRAM2
    {{0x10000000, 128 * kKiB}, 1, 1},               // LPC local SRAM
    {{0x10080000, 128 * kKiB}, 2, 1},               // LPC43xx local SRAM
    {{0x1ffe0000, 64 * kKiB}, 2, 1},                // Kinetis SRAM_L, RA SRAMHS
    {{0x1fff0000, 64 * kKiB}, 2, 1},                // the same, on small chips
    {{0x20100000, 3 * kMiB}, 2, 1},                 // i.MX RT OCRAM, SAM3X NFC
    {{0x20400000, kMiB}, 2, 1},                     // SAME70
    {{0x24000000, kMiB}, 2, 0, kStm32Flash},        // STM32H7 AXI SRAM
    {{0x30000000, 512 * kKiB}, 2, 0, kStm32Flash},  // STM32H7 SRAM1 to 3
    {{0x38000000, 64 * kKiB}, 2, 0, kStm32Flash},   // STM32H7 SRAM4
};

/// Flash that is programmed by plain stores, which say nothing about RAM.
constexpr Range kOptionBytes[] = {
    {0x10001000, 4 * kKiB},  // nRF UICR
    {0x1ffff800, 16},        // STM32F0, F1 and F3
};

/// Registers and factory data outside the architecture's peripheral range.
/// Each granule that the code refers to is mapped.
struct VendorArea {
  std::string_view name;
  std::string_view what;
  Range range;
  std::uint64_t granule;
  /// Other chips leave the area empty, or have RAM there, so the code must
  /// refer to this as well.
  std::optional<Range> only_with;
};
// clang-format off
constexpr VendorArea kVendorAreas[] = {
    {"factory_data", "MSP432 device descriptors",  {0x00201000, 0x1000}, 0x1000},
    {"factory_data", "SAM D calibration rows",     {0x00800000, 0x10000}, 0x10000},
    {"factory_data", "nRF53 or nRF91 FICR",        {0x00ff0000, 0x9000}, 0x10000},
    {"factory_data", "STM32H5 factory data",       {0x08fff000, 0x1000}, 0x1000},
    {"factory_data", "STM32L5 or U5 factory data", {0x0bf90000, 0x20000}, 0x10000},
    {"factory_data", "EFM32 information pages",    {0x0fe00000, 0x10000}, 0x10000},
    {"factory_data", "nRF FICR and UICR",          {0x10000000, 0x2000}, 0x2000},
    // The last KiB stays unmapped, to catch a stack that runs out of RAM.
    {"factory_data", "system memory or a ROM",     {0x1ff00000, 0xffc00}, 0x1000},
    {"vendor", "STM32 FSMC or LPC8xx GPIO",        {0xa0000000, 0x10000}, 0x10000},
    {"vendor", "ROM tables or Kinetis modules",    {0xf0000000, kMiB}, 0x10000},
    {"gpio", "Kinetis fast GPIO",                  {0xf8000000, kMiB}, kMiB},

    {"xip", "RP2040 flash cache",     {0x14000000, kKiB}, kKiB, Range{0xd0000000, kKiB}},
    {"ssi", "RP2040 flash interface", {0x18000000, kKiB}, kKiB, Range{0xd0000000, kKiB}},
    {"sio", "RP2040 fast I/O",        {0xd0000000, kKiB}, kKiB, Range{0x4000c000, 0x4000}},
    {"gpio", "LPC17xx GPIO",          {0x20098000, 0x8000}, 0x4000, Range{0x400fc000, kKiB}},
    {"gpio", "SAM D fast I/O",        {0x60000000, kKiB}, kKiB, Range{0x40000c00, 16}},
    {"bus", "devices behind an FSMC", {0x60000000, 256 * kMiB}, 64 * kMiB, Range{0xa0000000, 0x1000}},
};
// clang-format on

/// Where chips of no known family have ROM that firmware calls directly.
constexpr Range kRomWindows[] = {
    {0x03000000, 128 * kKiB},  // LPC15xx
    {0x08000000, 4 * kKiB},    // Apollo3
    {0x0fe10000, 64 * kKiB},   // EFM32
    {0x1fff0000, 32 * kKiB},   // LPC
};

std::vector<std::uint32_t> within(const AddressSet& addresses,
                                  const Range& range) {
  std::vector<std::uint32_t> found;
  for (auto at = addresses.lower_bound(range.start);
       at != addresses.end() && range.contains(*at); ++at) {
    found.push_back(*at);
  }
  return found;
}

/// The flash bank that holds the vector table, with room for an absent
/// bootloader below and for configuration pages above.
Range boot_flash(const image::Image& image, std::uint32_t table) {
  constexpr std::uint32_t kSam3Flash = 0x80000;
  std::uint32_t start = table - table % kMiB;
  if (table >= 16 * kMiB && table % (16 * kMiB) < 4 * kMiB) {
    start = table - table % (16 * kMiB);
  } else if (table == kSam3Flash && image.segments[0].address == table) {
    start = table;
  }
  Range flash{start, std::max(kLeastFlash,
                              2 * std::bit_ceil<std::uint64_t>(table - start))};
  for (const image::Segment& segment : image.segments) {
    if (flash.contains(segment.address)) {
      flash.size =
          std::max(flash.size, std::bit_ceil(segment.end() - start + kMiB));
    }
  }
  flash.size = std::min(flash.size, kAddressSpace - start);
  return flash;
}

class Mapper {
 public:
  Mapper(Firmware& firmware, const Evidence& evidence)
      : firmware_(firmware),
        image_(firmware.image),
        config_(firmware.config),
        evidence_(evidence),
        flash_(boot_flash(image_, config_.vector_table)),
        accessed_(evidence.accessed()),
        mentioned_(evidence.mentioned()) {}

  /// Earlier regions win where two would overlap.
  void map(const std::vector<Range>& described) {
    add_family_areas(true);
    add_ram();
    add_flash();
    add_family_areas(false);
    add_called_rom();
    add_peripheral("peripherals", kPeripherals,
                   "The architecture's range for peripherals.");
    add_peripheral("private_bus", kPrivateBus,
                   "Debug and trace units, around the CPU's own registers.");
    for (const Range& range : described) {
      add_peripheral("svd", range, "The SVD file has a peripheral here.");
    }
    for (const VendorArea& area : kVendorAreas) {
      add_vendor_area(area);
    }
    add_alias();
  }

 private:
  void add(const Region& region, const std::string& why) {
    for (const std::uint32_t start : add_where_free(config_.regions, region)) {
      firmware_.reasons.regions[start] = why;
    }
  }

  void add_peripheral(std::string_view name, const Range& range,
                      const std::string& why) {
    add({std::string(name), Kind::kPeripheral, range}, why);
  }

  [[nodiscard]] std::span<const Family::Area> family_areas() const {
    return firmware_.family != nullptr ? firmware_.family->areas
                                       : std::span<const Family::Area>();
  }

  [[nodiscard]] bool image_overlaps(const Range& range) const {
    return std::any_of(image_.segments.begin(), image_.segments.end(),
                       [&](const image::Segment& segment) {
                         return overlap(
                             range, {segment.address, segment.bytes.size()});
                       });
  }

  /// All but its RAM. What holds the image comes after the image's own flash.
  void add_family_areas(bool before_image) {
    for (const Family::Area& area : family_areas()) {
      const bool is_flash = area.use == Use::kFlash;
      const bool waits =
          is_flash ? overlap(area.range, flash_) : image_overlaps(area.range);
      if (area.use == Use::kRam || area.use == Use::kCodeRam ||
          waits == before_image) {
        continue;
      }
      const bool is_registers = area.use == Use::kRegisters;
      const Kind kind = is_flash       ? Kind::kFlash
                        : is_registers ? Kind::kPeripheral
                                       : Kind::kRom;
      for (const Range& range : pieces_of(area.range, area.granule)) {
        add({std::string(area.name), kind, range, is_registers,
             is_flash && waits},
            "The family has it.");
      }
    }
  }

  void add_called_rom() {
    for (const Range& window : kRomWindows) {
      for (const std::uint32_t called : within(evidence_.code.jumps, window)) {
        add({"rom", Kind::kRom, rounded_out({called, 1}, 4 * kKiB), false},
            fmt::format("The code calls {:#010x}, where chips have ROM.",
                        called));
      }
    }
  }

  /// The top of the stack, and the sections that are not in flash.
  [[nodiscard]] std::vector<Range> proven_ram() const {
    std::vector<Range> proven;
    const std::uint32_t stack = config_.initial_sp - 1;
    if (stack < kPrivateBus.start) {
      proven.push_back({stack, 1});
    }
    for (const image::Section& section : image_.sections) {
      const Range range{section.address, section.size};
      const bool runs_from_flash =
          section.stored_at == section.address ||
          section.stored_at == section.address + flash_.start;
      const bool reserves_flash =
          flash_.contains(range.start) && !flash_.contains(stack);
      if ((section.writable || section.stored_at) && !runs_from_flash &&
          !reserves_flash && !overlap(range, kPeripherals) &&
          end_of(range) <= kPrivateBus.start) {
        proven.push_back(range);
      }
    }
    for (const image::Segment& segment : image_.segments) {
      if (kRamWindows[0].range.contains(segment.address)) {
        proven.push_back({segment.address, segment.bytes.size()});
      }
    }
    return proven;
  }

  [[nodiscard]] bool code_shows(const RamWindow& window) const {
    std::vector<std::uint32_t> stores =
        within(evidence_.code.stores, window.range);
    for (const Range& options : kOptionBytes) {
      std::erase_if(stores,
                    [&](std::uint32_t at) { return options.contains(at); });
    }
    return window.only_with_flash_at.value_or(flash_.start) == flash_.start &&
           (window.mentions == 0 || !overlap(window.range, flash_)) &&
           stores.size() >= window.stores &&
           within(mentioned_, window.range).size() >= window.mentions;
  }

  [[nodiscard]] std::vector<Range> ram_banks(
      const std::vector<Range>& proven) const {
    std::vector<Range> banks;
    banks.reserve(proven.size());
    for (const Range& range : proven) {
      banks.push_back(rounded_out(range, 64 * kKiB));
    }
    for (const RamWindow& window : kRamWindows) {
      const Range& range = window.range;
      std::uint64_t used = 0;
      for (const Range& part : proven) {
        if (overlap(part, range)) {
          used = std::max(used, end_of(part) - range.start);
        }
      }
      if (used == 0 && !code_shows(window)) {
        continue;
      }
      for (const std::uint32_t address : within(mentioned_, range)) {
        used = std::max<std::uint64_t>(used, address - range.start + 1);
      }
      banks.push_back(
          {range.start,
           std::min(range.size, std::max(kLeastRam, std::bit_ceil(used)))});
    }
    for (const Family::Area& area : family_areas()) {
      if (area.use == Use::kRam || area.use == Use::kCodeRam) {
        const std::vector<Range> pieces = pieces_of(area.range, area.granule);
        banks.insert(banks.end(), pieces.begin(), pieces.end());
      }
    }
    // A heap usually fills the space between data and a distant stack.
    return joined(std::move(banks), kMiB - kKiB);
  }

  [[nodiscard]] bool family_has(Use use, const Range& range) const {
    const auto areas = family_areas();
    return std::any_of(areas.begin(), areas.end(),
                       [&](const Family::Area& area) {
                         return area.use == use && overlap(area.range, range);
                       });
  }

  [[nodiscard]] std::string why_ram(const Range& bank,
                                    const std::vector<Range>& proven) const {
    if (bank.contains(config_.initial_sp - 1)) {
      return "The initial stack pointer leads here.";
    }
    if (std::any_of(proven.begin(), proven.end(),
                    [&](const Range& range) { return overlap(range, bank); })) {
      return "The image places data here.";
    }
    if (family_has(Use::kRam, bank) || family_has(Use::kCodeRam, bank)) {
      return "The family has RAM here.";
    }
    const std::vector<std::uint32_t> mentions = within(mentioned_, bank);
    return mentions.empty()
               ? "Nearly every chip has RAM here."
               : fmt::format(
                     "The code refers to {:#010x}, where chips have RAM.",
                     mentions.back());
  }

  void add_ram() {
    for (const VendorArea& area : kVendorAreas) {
      if (overlap(area.range, kRamWindows[0].range)) {
        add_vendor_area(area);
      }
    }
    const std::vector<Range> proven = proven_ram();
    for (const Range& bank : ram_banks(proven)) {
      const std::vector<std::uint32_t> code = within(evidence_.executed, bank);
      std::string why = why_ram(bank, proven) + " The size is generous.";
      if (!code.empty()) {
        why += fmt::format(" There is code at {:#010x}.", code.front());
      }
      add({"ram", Kind::kRam, bank, true,
           !code.empty() || family_has(Use::kCodeRam, bank)},
          why);
    }
  }

  void add_flash() {
    if (region_at(config_.regions, config_.vector_table) == nullptr) {
      add({"flash", Kind::kFlash, flash_, false, true},
          "Holds the image, with room for pages that it reads past its ends.");
    }
    std::vector<Range> others;
    others.reserve(image_.segments.size());
    for (const image::Segment& segment : image_.segments) {
      others.push_back(
          rounded_out({segment.address, segment.bytes.size()}, kKiB));
    }
    for (const Range& range : joined(std::move(others), 64 * kKiB)) {
      add({"flash", Kind::kFlash, range, false, true},
          "The image has bytes here.");
    }
  }

  /// An area's first address is also a common mask, so counts only if accessed.
  [[nodiscard]] std::vector<std::uint32_t> references_to(
      const Range& range) const {
    std::vector<std::uint32_t> references = within(mentioned_, range);
    if (!accessed_.contains(range.start)) {
      std::erase(references, range.start);
    }
    return references;
  }

  /// The granules that the code refers to; or with no granule, all of it.
  [[nodiscard]] std::vector<Range> pieces_of(const Range& area,
                                             std::uint64_t granule) const {
    if (granule == Family::Area::kAlways) {
      return {area};
    }
    std::vector<Range> pieces;
    for (const std::uint32_t address : references_to(area)) {
      Range piece = rounded_out({address, 1}, granule);
      piece.size = std::min(piece.size, end_of(area) - piece.start);
      pieces.push_back(piece);
    }
    return joined(std::move(pieces), 0);
  }

  void add_vendor_area(const VendorArea& area) {
    if (area.only_with && references_to(*area.only_with).empty()) {
      return;
    }
    for (const Range& range : pieces_of(area.range, area.granule)) {
      add_peripheral(area.name, range,
                     fmt::format("The code refers to {:#010x}: perhaps {}.",
                                 within(mentioned_, range).back(), area.what));
    }
  }

  void add_alias() {
    const Region* flash = region_at(config_.regions, config_.vector_table);
    if (flash == nullptr || flash->kind != Kind::kFlash) {
      return;
    }
    Region alias{"flash_at_0", Kind::kAlias, {0, flash->range.size},
                 false,        true,         flash->range.start};
    for (const Region& region : config_.regions) {
      alias.range.size =
          std::min<std::uint64_t>(alias.range.size, region.range.start);
    }
    if (alias.range.size > 0) {
      config_.regions.push_back(alias);
      firmware_.reasons.regions[0] =
          "Chips show their flash at 0 too. Remove this to make every read "
          "through a null pointer a fault.";
    }
  }

  Firmware& firmware_;
  const image::Image& image_;
  Config& config_;
  const Evidence& evidence_;
  Range flash_;
  AddressSet accessed_;
  AddressSet mentioned_;  ///< Accessed, or held as a constant.
};

}  // namespace

void infer_regions(Firmware& firmware, const Evidence& evidence,
                   const std::vector<Range>& described) {
  Mapper(firmware, evidence).map(described);
}

}  // namespace ringside::firmware_config
