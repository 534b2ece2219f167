#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "proxy/bytes.h"

namespace ringside::firmware {

/// For each edge, the input that gets there with the least effort.
///
/// afl-fuzz keeps the first input that reached an edge, however roundabout, and
/// all its descendants pay for the detour. These make better parents, and are
/// given equal shares of effort.
class FavouredSet {
 public:
  explicit FavouredSet(std::size_t map_size)
      : levels_(map_size), owners_(map_size) {}

  /// The known edges of `map` that no input gets to with nearly so little.
  [[nodiscard]] std::vector<std::uint32_t> shortcuts(
      proxy::ByteView map, std::uint64_t effort) const;
  /// Keeps `input` if its `map` has a new edge or a shortcut.
  void offer(proxy::ByteView input, proxy::ByteView map, std::uint64_t effort);

  /// What follows is on the account of the input with this hash, if it is here.
  /// It gets `shares` times the usual time.
  void begin_turn(std::uint64_t hash, unsigned shares) {
    current_ = hash;
    shares_ = shares;
  }
  void charge(std::uint64_t effort);
  /// For a child with new edges.
  void reward();
  /// The input that has had the least. Empty if there is none.
  [[nodiscard]] proxy::ByteView next() const;

 private:
  struct Entry {
    proxy::Bytes input;
    std::size_t edges = 0;
    std::uint64_t spent = 0;
  };

  /// By edge: the logarithm of the effort, or 0; and the hash of the input.
  proxy::Bytes levels_;
  std::vector<std::uint64_t> owners_;
  std::unordered_map<std::uint64_t, Entry> entries_;
  std::size_t bytes_ = 0;
  std::uint64_t current_ = 0;
  unsigned shares_ = 1;
};

}  // namespace ringside::firmware
