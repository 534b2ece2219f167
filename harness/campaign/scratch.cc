#include "harness/campaign/scratch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "harness/support/hash.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using proxy::HarnessError;
using support::Fd;
using support::Path;

constexpr auto kPatience = 20'000ms;
constexpr auto kStep = 20ms;

/// Another user may have taken a name that can be foreseen.
Fd open_own_folder(const Path& path) {
  Fd folder(
      open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  return fstat(folder.get(), &status) == 0 && status.st_uid == geteuid()
             ? std::move(folder)
             : Fd();
}

Path note_of(const Path& scratch, pid_t afl) {
  return scratch / fmt::format("{}.afl", afl);
}

/// Only a segment that was made when the noted process was
/// starting: its number may be another's by now.
void free_segments(const Path& note, pid_t afl) {
  constexpr std::time_t kLongestStart = 600;
  struct stat noted{};
  if (stat(note.c_str(), &noted) != 0) {
    return;
  }
  std::ifstream table("/proc/sysvipc/shm");
  for (std::string line; std::getline(table, line);) {
    const auto words = proxy::split_words(line);
    const auto id = words.size() > 1 && words[0] == "0"
                        ? proxy::parse_number(words[1])
                        : std::nullopt;
    shmid_ds segment{};
    if (id && shmctl(static_cast<int>(*id), IPC_STAT, &segment) == 0 &&
        segment.shm_cpid == afl && segment.shm_perm.cuid == geteuid() &&
        segment.shm_ctime + 2 >= noted.st_mtime &&
        segment.shm_ctime < noted.st_mtime + kLongestStart) {
      shmctl(static_cast<int>(*id), IPC_RMID, nullptr);
    }
  }
}

void await_end(pid_t process) {
  const Fd handle(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
  if (pollfd ended{handle.get(), POLLIN, 0}; handle) {
    poll(&ended, 1, kPatience.count());
  }
}

void sweep(const Path& scratch) {
  for (const Path& note : support::files_in(scratch)) {
    if (const auto afl = proxy::parse_number(note.stem().native());
        afl && note.extension() == ".afl") {
      await_end(static_cast<pid_t>(*afl));
      free_segments(note, static_cast<pid_t>(*afl));
    }
  }
  // Workers that are on their way out may still make a file.
  std::error_code error;
  for (int tries = 0; remove_all(scratch, error), error && tries < 50;
       ++tries) {
    std::this_thread::sleep_for(kStep);
  }
}

/// Waits for the last run's sweeper, and does its work if it was killed.
void sweep_after_last_run(const Path& scratch) {
  const Fd old = open_own_folder(scratch);
  for (auto waited = 0ms; old && waited < 2 * kPatience; waited += kStep) {
    if (flock(old.get(), LOCK_EX | LOCK_NB) == 0) {
      sweep(scratch);
      return;
    }
    std::this_thread::sleep_for(kStep);
  }
}

[[noreturn]] void be_sweeper(const Path& scratch, int lock, int lifeline) {
  prctl(PR_SET_NAME, "ringside-sweep");
  setsid();
  // Whoever waits for the front's output, or for its locks, must not wait for
  // this process.
  const int kept[] = {fcntl(lifeline, F_DUPFD, 2), fcntl(lock, F_DUPFD, 2)};
  dup2(kept[0], 0);
  dup2(kept[1], 1);
  closefrom(2);
  char byte = 0;
  TEMP_FAILURE_RETRY(read(0, &byte, 1));
  try {
    sweep(scratch);
  } catch (const std::exception&) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace

Scratch::Scratch(const Path& campaign, const std::string& runner) {
  // A folder keeps these when it is moved. The name is short, since sockets
  // are made below it.
  struct stat folder{};
  stat(campaign.c_str(), &folder);
  const std::string identity = fmt::format(
      "{} {} {} {}", geteuid(), folder.st_dev, folder.st_ino, runner);
  std::string name =
      absolute(std::filesystem::temp_directory_path()) /
      fmt::format("ringside-{:010x}",
                  support::hash(proxy::as_bytes(identity)) >> 24);
  sweep_after_last_run(name);
  if (mkdir(name.c_str(), 0700) != 0) {
    name += "XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw HarnessError::from_errno("making " + name);
    }
  }
  path_ = name;
  lock_ = open_own_folder(path_);
  flock(lock_.get(), LOCK_EX | LOCK_NB);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) == 0) {
    const Fd theirs(ends[0]);
    lifeline_ = Fd(ends[1]);
    sweeper_ = fork();
    if (sweeper_ == 0) {
      be_sweeper(path_, lock_.get(), theirs.get());
    }
  }
  if (const char* outer = std::getenv("TMPDIR")) {
    outer_ = outer;
  }
  setenv("TMPDIR", path_.c_str(), 1);
}

Scratch::~Scratch() {
  outer_ ? setenv("TMPDIR", outer_->c_str(), 1) : unsetenv("TMPDIR");
  sweep(path_);
  if (sweeper_ > 0) {
    kill(sweeper_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(sweeper_, nullptr, 0));
  }
}

void Scratch::note_start(pid_t afl) const {
  std::ofstream(note_of(path_, afl)).close();
}

void Scratch::note_end(pid_t afl) const {
  free_segments(note_of(path_, afl), afl);
  unlink(note_of(path_, afl).c_str());
}

}  // namespace ringside::campaign
