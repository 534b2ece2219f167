#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "harness/kinds/firmware/boot/attempt.h"
#include "harness/kinds/firmware/engine/tracer.h"

namespace ringside::firmware {

/// Watches what an attempt compares one site's answers with, such as the id
/// that a driver expects of its device. The answers should be distinctive.
class Hints final : public Tracer {
 public:
  /// The site's answers, changed so that one comparison would find them equal.
  using Hint = std::vector<std::uint32_t>;

  Hints(const Attempt& attempt, Site site) : attempt_(attempt), site_(site) {}

  /// Those for the earliest comparisons first.
  [[nodiscard]] const std::vector<Hint>& found() const { return found_; }

 private:
  void compared(std::uint32_t a, std::uint32_t b) override;
  void match_field(std::uint32_t seen, std::uint32_t wanted);
  void match_bytes(std::uint32_t seen, std::uint32_t wanted);
  void add(Hint hint);

  const Attempt& attempt_;
  Site site_;
  std::size_t reads_seen_ = 0;
  Hint answers_;
  /// Comparisons since the site was last read.
  std::size_t since_ = 0;
  std::vector<Hint> found_;
};

}  // namespace ringside::firmware
