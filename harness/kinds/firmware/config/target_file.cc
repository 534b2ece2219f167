#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/kinds/firmware/config/addresses.h"
#include "harness/kinds/firmware/config/calls.h"
#include "harness/kinds/firmware/config/families.h"
#include "harness/kinds/firmware/config/infer.h"
#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/readers.h"
#include "harness/kinds/firmware/config/regions.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using proxy::excerpt;

constexpr std::size_t kMaxCaptureBytes = 1 << 20;

/// A board has its own core, memory and devices.
constexpr std::string_view kUnusedWithBoard[] = {
    "core",          "regions",
    "extra_regions", "registers",
    "untrusted",     "reset_values",
    "console",       "interrupts",
    "dma",           "ring",
    "family",        "priority_bits",
    "mpu_regions",   "same_value_stores",
    "adjustable",
};

template <typename Enum>
Enum choice(const YamlNode& node) {
  return static_cast<Enum>(node.one_of(kNames<Enum>));
}

void check_heading(const target::TargetFile& file) {
  const YamlNode& root = file.document.value();
  // First, because a newer format's keys would look like misspellings.
  if (const YamlNode* kind = file.kind()) {
    constexpr std::string_view kKinds[] = {"firmware"};
    std::ignore = kind->one_of(kKinds);
  }
  root.allow_keys({"ringside",
                   "kind",
                   "image",
                   "board",
                   "family",
                   "core",
                   "priority_bits",
                   "mpu_regions",
                   "semihosting",
                   "same_value_stores",
                   "adjustable",
                   "svd",
                   "symbols",
                   "regions",
                   "extra_regions",
                   "vector_table",
                   "entry",
                   "initial_sp",
                   "stack_limit",
                   "snapshot_at",
                   "skip",
                   "stub",
                   "exit",
                   "fail",
                   "default_failures",
                   "registers",
                   "untrusted",
                   "reset_values",
                   "console",
                   "dma",
                   "ring",
                   "function",
                   "inject",
                   "dump",
                   "interrupts",
                   "limits"});
  if (root.find("kind") == nullptr) {
    root.fail("a target file begins with 'ringside: 1' and 'kind: firmware'");
  }
}

image::ImageFile image_file(const YamlNode& node) {
  if (node.type != YamlNode::Type::kMap) {
    return {node.path()};
  }
  node.allow_keys({"file", "address", "offset", "size"});
  image::ImageFile file{node.at("file").path()};
  if (const YamlNode* address = node.find("address")) {
    file.placement.address = address->number(0, UINT32_MAX);
  }
  if (const YamlNode* offset = node.find("offset")) {
    file.placement.offset = offset->number(0, UINT32_MAX);
  }
  if (const YamlNode* size = node.find("size")) {
    file.placement.size = size->number(1, UINT32_MAX);
  }
  return file;
}

chip_dump::Files dump_files(const YamlNode& node) {
  if (node.type != YamlNode::Type::kMap) {
    return {node.path()};
  }
  node.allow_keys({"file", "registers", "address"});
  const YamlNode* address = node.find("address");
  return {node.at("file").path(), node.at("registers").path(),
          address != nullptr ? std::optional(address->word()) : std::nullopt};
}

const Family* family_in(const YamlNode& node) {
  std::vector<std::string_view> names = {"none"};
  for (const Family& family : families()) {
    names.push_back(family.name);
  }
  return family_named(names[node.one_of(names)]);
}

class TargetReader {
 public:
  explicit TargetReader(const YamlNode& root) : root_(root) {}

  Firmware read(const std::optional<std::string>& board, std::size_t rank) && {
    config_.board = board;
    if (const YamlNode* named = root_.find("board");
        named != nullptr && !board) {
      config_.board = proxy::printable(named->text());
    }
    read_image(rank);
    read_svd();
    infer_machine(firmware_, read_choices());
    read_hooks();
    read_limits();
    if (const YamlNode* node = root_.find("snapshot_at")) {
      config_.snapshot_at = code(*node);
    }
    if (config_.board) {
      warn_of_unused_keys();
    } else {
      read_peripherals();
      read_dma();
      read_ring();
      read_interrupts();
      read_adjustable();
    }
    if (const YamlNode* node = root_.find("inject")) {
      set_inject(config_, names_, *node);
    }
    if (const YamlNode* node = root_.find("function")) {
      set_function(config_, names_, *node);
    }
    if (const YamlNode* node = root_.find("dump")) {
      chip_dump::attach(firmware_, dump_files(*node));
    }
    return std::move(firmware_);
  }

 private:
  [[nodiscard]] std::optional<std::uint32_t> address(
      std::string_view key) const {
    const YamlNode* node = root_.find(key);
    return node != nullptr ? std::optional(names_.address(*node))
                           : std::nullopt;
  }

  /// A hook where no code can run would silently do nothing.
  [[nodiscard]] std::uint32_t code(const YamlNode& node) {
    const std::uint32_t at = names_.code(node);
    const Region* region = region_at(config_.regions, at);
    if (!config_.board && (region == nullptr || !region->executable)) {
      firmware_.warnings.push_back(
          node.remark(fmt::format("{:#010x} is in no executable region", at)));
    }
    return at;
  }

  /// Likewise a rule for a register that is not one.
  [[nodiscard]] std::uint32_t peripheral(const YamlNode& node,
                                         std::uint32_t at) {
    const Region* region = region_at(config_.regions, at);
    if (region == nullptr || region->kind != Region::Kind::kPeripheral) {
      firmware_.warnings.push_back(node.remark(fmt::format(
          "{:#010x} is in no peripheral region, so this has no effect", at)));
    }
    return at;
  }

  void read_image(std::size_t rank) {
    Sources& sources = firmware_.sources;
    for (const YamlNode& node : root_.at("image").items()) {
      sources.images.push_back(image_file(node));
    }
    if (sources.images.empty()) {
      root_.at("image").fail("'image' names no file");
    }
    const std::vector<image::ImageFile> given = sources.images;
    firmware_.image = image::load_images(sources.images, rank);
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (given[i].placement != sources.images[i].placement) {
        firmware_.reasons.keys["image"] = kWhyLoadAddress;
      }
    }
    for (const auto& [name, values] : root_.entries_of("symbols")) {
      for (const YamlNode& value : values.items()) {
        sources.symbols.push_back({name.text(), value.word()});
      }
    }
    add_symbols(firmware_.image, sources.symbols);
  }

  void read_svd() {
    const YamlNode* node = root_.find("svd");
    if (node == nullptr) {
      return;
    }
    const support::Path path = node->path();
    svd_ = proxy::parsing(path, [&] {
      return parse_svd(support::read_file(path, kMaxSvdBytes));
    });
    firmware_.sources.svd = path;
    for (const Svd::Register& described : svd_.registers) {
      const std::uint32_t at = described.range.start;
      if (firmware_.register_names.emplace(at, described.name).second &&
          described.reset_value != 0) {
        firmware_.sources.svd_reset_values[at] = described.reset_value;
      }
    }
  }

  [[nodiscard]] Region region(const YamlNode& node) const {
    node.allow_keys(
        {"name", "kind", "start", "size", "writable", "executable", "of"});
    Region region;
    region.kind = choice<Region::Kind>(node.at("kind"));
    region.range = {names_.address(node.at("start")),
                    node.at("size").number(1, kAddressSpace)};
    const YamlNode* name = node.find("name");
    region.name = name != nullptr ? proxy::printable(name->text())
                                  : std::string(name_of(region.kind));
    const bool is_alias = region.kind == Region::Kind::kAlias;
    const bool is_code = is_alias || region.kind == Region::Kind::kFlash;
    const YamlNode* writable = node.find("writable");
    const YamlNode* executable = node.find("executable");
    region.writable = writable != nullptr
                          ? writable->boolean()
                          : !is_code && region.kind != Region::Kind::kRom;
    region.executable = executable != nullptr ? executable->boolean() : is_code;
    if (is_alias) {
      region.alias_of = names_.address(node.at("of"));
    } else if (const YamlNode* of = node.find("of")) {
      of->fail("only a region of kind 'alias' has 'of'");
    }
    return region;
  }

  void read_regions(bool more_will_be_inferred) {
    std::vector<const YamlNode*> nodes;
    for (const char* key : {"regions", "extra_regions"}) {
      for (const YamlNode& node : root_.items_of(key)) {
        nodes.push_back(&node);
        config_.regions.push_back(region(node));
      }
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      std::vector<Region> regions = config_.regions;
      // What an alias shows may be among the regions still to come.
      if (more_will_be_inferred && regions[i].kind == Region::Kind::kAlias) {
        regions[i].kind = Region::Kind::kPeripheral;
      }
      if (const auto problem = region_problem(regions, i)) {
        nodes[i]->fail(*problem);
      }
    }
  }

  /// From the key, or else from the SVD file. 0 if neither says.
  std::uint32_t count(const char* key, std::optional<std::uint32_t> described,
                      std::uint32_t least, std::uint32_t most) {
    if (const YamlNode* node = root_.find(key)) {
      return node->number(least, most);
    }
    if (!described || *described < least || *described > most) {
      return 0;
    }
    firmware_.reasons.keys[key] = "From the SVD file.";
    return *described;
  }

  void read_adjustable() {
    std::set<std::string_view>& keys = firmware_.adjustable;
    if (const YamlNode* node = root_.find("adjustable")) {
      keys.clear();
      for (const YamlNode& key : node->items()) {
        keys.insert(kAdjustableKeys[key.one_of(kAdjustableKeys)]);
      }
    } else {
      std::erase_if(keys, [&](std::string_view key) {
        return root_.find(key) != nullptr;
      });
    }
  }

  Choices read_choices() {
    Choices choices{.vector_table = address("vector_table"),
                    .entry = address("entry"),
                    .initial_sp = address("initial_sp")};
    if (const YamlNode* limit = root_.find("stack_limit")) {
      choices.infer_stack_limit = false;
      if (limit->text() != "none") {
        config_.stack_limit = names_.address(*limit);
      }
    }
    if (const YamlNode* node = root_.find("semihosting")) {
      choices.semihosting = node->boolean();
    }
    if (config_.board) {
      return choices;
    }
    if (const YamlNode* node = root_.find("family")) {
      choices.family = family_in(*node);
    }
    if (const YamlNode* node = root_.find("same_value_stores")) {
      config_.same_value_stores = node->boolean();
    }
    config_.priority_bits = count("priority_bits", svd_.priority_bits,
                                  kFewestPriorityBits, kMostPriorityBits);
    config_.mpu_regions =
        count("mpu_regions", svd_.mpu_regions, 1, kMostMpuRegions);
    if (const YamlNode* core = root_.find("core")) {
      choices.core = choice<Core>(*core);
    } else if (svd_.core) {
      // Vendors' files often call an M0+ an M0.
      choices.core = svd_.core == Core::kM0 ? Core::kM0Plus : svd_.core;
      firmware_.reasons.keys["core"] = "From the SVD file.";
    }
    choices.infer_regions = root_.find("regions") == nullptr;
    read_regions(choices.infer_regions);
    for (const Svd::Peripheral& described : svd_.peripherals) {
      for (const Range& block : described.blocks) {
        choices.svd_peripherals.push_back(rounded_out(block, kKiB));
      }
    }
    choices.svd_peripherals = joined(std::move(choices.svd_peripherals), 0);
    return choices;
  }

  void add_hook(const YamlNode& node, Hook::Action action, bool has_value) {
    const bool is_map = has_value || node.type == YamlNode::Type::kMap;
    if (has_value) {
      node.allow_keys({"at", "returns", "name"});
    } else if (is_map) {
      node.allow_keys({"at", "name"});
    }
    const YamlNode& at = is_map ? node.at("at") : node;
    const YamlNode* name = node.find("name");
    Hook hook{proxy::printable((name != nullptr ? *name : at).text()), code(at),
              action};
    if (has_value) {
      hook.value = node.at("returns").word();
    }
    for (const Hook& other : config_.hooks) {
      if (other.address == hook.address) {
        at.fail(
            fmt::format("{} and {} are the same place, {:#010x}, which can "
                        "have only one action",
                        excerpt(hook.name), excerpt(other.name), hook.address));
      }
    }
    config_.hooks.push_back(std::move(hook));
  }

  void read_hooks() {
    constexpr std::pair<std::string_view, Hook::Action> kKeys[] = {
        {"skip", Hook::Action::kReturn},
        {"stub", Hook::Action::kReturn},
        {"exit", Hook::Action::kExit},
        {"fail", Hook::Action::kFail},
    };
    for (const auto& [key, action] : kKeys) {
      for (const YamlNode& node : root_.items_of(key)) {
        add_hook(node, action, key == "stub");
      }
    }
    const YamlNode* defaults = root_.find("default_failures");
    if (defaults == nullptr || defaults->boolean()) {
      add_default_failures(firmware_);
    }
  }

  void read_register(const YamlNode& node) {
    node.allow_keys(
        {"at", "pc", "fixed", "passthrough", "bits", "one_of", "captured"});
    RegisterRule rule;
    rule.address = peripheral(node, names_.address(node.at("at")));
    if (const YamlNode* pc = node.find("pc")) {
      rule.pc = code(*pc);
    }
    std::vector<const YamlNode*> answers;
    for (const std::string_view key : kNames<RegisterRule::Kind>) {
      if (const YamlNode* answer = node.find(key)) {
        answers.push_back(answer);
        rule.kind = *from_name<RegisterRule::Kind>(key);
      }
    }
    if (answers.size() != 1) {
      node.fail(
          "a register needs exactly one of fixed, passthrough, bits, "
          "one_of and captured");
    }
    const YamlNode& answer = *answers[0];
    if (rule.kind == RegisterRule::Kind::kCaptured) {
      rule.captured = support::read_file(answer.path(), kMaxCaptureBytes);
      firmware_.sources.captures[config_.registers.size()] = answer.path();
    } else if (rule.kind != RegisterRule::Kind::kOneOf) {
      rule.values = {answer.word()};
    } else if (answer.items().empty()) {
      answer.fail("'one_of' needs at least one value");
    } else {
      for (const YamlNode& value : answer.items()) {
        rule.values.push_back(value.word());
      }
    }
    if (!ruled_.emplace(rule.address, rule.pc).second) {
      node.fail(
          fmt::format("a second rule for register {:#010x}", rule.address));
    }
    config_.registers.push_back(std::move(rule));
  }

  void read_peripherals() {
    for (const YamlNode& node : root_.items_of("registers")) {
      read_register(node);
    }
    for (const YamlNode& node : root_.items_of("untrusted")) {
      for (const Range& range : names_.ranges(node)) {
        config_.untrusted.push_back(
            {peripheral(node, range.start), range.size});
      }
    }
    config_.reset_values = firmware_.sources.svd_reset_values;
    for (const auto& [at, value] : root_.entries_of("reset_values")) {
      config_.reset_values[peripheral(at, names_.address(at))] = value.word();
    }
    if (const YamlNode* node = root_.find("console")) {
      config_.console = peripheral(*node, names_.address(*node));
    }
  }

  void read_dma() {
    const YamlNode* node = root_.find("dma");
    if (node == nullptr) {
      return;
    }
    auto& registers = config_.dma.emplace();
    if (node->type == YamlNode::Type::kScalar && node->text() == "none") {
      return;
    }
    for (const YamlNode& item : node->items()) {
      const bool has_size = item.type != YamlNode::Type::kScalar;
      const YamlNode& name = has_size ? item.at("at") : item;
      registers.push_back(peripheral(name, names_.address(name)));
      if (has_size) {
        item.allow_keys({"at", "size"});
        const std::uint32_t size = item.at("size").word();
        if (size == 0 || size > kLongestTransfer) {
          item.at("size").fail(
              fmt::format("a transfer has 1 to {} bytes", kLongestTransfer));
        }
        config_.dma_sizes[registers.back()] = size;
      }
    }
  }

  void read_ring() {
    const YamlNode* node = root_.find("ring");
    if (node == nullptr) {
      return;
    }
    Ring& ring = config_.ring.emplace(Ring());
    std::vector<std::string_view> keys = {"at", "next"};
    ring_numbers(ring, [&](const char* key, auto&) { keys.emplace_back(key); });
    node->allow_keys(keys);
    ring.address = peripheral(*node, names_.address(node->at("at")));
    if (const YamlNode* next = node->find("next")) {
      ring.next = next->word();
    }
    ring_numbers(ring, [&](const char* key, std::uint32_t& number) {
      const YamlNode* given = node->find(key);
      number = given != nullptr ? given->word() : number;
    });
    if (!ring.problem().empty()) {
      node->fail(std::string(ring.problem()));
    }
  }

  void read_interrupts() {
    const YamlNode* node = root_.find("interrupts");
    if (node == nullptr) {
      return;
    }
    node->allow_keys({"interval", "round_robin", "only", "never", "triggers"});
    InterruptRules& rules = config_.interrupts;
    const auto exception = [&](const YamlNode& name) {
      return names_.exception(name, config_.vector_table);
    };
    if (const YamlNode* interval = node->find("interval")) {
      rules.interval = interval->number(0, UINT32_MAX);
    }
    if (const YamlNode* round_robin = node->find("round_robin")) {
      rules.round_robin = round_robin->boolean();
    }
    for (const YamlNode& name : node->items_of("only")) {
      rules.only.push_back(exception(name));
    }
    for (const YamlNode& name : node->items_of("never")) {
      rules.never.push_back(exception(name));
    }
    for (const YamlNode& trigger : node->items_of("triggers")) {
      trigger.allow_keys({"at", "interrupt"});
      rules.triggers.push_back({code(trigger.at("at"))});
      if (const YamlNode* name = trigger.find("interrupt")) {
        rules.triggers.back().exception = exception(*name);
      }
    }
  }

  void read_limits() {
    const YamlNode* node = root_.find("limits");
    if (node == nullptr) {
      return;
    }
    node->allow_keys({"blocks", "interrupts", "boot_blocks"});
    if (const YamlNode* blocks = node->find("blocks")) {
      config_.limits.blocks = blocks->number(1, kMostBlocks);
    }
    if (const YamlNode* interrupts = node->find("interrupts")) {
      config_.limits.interrupts = interrupts->number(0, UINT32_MAX);
    }
    if (const YamlNode* blocks = node->find("boot_blocks")) {
      config_.limits.boot_blocks = blocks->number(1, kMostBlocks);
    }
  }

  void warn_of_unused_keys() {
    for (const std::string_view key : kUnusedWithBoard) {
      if (const YamlNode* node = root_.find(key)) {
        firmware_.warnings.push_back(
            node->remark(fmt::format("'{}' has no effect with a board", key)));
      }
    }
  }

  const YamlNode& root_;
  Firmware firmware_;
  Config& config_ = firmware_.config;
  Svd svd_;
  Addresses names_{firmware_.image, svd_};
  std::set<std::pair<std::uint32_t, std::optional<std::uint32_t>>> ruled_;
};

}  // namespace

Firmware read_target_file(const target::TargetFile& file,
                          const std::optional<std::string>& board,
                          std::size_t rank) {
  check_heading(file);
  return TargetReader(*file.document).read(board, rank);
}

}  // namespace ringside::firmware_config
