#include "harness/coverage/drcov.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/bytes.h"
#include "proxy/text.h"

namespace ringside::coverage {
namespace {

/// Some readers take a block's size to be signed.
constexpr std::uint32_t kLargestBlock = INT16_MAX;

struct Entry {
  std::uint32_t offset;
  std::uint16_t size;
  std::uint16_t module;
};

}  // namespace

std::string to_drcov(const Module& module) {
  std::string table;
  std::uint64_t end = module.base;
  for (const auto& [address, size] : module.blocks) {
    if (address >= module.base) {
      const Entry entry{
          address - module.base,
          static_cast<std::uint16_t>(std::min(size, kLargestBlock)), 0};
      table += proxy::as_text(proxy::bytes_of(entry));
      end = std::max(end, std::uint64_t{address} + size);
    }
  }
  // Readers split this line at each comma.
  std::string path = proxy::printable(module.path);
  std::ranges::replace_if(
      path, [](char c) { return c == ',' || c == '\n'; }, '_');
  return fmt::format(
      "DRCOV VERSION: 2\nDRCOV FLAVOR: ringside\n"
      "Module Table: version 2, count 1\n"
      "Columns: id, base, end, entry, path\n"
      "0, {:#018x}, {:#018x}, {:#018x}, {}\nBB Table: {} bbs\n{}",
      module.base, end, 0, path, table.size() / sizeof(Entry), table);
}

}  // namespace ringside::coverage
