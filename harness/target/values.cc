#include "harness/target/values.h"
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>
#include <algorithm>
#include <set>
#include "harness/support/process.h"
#include "harness/support/qemu_builds.h"
#include "harness/support/shell.h"
#include "harness/target/trust.h"
#include "proxy/error.h"
#include "proxy/qtest/shell.h"
#include "proxy/text.h"

namespace ringside::target {
namespace {

using support::Path;
using Type = Setting::Type;

YamlNode word_from(std::string_view flag, const std::string& word) {
  return {YamlNode::Type::kScalar, std::make_shared<std::string>(flag), 0,
          word};
}

/// It looks in PATH, but at no program.
std::string anchored(const std::string& program, const Path& base) {
  if (program.find('/') != program.npos) {
    return (base / program).lexically_normal();
  }
  const auto found = support::find_program(program);
  return found ? absolute(*found)
               : throw proxy::UserError(program, "", "no such program in PATH");
}

std::vector<std::string> last_of_each(const std::vector<std::string>& words) {
  std::set<std::string_view> seen;
  std::vector<std::string> kept;
  std::copy_if(
      words.rbegin(), words.rend(), std::back_inserter(kept),
      [&](const std::string& word) { return seen.insert(word).second; });
  std::ranges::reverse(kept);
  return kept;
}

}  // namespace

Values::Values(std::string kind, std::span<const Setting> settings,
               const Options& options, const TargetFile* file)
    : kind_(std::move(kind)), settings_(settings), vetted_(options.vetted) {
  if (file != nullptr) {
    read(*file);
    require_trust(options, *file, effects());
  }
  auto given = options.all_settings();
  for (const Setting& setting : settings_) {
    const std::vector<std::string> known = list(setting);
    if (setting.type == Type::kCommand && file != nullptr) {
      continue;
    }
    for (const std::string& word : given[std::string(setting.key)]) {
      if (setting.type != Type::kList || std::ranges::count(known, word) == 0) {
        add(setting, word_from(setting.flag, word),
            std::filesystem::current_path());
      }
    }
  }
  add_fallbacks(std::filesystem::current_path());
}

void Values::read(const TargetFile& file) {
  const YamlNode& root = file.document.value();
  std::vector<std::string_view> keys = {"ringside", "format", "kind"};
  std::ranges::transform(settings_, std::back_inserter(keys), &Setting::key);
  root.allow_keys(keys);
  const Path folder = absolute(file.path).parent_path();
  for (const Setting& setting : settings_) {
    const YamlNode* node = root.find(setting.key);
    const YamlNode* base =
        setting.base != nullptr ? find(*setting.base) : nullptr;
    if (node == nullptr) {
      continue;
    }
    const bool is_list = node->type == YamlNode::Type::kList;
    if (setting.type != Type::kArguments &&
        is_list != (setting.type >= Type::kPaths)) {
      node->fail(fmt::format("{} must be {}", setting.key,
                             is_list ? "one value" : "a list, such as [a, b]"));
    }
    for (const YamlNode& item : node->items()) {
      if (item.type != YamlNode::Type::kScalar) {
        item.fail(fmt::format("{} must hold plain values", setting.key));
      }
      if (is_list && setting.type == Type::kArguments) {
        // The words of a list have been split already.
        values_[setting.key].push_back(item);
      } else {
        add(setting, item, base != nullptr ? Path(base->scalar) : folder);
      }
    }
  }
  add_fallbacks(folder);
}

void Values::add(const Setting& setting, const YamlNode& given,
                 const Path& base) {
  std::vector<YamlNode>& all = values_[setting.key];
  YamlNode node = given;
  if (setting.type == Type::kArguments) {
    for (const std::string& word :
         proxy::qtest::split_arguments(given.scalar)) {
      node.scalar = word;
      all.push_back(node);
    }
    return;
  }
  if (setting.type == Type::kSwitch) {
    node.scalar = given.boolean() ? "true" : "false";
  } else if (setting.type == Type::kNumber) {
    node.scalar = std::to_string(given.number(setting.least, setting.most));
  } else if (setting.type == Type::kPath || setting.type == Type::kPaths) {
    std::error_code error;
    const Path path = weakly_canonical(base / given.text(), error);
    if (error) {
      given.fail(proxy::excerpt(given.scalar) + ": " + error.message());
    }
    node.scalar = path.has_filename() ? path : path.parent_path();
  } else if (setting.type == Type::kCommand && all.empty()) {
    node.scalar = anchored(given.scalar, base);
  }
  if (setting.type < Type::kPaths) {
    all.clear();
  }
  all.push_back(std::move(node));
}

void Values::add_fallbacks(const Path& base) {
  for (const Setting& setting : settings_) {
    if (!setting.fallback.empty() && find(setting) == nullptr) {
      add(setting, word_from(setting.flag, std::string(setting.fallback)),
          base);
    }
  }
}

const YamlNode* Values::find(const Setting& setting) const {
  const auto found = values_.find(setting.key);
  return found != values_.end() && !found->second.empty()
             ? &found->second.back()
             : nullptr;
}

bool Values::is_on(const Setting& setting) const {
  return text(setting) == "true";
}

std::string Values::text(const Setting& setting) const {
  return find(setting) != nullptr ? find(setting)->scalar : "";
}

std::optional<std::uint64_t> Values::number(const Setting& setting) const {
  return proxy::parse_number(text(setting));
}

std::vector<std::string> Values::list(const Setting& setting) const {
  std::vector<std::string> words;
  if (find(setting) != nullptr) {
    std::ranges::transform(values_.at(setting.key), std::back_inserter(words),
                           &YamlNode::scalar);
  }
  return setting.type == Type::kPaths ? last_of_each(words) : words;
}

std::vector<Path> Values::paths(const Setting& setting) const {
  const std::vector<std::string> words = list(setting);
  return {words.begin(), words.end()};
}

void Values::set(const Setting& setting,
                 const std::vector<std::string>& words) {
  values_[setting.key].clear();
  for (const std::string& word : words) {
    values_[setting.key].push_back(word_from(setting.flag, word));
  }
}

Options Values::applied_to(Options options) const {
  if (!options.build.overrides_file) {
    options.build.known_bugs |= is_on(kKnownBugs);
    options.build.planted_bugs |= is_on(kPlantedBugs);
    // Lines and branches are the same without sanitizers, which saves a
    // flavour.
    options.build.sanitize |= is_on(kSanitize) && !options.profile;
  }
  if (const YamlNode* name = find(kQemuBuild)) {
    if (!support::is_name_of_a_build(name->scalar)) {
      name->fail(proxy::excerpt(name->scalar) + " cannot name a build of QEMU");
    }
    options.build.qemu = name->scalar;
  }
  options.allow = find(kAllow) != nullptr ? paths(kAllow) : options.allow;
  return options;
}

std::vector<std::string> Values::effects() const {
  std::vector<std::string> lines;
  for (const Setting& setting : settings_) {
    std::vector<std::string> words =
        setting.effect.empty() ? std::vector<std::string>() : list(setting);
    if (setting.type == Type::kCommand && !words.empty()) {
      std::ranges::transform(words, words.begin(), support::quoted_for_shell);
      words = {fmt::format("{}", fmt::join(words, " "))};
    }
    for (const std::string& word : words) {
      lines.push_back(fmt::format("{} {}", setting.effect, word));
    }
  }
  return lines;
}

void Values::save(const Path& folder) const {
  YAML::Node root;
  root["ringside"] = 1;
  root["kind"] = kind_;
  for (const Setting& setting : settings_) {
    if (find(setting) != nullptr &&
        (setting.type != Type::kSwitch || is_on(setting)) &&
        (setting.key != kQemuBuild.key ||
         text(setting) != support::kDefaultQemu)) {
      root[std::string(setting.key)] = setting.type < Type::kPaths
                                           ? YAML::Node(text(setting))
                                           : YAML::Node(list(setting));
    }
  }
  const std::string text = YAML::Dump(root) + '\n';
  // Reading it back with --trust is what makes it the user's own.
  const auto file = TargetFile::of(folder / "target.yml",
                                   proxy::decode_text(proxy::as_bytes(text)));
  if (!vetted_ && file.document) {
    const Values trusted(kind_, settings_, {.trust = true}, &file);
  }
  support::write_file(file.path, text);
}

}  // namespace ringside::target
