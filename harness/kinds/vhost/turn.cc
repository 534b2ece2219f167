#include "harness/kinds/vhost/turn.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "harness/support/hash.h"
#include "proxy/error.h"

namespace ringside::vhost {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Bytes of the file. Whoever holds the second is next, so one that gives up its
// turn cannot take it straight back.
constexpr off_t kTurn = 0;
constexpr off_t kNext = 1;

bool set_lock(const support::Fd& file, off_t byte, short type) {
  const struct flock lock{type, SEEK_SET, byte, 1};
  return fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

bool lock_by(const support::Fd& file, off_t byte, Clock::time_point deadline) {
  while (!set_lock(file, byte, F_WRLCK)) {
    if (Clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(5ms);
  }
  return true;
}

}  // namespace

Turn::Turn(const support::Path& socket) {
  const support::Path path = socket.string() + ".ringside-lock";
  constexpr int kFlags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
  file_ = support::Fd(open(path.c_str(), kFlags, 0600));
  // A running backend's folder need not be ours to write in.
  if (!file_) {
    const auto name =
        support::hash_text(support::hash(proxy::as_bytes(path.native())));
    file_ = support::Fd(
        open(fmt::format("/tmp/ringside-{}-{}.lock", getuid(), name).c_str(),
             kFlags, 0600));
  }
  if (!file_) {
    throw proxy::HarnessError::from_errno("making " + path.string());
  }
}

bool Turn::take(std::chrono::seconds patience) {
  if (!held_) {
    const Clock::time_point deadline = Clock::now() + patience;
    held_ = lock_by(file_, kNext, deadline) && lock_by(file_, kTurn, deadline);
    set_lock(file_, kNext, F_UNLCK);
    next_look_ = Clock::now() + 1s;
  }
  return held_;
}

void Turn::give_up() {
  set_lock(file_, kTurn, F_UNLCK);
  held_ = false;
}

bool Turn::is_over() {
  if (!held_ || Clock::now() < next_look_) {
    return false;
  }
  next_look_ = Clock::now() + 20ms;
  struct flock lock{F_WRLCK, SEEK_SET, kNext, 1};
  return fcntl(file_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace ringside::vhost
