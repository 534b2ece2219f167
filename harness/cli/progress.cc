#include "harness/cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "harness/cli/common.h"
#include "harness/cli/duration.h"

namespace ringside::cli {
namespace {

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1
             ? size.ws_col - 1
             : 200;
}

}  // namespace

Progress::Progress(std::optional<std::chrono::seconds> limit,
                   double seconds_between_lines)
    : limit_(limit),
      seconds_between_lines_(seconds_between_lines),
      terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() { erase_line(); }

void Progress::erase_line() const {
  if (terminal_) {
    std::fputs("\r\x1b[K", stderr);
  }
}

void Progress::show_note(const campaign::Status& status) {
  if (std::exchange(last_.note, status.note) != status.note &&
      !status.note.empty()) {
    erase_line();
    note(status.note);
  }
  if (std::exchange(last_.restarts, status.restarts) != status.restarts) {
    erase_line();
    note(status.last_restart);
  }
}

void Progress::show(const campaign::Status& status,
                    std::optional<double> rate) {
  show_note(status);
  const bool news = status.findings.size() > last_.findings.size();
  const double interval = status.seconds - last_.seconds;
  if (!terminal_ && !news && (last_.seconds > 0 || status.seconds == 0) &&
      interval < seconds_between_lines_) {
    return;
  }
  erase_line();
  for (const findings::Finding& finding : status.findings) {
    if (announced_.insert(finding.folder).second) {
      std::fputs(describe(finding).c_str(), stderr);
    }
  }
  const std::string line = fmt::format(
      "{} | {:.0f} execs/s | {} edges | corpus {} | stability {} | findings "
      "{}{}",
      limit_ ? format_duration(limit_->count() - status.seconds) + " left"
             : format_duration(status.seconds),
      rate.value_or((status.executions - last_.executions) / interval),
      status.edges, status.corpus,
      status.stability ? fmt::format("{:.1f}%", *status.stability) : "?",
      count(status.findings, false),
      status.saved != 0
          ? fmt::format(" | {:.0f}% of work saved", 100 * status.saved_share())
          : "");
  std::fputs(
      (terminal_ ? line.substr(0, terminal_width()) : line + '\n').c_str(),
      stderr);
  last_ = status;
}

}  // namespace ringside::cli
