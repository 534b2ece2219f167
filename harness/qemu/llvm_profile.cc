#include "harness/qemu/llvm_profile.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/qemu/diagnosis.h"
#include "harness/support/installation.h"
#include "harness/support/json_file.h"
#include "harness/support/process.h"

namespace ringside::qemu {
namespace {

std::string output_of(std::vector<std::string> arguments) {
  const std::string program = arguments[0];
  support::Captured result = support::capture({std::move(arguments)});
  if (result.status != 0) {
    throw proxy::HarnessError(fmt::format(
        "{} {}: {}", program, support::describe_status(result.status),
        proxy::trim(result.err)));
  }
  return std::move(result.out);
}

coverage::Ratio ratio_of(const nlohmann::json& counts) {
  return {counts.at("covered"), counts.at("count")};
}

/// llvm-cov itself can choose only among files that are still where they were
/// compiled.
std::string records_of(const std::set<std::string>& files,
                       std::string_view lcov) {
  std::string kept;
  bool wanted = false;
  for (const std::string_view line : proxy::split_lines(lcov)) {
    std::string text(line);
    if (line.starts_with("SF:")) {
      wanted = files.contains(text.substr(3));
      text = "SF:" + support::qemu_source(text.substr(3)).string();
    }
    kept += wanted ? text + '\n' : "";
  }
  return kept;
}

/// A line belongs to the last function that starts at or before it.
std::vector<coverage::FunctionCoverage> functions_in(std::string_view lcov) {
  std::vector<coverage::FunctionCoverage> functions;
  std::map<std::uint64_t, std::size_t> by_line;
  std::string file;
  for (const std::string_view line : proxy::split_lines(lcov)) {
    const std::size_t comma = line.find(',');
    const auto number = [&] {
      return proxy::parse_number(line.substr(3, comma - 3)).value_or(0);
    };
    if (line.starts_with("SF:")) {
      file = path_in_source(std::string(line));
      by_line.clear();
    } else if (line.starts_with("FN:")) {
      // A static function's name starts with its file's and a colon.
      by_line[number()] = functions.size();
      functions.push_back(
          {std::string(line.substr(line.find_last_of(":,") + 1)), file});
    } else if (line.starts_with("DA:")) {
      if (auto after = by_line.upper_bound(number());
          after != by_line.begin()) {
        coverage::Ratio& covered = functions[(--after)->second].covered;
        ++covered.total;
        covered.hit += line.substr(comma + 1) != "0" ? 1 : 0;
      }
    }
  }
  return functions;
}

/// Of the LLVM that built Ringside, which built QEMU too.
std::string llvm_tool(const std::string& name) {
  return "llvm-" + name + '-' + std::to_string(__clang_major__);
}

}  // namespace

coverage::Summary read_llvm_profile(const support::Path& profile,
                                    const std::string& flavour,
                                    std::vector<std::string> globs) {
  constexpr std::size_t kLongestList = std::size_t{1} << 20;
  if (globs.empty()) {
    const std::string used =
        support::read_text_file(list_of_files_used(profile), kLongestList);
    for (const std::string_view file : proxy::split_lines(used)) {
      globs.emplace_back(file);
    }
  }
  const std::string merged = profile.string() + ".profdata";
  output_of(
      {llvm_tool("profdata"), "merge", "--sparse", profile, "-o", merged});
  std::vector<std::string> command = {
      llvm_tool("cov"),  "export", support::flavour_library(flavour),
      "--instr-profile", merged,   "--summary-only"};
  const auto totals = nlohmann::json::parse(output_of(command));
  command.back() = "--format=lcov";
  coverage::Summary summary;
  std::set<std::string> chosen;
  for (const auto& file : totals.at("data").at(0).at("files")) {
    const std::string name = path_in_source(file.at("filename"));
    const coverage::Ratio lines = ratio_of(file.at("summary").at("lines"));
    if (lines.hit != 0 && name.ends_with(".c") &&
        std::any_of(globs.begin(), globs.end(), [&](const std::string& glob) {
          return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
        })) {
      summary.files.push_back(
          {name, lines, ratio_of(file.at("summary").at("branches"))});
      chosen.insert(file.at("filename").get<std::string>());
    }
  }
  summary.lcov = records_of(chosen, output_of(command));
  summary.functions = functions_in(summary.lcov);
  return summary;
}

}  // namespace ringside::qemu
