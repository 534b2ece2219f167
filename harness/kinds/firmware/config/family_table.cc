// What is known of each family of chips, from the makers' reference manuals.
//
// A row covers many chips, so a bank has the size of the largest. Factory pages
// read as erased, but for words that firmware computes with: sizes, unique ids
// and calibration. Those have plausible values of our own choosing.

#include "harness/kinds/firmware/config/families.h"
#include "harness/kinds/firmware/config/regions.h"

namespace ringside::firmware_config {
namespace {

using enum Family::Area::Use;
using enum Family::Code;
using Areas = std::vector<Family::Area>;
using StandIns = Chip::StandIns;

constexpr std::uint32_t kK = kKiB;
constexpr std::uint32_t kM = kMiB;

constexpr Range sized(std::uint32_t start, std::uint32_t size) {
  return {start, size};
}

constexpr Range kAtZero = sized(0, 2 * kM);
constexpr Range kUsualSram = sized(0x20000000, kM);

Areas operator+(Areas areas, const Areas& more) {
  areas.insert(areas.end(), more.begin(), more.end());
  return areas;
}

// clang-format off

void add_st(std::vector<Family>& all) {
  const std::vector<Range> flash = {sized(0x08000000, 4 * kM), sized(0x0c000000, 4 * kM),
                                    sized(0x00200000, 2 * kM), sized(0x90000000, 256 * kM)};
  // The last KiB stays unmapped, to catch a stack that runs out of RAM.
  const Areas pages = {{"system_memory", kFlash, {0x1ff00000, 0xffc00}, 4 * kK}};
  const Chip chip = {
      .stand_ins = StandIns::kStm32,
      .flash_keys = {0x40022004, 0x40022008, 0x4002200c, 0x40022044, 0x40023c04, 0x40023c08, 0x40023c0c,
                     0x50022008, 0x5002200c, 0x52002004, 0x52002104, 0x58004008},
      .factory_words = {
          // The flash's size in KiB: F1, F0 and F3, F2 and F4, F7 twice, L4 and G, L0, L1 twice, H7 twice, L5, U5, H5.
          {0x1ffff7e0, 512}, {0x1ffff7cc, 256}, {0x1fff7a20, 1024 << 16}, {0x1ff0f440, 1024 << 16},
          {0x1ff07a20, 512 << 16}, {0x1fff75e0, 512}, {0x1ff8007c, 192}, {0x1ff8004c, 128}, {0x1ff800cc, 512},
          {0x1ff1e880, 2048}, {0x08fff80c, 2048}, {0x0bfa05e0, 512}, {0x0bfa07a0, 2048},
          // The temperature sensor at two points, and the reference voltage: F0 and F3, F4 and F7, L4 and G, L0, H7.
          {0x1ffff7b8, 0x05f006e0}, {0x1ffff7c0, 0x0520ffff}, {0x1fff7a28, 0x05e0ffff}, {0x1fff7a2c, 0x04b003b0},
          {0x1ff0f448, 0x05e0ffff}, {0x1ff0f44c, 0x04b003b0}, {0x1fff75a8, 0x06780410}, {0x1fff75c8, 0x0560ffff},
          {0x1ff80078, 0x02a00680}, {0x1ff1e820, 0x3000}, {0x1ff1e840, 0x3f00}, {0x1ff1e860, 0x5e00},
          // No read protection.
          {0x1ffff800, 0x00ff5aa5},
          // The system bootloader's vectors, wherever a chip has them.
          {0x1ff00000, 0x20001000}, {0x1ff00004, 0x1ff00101}, {0x1ff09800, 0x20001000}, {0x1ff09804, 0x1ff09901},
          {0x1fff0000, 0x20001000}, {0x1fff0004, 0x1fff0101}, {0x1fffc400, 0x20001000}, {0x1fffc404, 0x1fffc501},
          {0x1fffc800, 0x20001000}, {0x1fffc804, 0x1fffc901}, {0x1fffd800, 0x20001000}, {0x1fffd804, 0x1fffd901},
          {0x1fffec00, 0x20001000}, {0x1fffec04, 0x1fffed01}, {0x1ffff000, 0x20001000}, {0x1ffff004, 0x1ffff101},
          {0x0bf90000, 0x20001000}, {0x0bf90004, 0x0bf90101}}};

  all.push_back({
      .name = "stm32f1", .chips = "STM32F0, F1, F3, C0, G0, G4, L0 and L4",
      .flash = flash,
      .marks = {{0x40021000, 0x100}, {0x40022000, 0x40}, {0x40010800, 0x1000}, {0x48000000, 0x1000},
                {0x50000000, 0x1000}, {0x40013800, 0x30}, {0x1ffff7a0, 0x60}, {0x1fff7500, 0x100}},
      .priority_bits = 4, .areas = pages, .chip = chip});
  all.push_back({
      .name = "stm32f4", .chips = "STM32F2, F4, F7 and L1",
      .flash = flash, .code = kMainline,
      .marks = {{0x40023800, 0x100}, {0x40023c00, 0x20}, {0x40020000, 0x400}, {0x40020400, 0xc00},
                {0x40026000, 0x800}, {0x1fff7a00, 0x40}},
      .priority_bits = 4,
      .areas = pages + Areas{{"backup_ram", kRam, {0x40024000, 0x1000}, 4 * kK}},
      .chip = chip});
  all.push_back({
      .name = "stm32h7", .chips = "STM32H7",
      .flash = flash, .code = kMainline,
      .marks = {{0x58024400, 0x200}, {0x58024800, 0x40}, {0x52002000, 0x200}, {0x58020000, 0x2c00},
                {0x58000400, 0x400}, {0x5c001000, 0x100}, sized(0x24000000, kM + 1)},
      .priority_bits = 4, .mpu_regions = 16,
      .areas = pages + Areas{{"ram", kRam, sized(0x24000000, kM)}, {"ram", kRam, sized(0x30000000, 288 * kK)},
                             {"ram", kRam, sized(0x38000000, 64 * kK)}, {"ram", kRam, sized(0x38800000, 4 * kK)}},
      .chip = chip});
  all.push_back({
      .name = "stm32wb", .chips = "STM32WB and WL",
      .flash = flash,
      .marks = {{0x58000000, 0x200}, {0x58004000, 0x100}, {0x58000400, 0x100}, {0x48000000, 0x1000},
                {0x58000800, 0x100}, {0x58001400, 0x200}, {0x1fff7500, 0x100}},
      .priority_bits = 4, .areas = pages, .chip = chip});
  all.push_back({
      .name = "stm32u5", .chips = "STM32L5, U5 and H5",
      .flash = flash, .code = kMainline,
      .marks = {{0x46020c00, 0x200}, {0x44020c00, 0x200}, {0x46020800, 0x100}, {0x44020800, 0x100},
                {0x40022000, 0x40}, {0x42020000, 0x2400}, {0x52020000, 0x2400}, {0x40030400, 0x20},
                {0x0bfa0000, 0x1000}, {0x08fff800, 0x100}},
      .core = Core::kM33, .priority_bits = 4,
      .areas = {{"system_memory", kFlash, {0x0bf80000, 0x30000}, 4 * kK},
                {"factory_data", kFlash, {0x08fff000, 0x1000}, 4 * kK},
                {"ram", kRam, sized(0x28000000, 16 * kK), 16 * kK}},
      .chip = chip});
}

void add_nordic(std::vector<Family>& all) {
  const std::vector<Range> marks = {
      {0x10000010, 8}, {0x1000005c, 12}, {0x100000a0, 12}, {0x10000130, 8}, {0x10001014, 8}, {0x10001200, 16},
      {0x4001e400, 4}, {0x4001e504, 8}, {0x40000100, 8}, {0x40000518, 16}, {0x50000504, 0x1c},
      {0x50000700, 0x80}, {0xf0000fe0, 16}};
  const Areas pages = {{"ficr", kFlash, sized(0x10000000, 4 * kK)}, {"uicr", kFlash, sized(0x10001000, 4 * kK)}};
  all.push_back({
      .name = "nrf51", .chips = "nRF51",
      .flash = {kAtZero}, .stack = {kUsualSram}, .code = kBaseline, .marks = marks,
      .areas = pages,
      .chip = {.stand_ins = StandIns::kNrf, .flash_keys = {0x4001e504}, .erase_register = 0x4001e508, .page_size = kK,
               .factory_words = {{0x10000010, kK}, {0x10000014, 256}, {0x10000034, 4}, {0x10000038, 8 * kK},
                                 {0x10000060, 0x52494e47}, {0x10000064, 0x53494445},
                                 {0x100000a4, 0x52494e47}, {0x100000a8, 0x53494445}}}});
  all.push_back({
      .name = "nrf52", .chips = "nRF52",
      .flash = {kAtZero}, .stack = {kUsualSram}, .code = kMainline, .marks = marks,
      .priority_bits = 3,
      .areas = pages + Areas{{"external_flash", kFlash, sized(0x12000000, 8 * kM), 8 * kM}},
      .chip = {.stand_ins = StandIns::kNrf, .flash_keys = {0x4001e504}, .erase_register = 0x4001e508, .page_size = 4 * kK,
               .factory_words = {{0x10000010, 4 * kK}, {0x10000014, 256},
                                 {0x10000060, 0x52494e47}, {0x10000064, 0x53494445},
                                 {0x100000a4, 0x52494e47}, {0x100000a8, 0x53494445},
                                 {0x10000100, 0x52840}, {0x1000010c, 256}, {0x10000110, 1024},
                                 {0x10000130, 8}, {0x10000134, 3}}}});
  all.push_back({
      .name = "nrf53", .chips = "nRF53 and nRF91",
      .flash = {kAtZero}, .stack = {kUsualSram}, .code = kMainline,
      .marks = {{0x00ff0000, 0x1000}, {0x00ff8000, 0x1000}, {0x50039000, 0x1000}, {0x50005000, 0x1000},
                {0x50003000, 0x1000}, {0x50842500, 0x600}, {0x40842500, 0x600}, {0x40039000, 0x1000}},
      .core = Core::kM33, .priority_bits = 3,
      .areas = {{"ficr", kFlash, sized(0x00ff0000, 4 * kK)}, {"uicr", kFlash, sized(0x00ff8000, 4 * kK)},
                {"ram", kRam, sized(0x20000000, 512 * kK)}},
      .chip = {.stand_ins = StandIns::kNrf, .flash_keys = {0x50039504, 0x50039584, 0x40039504, 0x40039584},
               .factory_words = {{0x00ff0130, 7}, {0x00ff0134, 5}, {0x00ff0204, 0x52494e47},
                                 {0x00ff0208, 0x53494445}, {0x00ff0220, 4 * kK}, {0x00ff0224, 256}}}});
}

void add_microchip(std::vector<Family>& all) {
  const Areas rows = {{"calibration", kFlash, sized(0x00800000, 64 * kK)}};
  all.push_back({
      .name = "samd21", .chips = "SAM D1x, D2x, C2x, L2x and R21",
      .flash = {kAtZero}, .stack = {kUsualSram}, .code = kBaseline,
      .marks = {{0x40000400, 0x40}, {0x40000800, 0x60}, {0x40000c00, 16}, {0x41004000, 0x24},
                {0x41004400, 0x100}, {0x42000400, 0x1c00}, {0x00804000, 0x7000}},
      .least_marks = 3,
      .areas = rows + Areas{{"eeprom", kFlash, sized(0x00400000, 8 * kK), 8 * kK}},
      .chip = {.flash_keys = {0x41004000, 0x4100401c}}});
  all.push_back({
      .name = "samd51", .chips = "SAM D5x and E5x",
      .flash = {kAtZero}, .stack = {kUsualSram}, .code = kMainline,
      .marks = {{0x40000800, 0x24}, {0x40001000, 0x60}, {0x40001c00, 0x140}, {0x41004000, 0x30},
                {0x41008000, 0x200}, {0x41006000, 0x40}, {0x00800080, 0x100}, {0x00804000, 0x2100}},
      .least_marks = 3, .priority_bits = 3,
      .areas = rows + Areas{{"backup_ram", kRam, sized(0x47000000, 8 * kK)},
                            {"eeprom", kRam, sized(0x44000000, 64 * kK), 64 * kK}},
      .chip = {.flash_keys = {0x41004004, 0x41004014}, .bit_band = false}});
  all.push_back({
      .name = "sam3", .chips = "SAM3 and SAM4",
      .flash = {sized(0x00080000, 512 * kK), sized(0x00400000, 2 * kM)}, .code = kMainline,
      .marks = {{0x400e0400, 0x400}, {0x400e0a00, 0x10}, {0x400e0e00, 0x800}},
      .priority_bits = 4,
      .areas = {{"rom", kRom, sized(0x00100000, 16 * kK), 16 * kK}, {"rom", kRom, sized(0x00800000, 16 * kK), 16 * kK}},
      .chip = {.flash_keys = {0x400e0a04, 0x400e0c04, 0x400e0804}}});
  all.push_back({
      .name = "same70", .chips = "SAM E70, S70 and V7x",
      .flash = {sized(0x00400000, 2 * kM)}, .stack = {sized(0x20400000, 384 * kK)}, .code = kMainline,
      .marks = {{0x400e0600, 0x200}, {0x400e0c00, 0x10}, {0x400e0e00, 0x800}, {0x400e1800, 0x100},
                sized(0x20400000, 384 * kK + 1)},
      .core = Core::kM7, .priority_bits = 3, .mpu_regions = 16,
      .areas = {{"rom", kRom, sized(0x00800000, 16 * kK), 16 * kK}},
      .chip = {.flash_keys = {0x400e0c04}}});
}

void add_lpc(std::vector<Family>& all) {
  const Range local_ram = sized(0x10000000, 128 * kK);
  const Range local_stack = {0x10000100, 0x1ff01};
  const Range iap = {0x1fff1ff0, 12};
  const Family::Area rom = {"rom", kRom, sized(0x1fff0000, 32 * kK), 32 * kK};
  const Chip chip = {.stand_ins = StandIns::kLpc};
  all.push_back({
      .name = "lpc17", .chips = "LPC17xx and LPC40xx",
      .flash = {kAtZero}, .code = kMainline,
      .marks = {local_stack, iap, {0x400fc000, 0x200}, {0x4002c000, 0x300}, {0x20098000, 0x4100}},
      .priority_bits = 5,
      .areas = {rom, {"ram", kRam, sized(0x10000000, 64 * kK)}, {"ram", kRam, sized(0x20000000, 528 * kK)},
                {"ahb", kRegisters, sized(0x20084000, 112 * kK)}},
      .chip = chip});
  all.push_back({
      .name = "lpc11", .chips = "LPC8xx, LPC11xx and LPC13xx",
      .flash = {kAtZero},
      .marks = {local_stack, iap, {0x40048070, 12}, {0x40048080, 4}, {0x40048238, 4}, {0x40044000, 0x100},
                {0x0f001ff0, 12}, {0xa0002000, 0x400}},
      .priority_bits = 3,
      .areas = {rom, {"rom", kRom, sized(0x0f000000, 16 * kK), 16 * kK}, {"ram", kRam, sized(0x10000000, 32 * kK)}},
      .chip = chip});
  all.push_back({
      .name = "lpc43", .chips = "LPC18xx and LPC43xx",
      .flash = {sized(0x1a000000, 32 * kM), sized(0x14000000, 64 * kM), local_ram},
      .marks = {local_stack, {0x40050000, 0x100}, {0x40086000, 0x1000}, {0x40043000, 0x400},
                {0x400f4000, 0x2400}, {0x10400100, 0x20}},
      .least_marks = 3, .priority_bits = 3,
      .areas = {{"rom", kRom, sized(0x10400000, 64 * kK), 64 * kK}, {"ram", kCodeRam, local_ram},
                {"ram", kCodeRam, sized(0x10080000, 72 * kK)}},
      .chip = chip});
  all.push_back({
      .name = "lpc54", .chips = "LPC51U68 and LPC54xxx",
      .flash = {kAtZero},
      .marks = {{0x40000200, 0x50}, {0x40000280, 0x100}, {0x40000500, 0x140}, {0x4008c000, 0x2400},
                {0x40086000, 0x1000}, {0x03000000, 0x10000}, {0x40001000, 0x300}},
      .priority_bits = 3,
      .areas = {{"rom", kRom, sized(0x03000000, 64 * kK)}, {"ram", kCodeRam, sized(0x04000000, 192 * kK)}},
      .chip = chip});
  all.push_back({
      .name = "lpc55", .chips = "LPC55xx",
      .flash = {kAtZero, sized(0x10000000, kM)}, .code = kMainline,
      .marks = {{0x40000200, 0x50}, {0x40000280, 0x100}, {0x4008c000, 0x2400}, {0x40086000, 0x1000},
                {0x40001000, 0x300}, {0x40013000, 0x200}, {0x40020000, 0x100}, {0x40034000, 0x1000},
                {0x50000200, 0x180}, {0x50013000, 0x200}, {0x50020000, 0x100}, {0x5008c000, 0x2400},
                {0x13000000, 0x20000}},
      .core = Core::kM33, .priority_bits = 3,
      .areas = {{"rom", kRom, sized(0x03000000, 128 * kK)}, {"rom", kRom, sized(0x13000000, 128 * kK)},
                {"ram", kCodeRam, sized(0x04000000, 32 * kK)}, {"ram", kRam, sized(0x20000000, 272 * kK)},
                {"usb_ram", kRam, sized(0x40100000, 16 * kK)}},
      .chip = chip});
}

void add_nxp(std::vector<Family>& all) {
  const Areas coupled = {{"itcm", kCodeRam, sized(0, 512 * kK)}, {"ram", kRam, sized(0x20000000, 512 * kK)},
                         {"rom", kRom, sized(0x00200000, 256 * kK)},
                         {"sdram", kRam, sized(0x80000000, 32 * kM), 32 * kM}};
  all.push_back({
      .name = "imxrt10", .chips = "i.MX RT10xx",
      .flash = {sized(0x60000000, 512 * kM)},
      .marks = {{0x400fc000, 0x100}, {0x400d8000, 0x300}, {0x401f8000, 0x800}, {0x400ac000, 0x100},
                {0x400b8000, 16}, {0x400bc000, 16}, {0x401b8000, 0xc000}, sized(0x20200000, kM + 1)},
      .core = Core::kM7, .priority_bits = 4, .mpu_regions = 16,
      .areas = coupled + Areas{{"ocram", kRam, sized(0x20200000, kM)}}});
  all.push_back({
      .name = "imxrt11", .chips = "i.MX RT11xx",
      .flash = {sized(0x30000000, 256 * kM), sized(0x60000000, 256 * kM)},
      .marks = {{0x40cc0000, 0x8000}, {0x40c84000, 0x1000}, {0x400e8000, 0x800}, {0x400e4000, 0x200},
                {0x40030000, 16}, {0x40038000, 16}, {0x40c10000, 16}},
      .core = Core::kM7, .priority_bits = 4, .mpu_regions = 16,
      .areas = coupled + Areas{{"ocram", kRam, sized(0x20200000, 2 * kM)}}});
  all.push_back({
      .name = "kinetis", .chips = "Kinetis K, KE, KL, KV, KW and K32L",
      .flash = {kAtZero}, .stack = {sized(0x1ffc0000, 512 * kK)},
      .marks = {{0x40048034, 0x14}, {0x40048100, 4}, {0x40047000, 8}, {0x40049000, 0x5000}, {0x40052000, 0x18},
                {0x40064000, 0x20}, {0x400ff000, 0x140}, {0x4007e000, 4}, {0x40065000, 0x200},
                {0x4006a000, 0x3000}, {0xf80ff000, 0x140}, {0x4007a000, 0x200}, {0x4007b000, 0x700},
                {0x4005a000, 0x5000}},
      .priority_bits = 4,
      .areas = {{"ram", kRam, sized(0x1fff0000, 64 * kK)}, {"flex_ram", kRam, sized(0x14000000, 4 * kK), 4 * kK},
                {"rom", kRom, sized(0x1c000000, 32 * kK), 32 * kK}}});
}

void add_raspberry_pi(std::vector<Family>& all) {
  const Range flash = sized(0x10000000, 16 * kM);
  const Range sio = {0xd0000000, 0x200};
  const Areas both = {{"flash", kFlash, flash}, {"usb_ram", kRam, sized(0x50100000, 4 * kK)},
                      {"sio", kRegisters, sized(0xd0000000, 4 * kK)},
                      {"xip", kRegisters, sized(0x14000000, 16 * kK)}, {"xip", kRegisters, sized(0x18000000, 16 * kK)}};
  all.push_back({
      .name = "rp2040", .chips = "RP2040",
      .flash = {flash, kUsualSram}, .stack = {sized(0x20000000, 264 * kK)},
      .marks = {sio, {0x20042000, 1}, {0x4000c000, 0x4000}, {0x40024000, 0x4000}, {0x40008000, 0x4000},
                {0x40014000, 0x4000}, {0x18000000, 0x100}},
      .needs_first_mark = true, .core = Core::kM0Plus,
      .areas = both + Areas{{"rom", kRom, sized(0, 16 * kK)}, {"ram", kCodeRam, sized(0x20000000, 264 * kK)}},
      .chip = {.stand_ins = StandIns::kRp2040}});
  all.push_back({
      .name = "rp2350", .chips = "RP2350",
      .flash = {flash, kUsualSram}, .stack = {kUsualSram}, .code = kMainline,
      .marks = {sio, {0x20082000, 1}, {0x40020000, 0x4000}, {0x40048000, 0x4000}, {0x40010000, 0x4000},
                {0x40028000, 0x4000}, {0x400e0000, 0x1000}},
      .needs_first_mark = true, .core = Core::kM33, .priority_bits = 4, .mpu_regions = 8,
      .areas = both + Areas{{"rom", kRom, sized(0, 32 * kK)}, {"ram", kCodeRam, sized(0x20000000, 520 * kK)},
                            {"boot_ram", kCodeRam, sized(0x400e0000, kK)}},
      // The ROM leaves a function there that sets up the flash. This one returns.
      .chip = {.stand_ins = StandIns::kRp2350, .factory_words = {{0x400e0000, 0x47704770}}}});
}

void add_others(std::vector<Family>& all) {
  all.push_back({
      .name = "ra", .chips = "Renesas RA",
      .flash = {kAtZero, sized(0x02000000, 2 * kM)},
      .marks = {{0x4001e3fe, 2}, {0x4001e000, 0x100}, {0x40040800, 0x504}, {0x40080800, 0x504}, {0x40047000, 12},
                {0x40084000, 0x14}, {0x40006000, 0x500}, {0x4001c100, 0x20}, {0x40000d00, 0x20},
                {0x407e0000, 0x20000}},
      .priority_bits = 4,
      .areas = {{"factory_data", kFlash, sized(0x01000000, 128 * kK)},
                {"factory_data", kFlash, sized(0x407fb000, kK)},
                {"data_flash", kFlash, sized(0x40100000, 64 * kK), 64 * kK},
                {"data_flash", kFlash, sized(0x08000000, 8 * kK), 8 * kK},
                {"standby_ram", kRam, sized(0x28000000, kK), kK}},
      // Where the table with the unique id is.
      .chip = {.flash_keys = {0x407fe010, 0x407ec100}, .factory_words = {{0x407fb19c, 0x01003c00}}}});
  all.push_back({
      .name = "psoc6", .chips = "PSoC 6",
      .flash = {sized(0x10000000, 2 * kM)}, .stack = {sized(0x08000000, kM)},
      .marks = {sized(0x08000000, kM + 1), {0xd, 1}, {0x40260000, 0x10000}, {0x40200000, 0x20000},
                {0x40310000, 0x20000}, {0x16000000, 0x8000}},
      .priority_bits = 3,
      .areas = {{"ram", kCodeRam, sized(0x08000000, kM)}, {"supervisory_flash", kFlash, sized(0x16000000, 32 * kK)},
                {"eeprom", kFlash, sized(0x14000000, 32 * kK)}, {"rom", kRom, sized(0, 128 * kK)}}});
}

// clang-format on

}  // namespace

std::span<const Family> families() {
  static const std::vector<Family> table = [] {
    std::vector<Family> all;
    for (const auto add : {add_st, add_nordic, add_microchip, add_lpc, add_nxp,
                           add_raspberry_pi, add_others}) {
      add(all);
    }
    return all;
  }();
  return table;
}

}  // namespace ringside::firmware_config
