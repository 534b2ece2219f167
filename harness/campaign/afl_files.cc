#include "harness/campaign/afl_files.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>

#include "proxy/text.h"

namespace ringside::campaign {
namespace {

/// Takes "99.5%" too. 0 for what is no count or rate.
double number_in(std::string_view text) {
  text = proxy::trim(text);
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value >= 0 && value < 1e18 ? value : 0;
}

/// Without a last line that afl-fuzz is still writing.
std::vector<std::string_view> whole_lines(std::string_view text) {
  return proxy::split_lines(text.substr(0, text.rfind('\n') + 1));
}

std::vector<std::string_view> cells_of(std::string_view row) {
  std::vector<std::string_view> cells;
  for (std::size_t start = 0; start <= row.size();) {
    const std::size_t end = std::min(row.find(',', start), row.size());
    cells.push_back(proxy::trim(row.substr(start, end - start)));
    start = end + 1;
  }
  return cells;
}

std::string text_of(const support::Path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

}  // namespace

AflStats parse_stats(std::string_view text) {
  AflStats stats;
  for (const std::string_view line : whole_lines(text)) {
    const std::size_t colon = std::min(line.find(':'), line.size());
    const std::string_view key = proxy::trim(line.substr(0, colon));
    const double value =
        number_in(line.substr(std::min(colon + 1, line.size())));
    if (key == "execs_done") {
      stats.executions = static_cast<std::uint64_t>(value);
    } else if (key == "run_time") {
      stats.seconds = value;
    } else if (key == "edges_found") {
      stats.edges = static_cast<std::uint64_t>(value);
    } else if (key == "stability") {
      stats.stability = value;
    }
  }
  return stats;
}

std::vector<AflSample> parse_history(std::string_view text) {
  std::vector<AflSample> samples;
  std::vector<std::string_view> names;
  for (const std::string_view line : whole_lines(text)) {
    if (line.starts_with('#')) {
      names = cells_of(line.substr(1));
      continue;
    }
    const auto cells = cells_of(line);
    const auto cell = [&](std::string_view name) {
      const std::size_t column =
          std::find(names.begin(), names.end(), name) - names.begin();
      return column < names.size() ? number_in(cells[column]) : 0;
    };
    if (!names.empty() && cells.size() >= names.size()) {
      samples.push_back({cell("relative_time"),
                         static_cast<std::uint64_t>(cell("edges_found")),
                         cell("execs_per_sec"),
                         static_cast<std::uint64_t>(cell("corpus_count"))});
    }
  }
  return samples;
}

AflStats read_stats(const support::Path& job) {
  return parse_stats(text_of(job / "fuzzer_stats"));
}

}  // namespace ringside::campaign
