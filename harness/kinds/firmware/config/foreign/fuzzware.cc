// Fuzzware's config.yml, as the harness of its emulator reads it.

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "harness/kinds/firmware/config/addresses.h"
#include "harness/kinds/firmware/config/foreign/companion_elf.h"
#include "harness/kinds/firmware/config/foreign/fuzzware_rules.h"
#include "harness/kinds/firmware/config/infer.h"
#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/readers.h"
#include "harness/kinds/firmware/config/regions.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using proxy::excerpt;
using support::Path;

constexpr int kMostIncludes = 64;
/// Fuzzware maps whole pages, and its configs rely on the slack.
constexpr std::uint64_t kPage = 4 * kKiB;
constexpr std::uint32_t kSystemSpace = 0xe0000000;
constexpr std::uint32_t kExceptionReturns = 0xfffff000;

/// Maps merge key by key, and `over` wins everything else.
void merge(YamlNode& base, YamlNode over) {
  if (base.type != YamlNode::Type::kMap || over.type != YamlNode::Type::kMap) {
    base = std::move(over);
    return;
  }
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < base.map.size(); ++i) {
    places.emplace(base.map[i].key.scalar, i);
  }
  for (YamlNode::Entry& entry : over.map) {
    const auto found = places.find(entry.key.scalar);
    if (found == places.end()) {
      base.map.push_back(std::move(entry));
    } else {
      merge(base.map[found->second].value, std::move(entry.value));
    }
  }
}

/// Python's YAML allows 0x2000_0000.
void drop_digit_separators(YamlNode& node) {
  if (node.scalar.starts_with("0x") &&
      node.scalar.find_first_not_of("0123456789abcdefABCDEF_", 2) ==
          std::string::npos) {
    std::erase(node.scalar, '_');
  }
  for (YamlNode& item : node.list) {
    drop_digit_separators(item);
  }
  for (YamlNode::Entry& entry : node.map) {
    drop_digit_separators(entry.key);
    drop_digit_separators(entry.value);
  }
}

/// For "native.return_VALUE", or a shorter spelling. VALUE is in hex, with or
/// without 0x. And for "native.inline_asm_CODE", if that only returns.
std::optional<Hook> native_hook(const YamlNode& handler) {
  const std::string_view name = handler.text();
  const std::size_t mark = name.rfind('_');
  const std::string_view kind = name.substr(0, mark);
  std::string_view digits = name.substr(mark + 1);
  if (kind == "native.inline_asm") {
    return hook_like(proxy::parse_hex_bytes(digits).value_or(proxy::Bytes()));
  }
  if (!kind.starts_with("native.ret")) {
    return std::nullopt;
  }
  digits.remove_prefix(digits.starts_with("0x") ? 2 : 0);
  const auto value = proxy::parse_hex_number(digits);
  if (!value || *value > UINT32_MAX) {
    handler.fail(excerpt(name) + " should end in a 32-bit number, in hex");
  }
  return Hook{.value = static_cast<std::uint32_t>(*value)};
}

class FuzzwareReader {
 public:
  explicit FuzzwareReader(const YamlNode& root)
      : folder_(std::filesystem::absolute(*root.file).parent_path()),
        root_(with_includes(root)) {
    drop_digit_separators(root_);
  }

  Firmware read(const std::optional<std::string>& board) && {
    unhonoured_.all_but(
        root_, "",
        {"include", "memory_map", "symbols", "entry_point", "initial_sp",
         "interrupt_triggers", "handlers", "exit_at", "use_exit_at",
         "mmio_models", "nvic", "limits", "boot"});
    config_.board = board;
    read_symbols();
    read_memory_map();
    if (const YamlNode* entry = root_.find("entry_point")) {
      choices_.entry = names_.code(*entry);
    }
    if (const YamlNode* stack = root_.find("initial_sp")) {
      choices_.initial_sp = names_.address(*stack);
    }
    if (board) {
      config_.regions.clear();
    }
    infer_machine(firmware_, choices_);
    read_exits();
    read_handlers();
    add_default_failures(firmware_);
    read_limits_and_boot();
    if (board) {
      unhonoured_.with_board(root_,
                             {"interrupt_triggers", "mmio_models", "nvic"});
    } else {
      config_.interrupts = read_interrupts(root_, names_, unhonoured_);
      config_.registers = read_models(root_, names_, unhonoured_);
    }
    add_elf_beside(firmware_, folder_);
    return std::move(firmware_);
  }

 private:
  /// "./" is the folder of the file that says so; otherwise the main file's.
  [[nodiscard]] Path file_named(const YamlNode& node) const {
    Path path =
        node.text().starts_with("./") ? node.path() : folder_ / node.text();
    const std::string pattern = path.filename();
    if (pattern.find_first_of("*?") == std::string::npos) {
      return path;
    }
    std::vector<Path> files = support::files_in(path.parent_path());
    std::erase_if(files, [&](const Path& file) {
      return fnmatch(pattern.c_str(), file.filename().c_str(), 0) != 0;
    });
    if (files.size() != 1) {
      node.fail(fmt::format("{} matches {} files, and must match one",
                            excerpt(node.text()), files.size()));
    }
    return files[0];
  }

  YamlNode with_includes(YamlNode file) {
    YamlNode merged{YamlNode::Type::kMap, file.file, file.line};
    std::ignore = file.entries();
    if (const YamlNode* include = file.find("include")) {
      for (const YamlNode& name : include->items()) {
        if (++includes_ > kMostIncludes) {
          name.fail("too many includes; do the files include each other?");
        }
        merge(merged, with_includes(target::read_yaml(name.path())));
      }
    }
    if (file.type == YamlNode::Type::kMap) {
      merge(merged, std::move(file));
    }
    return merged;
  }

  /// Returns whether the region holds a file.
  bool read_file_of(const YamlNode& node, const Range& range) {
    const YamlNode* file = node.find("file");
    if (file == nullptr) {
      return false;
    }
    const YamlNode* into_region = node.find("load_offset");
    const std::uint64_t skipped =
        into_region != nullptr ? into_region->number(0, range.size - 1) : 0;
    image::Placement placement;
    placement.address = range.start + skipped;
    placement.size = std::min<std::uint64_t>(range.size - skipped, UINT32_MAX);
    if (const YamlNode* into_file = node.find("file_offset")) {
      placement.offset = into_file->word();
    }
    if (const YamlNode* size = node.find("file_size")) {
      placement.size =
          std::min<std::uint64_t>(size->number(1, UINT32_MAX), *placement.size);
    }
    firmware_.sources.images.push_back({file_named(*file), placement});
    const YamlNode* is_entry = node.find("is_entry");
    const YamlNode* offset = node.find("ivt_offset");
    const std::uint32_t table =
        range.start + (offset != nullptr ? offset->word() : 0);
    // The one that says so, or else the lowest.
    if (is_entry != nullptr && is_entry->boolean()) {
      choices_.vector_table = table;
      has_entry_region_ = true;
    } else if (is_entry == nullptr && !has_entry_region_) {
      choices_.vector_table =
          std::min(table, choices_.vector_table.value_or(table));
    }
    return true;
  }

  [[nodiscard]] Range range_of(const YamlNode& region) const {
    const YamlNode& base = region.at("base_addr");
    const std::uint32_t start = proxy::parse_number(base.text())
                                    ? base.number(0, UINT32_MAX)
                                    : names_.code(base);
    const YamlNode* file = region.find("file");
    if (region.find("size") != nullptr || file == nullptr) {
      return {start, region.at("size").number(1, kAddressSpace - start)};
    }
    const std::uint64_t size =
        support::read_file(file_named(*file), image::kMaxFileBytes).size();
    if (size == 0 || size > kAddressSpace - start) {
      file->fail("the file is empty, or passes the end of the address space");
    }
    // A load_offset takes from this, and Fuzzware rounds it up first.
    return {start, region.find("load_offset") == nullptr
                       ? size
                       : std::min(rounded_out({0, size}, kPage).size,
                                  kAddressSpace - start)};
  }

  std::optional<Region> read_region(const YamlNode& name,
                                    const YamlNode& node) {
    unhonoured_.all_but(
        node, "memory_map.*.",
        {"base_addr", "size", "permissions", "file", "is_entry", "ivt_offset",
         "load_offset", "file_offset", "file_size", "overlay"});
    Region region{.name = proxy::printable(name.text())};
    region.range = range_of(node);
    if (const YamlNode* overlay = node.find("overlay");
        overlay != nullptr && overlay->boolean()) {
      unhonoured_.add(name, "memory_map." + name.text(),
                      "regions cannot be overlaid");
      return std::nullopt;
    }
    // Fuzzware maps this to see exception returns, which the CPU does here.
    if (region.range.start >= kExceptionReturns) {
      return std::nullopt;
    }
    const YamlNode* given = node.find("permissions");
    const std::string permissions =
        given != nullptr ? proxy::to_lower(given->text()) : "rwx";
    if (permissions.find_first_not_of("rwx-") != std::string::npos) {
      given->fail("permissions are written like 'r-x', not " +
                  excerpt(permissions));
    }
    region.writable = permissions.find('w') != std::string::npos;
    region.executable = permissions.find('x') != std::string::npos;
    if (read_file_of(node, region.range)) {
      region.kind = Region::Kind::kFlash;
    } else if (proxy::to_lower(region.name).starts_with("mmio") ||
               region.range.start >= kSystemSpace) {
      region.kind = Region::Kind::kPeripheral;
      region.executable = false;
    }
    return region;
  }

  void read_memory_map() {
    std::vector<Region> exact;
    for (const auto& [name, node] : root_.at("memory_map").entries()) {
      const std::optional<Region> region = read_region(name, node);
      if (!region) {
        continue;
      }
      for (const Region& other : exact) {
        if (overlap(other.range, region->range)) {
          name.fail(fmt::format("region {} ({}) overlaps region {} ({})",
                                excerpt(region->name),
                                range_text(region->range), excerpt(other.name),
                                range_text(other.range)));
        }
      }
      if (exact.size() == kMaxRegions) {
        name.fail(
            fmt::format("too many regions: the limit is {}", kMaxRegions));
      }
      exact.push_back(*region);
    }
    // Each grows to the end of its page, or to its neighbour.
    for (Region region : exact) {
      std::uint64_t end = end_of(rounded_out(region.range, kPage));
      for (const Region& other : exact) {
        if (other.range.start > region.range.start) {
          end = std::min<std::uint64_t>(end, other.range.start);
        }
      }
      region.range.size = end - region.range.start;
      region.range = rounded_out(region.range, kKiB);
      add_where_free(config_.regions, region);
    }
    load_region_files(firmware_, root_.at("memory_map"));
    // Again, since only the image tells which of them are functions.
    add_symbols(firmware_.image, firmware_.sources.symbols);
  }

  void read_symbols() {
    if (const YamlNode* symbols = root_.find("symbols")) {
      // Dumps of symbol tables may give an address twice.
      for (const auto& [address, name] : symbols->type == YamlNode::Type::kMap
                                             ? symbols->map
                                             : symbols->entries()) {
        if (!name.scalar.empty()) {
          firmware_.sources.symbols.push_back({name.scalar, address.word()});
        }
      }
    }
    add_symbols(firmware_.image, firmware_.sources.symbols);
  }

  /// Shared configs name functions that a given image may lack.
  void place_hook(const std::string& section, const YamlNode& name,
                  const YamlNode* at, Hook hook) {
    const YamlNode& place = at != nullptr ? *at : name;
    const std::string key = section + "." + name.text();
    if (!names_.knows(place)) {
      unhonoured_.add(place, key, "there is no such symbol");
      return;
    }
    hook.name = proxy::printable(name.text());
    hook.address = names_.code(place);
    add_hook(config_, std::move(hook), name, key, unhonoured_);
  }

  void read_exits() {
    if (const YamlNode* use = root_.find("use_exit_at");
        use != nullptr && !use->boolean()) {
      return;
    }
    for (const auto& [name, at] : root_.entries_of("exit_at")) {
      place_hook("exit_at", name,
                 at.type == YamlNode::Type::kNull ? nullptr : &at,
                 {.action = Hook::Action::kExit});
    }
  }

  void read_handlers() {
    for (const auto& [name, node] : root_.entries_of("handlers")) {
      const YamlNode* handler = &node;
      if (node.type != YamlNode::Type::kScalar) {
        unhonoured_.all_but(node, "handlers.*.",
                            {"addr", "handler", "do_return"});
        handler = node.find("handler");
      }
      const std::string code = handler != nullptr ? handler->text() : "";
      const YamlNode* do_return = node.find("do_return");
      bool returns = do_return == nullptr || do_return->boolean();
      const std::optional<Hook> native =
          handler != nullptr ? native_hook(*handler) : std::nullopt;
      if (native) {
        returns = true;
      } else if (!code.empty()) {
        returns = returns && !code.starts_with("native.");
        unhonoured_.add(
            *handler, "handlers." + name.text() + ".handler",
            returns ? "the function only returns" : "the function runs");
      }
      if (returns) {
        place_hook("handlers", name, node.find("addr"),
                   native.value_or(Hook()));
      }
    }
  }

  void read_limits_and_boot() {
    if (const YamlNode* limits = root_.find("limits")) {
      read_limits(*limits, "translation_blocks", config_, unhonoured_);
    }
    if (const YamlNode* boot = root_.find("boot")) {
      unhonoured_.all_but(*boot, "boot.", {"target"});
      if (const YamlNode* target = boot->find("target")) {
        config_.snapshot_at = names_.code(*target);
      }
    }
  }

  Path folder_;
  int includes_ = 0;
  bool has_entry_region_ = false;
  YamlNode root_;
  Firmware firmware_;
  Config& config_ = firmware_.config;
  /// Fuzzware runs every image on an M4.
  Choices choices_{.core = Core::kM4, .infer_regions = false};
  Svd no_svd_;
  Addresses names_{firmware_.image, no_svd_};
  Unhonoured unhonoured_{firmware_.warnings};
};

}  // namespace

bool is_fuzzware_config(const YamlNode& root) {
  return root.find("ringside") == nullptr &&
         (root.find("memory_map") != nullptr ||
          root.find("include") != nullptr);
}

Firmware read_fuzzware_config(const YamlNode& root,
                              const std::optional<std::string>& board) {
  return FuzzwareReader(root).read(board);
}

}  // namespace ringside::firmware_config
