#include "harness/findings/payload.h"

#include <algorithm>
#include <deque>

namespace ringside::findings {

proxy::Bytes needed_payload(worker::Executor& worker,
                            const target::DumpReplay& replay,
                            std::chrono::seconds limit) {
  const auto run = [&](proxy::ByteView payload) {
    return worker.explain_with(replay.input_with(payload),
                               target::Patience::kHasty);
  };
  const auto is_blank = [](proxy::ByteView bytes) {
    return std::ranges::all_of(bytes, std::logical_not());
  };
  if (is_blank(replay.payload) || is_finding(run({}).verdict)) {
    return {};
  }
  const target::Execution failure = run(replay.payload);
  if (!is_finding(failure.verdict)) {
    return {};
  }
  const auto deadline = std::chrono::steady_clock::now() + limit;
  proxy::Bytes payload = replay.payload;
  // The largest parts first, so that little is left if time runs out.
  for (std::deque<std::span<std::uint8_t>> parts{payload};
       !parts.empty() && std::chrono::steady_clock::now() < deadline;
       parts.pop_front()) {
    const std::span part = parts.front();
    if (is_blank(part)) {
      continue;
    }
    const proxy::Bytes before = proxy::to_bytes(part);
    std::ranges::fill(part, 0);
    if (const target::Execution trial = run(payload);
        trial.verdict == failure.verdict && trial.title == failure.title) {
      continue;
    }
    std::ranges::copy(before, part.begin());
    if (part.size() > 1) {
      parts.push_back(part.subspan(part.size() / 2));
      parts.push_back(part.first(part.size() / 2));
    }
  }
  return payload;
}

}  // namespace ringside::findings
