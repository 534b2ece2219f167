#pragma once

#include <functional>
#include <memory>

#include "harness/findings/finding.h"
#include "harness/worker/executor.h"

namespace ringside::findings {

/// The builds of QEMU besides a blueprint's own that can run its target. Each
/// is taken as it is, with no known or planted bugs. Nothing gets built for
/// this.
class OtherBuilds {
 public:
  using Open =
      std::function<std::unique_ptr<target::Blueprint>(const target::Options&)>;
  using Start = std::function<std::unique_ptr<worker::Executor>(
      const target::Blueprint&)>;

  OtherBuilds(const target::Blueprint& blueprint, Open open, Start start);

  /// Whether there is one that the finding has not been tried on.
  [[nodiscard]] bool have_news_for(const Finding& finding) const;
  [[nodiscard]] std::vector<OnOtherBuild> try_on_each(
      const target::Execution& failure, const target::Input& input) const;

 private:
  [[nodiscard]] target::Options options_for(
      const std::string& build, const target::Execution& failure) const;
  [[nodiscard]] bool can_run(const target::Options& options) const;
  void try_on(const target::Options& options, const target::Execution& failure,
              const target::Input& input, OnOtherBuild& result) const;

  const target::Blueprint& blueprint_;
  Open open_;
  Start start_;
  /// Versions, by the name of the build.
  std::map<std::string, std::string> builds_;
};

}  // namespace ringside::findings
