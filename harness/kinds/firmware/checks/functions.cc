#include "harness/kinds/firmware/checks/functions.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "harness/kinds/firmware/checks/effects.h"
#include "harness/kinds/firmware/image/thumb.h"
#include "harness/kinds/firmware/image/vector_table.h"

namespace ringside::firmware {
namespace {

namespace thumb = image::thumb;

// Patterns of names, as a shell has them.
constexpr const char* kCopying[] = {
    "memcpy",        "memmove",     "memset",       "mempcpy",    "memcmp",
    "bcopy",         "bzero",       "__aeabi_mem*", "__rt_mem*",  "__mem*chk",
    "__ssputs_r",    "__ssprint_r", "__sfvwrite_r", "_printf_*",  "_scanf_*",
    "*sprintf",      "*snprintf",   "*siprintf",    "*sniprintf", "_*printf_r",
    "__*printf_chk", "*sscanf",     "*siscanf",     "_*scanf_r",  "snprintk",
    "vsnprintk"};
constexpr const char* kScanning[] = {
    "memchr",   "memccpy",    "stpcpy",      "stpncpy",     "strcat",
    "strchr",   "strcmp",     "strcpy",      "strcspn",     "strlcat",
    "strlcpy",  "strlen",     "strncat",     "strncmp",     "strncpy",
    "strnlen",  "strrchr",    "strspn",      "strstr",      "strtok",
    "strtok_r", "strcasecmp", "strncasecmp", "__st[pr]*chk"};
/// Zephyr's and lwIP's.
constexpr const char* kDropping[] = {"net_buf_unref*", "pbuf_free",
                                     "pbuf_free.*"};
constexpr const char* kCompilersOwn[] = {
    "OUTLINED_FUNCTION_*", "__gnu_thumb1_case_*", "__ARM_common_*", "?Subr*"};

/// Unrolled, newlib's memcpy takes about 300 bytes.
constexpr std::uint32_t kLongestCopy = 1024;

bool matches(std::span<const char* const> patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const char* pattern) {
    return fnmatch(pattern, name.c_str(), 0) == 0;
  });
}

/// A loop that stores, calls nothing and knows no address of its own.
bool looks_like_a_copy(proxy::ByteView code) {
  const Effects effects = effects_of(code, 0);
  const auto stores = [](const Effect& effect) {
    return effect.kind == Effect::Kind::kStore && !effect.moves_stack;
  };
  const auto takes_address = [](const Effect& effect) {
    return effect.kind == Effect::Kind::kSetTop ||
           (effect.is_access() && effect.left == kNoRegister);
  };
  return effects.branches_back && !effects.calls &&
         std::ranges::any_of(effects.all, stores) &&
         std::ranges::none_of(effects.all, takes_address);
}

}  // namespace

std::vector<std::uint32_t> called_functions(const image::Image& image,
                                            std::uint32_t vector_table) {
  std::vector<std::uint32_t> starts = image::handlers_in(image, vector_table);
  for (const image::Segment& segment : image.segments) {
    for (std::size_t at = 0; at < segment.bytes.size(); at += 2) {
      const std::uint32_t first = thumb::halfword(segment.bytes, at);
      const std::uint32_t second = thumb::halfword(segment.bytes, at + 2);
      if (const std::uint32_t target =
              thumb::branch_target(segment.address + at, first, second);
          thumb::is_bl(first, second) && image.contains(target)) {
        starts.push_back(target);
      }
    }
  }
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return starts;
}

bool serves_every_caller(std::string_view function) {
  // Without what a compiler adds to a copy's name, as in `memcpy.constprop.0`.
  const std::string name(function.substr(0, function.find('.')));
  return matches(kCopying, name) || matches(kScanning, name) ||
         matches(kDropping, name);
}

Functions::Functions(const image::Image& image,
                     std::vector<std::uint32_t> starts)
    : image_(image), starts_(std::move(starts)) {
  std::ranges::sort(starts_);
  for (const image::Symbol& symbol : image.symbols.functions()) {
    named_.push_back({.start = symbol.address,
                      .end = symbol.address + symbol.size,
                      .named = true,
                      .shared = serves_every_caller(symbol.name),
                      .reads_ahead = matches(kScanning, symbol.name),
                      .drops_reference = matches(kDropping, symbol.name),
                      .takes_arguments = !matches(kCompilersOwn, symbol.name)});
  }
}

Functions::Function Functions::at(std::uint32_t address) const {
  if (const auto after =
          std::ranges::upper_bound(named_, address, {}, &Function::start);
      after != named_.begin() && address < std::prev(after)->end) {
    return *std::prev(after);
  }
  const auto after = std::ranges::upper_bound(starts_, address);
  if (after == starts_.begin() || !image_.contains(address)) {
    return {.start = address, .end = address};
  }
  const std::uint32_t start = *std::prev(after);
  const proxy::ByteView rest = image_.bytes_from(start);
  const auto size = static_cast<std::uint32_t>(std::min<std::size_t>(
      rest.size(), after != starts_.end() ? *after - start : rest.size()));
  return {
      .start = start,
      .end = start + size,
      .shared = size <= kLongestCopy && looks_like_a_copy(rest.first(size))};
}

proxy::ByteView Functions::code_of(const Function& function) const {
  const proxy::ByteView rest = image_.bytes_from(function.start);
  return rest.first(
      std::min<std::size_t>(rest.size(), function.end - function.start));
}

}  // namespace ringside::firmware
