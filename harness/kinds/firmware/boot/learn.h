#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/kinds/firmware/boot/trial.h"
#include "harness/kinds/firmware/engine/model.h"

namespace ringside::firmware {

struct Learned {
  Model model;
  /// With the model's Config.
  Trial trial;
};

/// Makes the model of an image on the generic machine. Where start-up fails, it
/// tries what might mend the machine, and keeps what gets start-up further. The
/// same image always gives the same model.
Learned learn_model(const Bench& bench,
                    Trial::Effort effort = Trial::Effort::kSearch);

/// Boots it from a process that need not be contained, and makes the lessons
/// part of its Config and its reasons. Gives lines for the user.
std::vector<std::string> correct_by_booting(firmware_config::Firmware& firmware,
                                            const std::string& flavour);

/// Loads a target with each of its raw binaries at the guess of this rank.
using Loader = std::function<firmware_config::Firmware(std::size_t rank)>;

/// Where the bytes of a raw binary leave its address in doubt, boots it at each
/// likely one, and says in the warnings which it took. This process need not be
/// contained.
firmware_config::Firmware load_where_it_boots(const Loader& load,
                                              const std::string& flavour);

}  // namespace ringside::firmware
