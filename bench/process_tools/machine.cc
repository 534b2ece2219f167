// A state machine that takes a line a step.
// usage: machine START_WORK STEP_WORK, both in thousands of rounds.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr std::size_t kWords = 1 << 18;
constexpr int kMostSteps = 32;

std::uint64_t table[kWords];
volatile unsigned state = 0;

std::uint64_t churn(std::uint64_t value, long rounds, bool store) {
  for (long round = 0; round < rounds * 1000; ++round) {
    value = (value ^ value >> 29) * 0xbf58'476d'1ce4'e5b9 + 1;
    table[store ? round % kWords : 0] = value;
  }
  return value;
}

/// Each state has code of its own, and one letter that leads on from it.
template <unsigned kState = 0>
void step(const char* line) {
  if constexpr (kState < kMostSteps) {
    if (state != kState) {
      step<kState + 1>(line);
    } else if (line[0] == 'a' + kState * 7 % 26) {
      state = kState + 1;
    } else if (line[0] == '!' && line[1] == '0' + kState % 10) {
      state = kState / 2;
    }
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::uint64_t value = churn(1, std::atol(argv[1]), true);
#ifdef PLACED_BY_HAND
  __AFL_INIT();
#endif
  char line[64];
  for (int steps = 0;
       steps < kMostSteps && std::fgets(line, sizeof line, stdin) != nullptr;
       ++steps) {
    value = churn(value + table[line[0] & 0xff], std::atol(argv[2]), false);
    step(line);
  }
  std::printf("%u %lx\n", state, value);
}
