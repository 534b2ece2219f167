#include "harness/coverage/lines.h"

#include <fmt/core.h>

#include <algorithm>

namespace ringside::coverage {
namespace {

/// A field ends at any of `ends`, and the format has no way to quote one.
std::string field(std::string text, std::string_view ends) {
  std::ranges::replace_if(
      text, [&](char c) { return ends.find(c) != std::string_view::npos; },
      '_');
  return text;
}

}  // namespace

void SourceFile::add_function(const std::string& name, unsigned line,
                              bool ran) {
  if (name.empty() || line == 0) {
    return;
  }
  Function& function =
      functions.try_emplace(name, Function{line}).first->second;
  function.line = std::min(function.line, line);
  function.ran |= ran;
}

void add_file(const std::string& name, SourceFile file, Summary& summary) {
  std::string& lcov = summary.lcov;
  lcov += fmt::format("SF:{}\n", field(file.path, "\r\n"));
  std::string counts;
  std::size_t functions_run = 0;
  for (const auto& [function, place] : file.functions) {
    const std::string plain = field(function, ",\r\n");
    lcov += fmt::format("FN:{},{}\n", place.line, plain);
    counts += fmt::format("FNDA:{:d},{}\n", place.ran, plain);
    functions_run += place.ran ? 1 : 0;
    // The line with a function's name often has no code, but lcov expects it.
    file.lines[place.line] |= place.ran;
  }
  lcov += fmt::format("{}FNF:{}\nFNH:{}\n", counts, file.functions.size(),
                      functions_run);
  Ratio covered{0, file.lines.size()};
  for (const auto& [number, hit] : file.lines) {
    covered.hit += hit ? 1 : 0;
    lcov += fmt::format("DA:{},{:d}\n", number, hit);
  }
  lcov +=
      fmt::format("LF:{}\nLH:{}\nend_of_record\n", covered.total, covered.hit);
  summary.files.push_back({name, covered});
}

}  // namespace ringside::coverage
