#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "harness/hosted/private_paths.h"
#include "harness/kinds/process/input_cursor.h"
#include "harness/kinds/process/launcher.h"
#include "harness/kinds/process/stdio_streams.h"

namespace ringside::process {

/// What a program takes for its pid. No real process has it, and it is the same
/// in every copy.
inline constexpr pid_t kOwnPid = hosted::kProgramPid;

/// A start and an end.
using Span = std::pair<Address, Address>;

/// Lets the kernel make the call.
struct Pass {};
/// Lets the kernel make another. `then` hears its result.
struct Replace {
  Syscall call;
  std::function<void(std::int64_t)> then;
};
/// The call is about to take input. Asked again, the world answers it.
struct Step {};
/// The call waits for more input, which will never come.
struct Park {};
/// A number is the call's result, with nothing asked of the kernel.
using Answer = std::variant<std::int64_t, Pass, Replace, Step, Park>;

/// A task that has stopped before a system call.
struct Request {
  Tracee task;
  /// 0 for the first process, and otherwise its pid.
  pid_t process = 0;
  Syscall call;
  Address stack = 0;

  [[nodiscard]] std::uint64_t operator[](std::size_t i) const {
    return call.arguments[i];
  }
};

/// All that a program sees outside itself which has to be the same in every
/// run: its input, output, sockets, clock, random numbers and pid.
///
/// An fd of ours is also a real one, of no use, so that the kernel gives out
/// the numbers.
class World {
 public:
  /// What an open of one of our files made.
  struct File {
    enum class Kind {
      kOutput,
      kStdin,
      kInput,
      kSocket,  ///< One that is not fed.
      kListener,
      kConnection,
      kDatagrams
    };
    Kind kind = Kind::kOutput;
    std::size_t offset = 0;
    bool nonblocking = false;
    int type = 0;
    proxy::Bytes address;  ///< A sockaddr.
  };

  struct Interest {
    std::uint32_t events = 0;
    std::uint64_t data = 0;
  };

  /// Saved and restored with the program.
  struct State {
    std::vector<File> files;
    /// Indexes into `files`, by process and fd.
    std::map<std::pair<pid_t, int>, std::size_t> fds;
    /// By epoll fd and fd.
    std::map<std::pair<int, int>, Interest> interests;
    Channel channel = Channel::kAny;
    InputCursor::Position position;
    bool announced = false;  ///< Step was the answer to the current call.
    bool serving = false;
    bool accepted = false;
    unsigned polls_after_end = 0;
    std::uint64_t nanoseconds = 0;
    std::uint64_t random = 0;
    std::string output;
    /// The plain memory that the first process had at the snapshot.
    std::vector<Span> lasting;
  };

  World(const Launcher& launcher, support::Path scratch);

  /// For a program that is about to start.
  void start();
  Answer answer(const Request& request);

  void on_fork(pid_t parent, pid_t child);
  void on_exec(pid_t process, pid_t pid);
  void on_exit(pid_t process);

  /// Whether the client has come and gone.
  [[nodiscard]] bool hung_up() const;

  /// The socket that is fed, as hosted::Command::Op::kConnect names it, unless
  /// it is one for datagrams or packets.
  [[nodiscard]] std::optional<std::uint64_t> stream_socket() const;

  InputCursor feed;
  State state;
  /// Set by a call that may change a file.
  bool wrote_files = false;
  /// Such a call came before an execve.
  bool wrapper_wrote_files = false;
  /// Set when the program maps its input, which the next input would change
  /// under a checkpoint.
  bool maps_input = false;
  /// Output is dropped unless this is set.
  bool listening = true;
  /// With other tasks about, the kernel times waits, so time has to be real.
  bool alone = true;
  StdioStreams stdio;

 private:
  using Kind = File::Kind;

  File* file_at(const Request& request, std::uint64_t fd);
  /// Makes `call`, whose result is an fd, and has that stand for `index`.
  Answer open_as(const Request& request, const Syscall& call,
                 std::size_t index);
  Answer open_new(const Request& request, const Syscall& call, File file);
  void forget(pid_t process, int fd);
  /// True the first time that it is asked for a call.
  bool announce(Channel channel);

  // file_calls.cc
  std::optional<Answer> answer_for_fd(const Request& request);
  std::optional<Answer> answer_for_file(const Request& request, File& file);
  Answer read(const Request& request, File& file);
  Answer write(const Request& request, const File& file);
  Answer seek(const Request& request, File& file);
  Answer control(const Request& request, File& file);
  // path_calls.cc
  std::optional<Answer> answer_for_path(const Request& request);
  [[nodiscard]] std::optional<std::string> redirected(
      const std::string& path) const;
  // socket_calls.cc
  Answer make_socket(const Request& request);
  std::optional<Answer> answer_for_socket(const Request& request, File& file);
  void serve(File& file, Kind as);
  Answer accept(const Request& request, const File& file);
  Answer receive(const Request& request, File& file);
  // poll_calls.cc
  std::uint32_t ready(const File& file, std::uint32_t wanted);
  Answer nothing_ready();
  Answer poll(const Request& request);
  Answer select(const Request& request);
  Answer control_epoll(const Request& request);
  Answer wait_for_epoll(const Request& request);
  // world.cc
  std::optional<Answer> answer_for_time(const Request& request);
  [[nodiscard]] Answer unmap(const Request& request) const;

  const Program& program_;
  support::Path scratch_;
  std::string granted_;
};

/// For a call that names a process, which may only be one of the program's own.
/// `first` is the real pid behind kOwnPid.
std::optional<Answer> answer_for_pid(const Request& request, pid_t first,
                                     const std::function<bool(pid_t)>& is_ours);

/// The regions that are anonymous, private, readable and writable.
std::vector<Span> plain_memory_in(const std::vector<Region>& regions);
/// Whether one of them holds all of the range.
bool covers(const std::vector<Span>& spans, Address start, std::size_t size);

/// The buffers of a read, a write or one of their variants.
struct Buffers {
  explicit Buffers(const Request& request);

  /// False if the program's memory is not there.
  [[nodiscard]] bool fill(const Tracee& task, proxy::ByteView bytes) const;

  std::vector<std::pair<Address, std::size_t>> parts;
  std::size_t size = 0;
};

}  // namespace ringside::process
