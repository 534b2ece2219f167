#include "harness/target/yaml.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <sstream>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::target {
namespace {

using proxy::excerpt;

constexpr std::size_t kDeepest = 32;

std::string too_large() {
  return fmt::format(
      "too many values, or nested too deeply: the limits are {} and {} levels",
      kMostYamlValues, kDeepest);
}

/// The parser holds a whole line of [...] in memory before it tells of a value.
void check_punctuation(std::string_view text, const std::string& file) {
  std::size_t marks = 0;
  std::size_t line = 1;
  for (const char c : text) {
    line += c == '\n' ? 1 : 0;
    marks += c == ',' || c == '[' || c == '{' || c == ':' ? 1 : 0;
    if (marks > kMostYamlValues) {
      throw proxy::UserError::at_line(line, too_large()).in_file(file);
    }
  }
}

/// Builds YamlNodes from the parser's events. An alias is a copy of its anchor,
/// so their total weight is bounded.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const std::string& file)
      : file_(std::make_shared<std::string>(file)) {
    root_ = {.file = file_, .line = 1};
  }

  YamlNode take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(YamlNode::Type::kNull, mark, anchor);
    close();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/,
                YAML::anchor_t anchor, const std::string& value) override {
    open(YamlNode::Type::kScalar, mark, anchor).scalar = value;
    weight_ += value.size();
    close();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    YamlNode& node = open(YamlNode::Type::kNull, mark, YAML::NullAnchor);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      node.fail("this alias is inside what it names");
    }
    weight_ += found->second.second;
    node = found->second.first;
    close();
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                       YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(YamlNode::Type::kList, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/,
                  YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(YamlNode::Type::kMap, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  static constexpr std::size_t kHeaviest =
      kMostYamlValues * sizeof(YamlNode) + kMaxYamlBytes;

  struct Open {
    YamlNode node;
    YAML::anchor_t anchor;
    std::size_t weight_before;
    bool has_key = false;
  };

  YamlNode& open(YamlNode::Type type, const YAML::Mark& mark,
                 YAML::anchor_t anchor) {
    const std::size_t line = mark.line + 1;
    open_.push_back({{type, file_, line}, anchor, weight_});
    weight_ += sizeof(YamlNode);
    if (open_.size() > kDeepest || weight_ > kHeaviest) {
      open_.back().node.fail(too_large());
    }
    return open_.back().node;
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    if (done.anchor != YAML::NullAnchor) {
      anchors_[done.anchor] = {done.node, weight_ - done.weight_before};
    }
    if (open_.empty()) {
      finish_document(std::move(done.node));
      return;
    }
    Open& parent = open_.back();
    if (parent.node.type == YamlNode::Type::kList) {
      parent.node.list.push_back(std::move(done.node));
    } else if (!std::exchange(parent.has_key, !parent.has_key)) {
      parent.node.map.push_back({std::move(done.node), {}});
    } else {
      YamlNode::Entry& entry = parent.node.map.back();
      // The parser places a missing value at whatever comes next.
      if (done.node.type == YamlNode::Type::kNull) {
        done.node.line = entry.key.line;
      }
      entry.value = std::move(done.node);
    }
  }

  void finish_document(YamlNode node) {
    if (node.type == YamlNode::Type::kNull) {
      return;
    }
    if (root_.type != YamlNode::Type::kNull) {
      node.fail("a second YAML document starts here");
    }
    root_ = std::move(node);
  }

  std::shared_ptr<const std::string> file_;
  YamlNode root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, std::pair<YamlNode, std::size_t>> anchors_;
  std::size_t weight_ = 0;
};

[[noreturn]] void expected(const YamlNode& node, std::string_view what) {
  constexpr std::string_view kFound[] = {"nothing", "", "a list", "a map"};
  node.fail(fmt::format(
      "expected {}, but found {}", what,
      node.type == YamlNode::Type::kScalar
          ? excerpt(node.scalar)
          : std::string(kFound[static_cast<std::size_t>(node.type)])));
}

std::optional<std::uint64_t> parse_quantity(std::string_view text) {
  constexpr std::pair<std::string_view, int> kUnits[] = {
      {"k", 10}, {"kib", 10}, {"m", 20}, {"mib", 20}};
  std::string digits = proxy::to_lower(text);
  std::erase(digits, '_');
  int shift = 0;
  for (const auto& [unit, bits] : kUnits) {
    if (shift == 0 && digits.ends_with(unit)) {
      digits.resize(digits.size() - unit.size());
      shift = bits;
    }
  }
  // 08000000 is meant as hexadecimal, and YAML 1.1 reads 010 as octal.
  const bool ambiguous =
      digits.size() > 1 && digits[0] == '0' && std::isdigit(digits[1]) != 0;
  const auto value = proxy::parse_number(proxy::trim(digits));
  if (!value || ambiguous || *value > UINT64_MAX >> shift) {
    return std::nullopt;
  }
  return *value << shift;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j],
                               std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string suggestion(std::string_view word,
                       std::span<const std::string_view> known) {
  const std::string near = did_you_mean(word, known);
  return near.empty()
             ? fmt::format("; the choices are {}", fmt::join(known, ", "))
             : near;
}

}  // namespace

void YamlNode::fail(const std::string& cause) const {
  throw proxy::UserError(*file, line == 0 ? "" : fmt::format("line {}", line),
                         cause);
}

std::string YamlNode::remark(const std::string& text) const {
  return fmt::format("{}: line {}: {}", proxy::printable(*file), line, text);
}

const std::string& YamlNode::text() const {
  if (type != YamlNode::Type::kScalar || scalar.empty()) {
    expected(*this, "a single value");
  }
  return scalar;
}

bool YamlNode::boolean() const {
  const std::string word = proxy::to_lower(scalar);
  if (word == "true" || word == "yes" || word == "on") {
    return true;
  }
  if (word != "false" && word != "no" && word != "off") {
    expected(*this, "true or false");
  }
  return false;
}

std::uint64_t YamlNode::number(std::uint64_t least, std::uint64_t most) const {
  const auto value = parse_quantity(scalar);
  if (!value) {
    expected(*this, "a number, such as 1024 or 0x400");
  }
  if (*value < least || *value > most) {
    fail(fmt::format("{} is out of range: it must be from {} to {}",
                     excerpt(scalar), least, most));
  }
  return *value;
}

std::uint32_t YamlNode::word() const {
  if (scalar.starts_with('-')) {
    const auto magnitude = parse_quantity(scalar.substr(1));
    if (magnitude && *magnitude <= 0x80000000) {
      return -*magnitude;
    }
  }
  return number(0, UINT32_MAX);
}

support::Path YamlNode::path() const {
  return std::filesystem::absolute(*file).parent_path() / text();
}

std::size_t YamlNode::one_of(std::span<const std::string_view> words) const {
  const auto found =
      std::find(words.begin(), words.end(), proxy::to_lower(text()));
  if (found == words.end()) {
    fail(fmt::format("unknown value {}{}", excerpt(scalar),
                     suggestion(scalar, words)));
  }
  return found - words.begin();
}

std::span<const YamlNode> YamlNode::items() const {
  if (type == YamlNode::Type::kNull || type == YamlNode::Type::kList) {
    return list;
  }
  return {this, 1};
}

std::span<const YamlNode::Entry> YamlNode::entries() const {
  if (type != YamlNode::Type::kMap && type != YamlNode::Type::kNull) {
    expected(*this, "'key: value' pairs");
  }
  std::map<std::string_view, std::size_t> lines;
  for (const auto& [key, value] : map) {
    const auto [first, is_new] = lines.emplace(key.text(), key.line);
    if (!is_new) {
      key.fail(fmt::format("duplicate key {}: it is on line {} too",
                           excerpt(key.scalar), first->second));
    }
  }
  return map;
}

void YamlNode::allow_keys(const std::vector<std::string_view>& known) const {
  for (const auto& [key, value] : entries()) {
    if (std::find(known.begin(), known.end(), key.scalar) == known.end()) {
      key.fail(fmt::format("unknown key {}{}", excerpt(key.scalar),
                           suggestion(key.scalar, known)));
    }
  }
}

const YamlNode* YamlNode::find(std::string_view key) const {
  for (const Entry& entry : map) {
    if (entry.key.scalar == key && entry.value.type != YamlNode::Type::kNull) {
      return &entry.value;
    }
  }
  return nullptr;
}

const YamlNode& YamlNode::at(std::string_view key) const {
  const YamlNode* value = find(key);
  if (value == nullptr) {
    fail(fmt::format("'{}' is missing", key));
  }
  return *value;
}

std::span<const YamlNode> YamlNode::items_of(std::string_view key) const {
  const YamlNode* value = find(key);
  return value != nullptr ? value->items() : std::span<const YamlNode>();
}

std::span<const YamlNode::Entry> YamlNode::entries_of(
    std::string_view key) const {
  const YamlNode* value = find(key);
  return value != nullptr ? value->entries() : std::span<const Entry>();
}

YamlNode read_yaml(const support::Path& path) {
  return parse_yaml(support::read_text_file(path, kMaxYamlBytes), path);
}

YamlNode parse_yaml(const std::string& text, const std::string& file) {
  check_punctuation(text, file);
  std::istringstream stream(text);
  TreeBuilder builder(file);
  try {
    // Counted, because yaml-cpp finds endless empty documents at a stray comma.
    YAML::Parser parser(stream);
    for (int i = 0; i < 3 && parser.HandleNextDocument(builder); ++i) {
    }
  } catch (const YAML::Exception& error) {
    const bool has_tabs = text.find("\n\t") != std::string::npos;
    throw proxy::UserError::at_line(
        error.mark.line + 1,
        fmt::format("not valid YAML: {}{}",
                    proxy::printable(proxy::trim(error.msg)),
                    has_tabs ? "; indent with spaces, not tabs" : ""))
        .in_file(file);
  }
  return builder.take();
}

std::string yaml_scalar(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_./+-").find(c) != std::string_view::npos;
  };
  if (!text.empty() && text[0] != '-' && proxy::to_lower(text) != "null" &&
      std::all_of(text.begin(), text.end(), is_plain)) {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < 0x20) {
      quoted += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string did_you_mean(std::string_view word,
                         std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestCompared = 100;
  const std::string lower = proxy::to_lower(word.substr(0, kLongestCompared));
  std::string_view best;
  std::size_t least = std::clamp<std::size_t>((lower.size() + 2) / 3, 1, 3) + 1;
  for (const std::string_view candidate : candidates) {
    const std::size_t distance = edit_distance(
        lower, proxy::to_lower(candidate.substr(0, kLongestCompared)));
    if (distance < least) {
      best = candidate;
      least = distance;
    }
  }
  return best.empty() ? "" : fmt::format("; did you mean {}?", excerpt(best));
}

}  // namespace ringside::target
