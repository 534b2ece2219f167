#pragma once

#include <optional>
#include <string>

#include "harness/target/execution.h"
#include "proxy/bytes.h"

// What passes between the front and a worker, over a socket.

namespace ringside::worker {

/// The worker's end of the socket.
inline constexpr int kChannelFd = 3;

struct Request {
  enum class Kind {
    kExplain,
    kExplainHastily,
    kReach,
    kOutwait,
    kTranscribe,
    kWriteCoverage
  };
  Kind kind = Kind::kExplain;
  proxy::Bytes input;
  /// For kReach.
  target::Execution failure;
};

/// One answers each request. One more comes first, when the target has started.
struct Reply {
  enum class Status { kOk, kUserError, kHarnessError };
  Status status = Status::kOk;
  /// The error's message; or at the start, the model.
  std::string text;
  std::string qemu_version;
  proxy::Bytes bytes;
  target::Execution execution;
  /// The answer to kReach or kOutwait.
  bool is_so = false;
};

/// False if the other end has gone.
bool send(int fd, const Request& request);
bool send(int fd, const Reply& reply);
bool receive(int fd, Request& request);
bool receive(int fd, Reply& reply);

}  // namespace ringside::worker
