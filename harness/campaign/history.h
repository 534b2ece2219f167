#pragma once

#include <fmt/core.h>

#include <fstream>

#include "harness/campaign/afl_files.h"
#include "harness/campaign/folder.h"

namespace ringside::campaign {

/// A campaign's progress over all its jobs and runs, in the form of afl-fuzz's
/// plot_data, which covers one job and leaves out its first minute.
class History {
 public:
  static std::vector<AflSample> read(const Folder& folder) {
    return parse_history(text_of(folder));
  }

  explicit History(const Folder& folder) {
    std::string text = text_of(folder);
    // A full disk can leave half a row.
    text.resize(text.rfind('\n') + 1);
    if (const auto earlier = parse_history(text); earlier.empty()) {
      text = "# relative_time, edges_found, execs_per_sec, corpus_count\n";
    } else {
      earlier_seconds_ = earlier.back().seconds;
    }
    support::write_file(file_of(folder), text);
    file_.open(file_of(folder), std::ios::app);
  }

  /// Rows thin out as the run gets longer, which keeps the file small.
  [[nodiscard]] bool is_due(double seconds) const {
    return seconds - seconds_ >= seconds / 200;
  }

  /// Its seconds are this run's.
  void add(const AflSample& sample) {
    file_ << fmt::format("{:.1f}, {}, {:.0f}, {}\n",
                         earlier_seconds_ + sample.seconds, sample.edges,
                         sample.execs_per_second, sample.corpus)
          << std::flush;
    seconds_ = sample.seconds;
  }

 private:
  static support::Path file_of(const Folder& folder) {
    return folder.path() / "history.csv";
  }
  static std::string text_of(const Folder& folder) {
    constexpr std::size_t kLargestFile = std::size_t{256} << 20;
    return exists(file_of(folder))
               ? std::string(proxy::as_text(
                     support::read_file(file_of(folder), kLargestFile)))
               : "";
  }

  std::ofstream file_;
  double earlier_seconds_ = 0;
  /// At this run's last row.
  double seconds_ = 0;
};

}  // namespace ringside::campaign
