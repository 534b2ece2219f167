#include "harness/kinds/firmware/dumps/chip_dump.h"

#include <fmt/core.h>

#include "harness/dump/elf_core.h"
#include "harness/kinds/firmware/config/load.h"
#include "harness/kinds/firmware/config/regions.h"
#include "harness/kinds/firmware/dumps/core_file.h"
#include "harness/kinds/firmware/engine/tracer.h"
#include "harness/support/hash.h"
#include "proxy/error.h"

namespace ringside::chip_dump {
namespace {

using firmware_config::Region;
using proxy::UserError;

Registers read_registers(const support::Path& file) {
  constexpr std::size_t kLargestText = 1 << 20;
  const std::string text = support::read_text_file(file, kLargestText);
  return proxy::parsing(file, [&] { return parse_registers(text); });
}

ChipDump read_any_form(Files& files, const firmware_config::Config& config) {
  const Region* stack = region_at(config.regions, config.initial_sp - 1);
  // A board's regions are not known here.
  constexpr std::uint32_t kBank = 1 << 24;
  const std::uint32_t ram =
      stack != nullptr ? stack->range.start : (config.initial_sp - 1) & -kBank;
  if (const dump::File file(files.dump); dump::is_elf_core(file)) {
    ChipDump core = read_core(file, ram);
    if (files.registers) {
      std::ranges::transform(
          read_registers(*files.registers), core.registers,
          core.registers.begin(),
          [](const auto& given, const auto& own) { return own ? own : given; });
    }
    return core;
  }
  const proxy::Bytes contents = support::read_file(files.dump, kLargestDump);
  if (!files.registers) {
    if (is_zephyr_coredump(contents)) {
      return parse_zephyr_coredump(contents);
    }
    throw UserError(
        "neither a core file nor a Zephyr coredump; raw RAM needs --registers");
  }
  if (contents.empty()) {
    throw UserError("the file is empty");
  }
  files.base = files.base.value_or(ram);
  return {.form = fmt::format("raw RAM at {:#010x}", *files.base),
          .memory = {{*files.base, contents}},
          .registers = read_registers(*files.registers)};
}

void add_missing_ram(std::vector<Region>& regions, const ChipDump& dump) {
  for (const image::Segment& segment : dump.memory) {
    add_where_free(regions, {"dumped", Region::Kind::kRam,
                             firmware_config::rounded_out(
                                 {segment.address, segment.bytes.size()},
                                 firmware_config::kKiB)});
    if (regions.size() > firmware_config::kMaxRegions) {
      throw UserError("its memory lies in too many places");
    }
  }
}

}  // namespace

std::uint64_t ChipDump::digest() const {
  std::uint64_t sum = 0;
  for (const image::Segment& segment : memory) {
    sum = firmware::chain(sum + segment.address, support::hash(segment.bytes));
  }
  for (const auto& value : registers) {
    sum = firmware::chain(sum, value.value_or(0));
  }
  return sum | 1;
}

bool is_chip_dump(const support::Path& file) {
  std::error_code error;
  if (!is_regular_file(file, error)) {
    return false;
  }
  const dump::File opened(file);
  return dump::is_elf_core(opened) ||
         (opened.size() <= kLargestDump &&
          is_zephyr_coredump(support::read_file(file, kLargestDump)));
}

void attach(firmware_config::Firmware& firmware, Files files) {
  proxy::parsing(files.dump, [&] {
    ChipDump dump = read_any_form(files, firmware.config);
    std::erase_if(dump.memory, [](auto& each) { return each.bytes.empty(); });
    for (const image::Segment& segment : dump.memory) {
      if (segment.end() > firmware_config::kAddressSpace) {
        throw UserError("its memory passes the end of the address space");
      }
    }
    if (!firmware.config.board) {
      add_missing_ram(firmware.config.regions, dump);
    }
    firmware.sources.dump = {
        absolute(files.dump),
        files.registers ? absolute(*files.registers) : files.registers,
        files.base};
    firmware.dump = std::move(dump);
  });
}

}  // namespace ringside::chip_dump
