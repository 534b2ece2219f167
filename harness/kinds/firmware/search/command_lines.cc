#include "harness/kinds/firmware/search/command_lines.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

constexpr std::size_t kMostLines = 1024;
constexpr int kDeepestCommand = 4;
constexpr std::size_t kLongestCommand = 24;
/// An entry has a name, and in any order help, a handler and further commands.
constexpr std::uint32_t kLongestEntry = 24;

class CommandTables {
 public:
  explicit CommandTables(const image::Image& image) : image_(image) {
    for (const image::Segment& segment : image.segments) {
      for (std::uint64_t at = (segment.address + 3ULL) & ~3ULL;
           at + 4 <= segment.end(); at += 4) {
        if (std::string name = name_at(word(at)); !name.empty()) {
          names_.emplace(at, std::move(name));
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::string> lines() const {
    std::set<std::uint32_t> nested;
    for (const auto& [entry, name] : names_) {
      if (const auto below = table_below(entry); is_command(entry)) {
        nested.insert(below.begin(), below.end());
      }
    }
    std::vector<std::string> lines;
    for (const auto& [entry, name] : names_) {
      if (!nested.contains(entry) && is_command(entry)) {
        add(entry, "", lines);
      }
    }
    return lines;
  }

 private:
  [[nodiscard]] std::uint32_t word(std::uint32_t address) const {
    return image_.word_at(address).value_or(0);
  }

  /// Empty unless a short word starts there.
  [[nodiscard]] std::string name_at(std::uint32_t address) const {
    const std::string_view text =
        proxy::as_text(image_.bytes_from(address)).substr(0, kLongestCommand);
    const auto* end = std::ranges::find_if(text, [](unsigned char c) {
      return std::isalnum(c) == 0 && c != '_' && c != '-' && c != '+';
    });
    return address != 0 && end - text.begin() >= 2 && end != text.end() &&
                   *end == '\0'
               ? std::string(text.begin(), end)
               : "";
  }

  /// The words behind the name, up to the next entry.
  [[nodiscard]] std::vector<std::uint32_t> fields(std::uint32_t entry) const {
    std::vector<std::uint32_t> words;
    for (std::uint32_t at = entry + 4;
         at < entry + kLongestEntry && !names_.contains(at); at += 4) {
      words.push_back(word(at));
    }
    return words;
  }

  [[nodiscard]] bool has_handler(std::uint32_t entry) const {
    return std::ranges::any_of(fields(entry), [&](std::uint32_t pointer) {
      return pointer % 2 == 1 &&
             image::thumb::looks_like_function(image_.bytes_from(pointer - 1));
    });
  }

  /// The entries that a field leads to, at once or through a small structure.
  [[nodiscard]] std::vector<std::uint32_t> table_below(
      std::uint32_t entry) const {
    for (const std::uint32_t field : fields(entry)) {
      for (const std::uint32_t first : {field, word(field), word(field + 4)}) {
        if (field != 0 && first != entry && names_.contains(first)) {
          return table_at(first);
        }
      }
    }
    return {};
  }

  [[nodiscard]] std::vector<std::uint32_t> table_at(std::uint32_t first) const {
    const std::uint32_t stride = 4 * (fields(first).size() + 1);
    std::vector<std::uint32_t> entries;
    for (std::uint32_t at = first;
         stride > 4 && names_.contains(at) && entries.size() < kMostLines;
         at += stride) {
      entries.push_back(at);
    }
    return entries;
  }

  [[nodiscard]] bool is_command(std::uint32_t entry) const {
    return has_handler(entry) ||
           std::ranges::any_of(table_below(entry), [&](std::uint32_t below) {
             return has_handler(below);
           });
  }

  void add(std::uint32_t entry, const std::string& before,
           std::vector<std::string>& lines) const {
    if (lines.size() == kMostLines) {
      return;
    }
    const std::string line = before + names_.at(entry);
    lines.push_back(line);
    if (std::ranges::count(line, ' ') + 1 < kDeepestCommand) {
      for (const std::uint32_t below : table_below(entry)) {
        add(below, line + " ", lines);
      }
    }
  }

  const image::Image& image_;
  /// By the address of the pointer to each.
  std::map<std::uint32_t, std::string> names_;
};

}  // namespace

std::vector<std::string> command_lines_in(const image::Image& image) {
  return CommandTables(image).lines();
}

}  // namespace ringside::firmware
