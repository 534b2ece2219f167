#pragma once

#include <fcntl.h>
#include <grp.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <functional>
#include <string>

#include "harness/sandbox/sandbox.h"
#include "harness/support/fd.h"
#include "harness/support/files.h"
#include "proxy/error.h"

namespace ringside::sandbox {

inline constexpr uid_t kNobody = 65534;
/// A child's result when it could not get as far as its attempt.
inline constexpr int kBroken = 255;

/// 0 if a system call succeeded, or else its errno.
inline int error_of(long result) { return result < 0 ? errno : 0; }

/// What `body` returns in a child process, or minus the signal that killed it.
inline int in_child(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      _exit(body());
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(kBroken);
    }
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) {
    return kBroken;
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

inline void require(bool succeeded, const char* action) {
  if (!succeeded) {
    throw proxy::HarnessError::from_errno(action);
  }
}

/// Leaves this process as if `user` had started it.
inline void switch_to(uid_t user) {
  require(
      user == getuid() || (setgroups(0, nullptr) == 0 && setgid(user) == 0 &&
                           setuid(user) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0),
      "changing user");
}

/// A System V segment of the test's own, which goes with its last user.
struct Segment {
  static constexpr std::size_t kSize = 1 << 20;

  Segment() { require(shmctl(id, IPC_RMID, nullptr) == 0, "making a segment"); }
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment() { shmdt(bytes); }

  int id = shmget(IPC_PRIVATE, kSize, 0666);
  char* bytes = static_cast<char*>(shmat(id, nullptr, 0));
};

/// A socket of the test's own, on loopback or at a Unix path.
class Listener {
 public:
  explicit Listener(int type) : type_(type) {
    sockaddr_in address{.sin_family = AF_INET,
                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    start(reinterpret_cast<sockaddr*>(&address), sizeof address);
  }

  Listener(int type, const std::string& path) : type_(type) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    start(reinterpret_cast<sockaddr*>(&address), sizeof address);
  }

  [[nodiscard]] support::Fd new_client() const {
    return support::Fd(socket(address_.ss_family, type_, 0));
  }

  /// Connects, or sends a datagram. Returns as error_of does.
  [[nodiscard]] int contact(int client) const {
    const auto* address = reinterpret_cast<const sockaddr*>(&address_);
    return error_of(type_ == SOCK_STREAM
                        ? connect(client, address, size_)
                        : sendto(client, "x", 1, 0, address, size_));
  }

  [[nodiscard]] int contact() const {
    const support::Fd client = new_client();
    return client ? contact(client.get()) : errno;
  }

 private:
  void start(const sockaddr* address, socklen_t size) {
    socket_ = support::Fd(socket(address->sa_family, type_, 0));
    require(
        bind(socket_.get(), address, size) == 0 &&
            (type_ != SOCK_STREAM || listen(socket_.get(), 4) == 0) &&
            getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address_),
                        &size_) == 0,
        "listening");
  }

  int type_;
  support::Fd socket_;
  sockaddr_storage address_{};
  socklen_t size_ = sizeof address_;
};

/// Files and listeners that belong to `user`, so that only the sandbox can
/// stand in that user's way.
struct World {
  explicit World(uid_t user) {
    for (const auto& path : {scratch, allowed_folder, empty_folder}) {
      create_directory(path);
    }
    support::write_file(canary, "alive");
    support::write_file(allowed_file, "old");
    require(chown(root.c_str(), user, -1) == 0, "giving away a folder");
    for (const auto& entry : std::filesystem::directory_iterator(root)) {
      require(chown(entry.path().c_str(), user, -1) == 0, "giving away a file");
    }
  }

  [[nodiscard]] Policy policy() const {
    return {.writable = {scratch, allowed_folder, allowed_file}};
  }

  /// Differs after any change to the canary or to the folder that holds it.
  [[nodiscard]] std::string fingerprint() const {
    std::string text;
    for (const auto& path : {root, canary}) {
      struct stat status{};
      stat(path.c_str(), &status);
      for (const long field : {status.st_size, long{status.st_mode},
                               status.st_ctim.tv_sec, status.st_ctim.tv_nsec}) {
        text += std::to_string(field) + " ";
      }
    }
    return text + support::read_text_file(canary, 100);
  }

  support::TemporaryFolder folder;
  support::Path root = folder.path();
  support::Path canary = root / "canary";
  support::Path empty_folder = root / "empty";
  support::Path scratch = root / "scratch";
  support::Path allowed_folder = root / "allowed";
  support::Path allowed_file = root / "disk.img";
  Listener tcp{SOCK_STREAM};
  Listener udp{SOCK_DGRAM};
  Listener unix_stream{SOCK_STREAM, root / "stream"};
  Listener unix_datagram{SOCK_DGRAM, root / "datagram"};
  Listener abstract{SOCK_STREAM, '\0' + root.string()};
};

}  // namespace ringside::sandbox
