#include "harness/worker/worker.h"

#include <fmt/core.h>

#include "harness/support/installation.h"
#include "harness/support/interrupt.h"
#include "harness/worker/containment.h"
#include "harness/worker/host.h"
#include "proxy/error.h"

namespace ringside::worker {
namespace {

using proxy::HarnessError;
using target::Verdict;

/// A worker ends loops by itself. This is for one that is blocked in the
/// kernel.
constexpr int kSecondsBeforeKill = 120;
constexpr int kTriesOfAKilledWorker = 3;

}  // namespace

std::vector<std::string> hosting_command(const target::Blueprint& blueprint,
                                         const std::string& command) {
  std::vector<std::string> arguments = blueprint.options().arguments();
  arguments.insert(
      arguments.begin(),
      {support::worker_program(blueprint.options().build.sanitize), command});
  arguments.emplace_back("--vetted");
  return arguments;
}

std::string budget_flag(std::size_t bytes) {
  return fmt::format("--snapshot-memory={}K", bytes / 1024);
}

Worker::Worker(const target::Blueprint& blueprint) : blueprint_(blueprint) {
  support::ensure_flavour(blueprint.flavour());
}

void Worker::start(const std::string& model) {
  if (channel_ && (model == wanted_model_ || model == greeting_.text)) {
    return;
  }
  auto arguments = hosting_command(blueprint_, "worker");
  arguments.push_back("--scratch=" + scratch_.path().string());
  if (!model.empty()) {
    support::write_file(scratch_.path() / "model", model);
    arguments.push_back("--model=" + (scratch_.path() / "model").string());
  }
  wanted_model_ = model;
  for (int tries = 1;; ++tries) {
    channel_.reset();
    channel_ = std::make_unique<Channel>(
        arguments, policy_for(blueprint_, scratch_.path()));
    if (auto reply = await_reply(); reply || is_final(tries)) {
      greeting_ = expect(std::move(reply));
      return;
    }
  }
}

bool Worker::is_final(int tries) const {
  return death_.cause != Death::Cause::kKilled ||
         tries == kTriesOfAKilledWorker;
}

std::optional<Reply> Worker::await_reply() {
  // Unless it answers, it is of no more use.
  std::unique_ptr<Channel> channel = std::move(channel_);
  std::optional<Reply> reply = channel->await([checks = 0]() mutable {
    return ++checks > 10 * kSecondsBeforeKill
               ? fmt::format("no answer for {} s", kSecondsBeforeKill)
               : "";
  });
  death_ = channel->death();
  channel_ = reply ? std::move(channel) : nullptr;
  return reply;
}

Reply Worker::expect(std::optional<Reply> reply) const {
  if (!reply) {
    throw HarnessError(fmt::format("{}: {}", blueprint_.name(), death_.what));
  }
  return std::move(*reply);
}

std::optional<Reply> Worker::ask(const Request& request,
                                 const std::string& model) {
  if (support::interrupted()) {
    throw support::Interrupted();
  }
  for (int tries = 1;; ++tries) {
    start(model);
    channel_->send(request);
    if (auto reply = await_reply(); reply || is_final(tries)) {
      return reply;
    }
  }
}

target::Execution Worker::explain_with(const target::Input& input,
                                       target::Patience patience) {
  auto reply =
      ask({patience == target::Patience::kFull ? Request::Kind::kExplain
                                               : Request::Kind::kExplainHastily,
           input.bytes},
          input.model);
  return reply ? std::move(reply->execution)
               : target::Execution{death_.cause == Death::Cause::kStuck
                                       ? Verdict::kHang
                                       : Verdict::kCrash,
                                   death_.what};
}

bool Worker::reaches(const target::Input& input,
                     const target::Execution& failure) {
  const auto reply =
      ask({Request::Kind::kReach, input.bytes, failure}, input.model);
  return reply && reply->is_so;
}

bool Worker::ends_later(const target::Input& input) {
  const auto reply = ask({Request::Kind::kOutwait, input.bytes}, input.model);
  return reply && reply->is_so;
}

proxy::Bytes Worker::transcribe(const target::Input& input) {
  return expect(ask({Request::Kind::kTranscribe, input.bytes}, input.model))
      .bytes;
}

support::Path Worker::write_coverage() {
  expect(ask({Request::Kind::kWriteCoverage}, wanted_model_));
  return scratch_.path() / kCoverageFile;
}

std::string Worker::model(const std::string& wanted) {
  start(wanted);
  return greeting_.text;
}

target::Identity Worker::identity() {
  start(wanted_model_);
  return {greeting_.text, greeting_.qemu_version};
}

}  // namespace ringside::worker
