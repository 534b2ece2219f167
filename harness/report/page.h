#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "harness/coverage/summary.h"
#include "harness/target/execution.h"

// A campaign as one HTML page. Every string here may hold any bytes.

namespace ringside::report {

using coverage::FileCoverage;
using coverage::Ratio;

struct Sample {
  double seconds = 0;  ///< Since the campaign began.
  std::uint64_t edges = 0;
  double execs_per_second = 0;
  std::uint64_t corpus = 0;
};

struct Finding {
  std::string folder;
  target::Execution execution;
  std::string steps;  ///< The input, as text.
  bool reproduced = true;
  std::uint64_t hits = 1;
  std::string replay_command;
};

/// A function with code that no input has reached.
struct Gap {
  std::string function;
  std::string file;
  std::uint64_t missed = 0;  ///< In the page's coverage unit.
  std::uint64_t total = 0;
};

struct Page {
  std::string target;
  /// Names and values for the summary, in the order to show them.
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<Sample> history;  ///< Of any length, in any order.
  std::vector<Finding> findings;
  std::string coverage_unit = "lines";  ///< Or "blocks".
  std::vector<FileCoverage> files;
  std::vector<Gap> gaps;  ///< In any order.
};

/// A whole document in UTF-8, which runs no script and loads nothing.
std::string render(const Page& page);

}  // namespace ringside::report
