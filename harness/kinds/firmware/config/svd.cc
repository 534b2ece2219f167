#include "harness/kinds/firmware/config/svd.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <pugixml.hpp>

#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/regions.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using pugi::xml_node;

constexpr int kDeepest = 16;
/// `derivedFrom` can name any of the first so many elements of an array.
constexpr std::size_t kLongestNamedArray = 1024;

/// A core that is not emulated has the one with its architecture.
constexpr std::pair<std::string_view, Core> kCpuNames[] = {
    {"CM0", Core::kM0},   {"CM0PLUS", Core::kM0Plus}, {"CM0+", Core::kM0Plus},
    {"CM1", Core::kM0},   {"SC000", Core::kM0Plus},   {"CM3", Core::kM3},
    {"SC300", Core::kM3}, {"CM4", Core::kM4},         {"CM7", Core::kM7},
    {"CM23", Core::kM23}, {"CM33", Core::kM33},       {"CM35P", Core::kM33},
    {"CM52", Core::kM55}, {"CM55", Core::kM55},       {"CM85", Core::kM55},
};

std::string_view text_of(xml_node node) {
  return proxy::trim(node.child_value());
}

bool is(xml_node node, std::string_view tag) { return node.name() == tag; }

/// Decimal, 0x hexadecimal, or binary after # or 0b.
std::optional<std::uint64_t> parse_svd_number(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  if (!text.starts_with('#') && !text.starts_with("0b")) {
    return proxy::parse_number(text);
  }
  text.remove_prefix(text[0] == '#' ? 1 : 2);
  std::uint64_t value = 0;
  const auto [stop, problem] =
      std::from_chars(text.begin(), text.end(), value, 2);
  return problem == std::errc() && stop == text.end() ? std::optional(value)
                                                      : std::nullopt;
}

/// What stands for %s in each element of an array: "0-3", "A-D" or "TX,RX".
std::vector<std::string> indices(std::string_view text, std::size_t count) {
  std::vector<std::string> names;
  if (text.find(',') != std::string_view::npos || count == 1) {
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
      end = std::min(text.find_first_of(",-", at), text.size());
      names.emplace_back(proxy::trim(text.substr(at, end - at)));
    }
  }
  const auto first = proxy::parse_number(text.substr(0, text.find('-')));
  while (names.size() < count) {
    names.push_back(first || text.empty()
                        ? std::to_string(first.value_or(0) + names.size())
                        : std::string(1, text[0] + names.size()));
  }
  return names;
}

/// The element whose children are the registers and clusters of `node`.
xml_node members_of(xml_node node) {
  return is(node, "peripheral") ? node.child("registers") : node;
}

/// What an element hands down to the registers inside it.
struct Scope {
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t bits = 32;
  std::uint64_t reset_value = 0;
  int depth = 0;
};

class SvdReader {
 public:
  explicit SvdReader(std::string text) : text_(std::move(text)) {
    const pugi::xml_parse_result result = document_.load_buffer(
        text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!result) {
      fail_at(result.offset,
              fmt::format("not valid XML: {}", result.description()));
    }
  }

  Svd read() && {
    const xml_node device = document_.child("device");
    peripherals_ = device.child("peripherals");
    if (!peripherals_) {
      fail(document_.document_element(),
           "not a CMSIS-SVD file: it has no <device> with <peripherals>");
    }
    read_cpu(device);
    for (const xml_node node : peripherals_.children("peripheral")) {
      for (const Scope& scope :
           instances(node, "baseAddress", with_defaults(device, {}))) {
        read_peripheral(node, scope);
      }
    }
    return std::move(svd_);
  }

 private:
  [[noreturn]] void fail_at(std::ptrdiff_t offset,
                            const std::string& cause) const {
    const auto before =
        std::string_view(text_).substr(0, std::max<std::ptrdiff_t>(offset, 0));
    throw proxy::UserError::at_line(
        std::count(before.begin(), before.end(), '\n') + 1, cause);
  }

  [[noreturn]] void fail(xml_node node, const std::string& cause) const {
    fail_at(node.offset_debug(), cause);
  }

  /// A value that no Cortex-M can have is passed over, as if it were absent.
  void read_cpu(xml_node device) {
    const xml_node cpu = device.child("cpu");
    for (const auto& [name, core] : kCpuNames) {
      if (name == text_of(cpu.child("name"))) {
        svd_.core = core;
      }
    }
    const auto within = [&](const char* tag, std::uint64_t least,
                            std::uint64_t most) -> std::optional<std::uint8_t> {
      const auto value = parse_svd_number(text_of(cpu.child(tag)));
      if (!value || *value < least || *value > most) {
        return std::nullopt;
      }
      return static_cast<std::uint8_t>(*value);
    };
    svd_.priority_bits = within("nvicPrioBits", 2, 8);
    svd_.mpu_regions = within("mpuNumRegions", 0, 16);
    if (const std::string_view present = text_of(cpu.child("mpuPresent"));
        present == "false" || present == "0") {
      svd_.mpu_regions = 0;
    }
    // No STM32 has 3 bits. Files that say so also deny an MPU that is there.
    if (text_of(device.child("name")).starts_with("STM32") &&
        svd_.priority_bits == 3) {
      svd_.priority_bits.reset();
      svd_.mpu_regions.reset();
    }
    // These architectures fix the number, whatever the file says.
    if (svd_.core == Core::kM0 || svd_.core == Core::kM0Plus ||
        svd_.core == Core::kM23) {
      svd_.priority_bits = 2;
    }
  }

  /// Whether `name` is the element's own, or that of one in the array that it
  /// defines: "CH2" or "CH[2]" for "CH[%s]", and "CH" for the whole of it.
  static bool is_named(xml_node node, std::string_view name, bool exactly) {
    const std::string_view pattern = text_of(node.child("name"));
    const std::size_t mark = pattern.find("%s");
    if (exactly || mark == std::string_view::npos) {
      return pattern == name;
    }
    std::string_view before = pattern.substr(0, mark);
    std::string_view after = pattern.substr(mark + 2);
    if (before.ends_with('[') && after.starts_with(']')) {
      before.remove_suffix(1);
      after.remove_prefix(1);
    }
    if (name.size() < before.size() + after.size() ||
        !name.starts_with(before) || !name.ends_with(after)) {
      return false;
    }
    std::string index(
        name.substr(before.size(), name.size() - before.size() - after.size()));
    std::erase_if(index, [](char c) { return c == '[' || c == ']'; });
    const std::vector<std::string> all =
        indices(text_of(node.child("dimIndex")),
                std::min<std::uint64_t>(
                    parse_svd_number(text_of(node.child("dim"))).value_or(0),
                    kLongestNamedArray));
    return index.empty() || std::ranges::count(all, index) != 0;
  }

  /// Among the children of `parent`, and those that it inherits.
  xml_node child_named(xml_node parent, std::string_view name) {
    if (!parent) {
      return {};
    }
    const std::vector<xml_node> sources =
        lineage(is(parent, "registers") ? parent.parent() : parent);
    for (const bool exactly : {true, false}) {
      for (const xml_node source : sources) {
        if (const xml_node found = members_of(source).find_child(
                [&](xml_node one) { return is_named(one, name, exactly); })) {
          return found;
        }
      }
    }
    return {};
  }

  /// What `node` is derived from: a dotted path that starts among its siblings,
  /// or in any element further out.
  xml_node origin_of(xml_node node) {
    const std::string_view whole =
        proxy::trim(node.attribute("derivedFrom").value());
    if (whole.empty()) {
      return {};
    }
    for (xml_node outer = node.parent(); outer; outer = outer.parent()) {
      xml_node origin = outer;
      for (std::size_t at = 0, end = 0; at <= whole.size(); at = end + 1) {
        end = std::min(whole.find('.', at), whole.size());
        origin = child_named(origin, whole.substr(at, end - at));
      }
      if (origin) {
        return origin;
      }
    }
    fail(node, fmt::format("derivedFrom names {}, which is not in the file",
                           proxy::excerpt(whole)));
  }

  /// `node`, then what it is derived from, and so on.
  const std::vector<xml_node>& lineage(xml_node node) {
    // While it is being found, a search through `node` sees what is known.
    std::vector<xml_node>& line = lineages_[node];
    if (!line.empty()) {
      return line;
    }
    ++nesting_;
    for (xml_node next = node; next; next = origin_of(next)) {
      if (line.size() == kDeepest || nesting_ > kDeepest * kDeepest) {
        fail(node, "derivedFrom goes round in a circle");
      }
      line.push_back(next);
    }
    --nesting_;
    return line;
  }

  xml_node property(xml_node node, const char* tag) {
    for (const xml_node source : lineage(node)) {
      if (const xml_node found = source.child(tag)) {
        return found;
      }
    }
    return {};
  }

  std::uint64_t number(xml_node node, const char* tag,
                       std::optional<std::uint64_t> fallback = std::nullopt) {
    const xml_node found = property(node, tag);
    if (!found && !fallback) {
      fail(node, fmt::format("<{}> is missing", tag));
    }
    const auto value = found ? parse_svd_number(text_of(found)) : fallback;
    if (!value) {
      fail(found, fmt::format("<{}> should be a number, but is {}", tag,
                              proxy::excerpt(text_of(found))));
    }
    return *value;
  }

  [[nodiscard]] Range range(xml_node node, std::uint64_t start,
                            std::uint64_t size) const {
    if (start >= kAddressSpace || size > kAddressSpace - start) {
      fail(node, "this lies past the end of the address space");
    }
    return {static_cast<std::uint32_t>(start), size};
  }

  Scope with_defaults(xml_node node, Scope scope) {
    scope.bits = number(node, "size", scope.bits);
    scope.reset_value = number(node, "resetValue", scope.reset_value);
    return scope;
  }

  /// One scope for a plain element, and one for each of an array's.
  std::vector<Scope> instances(xml_node node, const char* offset_tag,
                               const Scope& parent) {
    const std::string_view name = text_of(node.child("name"));
    constexpr std::size_t kLongestName = 128;
    if (name.empty() || name.size() > kLongestName) {
      fail(node, "<name> is missing or too long");
    }
    const std::size_t mark = name.find("%s");
    const bool is_array = mark != std::string_view::npos;
    const std::uint64_t count = is_array ? number(node, "dim") : 1;
    const std::uint64_t step = is_array ? number(node, "dimIncrement") : 0;
    if (count > kMaxSvdElements - elements_ || parent.depth == kDeepest) {
      fail(node, fmt::format("too many registers (the limit is {}), or "
                             "clusters nested too deeply",
                             kMaxSvdElements));
    }
    elements_ += count;
    Scope scope = with_defaults(node, parent);
    scope.address += number(node, offset_tag);
    ++scope.depth;
    const std::vector<std::string> names =
        indices(text_of(property(node, "dimIndex")), count);
    std::vector<Scope> scopes(count, scope);
    for (std::size_t i = 0; i < count; ++i) {
      std::string own(name);
      if (is_array) {
        own.replace(mark, 2, names[i].substr(0, kLongestName));
      }
      scopes[i].name += (parent.depth == 0 ? "" : ".") + proxy::printable(own);
      scopes[i].address += i * step;
    }
    return scopes;
  }

  /// A derived element has its origin's registers, besides those it redefines.
  void read_registers(xml_node holder, const Scope& parent) {
    std::map<std::string_view, xml_node> defined_by;
    for (const xml_node source : lineage(holder)) {
      for (const xml_node node : members_of(source).children()) {
        if ((!is(node, "register") && !is(node, "cluster")) ||
            defined_by.emplace(text_of(node.child("name")), source)
                    .first->second != source) {
          continue;
        }
        for (const Scope& scope : instances(node, "addressOffset", parent)) {
          if (is(node, "cluster")) {
            read_registers(node, scope);
            continue;
          }
          const std::uint64_t bytes =
              std::clamp<std::uint64_t>(scope.bits / 8, 1, 8);
          svd_.registers.push_back(
              {scope.name, range(node, scope.address, bytes),
               static_cast<std::uint32_t>(bytes < 4 ? scope.reset_value %
                                                          (1U << bytes * 8)
                                                    : scope.reset_value)});
        }
      }
    }
  }

  void read_peripheral(xml_node node, const Scope& scope) {
    const std::size_t first = svd_.registers.size();
    read_registers(node, scope);
    // Address blocks are often absent, or too small for their registers.
    std::vector<Range> blocks;
    for (std::size_t i = first; i < svd_.registers.size(); ++i) {
      blocks.push_back(svd_.registers[i].range);
    }
    for (xml_node block = property(node, "addressBlock"); block;
         block = block.next_sibling("addressBlock")) {
      if (text_of(block.child("usage")) == "reserved") {
        continue;
      }
      if (const std::uint64_t size = number(block, "size"); size > 0) {
        blocks.push_back(
            range(block, scope.address + number(block, "offset"), size));
      }
    }
    svd_.peripherals.push_back({scope.name, range(node, scope.address, 0).start,
                                joined(std::move(blocks), 0)});
    for (const xml_node interrupt : node.children("interrupt")) {
      // Some files list the CPU's own exceptions, with negative numbers.
      const auto irq = parse_svd_number(text_of(interrupt.child("value")));
      if (irq && *irq <= kLastException - kFirstIrq) {
        svd_.exceptions.emplace(
            proxy::printable(text_of(interrupt.child("name"))),
            *irq + kFirstIrq);
      }
    }
  }

  std::string text_;
  pugi::xml_document document_;
  xml_node peripherals_;
  std::map<xml_node, std::vector<xml_node>> lineages_;
  std::size_t elements_ = 0;
  int nesting_ = 0;  ///< Of calls of `lineage`.
  Svd svd_;
};

}  // namespace

Svd parse_svd(proxy::ByteView contents) {
  auto text = proxy::decode_text(contents);
  if (!text) {
    throw proxy::UserError("not a text file");
  }
  return SvdReader(std::move(*text)).read();
}

}  // namespace ringside::firmware_config
