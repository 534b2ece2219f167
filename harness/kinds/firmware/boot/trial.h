#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/kinds/firmware/boot/attempt.h"
#include "harness/kinds/firmware/boot/lesson.h"
#include "harness/kinds/firmware/config/load.h"

namespace ringside::firmware {

/// How one way through start-up went.
struct Passage {
  Script script;
  std::size_t edges = 0;
  std::uint64_t effort = 0;
  Settled settled = Settled::kHung;
  std::uint32_t place = 0;
  std::size_t reads = 0;
  /// How many of them came before the snapshot would. 0 if there is no telling.
  std::size_t boot_reads = 0;
  /// The register that it last read.
  std::uint32_t last_register = 0;
  /// As an exception's number. 0 unless it failed in an interrupt's handler.
  std::uint32_t fatal_interrupt = 0;
  /// If it failed, what might help.
  std::vector<Lesson> remedies;

  [[nodiscard]] std::size_t score() const { return score_of(edges, settled); }
};

/// What booting an image with one Config has shown.
struct Trial {
  enum class Effort {
    kFollow,  ///< Only the script that is given.
    kGlance,  ///< The first attempts.
    kSearch,  ///< And then other ways through, from the best of them.
  };

  /// The way that `boot` and `start` take, unless it crashed or hung.
  Passage best;
  proxy::firmware::Streams boot;
  proxy::firmware::Streams start;
  /// Ways that ended where a lesson might help, the furthest first.
  std::vector<Passage> obstacles;
  /// What the firmware has shown beyond doubt.
  std::vector<Lesson> certain;
  /// For the user.
  std::vector<std::string> remarks;
  /// Why it cannot boot, if it fails before it reads any input.
  std::string failure;
};

/// Who runs trials.
struct Bench {
  const firmware_config::Firmware& firmware;
  std::string flavour;
  /// Whether this process is contained already. If not, each trial's is.
  bool contained = true;
};

/// A process loads QEMU only once, so this runs in a child, of a process that
/// has one thread and has not loaded it. Throws UserError if QEMU refuses.
Trial run_trial(const Bench& bench, const firmware_config::Config& config,
                Trial::Effort effort, const Script& script = {});

}  // namespace ringside::firmware
