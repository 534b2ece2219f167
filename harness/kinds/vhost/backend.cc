#include "harness/kinds/vhost/backend.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "harness/kinds/vhost/diagnosis.h"
#include "harness/kinds/vhost/edge_map.h"
#include "harness/native/last_words.h"
#include "harness/support/process.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::vhost {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using proxy::HarnessError;
using support::Fd;

constexpr auto kStartLimit = 90s;
/// For a backend that has listened before. Its supervisor may restart it.
constexpr auto kReturnLimit = 5s;
/// --setup is tried again until the backend has been silent for this long.
constexpr auto kSetupRetries = 10s;
/// For the hosted runtime to show itself, and then the backend's socket.
constexpr auto kLoadLimit = 10s;
/// In virtual time.
constexpr auto kBeforeSetup = 200ms;
/// A backend takes a while to die, and holds its own locks until then.
constexpr int kTurnFd = 19;
constexpr std::size_t kLinesShown = 8;

Settings resolved(Settings settings, const support::TemporaryFolder* own) {
  if (own != nullptr) {
    const std::string path = own->path();
    for (std::string* text :
         {&settings.socket, &settings.spawn, &settings.setup}) {
      for (std::size_t at = 0;
           (at = text->find(kPrivateFolder, at)) != text->npos;
           at += path.size()) {
        text->replace(at, kPrivateFolder.size(), path);
      }
    }
  }
  settings.socket = (settings.folder / settings.socket).lexically_normal();
  if (settings.socket.size() >= sizeof(sockaddr_un::sun_path)) {
    throw proxy::UserError(
        settings.socket, "",
        fmt::format("too long: the limit for a socket's path is {} bytes",
                    sizeof(sockaddr_un::sun_path) - 1));
  }
  return settings;
}

int try_connecting(const Fd& end, const std::string& path) {
  sockaddr_un address{AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return connect(end.get(), reinterpret_cast<const sockaddr*>(&address),
                 sizeof address);
}

/// Whether it is a socket that no process has any longer. A datagram asks
/// without making a connection, which some servers take only one of, and tells
/// a dead socket from one that does not listen yet.
bool is_dead_socket(const support::Path& path) {
  std::error_code absent;
  const Fd asker(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return is_socket(symlink_status(path, absent)) &&
         path.native().size() < sizeof(sockaddr_un::sun_path) &&
         try_connecting(asker, path) != 0 && errno == ECONNREFUSED;
}

}  // namespace

std::string tail_of(std::string_view log) {
  const auto lines = proxy::split_lines(proxy::trim(log));
  std::string text;
  for (const std::string_view line :
       std::span(lines).last(std::min(lines.size(), kLinesShown))) {
    text += fmt::format("\n  {}", line);
  }
  return text;
}

Backend::Backend(const Settings& settings, int coverage_shm)
    : private_folder_(!settings.spawn.empty()
                          ? std::make_unique<support::TemporaryFolder>()
                          : nullptr),
      settings_(resolved(settings, private_folder_.get())),
      coverage_shm_(coverage_shm),
      turn_(is_shared(settings) || !private_folder_
                ? support::Path(settings_.socket)
                : private_folder_->path() / "turn") {}

void Backend::fail(const std::string& what, const std::string& advice) {
  const std::string log = program_ ? tail_of(program_->log()) : "";
  stop();
  throw HarnessError(fmt::format("{}: {}{}{}{}{}", settings_.socket, what,
                                 log.empty() ? "" : "; its log ends:", log,
                                 advice.empty() ? "" : "\n", advice));
}

void Backend::fail_to_start(const std::string& what) {
  if (const auto excess = program_ ? program_->excess() : std::nullopt) {
    fail(fmt::format("the backend {} as it started; --memory-limit allows more",
                     *excess));
  }
  fail(what, containment_ ? containment_->advice() : "");
}

bool Backend::alive() {
  return program_ ? !program_->attend() : !threads_.gone();
}

Fd connect_to(const std::string& path) {
  Fd end(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  return try_connecting(end, path) == 0 ? std::move(end) : Fd();
}

Fd Backend::try_to_connect() {
  if (containment_ && !found_socket_) {
    found_socket_ = containment_->find_socket();
  }
  Fd socket = connect_to(
      containment_ ? fmt::format("/proc/self/fd/{}", found_socket_.get())
                   : settings_.socket);
  connect_error_ = errno;
  if (!socket) {
    // The backend may put a new one in its place.
    found_socket_ = Fd();
  }
  return socket;
}

Fd Backend::connect_within(std::chrono::seconds patience) {
  const Clock::time_point deadline = Clock::now() + patience;
  Fd socket;
  while (!(socket = try_to_connect()) && Clock::now() < deadline && alive()) {
    std::this_thread::sleep_for(1ms);
  }
  return socket;
}

Fd Backend::connect() { return connect_within(kReturnLimit); }

/// Some backends will not replace the socket that a killed one has left, and
/// others would delete whatever is in its place.
void Backend::clear_sockets() {
  const support::Path path = settings_.socket;
  std::error_code ignored;
  if (const auto status = symlink_status(path, ignored);
      exists(status) && !is_socket(status)) {
    throw proxy::UserError(
        path, "", "this is no socket; move it, or choose another --socket");
  }
  // One that an earlier holder of the turn started may still be dying.
  const Clock::time_point deadline = Clock::now() + 3s;
  while (containment_->is_users(path) && exists(path, ignored) &&
         !(is_dead_socket(path) && remove(path, ignored))) {
    if (Clock::now() > deadline) {
      fail(
          "a backend is listening here already; stop it, or leave out --spawn");
    }
    std::this_thread::sleep_for(50ms);
  }
  for (const support::Path& other : containment_->other_sockets()) {
    if (containment_->is_users(other) && is_dead_socket(other)) {
      remove(other, ignored);
    }
  }
}

Program::Launch Backend::prepare() {
  if (!containment_) {
    containment_.emplace(settings_, private_folder_->path());
  }
  containment_->renew();
  clear_sockets();
  Program::Launch launch = containment_->backend();
  // A sanitizer's report must end in a signal that we see.
  launch.environment.insert(
      {{"__AFL_SHM_ID", std::to_string(coverage_shm_)},
       {"AFL_MAP_SIZE", std::to_string(kSegmentSize)},
       {"ASAN_OPTIONS", "abort_on_error=1:detect_leaks=0"},
       {"UBSAN_OPTIONS", "abort_on_error=1:halt_on_error=1"}});
  launch.fds = {{kTurnFd, turn_.fd()}};
  launch.policy.segment = coverage_shm_;
  return launch;
}

void Backend::run_setup(const Wait& wait) {
  const Fd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  Program::Launch launch = containment_->setup();
  launch.fds = {{STDIN_FILENO, nothing.get()}};
  const Clock::time_point start = Clock::now();
  Clock::time_point last_words = start;
  for (std::string log; alive();) {
    wait(kBeforeSetup);
    Program setup(launch, unwinder_);
    std::optional<int> status;
    while (!(status = setup.attend()) && alive() &&
           Clock::now() < start + kStartLimit) {
      wait(0s);
    }
    if (const auto excess = setup.excess()) {
      fail(fmt::format("--setup {}; --memory-limit allows more", *excess));
    }
    if (status == 0 || !alive()) {
      return;
    }
    if (const std::string now = program_->log(); now != log) {
      log = now;
      last_words = Clock::now();
    }
    if (Clock::now() >
        std::min(last_words + kSetupRetries, start + kStartLimit)) {
      fail_to_start(fmt::format(
          "--setup {}{}\nwhile the backend ran",
          status ? support::describe_status(*status) : "does not end",
          tail_of(setup.log())));
    }
    for (const auto pause = Clock::now() + 300ms;
         Clock::now() < pause && alive();) {
      std::this_thread::sleep_for(1ms);
    }
  }
}

Fd Backend::start() {
  threads_ = Threads();
  if (spawned()) {
    program_ = std::make_unique<Program>(prepare(), unwinder_);
    if (!settings_.setup.empty()) {
      run_setup([](auto /*time*/) { std::this_thread::sleep_for(1ms); });
    }
  }
  Fd socket = connect_within(spawned()         ? kStartLimit
                             : ever_connected_ ? kReturnLimit
                                               : 0s);
  if (program_) {
    program_->check_memory();
  }
  if (!socket || (program_ && program_->excess())) {
    const auto status = program_ ? program_->attend() : std::nullopt;
    fail_to_start(status ? fmt::format("the backend {} before it listened",
                                       support::describe_status(*status))
                         : fmt::format("no backend is listening here ({})",
                                       std::strerror(connect_error_)));
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  if (settings_.coverage_shm) {
    check_attached(*settings_.coverage_shm, peer.pid);
  }
  threads_ = Threads(peer.pid);
  build_ = describe_build(peer.pid);
  started_ = ever_connected_ = true;
  return socket;
}

void Backend::await_runtime(hosted::Host& host) {
  const Clock::time_point start = Clock::now();
  Clock::time_point last_stop = start;
  for (std::uint64_t stops = 0; !host.has_started();) {
    const Clock::time_point now = Clock::now();
    if (!alive() || now > start + kStartLimit) {
      throw hosted::CannotHost(
          fmt::format("it does not get as far as listening; its log ends {}",
                      proxy::excerpt(native::last_line(program_->log()))));
    }
    // Until it is released, each of the runtime's traps waits for us.
    if (std::exchange(stops, program_->stops()) != program_->stops()) {
      last_stop = now;
    }
    if (now < last_stop + 200us) {
      sched_yield();
      continue;
    }
    std::this_thread::sleep_for(100us);
    if ((now > start + kLoadLimit || containment_->find_socket()) &&
        !host.is_loaded()) {
      throw hosted::CannotHost(
          "no library can be preloaded into it, as when it is linked "
          "statically");
    }
  }
  // The backend itself has named it, and we are going to write to its memory.
  if (!program_->release(host.process())) {
    throw hosted::CannotHost("its process cannot be traced");
  }
}

std::uint64_t Backend::start_hosted(hosted::Host& host, int ram) {
  Program::Launch launch = prepare();
  const Fd runtime = hosted::Host::runtime();
  launch.hosted = true;
  for (const auto& [name, value] : hosted::Host::environment()) {
    launch.environment[name] = value;
  }
  launch.fds.insert({{hosted::kChannelFd, host.fd()},
                     {hosted::kRamFd, ram},
                     {hosted::kRuntimeFd, runtime.get()}});
  program_ = std::make_unique<Program>(launch, unwinder_);
  await_runtime(host);
  const Wait serve = [&](std::chrono::nanoseconds time) {
    host.add(hosted::Host::Op::kServe, time.count());
    host.require_well("it fails or keeps busy as it starts");
  };
  if (!settings_.setup.empty()) {
    run_setup(serve);
  }
  struct stat socket{};
  const Clock::time_point deadline = Clock::now() + kLoadLimit;
  do {
    if (Clock::now() > deadline) {
      throw hosted::CannotHost("it does not listen on the socket");
    }
    serve(kBeforeSetup);
  } while (fstat(containment_->find_socket().get(), &socket) != 0);
  program_->check_memory();
  if (program_->excess()) {
    fail_to_start("");
  }
  build_ = describe_build(host.process());
  return hosted::name_of_socket(socket.st_dev, socket.st_ino);
}

void Backend::stop() {
  killed_ = program_ && program_->observer().killed();
  program_.reset();
  found_socket_ = Fd();
  started_ = false;
}

}  // namespace ringside::vhost
