#pragma once

#include <optional>

#include "harness/report/page.h"

// The campaigns of many devices as one HTML page.

namespace ringside::report {

struct DeviceRow {
  std::string name;
  double seconds = 0;
  std::uint64_t executions = 0;
  std::optional<double> stability;
  Ratio branches;
  /// Their places among the page's, from 1.
  std::vector<std::size_t> findings;
  /// Why it was not fuzzed, if it was not.
  std::string error;
};

struct DevicesPage {
  std::vector<DeviceRow> rows;
  std::vector<Finding> findings;
};

std::string render(const DevicesPage& page);

}  // namespace ringside::report
