#pragma once

#include "harness/kinds/firmware/search/registers.h"
#include "harness/kinds/firmware/search/trimmer.h"

namespace ringside::firmware {

/// A register that hardware does change can be taken for a setting, and then no
/// faithful input gets past it. So mutation still frees a setting at times.
/// What such an input breaks is never listed, but if it opens much of the
/// firmware while the faithful search stands still, the register was no
/// setting.
class SecondGuess {
 public:
  SecondGuess(Player& player, Replayer& replayer, const Trimmer& trimmer,
              Registers& registers)
      : player_(player),
        replayer_(replayer),
        trimmer_(trimmer),
        registers_(registers) {}

  /// For an input that is not faithful. The player's map must be its own.
  void note(const proxy::firmware::Streams& input);
  /// Gives a faithful input to go on from, if it has freed any register.
  std::optional<proxy::firmware::Streams> reconsider();

 private:
  /// How many edges of the player's map no faithful input has reached.
  [[nodiscard]] std::size_t lead() const;
  std::size_t lead_of(const proxy::firmware::Streams& input);

  Player& player_;
  Replayer& replayer_;
  const Trimmer& trimmer_;
  Registers& registers_;
  /// The input with the greatest lead.
  proxy::firmware::Streams leader_;
  std::size_t lead_ = 0;
};

}  // namespace ringside::firmware
