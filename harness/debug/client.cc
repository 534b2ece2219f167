#include "harness/debug/client.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "harness/debug/host.h"
#include "harness/debug/interrupt.h"
#include "harness/support/interrupt.h"
#include "harness/worker/containment.h"
#include "harness/worker/worker.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

using nlohmann::json;
using proxy::HarnessError;
using proxy::UserError;

constexpr int kCheckMilliseconds = 100;
/// A worker that takes this many interrupts without answering is stuck.
constexpr int kInterruptsBeforeKill = 300;

}  // namespace

std::uint64_t address_in(const json& text) {
  return proxy::parse_number(text.get<std::string>()).value_or(0);
}

Client::Client(const target::Blueprint& blueprint, target::Input input)
    : blueprint_(blueprint), input_(std::move(input)) {
  // It builds the flavour of QEMU that the target needs.
  const worker::Worker builder(blueprint);
  start();
}

void Client::start() {
  child_.reset();
  store_start(input_, scratch_.path());
  auto arguments = worker::hosting_command(blueprint_, "debug-worker");
  arguments.push_back("--scratch=" + scratch_.path().string());
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw HarnessError::from_errno("making a socket");
  }
  channel_ = support::Fd(ends[0]);
  {
    const support::Fd theirs(ends[1]);
    support::Command command{arguments};
    command.fds = {{STDOUT_FILENO, STDERR_FILENO},
                   {worker::kChannelFd, theirs.get()}};
    child_ = std::make_unique<support::Child>(command);
  }
  if (await_reply(-1).is_null()) {
    throw HarnessError(fmt::format("{}: {}", blueprint_.name(), failure_));
  }
}

json Client::await_reply(int interrupter) {
  const sandbox::Policy limit{.memory_limit = worker::kMemoryLimit};
  pollfd ready[] = {{channel_.get(), POLLIN, 0}, {interrupter, POLLIN, 0}};
  for (int interrupts = 0; ready[0].revents == 0;) {
    poll(ready, interrupts == 0 ? 2 : 1, kCheckMilliseconds);
    if (support::interrupted()) {
      throw support::Interrupted();
    }
    if (ready[0].revents != 0) {
      break;
    }
    if (ctrl_c_pressed() || ready[1].revents != 0) {
      child_->send(SIGINT);
      ++interrupts;
    }
    if (interrupts > kInterruptsBeforeKill) {
      failure_ = "the worker could not be interrupted";
      return {};
    }
    if (sandbox::over_limit(child_->pid(), limit)) {
      failure_ = fmt::format("the worker used more than {} MiB of memory",
                             limit.memory_limit >> 20);
      return {};
    }
  }
  worker::Reply reply;
  if (!receive(channel_.get(), reply)) {
    const auto status = child_->wait_for(std::chrono::seconds(5));
    failure_ = "the worker " +
               (status ? support::describe_status(*status) : "broke down");
    return {};
  }
  if (reply.status == worker::Reply::Status::kUserError) {
    throw UserError(reply.text);
  }
  failure_ = reply.text;
  const json message = json::parse(reply.text, nullptr, false);
  return message.is_object() ? message : json();
}

json Client::exchange(const std::string& line, int interrupter) {
  send(channel_.get(),
       worker::Request{.input = proxy::to_bytes(proxy::as_bytes(line))});
  json reply = await_reply(interrupter);
  branch_ = reply.is_null() ? branch_ : reply.value("branch", "");
  return reply;
}

void Client::recover() {
  const std::string failure = failure_;
  forget_ctrl_c();
  start();
  branch_ = "main";
  for (std::size_t done = 0; done < actions_.size(); ++done) {
    if (exchange(actions_[done], -1).is_null()) {
      // The tree is then as it was before that action.
      actions_.resize(done);
      recover();
    }
  }
  throw UserError(
      fmt::format("{}; the tree has been made again from its {} actions",
                  failure, actions_.size()));
}

Answer Client::ask(const std::string& line, int interrupter) {
  forget_ctrl_c();
  json reply = exchange(line, interrupter);
  if (reply.is_null()) {
    recover();
  }
  if (reply.contains("error")) {
    throw UserError(reply["error"].get<std::string>());
  }
  if (const std::string action = reply.value("action", ""); !action.empty()) {
    actions_.push_back(action);
  }
  Answer answer{reply.value("text", ""), std::move(reply["data"])};
  const std::string outcome = answer.data.value("outcome", "");
  found_ |= outcome == "crash" || outcome == "hang";
  return answer;
}

}  // namespace ringside::debug
