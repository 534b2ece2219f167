// Hoedur's config.yml, as EmulatorTargetConfig in its source defines it.

#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/firmware/config/foreign/common.h"
#include "harness/kinds/firmware/config/foreign/companion_elf.h"
#include "harness/kinds/firmware/config/foreign/hoedur_models.h"
#include "harness/kinds/firmware/config/foreign/hoedur_script.h"
#include "harness/kinds/firmware/config/infer.h"
#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/readers.h"
#include "harness/kinds/firmware/config/regions.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

constexpr std::string_view kTypes[] = {"ram", "rom", "mmio", "dma"};
enum : std::size_t { kRamType, kRomType, kMmioType, kDmaType };

constexpr std::string_view kHoedurModes[] = {"disabled", "round-robin",
                                             "fuzzed"};
enum : std::size_t { kDisabledMode, kRoundRobinMode, kFuzzedMode };

constexpr std::uint8_t kWaitForInterrupt[] = {0x30, 0xbf};

std::uint64_t number_or(const YamlNode& node, std::string_view key,
                        std::uint64_t most, std::uint64_t otherwise) {
  const YamlNode* value = node.find(key);
  return value != nullptr ? value->number(0, most) : otherwise;
}

/// The list under either key. Hoedur writes an exception's number negative.
std::vector<std::uint16_t> exceptions_in(const YamlNode& node,
                                         std::string_view key,
                                         std::string_view older_key) {
  std::vector<std::uint16_t> numbers;
  for (YamlNode item :
       node.items_of(node.find(key) != nullptr ? key : older_key)) {
    item.scalar.erase(0, item.text().starts_with('-') ? 1 : 0);
    numbers.push_back(item.number(kNmi, kLastException));
  }
  return numbers;
}

class HoedurReader {
 public:
  explicit HoedurReader(const YamlNode& root) : root_(root) {}

  Firmware read(const std::optional<std::string>& board) && {
    // The debug hooks only print.
    unhonoured_.all_but(
        root_, "",
        {"cpu", "board", "limits", "interrupt", "memory_maps", "mmio_models",
         "exit_hooks", "debug_hooks", "symbols", "script"});
    config_.board = board;
    read_memory_maps();
    read_symbols();
    read_machine();
    if (board) {
      unhonoured_.with_board(root_, {"interrupt", "mmio_models"});
    } else {
      read_interrupts();
      config_.registers = read_hoedur_models(root_, unhonoured_);
    }
    read_exits();
    read_script();
    add_default_failures(firmware_);
    if (const YamlNode* limits = root_.find("limits")) {
      read_limits(*limits, "basic_blocks", config_, unhonoured_);
    }
    if (root_.find("symbols") == nullptr) {
      add_elf_beside(firmware_,
                     std::filesystem::absolute(*root_.file).parent_path());
    }
    return std::move(firmware_);
  }

 private:
  /// `offset` is into the region, and `seek` into the file.
  void read_file(const YamlNode& file, const Range& range) {
    unhonoured_.all_but(file, "memory_maps.*.file.",
                        {"path", "offset", "seek", "length"});
    const std::uint64_t offset = number_or(file, "offset", range.size - 1, 0);
    image::Placement placement;
    placement.address = range.start + offset;
    placement.offset = number_or(file, "seek", UINT32_MAX, 0);
    placement.size = std::min(
        range.size - offset, number_or(file, "length", UINT32_MAX, UINT32_MAX));
    if (placement.size != 0) {
      firmware_.sources.images.push_back({file.at("path").path(), placement});
    }
  }

  Region read_region(const YamlNode& node, std::size_t type) {
    Region region{.writable = type != kRomType, .executable = type == kRomType};
    region.range.start = node.at("address").number(0, UINT32_MAX);
    region.range.size =
        node.at("size").number(1, kAddressSpace - region.range.start);
    const YamlNode* name = node.find("name");
    region.name = name != nullptr ? proxy::printable(name->text())
                                  : fmt::format("{}_{:08x}", kTypes[type],
                                                region.range.start);
    const YamlNode* file = node.find("file");
    if (type == kMmioType || type == kDmaType) {
      region.kind = Region::Kind::kPeripheral;
      if (file != nullptr) {
        file->fail("only a region of type ram or rom can hold a file");
      }
      return region;
    }
    if (const YamlNode* permission = node.find("permission")) {
      unhonoured_.all_but(*permission, "memory_maps.*.permission.",
                          {"executable"});
      // An exception to "no" is a part that does run code.
      region.executable = permission->at("executable").boolean() ||
                          !permission->items_of("except").empty();
    }
    if (file != nullptr) {
      read_file(*file, region.range);
      // ROM with no file stays RAM that cannot be written, and so reads zero.
      region.kind =
          type == kRomType ? Region::Kind::kFlash : Region::Kind::kRam;
    }
    return region;
  }

  Region read_alias(const YamlNode& node, const Region& of) {
    unhonoured_.all_but(node, "memory_maps.*.alias.*.",
                        {"name", "address", "offset", "size"});
    const std::uint64_t offset =
        number_or(node, "offset", of.range.size - 1, 0);
    const std::uint64_t rest = of.range.size - offset;
    Region alias = of;
    alias.range.start = node.at("address").number(0, UINT32_MAX);
    alias.range.size = number_or(node, "size", rest, rest);
    const YamlNode* name = node.find("name");
    alias.name = name != nullptr
                     ? proxy::printable(name->text())
                     : fmt::format("alias_{:08x}", alias.range.start);
    // Peripherals keep nothing that a second view could share.
    if (is_memory(of)) {
      alias.kind = Region::Kind::kAlias;
      alias.alias_of = of.range.start + offset;
    }
    return alias;
  }

  void read_memory_maps() {
    const YamlNode& maps = root_.at("memory_maps");
    if (maps.items().size() > kMaxRegions) {
      maps.fail(fmt::format("too many regions: the limit is {}", kMaxRegions));
    }
    std::vector<Region> regions;
    for (const YamlNode& node : maps.items()) {
      unhonoured_.all_but(
          node, "memory_maps.*.",
          {"name", "address", "size", "type", "file", "permission", "alias"});
      const std::size_t type = node.at("type").one_of(kTypes);
      Region region = read_region(node, type);
      const Range whole = rounded_out(region.range, kKiB);
      if (type == kDmaType && whole != region.range) {
        unhonoured_.add(node, "memory_maps." + region.name,
                        "a region is whole KiB; DMA is found without it");
        continue;
      }
      region.range = whole;
      regions.push_back(region);
      for (const YamlNode& alias : node.items_of("alias")) {
        config_.regions.push_back(read_alias(alias, region));
        if (const Range& range = config_.regions.back().range;
            range.size == 0 || end_of(range) > kAddressSpace ||
            config_.regions.size() > kMaxRegions) {
          alias.fail(
              "this alias is empty, passes the end of the address space, or "
              "is one too many");
        }
      }
    }
    // Where two overlap, the later one is seen.
    for (std::size_t i = regions.size(); i-- > 0;) {
      add_where_free(config_.regions, regions[i]);
    }
    load_region_files(firmware_, maps);
  }

  void read_symbols() {
    for (const YamlNode& elf : root_.items_of("symbols")) {
      if (std::error_code ignored; exists(elf.path(), ignored)) {
        add_named_elf(firmware_, elf.path());
      } else {
        unhonoured_.add(elf, "symbols." + elf.text(), "there is no such file");
      }
    }
  }

  void read_machine() {
    Choices choices;
    choices.infer_regions = false;
    const YamlNode* cpu = root_.find("cpu");
    choices.core = cpu != nullptr ? static_cast<Core>(cpu->one_of(kNames<Core>))
                                  : Core::kM4;
    std::uint32_t table = 0;
    if (const YamlNode* board = root_.find("board")) {
      unhonoured_.all_but(*board, "board.",
                          {"init_nsvtor", "init_svtor", "num_irq", "systick"});
      table = number_or(*board, "init_svtor", UINT32_MAX,
                        number_or(*board, "init_nsvtor", UINT32_MAX, 0));
      const YamlNode* systick = board->find("systick");
      has_systick_ = systick == nullptr || systick->boolean();
    }
    if (const Region* region = region_at(config_.regions, table);
        region != nullptr && region->kind == Region::Kind::kAlias) {
      table += region->alias_of - region->range.start;
    }
    if (table != 0 || firmware_.image.contains(0)) {
      choices.vector_table = table;
    }
    if (config_.board) {
      config_.regions.clear();
    }
    infer_machine(firmware_, choices);
  }

  /// Each function of that name, as static ones may share it, or the address.
  std::vector<std::uint32_t> places(const YamlNode& name,
                                    const std::string& key) {
    if (proxy::parse_number(name.text())) {
      return {name.word() & ~1U};
    }
    std::vector<std::uint32_t> found;
    for (const image::Symbol& symbol :
         firmware_.image.symbols.named(name.text())) {
      found.push_back(symbol.address & ~1U);
    }
    if (found.empty()) {
      unhonoured_.add(name, key + name.text(), "there is no such symbol");
    }
    return found;
  }

  /// {pc: ADDRESS} or {symbol: NAME, offset: BYTES}.
  std::vector<std::uint32_t> places_of(const YamlNode& hook,
                                       const std::string& key) {
    unhonoured_.all_but(hook, key + "*.", {"name", "pc", "symbol", "offset"});
    if (const YamlNode* pc = hook.find("pc")) {
      return {pc->word() & ~1U};
    }
    std::vector<std::uint32_t> found = places(hook.at("symbol"), key);
    for (std::uint32_t& address : found) {
      address = (address + number_or(hook, "offset", UINT32_MAX, 0)) & ~1U;
    }
    return found;
  }

  void read_triggers(const YamlNode& trigger) {
    InterruptRules& rules = config_.interrupts;
    unhonoured_.all_but(trigger, "interrupt.trigger.",
                        {"on-infinite-sleep", "interval", "custom"});
    if (const YamlNode* asleep = trigger.find("on-infinite-sleep");
        asleep != nullptr && !asleep->boolean()) {
      unhonoured_.add(*asleep, "interrupt.trigger.on-infinite-sleep",
                      "an interrupt also comes when the firmware sleeps");
    }
    if (const YamlNode* interval = trigger.find("interval")) {
      if (proxy::parse_number(interval->text())) {
        rules.interval = interval->number(0, UINT32_MAX);
      } else if (!interval->boolean()) {
        rules.interval = 0;
      }
    }
    for (const YamlNode& custom : trigger.items_of("custom")) {
      for (const std::uint32_t address :
           places_of(custom, "interrupt.trigger.custom.")) {
        rules.triggers.push_back({address});
      }
    }
  }

  void read_interrupts() {
    InterruptRules& rules = config_.interrupts;
    const YamlNode none;
    const YamlNode* given = root_.find("interrupt");
    const YamlNode& node = given != nullptr ? *given : none;
    unhonoured_.all_but(node, "interrupt.",
                        {"mode", "trigger", "allowlist", "whitelist",
                         "blocklist", "blacklist"});
    const YamlNode* named = node.find("mode");
    const std::size_t mode =
        named != nullptr ? named->one_of(kHoedurModes) : kRoundRobinMode;
    rules.round_robin = mode != kFuzzedMode;
    if (const YamlNode* trigger = node.find("trigger")) {
      read_triggers(*trigger);
    }
    // Hoedur's lists are of external interrupts. SysTick runs by itself.
    rules.never = exceptions_in(node, "blocklist", "blacklist");
    std::erase(rules.never, kSysTick);
    if (mode != kDisabledMode) {
      rules.only = exceptions_in(node, "allowlist", "whitelist");
      std::erase(rules.only, kSysTick);
    }
    if (mode == kDisabledMode || node.find("allowlist") != nullptr ||
        node.find("whitelist") != nullptr) {
      rules.only.push_back(kSysTick);
    }
    if (!has_systick_) {
      rules.never.push_back(kSysTick);
    }
  }

  void read_exits() {
    for (const YamlNode& node : root_.items_of("exit_hooks")) {
      const YamlNode* name = node.find("name");
      name = name != nullptr ? name : node.find("symbol");
      for (const std::uint32_t address : places_of(node, "exit_hooks.")) {
        const std::string text = name != nullptr
                                     ? proxy::printable(name->text())
                                     : fmt::format("exit_{:08x}", address);
        add_hook(config_, {text, address, Hook::Action::kExit}, node,
                 "exit_hooks." + text, unhonoured_);
      }
    }
  }

  void add_patch(const YamlNode& script, const HoedurScript::Patch& patch) {
    const YamlNode place{YamlNode::Type::kScalar, script.file, script.line,
                         patch.place};
    const bool is_address = proxy::parse_number(patch.place).has_value();
    const std::string name = is_address
                                 ? fmt::format("patch_{:08x}", place.word())
                                 : proxy::printable(patch.place);
    const proxy::ByteView code = patch.code;
    const bool waits =
        code.size() > 2 && std::ranges::equal(code.first(2), kWaitForInterrupt);
    std::optional<Hook> hook = hook_like(code.subspan(waits ? 2 : 0));
    if (!hook) {
      unhonoured_.add(script, "script." + name,
                      "only a patch that returns is made");
      return;
    }
    hook->name = name;
    for (const std::uint32_t address : places(place, "script.")) {
      hook->address = address;
      add_hook(config_, *hook, script, "script." + name, unhonoured_);
      if (waits && !config_.board) {
        config_.interrupts.triggers.push_back({address});
      }
    }
  }

  void read_script() {
    const YamlNode* node = root_.find("script");
    if (node == nullptr) {
      return;
    }
    const HoedurScript script = parse_hoedur_script(node->text());
    for (const HoedurScript::Patch& patch : script.patches) {
      add_patch(*node, patch);
    }
    if (script.unknown) {
      unhonoured_.add(*node, "script",
                      "only its patches are made, and not " +
                          proxy::excerpt(*script.unknown));
    }
  }

  const YamlNode& root_;
  Firmware firmware_;
  Config& config_ = firmware_.config;
  Unhonoured unhonoured_{firmware_.warnings};
  bool has_systick_ = true;
};

}  // namespace

bool is_hoedur_config(const YamlNode& root) {
  return root.find("ringside") == nullptr &&
         root.find("memory_maps") != nullptr;
}

Firmware read_hoedur_config(const YamlNode& root,
                            const std::optional<std::string>& board) {
  return HoedurReader(root).read(board);
}

}  // namespace ringside::firmware_config
