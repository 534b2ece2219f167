#include "harness/campaign/afl_client.h"

#include <sys/shm.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>

#include "harness/support/installation.h"
#include "harness/support/interrupt.h"
#include "harness/worker/novelty.h"
#include "harness/worker/worker.h"
#include "proxy/error.h"
#include "proxy/formats.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using proxy::HarnessError;
using target::Verdict;

constexpr int kControlFd = 198;
constexpr int kStatusFd = 199;
constexpr std::size_t kLargestMap = 8 << 20;

}  // namespace

class AflClient::Segment {
 public:
  explicit Segment(std::size_t size)
      : id_(shmget(IPC_PRIVATE, size, IPC_CREAT | 0600)),
        start_(shmat(id_, nullptr, 0)) {
    if (start_ == reinterpret_cast<void*>(-1)) {
      throw HarnessError::from_errno("making shared memory");
    }
    shmctl(id_, IPC_RMID, nullptr);
  }
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment() { shmdt(start_); }

  [[nodiscard]] std::string id() const { return std::to_string(id_); }
  [[nodiscard]] std::uint8_t* data() const {
    return static_cast<std::uint8_t*>(start_);
  }

 private:
  int id_;
  void* start_;
};

AflClient::AflClient(const target::Blueprint& blueprint,
                     const std::string& model)
    : map_(std::make_unique<Segment>(kLargestMap)),
      input_(std::make_unique<Segment>(sizeof(std::uint32_t) +
                                       proxy::kMaxInputFileSize)) {
  support::ensure_flavour(blueprint.flavour());
  std::vector<std::string> command =
      worker::hosting_command(blueprint, "serve");
  command.push_back(worker::budget_flag(0));
  if (!model.empty()) {
    support::write_file(scratch_.path() / "model", model);
    command.push_back("--model=" + (scratch_.path() / "model").string());
  }
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw HarnessError::from_errno("making a socket");
  }
  channel_ = support::Fd(ends[0]);
  {
    const support::Fd theirs(ends[1]);
    child_.emplace(support::Command{
        .arguments = command,
        .environment = {{"__AFL_SHM_ID", map_->id()},
                        {"__AFL_SHM_FUZZ_ID", input_->id()},
                        {"TMPDIR", scratch_.path()},
                        {proxy::kFormatVariable, blueprint.format_name()}},
        .fds = {
            {kControlFd, theirs.get()}, {kStatusFd, theirs.get()}, {1, 2}}});
  }
  const std::uint32_t hello = receive();
  map_size_ = ((hello & 0x00ff'fffe) >> 1) + 1;
  support::write_all(channel_.get(), proxy::bytes_of(hello));
}

AflClient::~AflClient() {
  channel_ = support::Fd();
  child_->wait_for(2s);
}

std::uint32_t AflClient::receive() {
  std::uint8_t word[sizeof(std::uint32_t)];
  if (!support::read_all(channel_.get(), word)) {
    throw HarnessError("the worker " +
                       support::describe_status(child_->wait()));
  }
  return proxy::load_le(word);
}

AflClient::Result AflClient::run(proxy::ByteView input) {
  if (support::interrupted()) {
    throw support::Interrupted();
  }
  const auto size = static_cast<std::uint32_t>(
      std::min(input.size(), proxy::kMaxInputFileSize));
  std::memcpy(input_->data(), &size, sizeof size);
  std::copy_n(input.begin(), size, input_->data() + sizeof size);
  std::fill_n(map_->data(), map_size_, 0);
  support::write_all(channel_.get(), proxy::bytes_of(std::uint32_t{0}));
  receive();
  const std::uint32_t signal = receive();
  Result result{signal == 0         ? Verdict::kOk
                : signal == SIGXCPU ? Verdict::kHang
                                    : Verdict::kCrash};
  // Counter 0 is a sink.
  for (std::uint32_t edge = 1; edge < map_size_; ++edge) {
    if (const std::uint8_t hits = map_->data()[edge]; hits != 0) {
      result.features.push_back(edge * 8 +
                                std::countr_zero(worker::class_of(hits)));
    }
  }
  return result;
}

}  // namespace ringside::campaign
