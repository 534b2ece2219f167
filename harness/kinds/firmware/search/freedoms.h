#pragma once

#include <set>
#include <string>

#include "harness/kinds/firmware/config/load.h"
#include "harness/kinds/firmware/engine/player.h"
#include "harness/kinds/firmware/search/halts.h"
#include "harness/kinds/firmware/search/registers.h"

namespace ringside::firmware {

/// The generic machine can do what no device does. This tells whether a failure
/// needs that, by taking each such freedom away and running its input again.
class Freedoms {
 public:
  /// The player must have just run an input to that `ending`. The other
  /// functions leave it in any state.
  Freedoms(Player& player, const firmware_config::Firmware& firmware,
           Ending ending);

  struct Doubt {
    /// Empty if the failure needs no freedom.
    std::string text;
    /// As in target::Execution.
    bool is_final = false;
  };

  /// The freedom that the failure needs. `registers` are those of start-up.
  Doubt needed(Registers registers);
  /// Whether the failure is an access that looked like one to missing memory,
  /// at an address that the input can change.
  bool is_steered();

 private:
  [[nodiscard]] std::uint64_t key_of(Ending ending) const;
  [[nodiscard]] Engine::Plan plan() const;
  bool survives(const proxy::firmware::Streams& input,
                const Registers& registers);
  [[nodiscard]] std::string name_of(std::uint32_t address) const;
  std::string needed_of_registers(proxy::firmware::Streams input,
                                  const Registers& registers);
  std::string needed_of_offsets(const Registers& registers);
  std::string needed_of_interrupts(const Registers& registers);
  std::string needed_of_events(const Registers& registers);
  std::string needed_of_start_up(const Registers& registers);
  bool needs_no_data(const std::set<std::uint32_t>& ports,
                     const Registers& registers);

  Player& player_;
  const firmware_config::Firmware& firmware_;
  proxy::firmware::Streams input_;
  Ending ending_;
  std::uint64_t key_;
  Halt end_;
  std::optional<std::uint32_t> missing_;
  std::optional<Violation> cause_;
  /// The handler that it ended in, or 0.
  std::uint32_t exception_;
  bool is_wild_access_;
};

}  // namespace ringside::firmware
