#pragma once

#include <string>

#include "harness/kinds/firmware/config/load.h"
#include "harness/kinds/firmware/engine/player.h"
#include "harness/kinds/firmware/search/registers.h"

namespace ringside::firmware {

/// The generic machine can do what no device does. This tells whether a failure
/// needs that, by taking each such freedom away and running its input again.
class Freedoms {
 public:
  /// The player must have just run `input`, to that `ending`. It is left in any
  /// state.
  Freedoms(Player& player, const firmware_config::Firmware& firmware,
           Ending ending);

  /// The freedom that the failure needs, in words. Empty if it needs none.
  /// `registers` are those of start-up.
  std::string needed(Registers registers);

 private:
  [[nodiscard]] std::uint64_t key_of(Ending ending) const;
  [[nodiscard]] Engine::Plan plan() const;
  bool survives(const proxy::firmware::Streams& input,
                const Registers& registers);
  [[nodiscard]] std::string name_of(std::uint32_t address) const;
  std::string needed_of_registers(Registers& registers);

  Player& player_;
  const firmware_config::Firmware& firmware_;
  proxy::firmware::Streams input_;
  std::uint64_t key_;
  std::uint64_t blocks_;
};

}  // namespace ringside::firmware
