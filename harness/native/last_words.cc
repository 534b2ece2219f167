#include "harness/native/last_words.h"

#include <algorithm>

#include "proxy/text.h"

namespace ringside::native {
namespace {

struct Form {
  std::string_view before;
  /// Empty where the expression ends its line.
  std::string_view after;
};

constexpr Form kAssertions[] = {
    {"Assertion `", "' failed."},    // glibc
    {"Assertion '", "' failed."},    // libstdc++
    {"Assertion failed: ", " ("},    // musl
    {"assertion failed (", "): "},   // GLib's comparisons
    {": assertion failed: (", ")"},  // GLib
    {"\nassertion failed: ", ""},    // Rust
    {"'assertion failed: ", "', "},  // Rust before 1.73
};

constexpr std::string_view kSanitizerErrors =
    "heap-buffer-overflow heap-use-after-free stack-buffer-overflow "
    "stack-buffer-underflow dynamic-stack-buffer-overflow "
    "stack-use-after-return stack-use-after-scope global-buffer-overflow "
    "container-overflow intra-object-overflow use-after-poison double-free "
    "bad-free alloc-dealloc-mismatch new-delete-type-mismatch "
    "negative-size-param calloc-overflow allocation-size-too-big out-of-memory "
    "invalid-pointer-pair initialization-order-fiasco unknown-crash "
    "use-of-uninitialized-value memcpy-param-overlap strcpy-param-overlap "
    "strncpy-param-overlap strcat-param-overlap strncat-param-overlap";

struct Undefined {
  std::string_view words;
  std::string_view name;
};

constexpr Undefined kUndefined[] = {
    {"integer overflow", "integer overflow"},
    {"negation of", "integer overflow"},
    {"shift", "invalid shift"},
    {"division", "invalid division"},
    {"out of bounds", "index out of bounds"},
    {"misaligned", "misaligned address"},
    {"null pointer", "null pointer"},
    {"insufficient space", "access past an object"},
    {"not a valid value", "invalid value"},
    {"outside the range", "invalid conversion"},
    {"overflowed to", "pointer overflow"},
    {"", "undefined behaviour"}};

std::string_view line_from(std::string_view text, std::size_t at) {
  text.remove_prefix(at);
  return text.substr(0, text.find('\n'));
}

}  // namespace

std::string_view last_line(std::string_view output) {
  output = proxy::trim(output);
  // A shell that started the program adds a line of its own.
  for (const std::string_view notice :
       {"\nAborted", "\nAborted (core dumped)"}) {
    output.remove_suffix(output.ends_with(notice) ? notice.size() : 0);
  }
  return output.substr(output.rfind('\n') + 1);
}

std::string_view failed_assertion(std::string_view output) {
  std::string_view expression;
  std::size_t latest = 0;
  for (const auto& [before, after] : kAssertions) {
    const std::size_t at = output.rfind(before);
    if (at == output.npos || at < latest) {
      continue;
    }
    const std::string_view rest = line_from(output, at + before.size());
    // What follows a comparison's expression is its values.
    const std::size_t end =
        after == "): " ? rest.find(after) : rest.rfind(after);
    if (end != rest.npos) {
      latest = at;
      expression = rest.substr(0, end);
    }
  }
  return expression;
}

std::string_view sanitizer_error(std::string_view output) {
  const std::size_t summary = output.rfind("SUMMARY: ");
  const std::size_t undefined = output.rfind("runtime error: ");
  const auto words = proxy::split_words(
      summary != output.npos ? line_from(output, summary) : "");
  const bool has_summary = words.size() > 2 && words[1].ends_with("Sanitizer:");
  if (undefined != output.npos && (!has_summary || summary < undefined ||
                                   words[1].starts_with("Undefined"))) {
    const std::string_view line = line_from(output, undefined);
    return std::ranges::find_if(kUndefined,
                                [&](const Undefined& kind) {
                                  return line.find(kind.words) != line.npos;
                                })
        ->name;
  }
  if (!has_summary) {
    return "";
  }
  const auto known = proxy::split_words(kSanitizerErrors);
  const auto found = std::ranges::find(known, words[2]);
  return found != known.end() ? *found : "sanitizer error";
}

}  // namespace ringside::native
