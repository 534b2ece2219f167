#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <unordered_set>

#include "harness/campaign/folder.h"
#include "harness/findings/triage.h"

namespace ringside::campaign {

/// Feeds Triage on a thread of its own, and holds it to a share of the time.
/// Suspects come first, then minimising, then the sanitized build's pass.
class Inspector {
 public:
  using Clock = std::chrono::steady_clock;

  /// `share` is of one core.
  Inspector(const Folder& folder, findings::Triage& triage, double share);
  ~Inspector();

  void add_suspects(const std::vector<support::Path>& files);
  /// Corpus entries, for the sanitized build.
  void add_entries(const std::vector<support::Path>& files);

  /// From now on, suspects never wait for their share.
  void hurry() { urgent_ = true; }
  /// Has it let go of its target and begin nothing new, until `release`. It
  /// waits only a moment for work that is under way.
  void hold();
  /// `pause` is how long this process was stopped for, which was no work.
  void release(Clock::duration pause);

  /// Throws what the thread threw, if it has failed.
  void check();
  /// The time that it has worked for.
  [[nodiscard]] double seconds() const { return seconds_; }

  /// Works without a pause until all is done, or until an interrupt. After
  /// `grace` it only confirms suspects. A resumed campaign does what is left.
  void finish(std::optional<Clock::duration> grace, bool with_entries);

 private:
  struct Item {
    support::Path file;
    double seconds = 0;
  };

  void add(const std::vector<support::Path>& files, std::deque<Item>& queue);
  std::optional<Item> take(std::deque<Item>& queue);

  void work();
  void settle_account(bool worked);
  void pause();
  /// Confirms the suspects that are waiting, then waits until other work may go
  /// on. False if its time is over.
  bool await_turn();
  void confirm(const Item& suspect);
  void sanitize(const Item& entry);
  /// Minimising hangs could take all the time there is. So after a slow trial,
  /// the sanitized build's pass gets as long.
  void sanitize_for(Clock::duration trial);
  /// Nothing if the file is damaged.
  [[nodiscard]] std::optional<target::Input> load(
      const support::Path& file) const;

  const Folder& folder_;
  findings::Triage& triage_;
  double share_;
  std::string model_;
  Clock::time_point start_ = Clock::now();

  std::mutex mutex_;
  std::condition_variable news_;
  std::deque<Item> suspects_;
  std::deque<Item> entries_;
  std::atomic<bool> urgent_ = false;
  std::atomic<bool> held_ = false;
  std::atomic<bool> resting_ = false;
  std::atomic<double> excused_seconds_ = 0;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> abandoned_ = false;
  std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
  std::atomic<double> seconds_ = 0;

  // The thread's own.
  /// The seconds that it may still work for without a pause.
  double credit_;
  Clock::time_point settled_ = start_;
  std::unordered_set<std::string> inspected_;

  std::future<void> thread_;
};

}  // namespace ringside::campaign
