#include "harness/kinds/vhost/qemu_route.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>

#include "harness/kinds/vhost/diagnosis.h"
#include "harness/support/installation.h"
#include "proxy/error.h"
#include "proxy/text.h"
#include "proxy/virtio/layout.h"

namespace ringside::vhost {
namespace {

using namespace std::chrono_literals;
namespace layout = proxy::virtio::layout;

constexpr int kSocketFd = 3;
constexpr int kMemoryFd = 4;
constexpr const char* kRelaySocket = "relay";
constexpr auto kQemuStartLimit = 30s;

std::vector<std::string> qemu_arguments(const proxy::vhost::DeviceType& type,
                                        unsigned queues,
                                        const std::string& socket) {
  const std::string line =
      fmt::format(
          "-display none -nodefaults -no-user-config -L {0} -m {1}M "
          "-machine {4},accel=qtest,memory-backend=ram "
          "-object memory-backend-file,id=ram,size={1}M,share=on,"
          "mem-path=/proc/self/fd/{2} "
          "-chardev socket,id=backend,{3} -qtest stdio -qtest-log none ",
          proxy::kQ35.firmware_folder, layout::kRamSize >> 20, kMemoryFd,
          socket, proxy::kQ35.machine) +
      fmt::format(fmt::runtime(type.qemu), queues, queues - 2);
  std::vector<std::string> arguments = {qemu_program()};
  for (const std::string_view word : proxy::split_words(line)) {
    arguments.emplace_back(word);
  }
  return arguments;
}

char suffix_for(std::size_t size) { return "bwlq"[std::countr_zero(size)]; }

}  // namespace

support::Path qemu_program() {
  return weakly_canonical(support::flavour_library(kQemuFlavour));
}

QemuRoute::QemuRoute(support::Fd socket, Backend& backend, Watchdog& watch,
                     GuestMemory& memory, const proxy::vhost::DeviceType& type,
                     unsigned queues)
    : socket_(std::move(socket)),
      backend_(backend),
      watchdog_(watch),
      memory_(memory),
      transport_(make_transport(*this, proxy::virtio::Transport::Kind::kPci)) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw proxy::HarnessError::from_errno("making a socket");
  }
  qtest_.emplace(support::Fd(ends[0]), watchdog_);
  {
    const support::Fd theirs(ends[1]);
    Program::Launch launch{.arguments = qemu_arguments(
                               type, queues, fmt::format("fd={}", kSocketFd)),
                           .fds = {{0, theirs.get()},
                                   {1, theirs.get()},
                                   {kSocketFd, socket_.get()},
                                   {kMemoryFd, memory_.fd()}},
                           .policy = {.memory_limit = kDefaultMemoryLimit,
                                      .readable = {{qemu_program()}}}};
    if (type.qemu.starts_with("-netdev")) {
      launch.arguments = qemu_arguments(
          type, queues, fmt::format("path={},server=on", kRelaySocket));
      launch.folder = folder_.emplace().path();
      launch.fds.erase(kSocketFd);
      launch.policy.role = sandbox::Role::kServer;
      launch.policy.writable = {launch.folder};
    }
    qemu_ = std::make_unique<Program>(launch, backend_.unwinder());
  }
  threads_ = Threads(qemu_->pid());
  await_start();
  watchdog_.set_go_between(qemu_.get(), &threads_);
}

QemuRoute::~QemuRoute() { watchdog_.set_go_between(nullptr, nullptr); }

/// Starting is QEMU's work, so the backend's limits do not apply to it.
void QemuRoute::await_start() {
  command("endianness");
  qtest_->flush();
  const auto deadline = std::chrono::steady_clock::now() + kQemuStartLimit;
  pollfd answered{qtest_->fd(), POLLIN, 0};
  while (poll(&answered, 1, 1) != 1 && !qemu_->attend() &&
         watchdog_.check_alive() &&
         std::chrono::steady_clock::now() < deadline) {
    if (folder_ && !relay_) {
      if (support::Fd end = connect_to(folder_->path() / kRelaySocket)) {
        relay_.emplace(std::move(end), socket_.get());
      }
    }
  }
  if (watchdog_.check_alive() && answered.revents != POLLIN) {
    throw proxy::HarnessError(
        fmt::format("{}: QEMU did not start on this backend{}",
                    backend_.socket(), tail_of(qemu_->log())));
  }
}

void QemuRoute::command(const std::string& line) {
  memory_.settle();
  qtest_->put(proxy::as_bytes(line + '\n'));
  ++unanswered_;
}

void QemuRoute::settle() {
  while (unanswered_ != 0) {
    const auto end = std::find(received_.begin(), received_.end(), '\n');
    if (end != received_.end()) {
      const auto words = proxy::split_words(
          proxy::as_text(received_).substr(0, end - received_.begin()));
      last_value_ =
          words.size() == 2 ? proxy::parse_number(words[1]).value_or(0) : 0;
      received_.erase(received_.begin(), end + 1);
      --unanswered_;
    } else if (!qtest_->receive(received_)) {
      watchdog_.await([&] { return qemu_->attend().has_value(); });
      // QEMU is not expected to outlive its connection.
      if (!is_hung_up(socket_.get()) && watchdog_.check_alive()) {
        target::Execution crash = explain_end(*qemu_, "it");
        crash.title = "QEMU: " + crash.title;
        watchdog_.report(std::move(crash));
      }
      unanswered_ = 0;
      last_value_ = 0;
    }
  }
}

void QemuRoute::read(proxy::GuestAddress address,
                     std::span<std::uint8_t> into) {
  command(
      fmt::format("read{} {:#x}", suffix_for(into.size()), value_of(address)));
  settle();
  proxy::store_le(into, last_value_);
}

void QemuRoute::write(proxy::GuestAddress address, proxy::ByteView data) {
  const std::uint64_t value = proxy::load_le(data);
  command(fmt::format("write{} {:#x} {:#x}", suffix_for(data.size()),
                      value_of(address), value));
  // The driver may change the rings as soon as this returns.
  if (address == proxy::virtio::Transport::Places::of_pci(proxy::kQ35).common +
                     proxy::virtio::common::kDeviceStatus &&
      value == 0) {
    settle();
  }
}

std::uint32_t QemuRoute::port_in(std::uint16_t port, unsigned size) {
  command(fmt::format("in{} {:#x}", suffix_for(size), port));
  settle();
  return last_value_;
}

void QemuRoute::port_out(std::uint16_t port, unsigned size,
                         std::uint32_t value) {
  command(fmt::format("out{} {:#x} {:#x}", suffix_for(size), port, value));
}

}  // namespace ringside::vhost
