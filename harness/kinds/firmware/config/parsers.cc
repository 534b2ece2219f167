#include "harness/kinds/firmware/config/parsers.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <regex>

#include "harness/kinds/firmware/checks/functions.h"
#include "harness/support/fd.h"
#include "harness/symbols/dwarf.h"

namespace ringside::firmware_config {
namespace {

using symbols::type_of;

constexpr std::size_t kMostSuggestions = 5;

bool points_to_bytes(Dwarf_Die& type) {
  auto item = type_of(type);
  return dwarf_tag(&type) == DW_TAG_pointer_type &&
         (!item || (dwarf_tag(&*item) == DW_TAG_base_type &&
                    dwarf_bytesize(&*item) == 1));
}

/// Empty if it takes no buffer and length, or a pointer that we cannot supply.
std::vector<std::string> arguments_of(Dwarf_Die& function) {
  std::vector<std::string> words;
  Dwarf_Die child;
  for (int end = dwarf_child(&function, &child); end == 0;
       end = dwarf_siblingof(&child, &child)) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter) {
      continue;
    }
    auto type = type_of(child);
    if (type && points_to_bytes(*type) &&
        std::ranges::count(words, "buffer") == 0) {
      words.emplace_back("buffer");
    } else if (type && dwarf_tag(&*type) == DW_TAG_base_type &&
               dwarf_bytesize(&*type) <= 4) {
      words.emplace_back(!words.empty() && words.back() == "buffer" ? "length"
                                                                    : "0");
    } else {
      return {};
    }
  }
  return std::ranges::count(words, "length") != 0 ? words
                                                  : std::vector<std::string>();
}

struct Candidates {
  const image::Image& image;
  /// Each one's text, and its merit.
  std::map<std::string, std::size_t> merits;

  void offer(Dwarf_Die& function) {
    static const std::regex reads(
        "pars|decod|input|recv|receiv|rx|handle|process|dispatch|unpack",
        std::regex::icase);
    static const std::regex writes("send|writ|print|tx|crc|sum|encod|alloc",
                                   std::regex::icase);
    const char* name = dwarf_diename(&function);
    const auto symbols = image.symbols.named(name != nullptr ? name : "");
    const std::vector<std::string> words = arguments_of(function);
    if (symbols.size() == 1 && !words.empty() &&
        !firmware::serves_every_caller(name) &&
        !std::regex_search(name, writes)) {
      merits[fmt::format("{}({})", symbols[0].name, fmt::join(words, ", "))] =
          symbols[0].size * (std::regex_search(name, reads) ? 8 : 1);
    }
  }
};

}  // namespace

std::vector<std::string> likely_parsers(const image::Image& image) {
  Candidates candidates{image};
  for (const support::Path& path : image.elf_files) {
    const support::Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(
        dwarf_begin(fd.get(), DWARF_C_READ), dwarf_end);
    Dwarf_Die root;
    for (Dwarf_CU* unit = nullptr;
         dwarf && dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr,
                                  &root, nullptr) == 0;) {
      dwarf_getfuncs(
          &root,
          [](Dwarf_Die* function, void* all) -> int {
            static_cast<Candidates*>(all)->offer(*function);
            return DWARF_CB_OK;
          },
          &candidates, 0);
    }
  }
  std::vector<std::string> texts;
  texts.reserve(candidates.merits.size());
  for (const auto& [text, merit] : candidates.merits) {
    texts.push_back(text);
  }
  std::ranges::stable_sort(texts, std::greater(), [&](const std::string& text) {
    return candidates.merits.at(text);
  });
  texts.resize(std::min(texts.size(), kMostSuggestions));
  return texts;
}

}  // namespace ringside::firmware_config
