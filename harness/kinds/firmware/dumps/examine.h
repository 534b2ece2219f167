#pragma once

#include "harness/kinds/firmware/dumps/scene.h"
#include "harness/kinds/firmware/engine/diagnosis.h"
#include "harness/kinds/firmware/engine/player.h"

namespace ringside::chip_dump {

/// Runs on from a dump, which is the player's start, and finds by experiment
/// what holds the firmware up.
target::Execution examine(firmware::Player& player,
                          firmware::Diagnosis& diagnosis, const Scene& scene);

}  // namespace ringside::chip_dump
