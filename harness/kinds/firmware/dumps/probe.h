#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "harness/kinds/firmware/engine/player.h"

namespace ringside::chip_dump {

/// Runs firmware against hardware that does nothing unless it is told to, and
/// sees what the code does.
class Probe final : private firmware::Tracer {
 public:
  struct Block {
    std::uint64_t runs = 0;
    std::uint32_t exception = 0;
  };
  struct Poll {
    std::uint64_t reads = 0;
    /// The last that read it.
    std::uint32_t block = 0;
  };
  /// Of the last `run`.
  struct Seen {
    std::unordered_map<std::uint32_t, Block> blocks;
    /// By register.
    std::map<std::uint32_t, Poll> polls;
    std::set<std::uint32_t> operands;
    /// From one block straight to one that is not `known`.
    std::map<std::uint32_t, std::uint32_t> departures;
    /// Those that are not `known`, by exception.
    std::set<std::uint32_t> busier;
    /// Hashes of the registers at the start of the `watched` block.
    std::set<std::uint64_t> states;
  };

  static constexpr std::size_t kMostStates = 4096;

  explicit Probe(firmware::Player& player);
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe() override;

  firmware::Ending run(std::uint64_t blocks, std::uint64_t wakeups,
                       target::Patience patience = target::Patience::kBrief);
  /// Its handler finds all bits set in the first few registers that it reads.
  void raise(std::uint16_t exception);

  /// What registers read as, but for those in `answers`.
  std::uint32_t usual_answer = 0;
  std::map<std::uint32_t, std::uint32_t> answers;
  std::set<std::uint32_t> known;
  std::uint32_t watched = 0;
  Seen seen;

 private:
  void block(std::uint32_t address) override;
  void compared(std::uint32_t a, std::uint32_t b) override;
  void loaded(std::uint32_t address, unsigned size,
              std::uint32_t value) override;

  firmware::Player& player_;
  firmware::Core& core_;
  std::uint32_t last_block_ = 0;
  std::uint32_t last_exception_ = 0;
  std::uint16_t raised_ = 0;
  unsigned eventful_reads_ = 0;
};

}  // namespace ringside::chip_dump
