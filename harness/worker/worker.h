#pragma once

#include <memory>
#include <optional>
#include <string>
#include "harness/worker/channel.h"
#include "harness/worker/executor.h"

namespace ringside::worker {

/// A target in a contained process of its own. The process starts at first use,
/// and again after it dies or when an input names another model.
class Worker final : public Executor {
 public:
  /// Builds the flavour of QEMU that it needs, if this is its first use.
  explicit Worker(const target::Blueprint& blueprint);

  [[nodiscard]] const target::Blueprint& blueprint() const override {
    return blueprint_;
  }
  target::Execution explain_with(const target::Input& input,
                                 target::Patience patience) override;
  bool reaches(const target::Input& input,
               const target::Execution& failure) override;
  bool ends_later(const target::Input& input) override;
  void restart() override { channel_.reset(); }

  /// False before its first use, and after an input has killed it.
  [[nodiscard]] bool is_running() const { return channel_ != nullptr; }

  /// Only for a target with target::Transcripts.
  proxy::Bytes transcribe(const target::Input& input);
  /// The file lasts as long as this object.
  support::Path write_coverage();

  /// The model that the target runs with, given this one or none.
  std::string model(const std::string& wanted);
  target::Identity identity();

 private:
  void start(const std::string& model);
  /// Nothing if the worker died; `death_` then says how.
  std::optional<Reply> await_reply();
  std::optional<Reply> ask(const Request& request, const std::string& model);
  [[nodiscard]] bool is_final(int tries) const;
  Reply expect(std::optional<Reply> reply) const;

  const target::Blueprint& blueprint_;
  support::TemporaryFolder scratch_;
  std::unique_ptr<Channel> channel_;
  std::string wanted_model_;
  Reply greeting_;
  Death death_;
};

/// What gives `serve` a prefix tree of that many bytes, or none for 0.
std::string budget_flag(std::size_t bytes);

/// The arguments that have `command` host the blueprint's target. The user
/// has had their say on it, and is not asked again.
std::vector<std::string> hosting_command(const target::Blueprint& blueprint,
                                         const std::string& command);

}  // namespace ringside::worker
