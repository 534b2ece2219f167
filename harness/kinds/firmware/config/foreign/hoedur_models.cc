#include "harness/kinds/firmware/config/foreign/hoedur_models.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <map>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using support::Path;
using Rule = RegisterRule;

constexpr std::size_t kMostModelFiles = 20'000;

/// libzstd is wherever dpkg is, so it is opened at need and is no dependency.
std::string unpack(const Path& file) {
  using Decompress = std::size_t(void*, std::size_t, const void*, std::size_t);
  static void* const library = dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL);
  auto* decompress = reinterpret_cast<Decompress*>(
      library != nullptr ? dlsym(library, "ZSTD_decompress") : nullptr);
  if (decompress == nullptr) {
    throw proxy::UserError(file, "", "reading it needs the package libzstd1");
  }
  const proxy::Bytes packed = support::read_file(file, target::kMaxYamlBytes);
  proxy::Bytes bytes(target::kMaxYamlBytes);
  // An error is a size that is too large to be true.
  const std::size_t size =
      decompress(bytes.data(), bytes.size(), packed.data(), packed.size());
  const auto text = size <= bytes.size()
                        ? proxy::decode_text(proxy::ByteView(bytes).first(size))
                        : std::nullopt;
  if (!text) {
    throw proxy::UserError(
        file, "",
        fmt::format("this is not text of at most {} MiB, packed with zstd",
                    target::kMaxYamlBytes >> 20));
  }
  return *text;
}

/// A model is {KIND: FIELDS}, or FIELDS with KIND as a tag, which the parser
/// drops. No two kinds have a field in common.
std::optional<Rule> rule_of(const YamlNode& model) {
  const auto entries = model.entries();
  const YamlNode& fields =
      entries.size() == 1 && entries[0].value.type == YamlNode::Type::kMap
          ? entries[0].value
          : model;
  if (const YamlNode* value = fields.find("value")) {
    return Rule{.kind = Rule::Kind::kFixed, .values = {value->word()}};
  }
  if (const YamlNode* first = fields.find("initial_value")) {
    return Rule{.kind = Rule::Kind::kPassthrough, .values = {first->word()}};
  }
  if (const YamlNode* bits = fields.find("bits")) {
    const std::uint32_t mask = UINT32_MAX >> (32 - bits->number(1, 32));
    return Rule{.kind = Rule::Kind::kBits,
                .values = {mask << fields.at("left_shift").number(0, 31)}};
  }
  if (const YamlNode* values = fields.find("values")) {
    Rule rule{.kind = Rule::Kind::kOneOf};
    for (const YamlNode& value : values->items()) {
      rule.values.push_back(value.word());
    }
    if (rule.values.empty()) {
      values->fail("'values' needs at least one value");
    }
    return rule;
  }
  return std::nullopt;
}

class Models {
 public:
  explicit Models(Unhonoured& unhonoured) : unhonoured_(unhonoured) {}

  /// One model or a list. Each replaces any earlier one for the same read.
  void add(const YamlNode& models) {
    for (const YamlNode& node : models.items()) {
      const YamlNode& context = node.at("context");
      const YamlNode* model = node.find("model");
      std::optional<Rule> rule =
          model != nullptr ? rule_of(*model) : std::nullopt;
      if (!rule) {
        if (model != nullptr) {
          unhonoured_.add(*model, "mmio_models.*.model", "its kind is unknown");
        }
        continue;
      }
      rule->address = context.at("mmio").word();
      if (const YamlNode* pc = context.find("pc")) {
        rule->pc = pc->word() & ~1U;
      }
      rules_[{rule->address, rule->pc}] = *rule;
    }
  }

  /// The same, unless the file is some other tool's.
  void add_file(const YamlNode& file) {
    if (file.items().empty() || file.items()[0].find("context") != nullptr) {
      add(file);
    } else {
      unhonoured_.add(file, Path(*file.file).filename(),
                      "it holds no models of Hoedur's");
    }
  }

  [[nodiscard]] std::vector<Rule> rules() const {
    std::vector<Rule> all;
    all.reserve(rules_.size());
    for (const auto& [read, rule] : rules_) {
      all.push_back(rule);
    }
    return all;
  }

 private:
  Unhonoured& unhonoured_;
  std::map<std::pair<std::uint32_t, std::optional<std::uint32_t>>, Rule> rules_;
};

}  // namespace

std::vector<Rule> read_hoedur_models(const YamlNode& root,
                                     Unhonoured& unhonoured) {
  const Path folder = std::filesystem::absolute(*root.file).parent_path();
  Models models(unhonoured);
  std::error_code ignored;
  if (is_directory(folder / "models", ignored)) {
    const std::vector<Path> files = support::files_in(folder / "models");
    if (files.size() > kMostModelFiles) {
      throw proxy::UserError(
          folder / "models", "",
          fmt::format("too many files: the limit is {}", kMostModelFiles));
    }
    for (const Path& file : files) {
      if (file.extension() == ".yml") {
        models.add_file(target::read_yaml(file));
      }
    }
  }
  if (const Path file = folder / "models.yml.zst";
      is_regular_file(file, ignored)) {
    models.add_file(target::parse_yaml(unpack(file), file));
  }
  if (const Path file = folder / "models.yml"; is_regular_file(file, ignored)) {
    models.add_file(target::read_yaml(file));
  }
  if (const YamlNode* own = root.find("mmio_models")) {
    models.add(*own);
  }
  return models.rules();
}

}  // namespace ringside::firmware_config
