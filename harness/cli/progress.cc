#include "harness/cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "harness/cli/common.h"
#include "harness/cli/duration.h"

namespace ringside::cli {
namespace {

constexpr double kSecondsBetweenLogLines = 4.5;

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1
             ? size.ws_col - 1
             : 200;
}

}  // namespace

Progress::Progress(std::optional<std::chrono::seconds> limit)
    : limit_(limit), terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() { erase_line(); }

void Progress::erase_line() const {
  if (terminal_) {
    std::fputs("\r\x1b[K", stderr);
  }
}

void Progress::show_note(const campaign::Status& status) {
  if (std::exchange(last_.note, status.note) != status.note) {
    erase_line();
    note(status.note);
  }
}

void Progress::show(const campaign::Status& status) {
  show_note(status);
  const bool news = status.findings.size() > last_.findings.size();
  const double interval = status.seconds - last_.seconds;
  if (!terminal_ && !news && last_.seconds > 0 &&
      interval < kSecondsBetweenLogLines) {
    return;
  }
  erase_line();
  for (std::size_t i = last_.findings.size(); i < status.findings.size(); ++i) {
    std::fputs(describe(status.findings[i]).c_str(), stderr);
  }
  const std::string line = fmt::format(
      "{} | {:.0f} execs/s | {} edges | corpus {} | stability {} | findings "
      "{}{}",
      limit_ ? format_duration(limit_->count() - status.seconds) + " left"
             : format_duration(status.seconds),
      (status.executions - last_.executions) / interval, status.edges,
      status.corpus,
      status.stability ? fmt::format("{:.1f}%", *status.stability) : "?",
      status.findings.size(),
      status.saved != 0
          ? fmt::format(" | {:.0f}% of work saved", 100 * status.saved_share())
          : "");
  std::fputs(
      (terminal_ ? line.substr(0, terminal_width()) : line + '\n').c_str(),
      stderr);
  last_ = status;
}

}  // namespace ringside::cli
