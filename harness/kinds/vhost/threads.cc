#include "harness/kinds/vhost/threads.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "proxy/text.h"

namespace ringside::vhost {
namespace {

constexpr char kGone = 'X';

/// The letter after the name in a thread's stat file.
char state_in(const support::Fd& stat) {
  char start[48];
  const std::string_view text(
      start, std::max<ssize_t>(pread(stat.get(), start, sizeof start, 0), 0));
  const std::size_t name_end = text.rfind(") ");
  return name_end != text.npos && name_end + 2 < text.size()
             ? text[name_end + 2]
             : kGone;
}

}  // namespace

Threads::Threads(pid_t process)
    : process_(process),
      folder_(open(fmt::format("/proc/{}/task", process).c_str(),
                   O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (clockid_t clock = 0;
      folder_ && clock_getcpuclockid(process, &clock) == 0) {
    clock_ = clock;
  }
}

void Threads::refresh() {
  stats_.clear();
  std::error_code error;
  for (std::filesystem::directory_iterator entry(
           fmt::format("/proc/{}/task", process_), error);
       !error && entry != end(entry); entry.increment(error)) {
    stats_.emplace(
        std::stoi(entry->path().filename()),
        open((entry->path() / "stat").c_str(), O_RDONLY | O_CLOEXEC));
  }
}

bool Threads::asleep() {
  // The folder has a link for each thread, besides its own two.
  struct stat status{};
  if (fstat(folder_.get(), &status) != 0) {
    return false;
  }
  if (status.st_nlink != stats_.size() + 2) {
    refresh();
  }
  for (const auto& [thread, stat] : stats_) {
    if (const char state = state_in(stat); state != 'S') {
      if (state == kGone) {
        refresh();
      }
      return false;
    }
  }
  return !stats_.empty();
}

bool Threads::gone() {
  refresh();
  return folder_ && std::all_of(stats_.begin(), stats_.end(), [](auto& entry) {
           const char state = state_in(entry.second);
           return state == kGone || state == 'Z';
         });
}

std::vector<pid_t> Threads::all() {
  refresh();
  std::vector<pid_t> threads;
  threads.reserve(stats_.size());
  for (const auto& [thread, stat] : stats_) {
    threads.push_back(thread);
  }
  return threads;
}

std::vector<pid_t> Threads::running() {
  std::vector<pid_t> threads = all();
  std::erase_if(threads, [&](pid_t t) { return state_in(stats_[t]) != 'R'; });
  return threads;
}

std::chrono::nanoseconds Threads::work() const {
  timespec time{};
  clock_gettime(clock_.value_or(CLOCK_MONOTONIC), &time);
  return std::chrono::seconds(time.tv_sec) +
         std::chrono::nanoseconds(time.tv_nsec);
}

std::string Threads::waiting_place(pid_t thread) const {
  // The line ends with the stack pointer and the program counter.
  std::string line;
  std::getline(
      std::ifstream(fmt::format("/proc/{}/task/{}/syscall", process_, thread)),
      line);
  const auto words = proxy::split_words(line);
  return words.size() < 2 ? ""
                          : fmt::format("{} {}", words.end()[-2], words.back());
}

}  // namespace ringside::vhost
