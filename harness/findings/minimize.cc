#include "harness/findings/minimize.h"

#include <algorithm>
#include <utility>

namespace ringside::findings {
namespace {

/// Simplifies `input` for as long as `keeps` accepts the result, until nothing
/// simpler is left or `go_on` says no.
proxy::Bytes simplify(const proxy::Codec& format, proxy::Bytes input,
                      const std::function<bool(const proxy::Bytes&)>& keeps,
                      const std::function<bool()>& go_on) {
  for (bool progress = true; std::exchange(progress, false);) {
    std::size_t index = 0;
    while (auto candidate =
               format.simpler(input, index, proxy::Effort::kMinimize)) {
      if (!go_on()) {
        return input;
      }
      if (*candidate != input && keeps(*candidate)) {
        input = std::move(*candidate);
        progress = true;
      } else {
        ++index;
      }
    }
  }
  return input;
}

}  // namespace

target::Input minimize(worker::Executor& worker, target::Input input,
                       const target::Execution& original,
                       std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  return minimize(worker, std::move(input), original,
                  [&] { return std::chrono::steady_clock::now() < deadline; });
}

target::Input minimize(worker::Executor& worker, target::Input input,
                       const target::Execution& original,
                       const std::function<bool()>& go_on) {
  const auto keeps_with = [&](target::Patience patience) {
    return [&, patience](const proxy::Bytes& candidate) {
      const target::Execution trial =
          worker.explain_with({candidate, input.model}, patience);
      return trial.verdict == original.verdict &&
             trial.title == original.title &&
             (patience != target::Patience::kFull || trial.doubt.empty() ||
              !original.doubt.empty()) &&
             (is_finding(trial.verdict) ||
              trial.coverage_hash == original.coverage_hash);
    };
  };
  const auto hasty = keeps_with(target::Patience::kHasty);
  const auto thorough = keeps_with(target::Patience::kFull);
  const proxy::Codec& format = worker.blueprint().format();
  // Proving a hang takes long, so try to prove only the result.
  if (hasty(input.bytes)) {
    // The last steps may have gone too far, and no time be left to begin again.
    std::vector<proxy::Bytes> path;
    simplify(
        format, input.bytes,
        [&](const proxy::Bytes& candidate) {
          const bool kept = hasty(candidate);
          if (kept) {
            path.push_back(candidate);
          }
          return kept;
        },
        go_on);
    if (path.empty() || thorough(path.back())) {
      return {path.empty() ? input.bytes : path.back(), input.model};
    }
    const auto lost =
        std::partition_point(path.begin(), path.end() - 1, thorough);
    input.bytes = lost == path.begin() ? input.bytes : lost[-1];
  }
  return {simplify(format, input.bytes, thorough, go_on), input.model};
}

}  // namespace ringside::findings
