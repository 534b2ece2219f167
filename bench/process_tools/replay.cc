// Runs the inputs that RINGSIDE_INPUT_LOG recorded through a command, as
// afl-fuzz would, or by starting it for each.
// usage: replay LOG COUNT time|each|spawn COMMAND...
// `each` prints every input's status and coverage; the others, JSON.

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>

#include "harness/sandbox/sandbox.h"
#include "harness/support/hash.h"
#include "harness/support/process.h"
#include "proxy/error.h"

namespace {

using namespace ringside;
using proxy::ByteView;
using proxy::HarnessError;
using support::Fd;
using Words = std::vector<std::string>;

constexpr std::size_t kSegmentSize = 8 << 20;
/// As long as a campaign lets a program's input run at first.
constexpr useconds_t kPatience = 200'000;

std::vector<ByteView> split(ByteView log, std::size_t most) {
  std::vector<ByteView> inputs;
  while (inputs.size() < most && log.size() >= 4 &&
         proxy::load_le(log.first(4)) <= log.size() - 4) {
    inputs.push_back(log.subspan(4, proxy::load_le(log.first(4))));
    log = log.subspan(4 + inputs.back().size());
  }
  return inputs;
}

struct Segment {
  Segment() { shmctl(id, IPC_RMID, nullptr); }
  int id = shmget(IPC_PRIVATE, kSegmentSize, IPC_CREAT | 0600);
  std::uint8_t* bytes = static_cast<std::uint8_t*>(shmat(id, nullptr, 0));
};

struct Pipe {
  Pipe() {
    int ends[2] = {-1, -1};
    std::ignore = pipe2(ends, O_CLOEXEC);
    in = Fd(ends[0]);
    out = Fd(ends[1]);
  }
  Fd in;
  Fd out;
};

void refill(const Fd& file, ByteView input) {
  if (pwrite(file.get(), input.data(), input.size(), 0) < 0 ||
      ftruncate(file.get(), std::ssize(input)) != 0 ||
      lseek(file.get(), 0, SEEK_SET) != 0) {
    throw HarnessError::from_errno("writing an input");
  }
}

/// afl-fuzz's end of the forkserver protocol.
class Client {
 public:
  explicit Client(const Words& command)
      : child_(
            {.arguments = command,
             .environment = {{"__AFL_SHM_ID", std::to_string(map_.id)},
                             {"__AFL_SHM_FUZZ_ID", std::to_string(input_.id)},
                             {"LD_BIND_NOW", "1"}},
             .fds = {{0, file_.get()},
                     {1, nothing_.get()},
                     {198, control_.in.get()},
                     {199, status_.out.get()}}}) {
    status_.out = {};
    const std::uint32_t hello = receive();
    size_ = (hello & 0x4000'0000) != 0 ? (hello >> 1 & 0x7f'ffff) + 1 : 1 << 16;
    shares_input_ = (hello & 0x0100'0000) != 0;
    if (shares_input_) {
      send(hello);
    }
  }

  std::uint32_t run(ByteView input) {
    std::memset(map_.bytes, 0, size_);
    if (shares_input_) {
      proxy::store_le({input_.bytes, 4}, input.size());
      std::copy(input.begin(), input.end(), input_.bytes + 4);
    } else {
      refill(file_, input);
    }
    send(0);
    receive();  // A pid.
    return receive();
  }

  [[nodiscard]] ByteView map() const { return {map_.bytes, size_}; }

 private:
  void send(std::uint32_t word) const {
    support::write_all(control_.out.get(), proxy::bytes_of(word));
  }
  std::uint32_t receive() const {
    std::uint8_t word[4];
    if (!support::read_all(status_.in.get(), word)) {
      throw HarnessError("the fork server has gone");
    }
    return proxy::load_le(word);
  }

  Segment map_;
  Segment input_;
  Pipe control_;
  Pipe status_;
  Fd file_{memfd_create("input", MFD_CLOEXEC)};
  Fd nothing_{open("/dev/null", O_WRONLY | O_CLOEXEC)};
  support::Child child_;
  std::size_t size_ = 0;
  bool shares_input_ = false;
};

/// Starts the command for each input, with @@ as its stdin's name. A fuzzer's
/// inputs can do anything, so it is contained as a target is.
class Spawner {
 public:
  explicit Spawner(Words command) : words_(std::move(command)) {
    const rlimit memory{1 << 30, 1 << 30};
    setrlimit(RLIMIT_AS, &memory);
    sandbox::enter({{"."}, 0, std::vector<support::Path>{"/etc"}});
    struct sigaction action{};
    action.sa_handler = [](int) {};
    sigaction(SIGALRM, &action, nullptr);
    for (std::string& word : words_) {
      word = word == "@@" ? "/dev/fd/0" : word;
      arguments_.push_back(word.data());
    }
    arguments_.push_back(nullptr);
    posix_spawn_file_actions_init(&actions_);
    posix_spawn_file_actions_adddup2(&actions_, file_.get(), 0);
    posix_spawn_file_actions_addopen(&actions_, 1, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions_, 1, 2);
  }

  void run(ByteView input) {
    refill(file_, input);
    pid_t child = 0;
    if (posix_spawnp(&child, arguments_[0], &actions_, nullptr,
                     arguments_.data(), nullptr) != 0) {
      throw HarnessError("cannot start " + words_[0]);
    }
    ualarm(kPatience, kPatience);
    while (waitpid(child, nullptr, 0) != child) {
      kill(child, SIGKILL);
    }
    ualarm(0, 0);
  }

 private:
  Words words_;
  std::vector<char*> arguments_;
  Fd file_{memfd_create("input", MFD_CLOEXEC)};
  posix_spawn_file_actions_t actions_{};
};

void time_all(const std::vector<ByteView>& inputs, auto&& runner) {
  const auto start = std::chrono::steady_clock::now();
  for (const ByteView input : inputs) {
    runner.run(input);
  }
  const std::chrono::duration<double> taken =
      std::chrono::steady_clock::now() - start;
  fmt::print("{{\"inputs\": {}, \"seconds\": {}}}\n", inputs.size(),
             taken.count());
}

}  // namespace

int main(int argc, char** argv) try {
  const Words words(argv, argv + argc);
  const proxy::Bytes log = support::read_file(words.at(1), 512 << 20);
  const auto inputs = split(log, std::stoul(words.at(2)));
  const std::string& how = words.at(3);
  const Words command(words.begin() + 4, words.end());
  if (how == "spawn") {
    time_all(inputs, Spawner(command));
  } else if (how == "time") {
    time_all(inputs, Client(command));
  } else {
    Client client(command);
    for (const ByteView input : inputs) {
      const std::uint32_t status = client.run(input);
      fmt::print("{} {:016x}\n", status, support::hash(client.map()));
    }
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "replay: {}\n", error.what());
  return 3;
}
