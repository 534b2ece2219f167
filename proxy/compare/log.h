#pragma once

#include <array>
#include <cstdint>

namespace ringside::proxy::compare {

/// What device code compared in one execution, in memory that the mutator and
/// the target share. It is written only while the mutator wants it.
struct Log {
  struct Operands {
    std::uint64_t left;
    std::uint64_t right;
    bool operator==(const Operands&) const = default;
  };

  /// One place in the code, or one case of a switch.
  struct Site {
    std::uint32_t key;
    std::uint32_t count;  ///< Of those kept so far. The oldest give way.
    std::uint8_t size;    ///< Of an operand, in bytes.
    bool constant;        ///< Whether the right one is.
    bool was_equal;
    std::array<Operands, 4> unequal;
  };

  std::uint8_t wanted;
  /// A hash table, in which a newcomer to a full neighbourhood is lost.
  std::array<Site, 4096> sites;

  void add(std::uint32_t place, unsigned size, bool constant, Operands pair);
  /// Null if it was not reached.
  [[nodiscard]] const Site* find(std::uint32_t key) const;

  static constexpr const char* kVariable = "RINGSIDE_COMPARES_FD";
  /// In the target. Null unless a mutator has made one.
  static Log* inherit();
  /// Adds to the inherited log.
  static void record(std::uint32_t place, unsigned size, bool constant,
                     std::uint64_t left, std::uint64_t right);
  /// Whether this execution is logged, and so must run all of its input.
  static bool is_wanted();
};

}  // namespace ringside::proxy::compare
