#include "harness/kinds/firmware/boot/trial.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <exception>
#include <nlohmann/json.hpp>

#include "harness/kinds/firmware/boot/obstacles.h"
#include "harness/kinds/firmware/boot/search.h"
#include "harness/kinds/firmware/boot/start_up.h"
#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/engine/diagnosis.h"
#include "harness/kinds/firmware/search/survey.h"
#include "harness/support/installation.h"
#include "harness/support/pipe.h"
#include "harness/support/process.h"
#include "harness/worker/containment.h"
#include "proxy/error.h"

namespace ringside::firmware {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lesson, kind, value, words)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Passage, script, edges, effort, settled,
                                   place, reads, boot_reads, last_register,
                                   fatal_interrupt, remedies)

namespace {

using nlohmann::json;

/// The fewest that any core with an MPU has.
constexpr std::uint32_t kUsualMpuRegions = 8;

void note_expectations(const Core& core, Trial& trial) {
  const firmware_config::Config& config = core.config();
  const std::uint32_t regions = config.mpu_regions != 0 ? config.mpu_regions
                                : config.core < firmware_config::Core::kM33
                                    ? kUsualMpuRegions
                                    : firmware_config::kMostMpuRegions;
  if (core.expectations.mpu_regions > regions) {
    trial.certain.push_back(
        {Lesson::Kind::kMpuRegions, firmware_config::kMostMpuRegions});
  }
}

/// For a start-up that has ended with no input taken.
void judge_without_input(Player& player, const StartUp& start_up,
                         const firmware_config::Firmware& firmware,
                         Trial& trial) {
  Core& core = player.core;
  const Ending ending = start_up.ending();
  const proxy::Bytes& map = start_up.map();
  Passage& passage = trial.best;
  passage.edges = map.size() - std::ranges::count(map, 0);
  passage.effort = core.qemu().progress().blocks;
  passage.place = core.qemu().progress().last_block;
  passage.settled = is_crash(ending)  ? Settled::kCrashed
                    : is_hang(ending) ? Settled::kHung
                    : ending == Ending::kLimit || ending == Ending::kStopped
                        ? Settled::kMainLoop
                        : Settled::kEnded;
  if (ending == Ending::kLimit) {
    trial.certain.push_back({Lesson::Kind::kTakesNoInput});
  } else if (ending != Ending::kStopped) {
    passage.remedies = remedies_for(core, ending);
    trial.obstacles = {passage};
  }
  if (passage.settled >= Settled::kHung) {
    trial.failure =
        Diagnosis(core, player.engine, firmware).explain_failed_boot(ending);
  }
}

/// Replays the boot input as a worker will, and takes the guesses out of it.
void confirm(Player& player, StartUp& start_up, Trial& trial) {
  if (start_up.to_snapshot(trial.boot) == StartUp::Result::kFailed) {
    trial.boot.streams.clear();
    trial.start.streams.clear();
    return;
  }
  player.core.peripherals().listen(false);
  player.mark_start();
  trial.boot = without_guesses(player, trial.boot);
}

Trial try_here(Core& core, const firmware_config::Firmware& firmware,
               Trial::Effort effort, const Script& script) {
  Player player(core);
  StartUp start_up(player);
  Trial trial{.boot = {.plain = false}};
  // Where delays are skipped, a loop that waits for a handler is soon given up.
  if (!start_up.run(trial.boot) && is_hang(start_up.ending()) &&
      core.qemu().progress().exceptions != 0) {
    trial.boot.plain = true;
    start_up.run(trial.boot);
  }
  trial.start = trial.boot;
  if (start_up.ending() != Ending::kInputUsed) {
    judge_without_input(player, start_up, firmware, trial);
  } else {
    start_up.rewind_a_slice(trial.boot);
    core.peripherals().listen(false);
    search_boot_input(core, player.engine,
                      {player.engine.save(), start_up.map()}, effort, script,
                      trial);
  }
  if (effort == Trial::Effort::kSearch && !trial.boot.streams.empty()) {
    confirm(player, start_up, trial);
  }
  note_expectations(core, trial);
  const auto& remarks = core.stand_ins().remarks;
  trial.remarks.assign(remarks.begin(), remarks.end());
  return trial;
}

json answer_of(const Bench& bench, const firmware_config::Config& config,
               Trial::Effort effort, const Script& script) try {
  if (!bench.contained) {
    sandbox::enter({.memory_limit = worker::kMemoryLimit,
                    .readable = {{weakly_canonical(
                        support::flavour_library(bench.flavour))}}});
  }
  // Never destroyed: the process ends with it.
  static Core* const core =
      new Core(bench.flavour, bench.firmware.image, config);
  const Trial trial = try_here(*core, bench.firmware, effort, script);
  return {{"best", trial.best},           {"boot", encode(trial.boot)},
          {"start", encode(trial.start)}, {"obstacles", trial.obstacles},
          {"certain", trial.certain},     {"remarks", trial.remarks},
          {"failure", trial.failure}};
} catch (const proxy::UserError& error) {
  return {{"refusal", error.what()}};
} catch (const std::exception& error) {
  return {{"error", error.what()}};
}

json ask_child(const std::function<json()>& work) {
  auto [ours, theirs] = support::Pipe();
  support::Child child([&] {
    const proxy::Bytes answer = json::to_cbor(work());
    const std::uint32_t size = answer.size();
    support::write_all(theirs.get(), proxy::bytes_of(size));
    support::write_all(theirs.get(), answer);
  });
  theirs = {};
  proxy::Bytes answer(sizeof(std::uint32_t));
  if (support::read_all(ours.get(), answer)) {
    answer.resize(proxy::load_le(answer));
    if (support::read_all(ours.get(), answer)) {
      return json::from_cbor(answer);
    }
  }
  throw proxy::HarnessError("a trial of start-up " +
                            support::describe_status(child.wait()));
}

}  // namespace

Trial run_trial(const Bench& bench, const firmware_config::Config& config,
                Trial::Effort effort, const Script& script) {
  const json answer =
      ask_child([&] { return answer_of(bench, config, effort, script); });
  if (answer.contains("refusal")) {
    throw proxy::UserError(answer.at("refusal").get<std::string>());
  }
  if (answer.contains("error")) {
    throw proxy::HarnessError(answer.at("error").get<std::string>());
  }
  return {answer.at("best"),
          proxy::firmware::decode(answer.at("boot").get<proxy::Bytes>()),
          proxy::firmware::decode(answer.at("start").get<proxy::Bytes>()),
          answer.at("obstacles"),
          answer.at("certain"),
          answer.at("remarks"),
          answer.at("failure")};
}

}  // namespace ringside::firmware
