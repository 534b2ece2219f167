#include "tests/parsers/fuzzer.h"

#include <fmt/core.h>
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "harness/sandbox/sandbox.h"
#include "proxy/error.h"
#include "proxy/text.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size,
                                        std::size_t room);

namespace ringside::parsers {

bool accepts(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const proxy::UserError&) {
    return false;
  }
}

void require(bool holds, std::string_view what) {
  if (!holds) {
    fmt::print(stderr, "ERROR: not so: {}\n", proxy::printable(what));
    std::abort();
  }
}

support::Path put(const char* name, proxy::ByteView contents) {
  // Truncating an old file would have some file systems write it out.
  std::filesystem::remove(name);
  std::ofstream(name) << proxy::as_text(contents);
  return std::filesystem::absolute(name);
}

proxy::Bytes mutated(proxy::Bytes bytes) {
  constexpr std::size_t kMostGrowth = 16;
  const std::size_t size = bytes.size();
  bytes.resize(size + kMostGrowth);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
  return bytes;
}

}  // namespace ringside::parsers

using namespace ringside;

/// A target file can name any path, so only the current folder is in reach.
/// The sanitizers need /proc, and to start a symbolizer and a leak checker.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  sandbox::enter({.writable = {"."},
                  .readable = {{**argv, "/proc"}},
                  .role = sandbox::Role::kTracer});
  std::signal(SIGVTALRM, [](int) { parsers::require(false, "parsing ends"); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  // libFuzzer's own limit is on wall time, which a loaded machine would use up.
  constexpr itimerval kPatience{.it_value = {.tv_sec = 20}};
  setitimer(ITIMER_VIRTUAL, &kPatience, nullptr);
  parsers::parse({data, size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data,
                                               std::size_t size,
                                               std::size_t room,
                                               unsigned seed) {
  proxy::Random random(seed);
  std::optional<proxy::Bytes> other;
  if (random.one_in(4)) {
    parsers::accepts([&] { other = parsers::convert({data, size}, random); });
  }
  if (!other || other->size() > room) {
    return LLVMFuzzerMutate(data, size, room);
  }
  return std::copy(other->begin(), other->end(), data) - data;
}
