#pragma once

#include <memory>
#include <optional>

#include "harness/hosted/host.h"
#include "harness/kinds/vhost/containment.h"
#include "harness/kinds/vhost/program.h"
#include "harness/kinds/vhost/settings.h"
#include "harness/kinds/vhost/threads.h"
#include "harness/kinds/vhost/turn.h"

namespace ringside::vhost {

/// The process behind the socket, which we start or the user has.
class Backend {
 public:
  /// One that we start counts its edges in the segment `coverage_shm`. One of
  /// the user's must have the segment of `settings` attached, if there is one.
  Backend(const Settings& settings, int coverage_shm);

  [[nodiscard]] bool spawned() const { return !settings_.spawn.empty(); }
  [[nodiscard]] const std::string& socket() const { return settings_.socket; }
  [[nodiscard]] bool started() const { return started_; }

  /// Starts it if that is ours to do, and makes the first connection. Needs the
  /// turn. Throws HarnessError if that fails.
  support::Fd start();
  /// Starts it in `host`, with `ram` as guest RAM, and gives its socket's name
  /// once it listens. Needs the turn. Throws HarnessError if that fails.
  std::uint64_t start_hosted(hosted::Host& host, int ram);
  /// A line that names its build, once it has started. May be empty.
  [[nodiscard]] const std::string& build() const { return build_; }
  /// A further connection. None if it has died or no longer listens.
  support::Fd connect();
  /// Ends one that we started.
  void stop();

  /// Whether someone else had killed the one that was last stopped.
  [[nodiscard]] bool was_killed() const { return killed_; }

  /// Call it during every wait.
  bool alive();

  Turn& turn() { return turn_; }
  Threads& threads() { return threads_; }
  native::Unwinder& unwinder() { return unwinder_; }
  /// Null unless we started it.
  Program* program() { return program_.get(); }

  /// `what` it did, with the end of its log.
  [[noreturn]] void fail(const std::string& what,
                         const std::string& advice = "");
  /// The same, with what its confinement may have kept from it.
  [[noreturn]] void fail_to_start(const std::string& what);

 private:
  support::Fd try_to_connect();
  support::Fd connect_within(std::chrono::seconds patience);
  void clear_sockets();
  /// Lets it work for a moment. A hosted one gets so much virtual time.
  using Wait = std::function<void(std::chrono::nanoseconds)>;

  Program::Launch prepare();
  void run_setup(const Wait& wait);
  void await_runtime(hosted::Host& host);

  std::unique_ptr<support::TemporaryFolder> private_folder_;
  Settings settings_;
  int coverage_shm_;
  Turn turn_;
  std::optional<Containment> containment_;
  /// What the socket's path led to, since this start of a spawned backend.
  support::Fd found_socket_;
  native::Unwinder unwinder_;
  std::unique_ptr<Program> program_;
  Threads threads_;
  std::string build_;
  bool started_ = false;
  bool killed_ = false;
  bool ever_connected_ = false;
  int connect_error_ = 0;
};

/// Does not block. None, with errno set, if nobody listens there.
support::Fd connect_to(const std::string& path);

/// The last few lines of a log, indented, each after a line break.
std::string tail_of(std::string_view log);

}  // namespace ringside::vhost
