#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "harness/campaign/folder.h"
#include "harness/support/mapping.h"
#include "harness/support/process.h"
#include "harness/worker/counters.h"

namespace ringside::campaign {

/// Such as "4.04c". Throws HarnessError if afl-fuzz is not installed.
std::string afl_version();

/// The environment in which afl-fuzz runs on a machine as it is: whatever its
/// core_pattern, CPU governor and free cores.
std::map<std::string, std::string> afl_environment();

/// One running afl-fuzz.
class AflJob {
 public:
  struct Settings {
    unsigned index = 0;
    std::optional<std::uint64_t> seed;
    std::optional<std::uint64_t> executions;
    std::size_t prefix_budget = 0;
  };

  AflJob(const Folder& folder, const target::Blueprint& blueprint,
         const Settings& settings);
  ~AflJob() { stop(); }

  [[nodiscard]] const worker::Counters& counters() const {
    return *counters_.as<worker::Counters>();
  }

  /// False once it has finished. Throws HarnessError if it failed.
  bool running();
  /// Lets it write its last statistics, and waits for it.
  void stop();

 private:
  support::Path log_;
  support::TemporaryFolder scratch_;
  support::Mapping counters_;
  support::Child child_;
};

}  // namespace ringside::campaign
