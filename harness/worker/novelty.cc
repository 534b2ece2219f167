#include "harness/worker/novelty.h"

#include <algorithm>
#include <cstring>

namespace ringside::worker {
namespace {

constexpr std::size_t kLine = 64;

/// Most of a map is zeros, and the compiler makes vector code of the rest.
[[gnu::target_clones("avx2", "default")]] bool add_classes(
    proxy::ByteView map, std::uint8_t* __restrict classes) {
  std::uint8_t news = 0;
  for (std::size_t line = 0; line < map.size(); line += kLine) {
    std::uint64_t words[kLine / sizeof(std::uint64_t)];
    std::memcpy(words, &map[line], kLine);
    std::uint64_t any = 0;
    for (const std::uint64_t word : words) {
      any |= word;
    }
    if (any == 0) {
      continue;
    }
#pragma clang loop unroll(disable) vectorize_width(32)
    for (std::size_t i = line; i < line + kLine; ++i) {
      const std::uint8_t bit = class_of(map[i]);
      news |= bit & ~classes[i];
      classes[i] |= bit;
    }
  }
  return news != 0;
}

}  // namespace

bool Novelty::add(proxy::ByteView map) {
  return add_classes(map, classes_.data());
}

std::size_t Novelty::edges() const {
  return classes_.size() - std::ranges::count(classes_, 0);
}

bool Novelty::add_failure(proxy::ByteView map) {
  constexpr std::uint8_t kRan = 1;
  constexpr std::uint8_t kDidNot = 2;
  std::uint8_t* const seen = in_failures_.data();
  std::uint8_t news = 0;
  for (std::size_t i = 0; i < map.size(); ++i) {
    const std::uint8_t bit = map[i] != 0 ? kRan : kDidNot;
    news |= bit & ~seen[i];
    seen[i] |= bit;
  }
  return news != 0;
}

}  // namespace ringside::worker
