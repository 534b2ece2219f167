#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// A recording as one HTML page. Every string here may hold any bytes.

namespace ringside::report {

/// A channel's values, in each slice of time that has any.
struct Trace {
  struct Slice {
    std::int32_t first = 0;
    std::int32_t least = 0;
    std::int32_t most = 0;
    std::int32_t last = 0;
  };

  std::string name;
  std::map<std::size_t, Slice> slices;
};

/// How often something happened, in each slice of time in which it did.
struct Strip {
  std::string name;
  std::map<std::size_t, std::uint64_t> counts;
};

struct RecordingPage {
  [[nodiscard]] std::size_t slice_at(double time) const;

  std::string title;
  double seconds = 0;
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<Trace> sensors;
  std::vector<Trace> results;
  std::vector<Strip> interrupts;
  /// Bytes that changed, by variable.
  std::vector<Strip> memory;
  /// In seconds.
  std::optional<double> divergence;
  std::vector<std::string> differences;
};

/// A whole document in UTF-8, which runs no script and loads nothing.
std::string render(const RecordingPage& page);

}  // namespace ringside::report
