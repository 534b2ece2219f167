#include "harness/kinds/firmware/firmware_target.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/kinds/firmware/boot/learn.h"
#include "harness/kinds/firmware/config/calls.h"
#include "harness/kinds/firmware/dumps/examine.h"
#include "harness/kinds/firmware/dumps/resume.h"
#include "harness/kinds/firmware/engine/calls.h"
#include "harness/kinds/firmware/reach.h"
#include "harness/kinds/firmware/search/input_search.h"
#include "harness/kinds/firmware/search/survey.h"
#include "proxy/afl/shared_area.h"
#include "proxy/error.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Streams;
using target::Patience;

/// How long a board's port must be silent for an answer to be over: 50 ms, in
/// blocks of 200 ns.
constexpr std::uint64_t kAnswerLinger = 250'000;

std::string text_of_model(const firmware_config::Firmware& firmware,
                          const std::string& given,
                          const std::string& flavour) {
  return given.empty() && !firmware.config.board
             ? format_model(learn_model({firmware, flavour}).model)
             : given;
}

Model model_for(const firmware_config::Firmware& firmware,
                const std::string& text) {
  Model model = text.empty() ? Model() : parse_model(text);
  if (model.dump_digest != 0 &&
      (!firmware.dump || firmware.dump->digest() != model.dump_digest)) {
    throw proxy::UserError(
        "the input starts from a dump; run its finding's folder, or give that "
        "dump with --dump");
  }
  const firmware_config::Config& given = firmware.config;
  const auto function = model.config.function;
  // A rebuilt image, as when a fix is checked, has its functions elsewhere. And
  // a seed's model may have been made with no aim, or another.
  if (model.image_digest != firmware.image.digest() ||
      (given.function && given.function != function) ||
      (given.inject && given.inject != model.config.inject)) {
    const bool only_expected = model.config.only_expected_interrupts;
    model.config = given;
    model.config.only_expected_interrupts = only_expected;
    if (function && !given.function && !given.inject) {
      set_function(model.config, firmware.image, function->text,
                   "the input's function");
    }
    std::erase_if(model.lessons, [&](const Lesson& lesson) {
      return !apply(lesson, model.config);
    });
  }
  return model;
}

/// Coverage is what has been translated. The others lose their translations,
/// and so count if an input reaches them later.
void forget_blocks_but(Core& core, decltype(Core::blocks) kept) {
  for (const auto& block : std::exchange(core.blocks, std::move(kept))) {
    if (const auto known = core.blocks.find(block.first);
        known == core.blocks.end() || known->second != block.second) {
      core.machine().call([&] { core.qemu().retranslate(block.first); });
    }
  }
}

}  // namespace

FirmwareTarget::FirmwareTarget(const firmware_config::Firmware& firmware,
                               const std::string& model,
                               const std::string& flavour, IfNoBoot if_no_boot)
    : firmware_(firmware),
      model_text_(text_of_model(firmware, model, flavour)),
      model_(model_for(firmware, model_text_)),
      core_(flavour, firmware.image, model_.config),
      diagnosis_(core_, player_.engine, firmware),
      boot_map_(core_.map_size()) {
  if (!model_.config.board) {
    model_id_ = id_of(model_text_);
    core_.feed().sites_moved = model_.image_digest != firmware.image.digest();
  }
  try {
    firmware.dump         ? boot_into_dump()
    : model_.config.board ? boot_board()
                          : boot();
  } catch (const proxy::UserError&) {
    if (if_no_boot == IfNoBoot::kThrow || firmware.dump) {
      throw;
    }
    player_.to_reset();
  }
  player_.mark_start();
  if (auto* feedback =
          model_.config.board
              ? nullptr
              : proxy::afl::inherit_shared<proxy::firmware::Feedback>()) {
    search_ = std::make_unique<InputSearch>(player_, *feedback,
                                            survey_boot(player_, model_.boot));
    player_.to_start();
  }
}

FirmwareTarget::~FirmwareTarget() = default;

void FirmwareTarget::boot() {
  using enum StartUp::Result;
  // It would run to the limit, only to be put back at reset.
  if (std::ranges::count(model_.lessons, Lesson{Lesson::Kind::kTakesNoInput}) !=
          0 &&
      !model_.config.snapshot_at) {
    start_up_.run(model_.boot, 0);
  } else if (const auto result = start_up_.to_snapshot(model_.boot);
             result == kFailed && !waits_for_calls()) {
    throw proxy::UserError(diagnosis_.explain_failed_boot(start_up_.ending()));
  } else if (result == kShortOfPoint) {
    throw proxy::UserError(fmt::format(
        "no input was found that gets to the snapshot point {:#010x}; name an "
        "earlier one, or give the registers that start-up polls fixed values",
        *model_.config.snapshot_at));
  }
  boot_blocks_ = blocks();
  finish_boot();
  boot_writes_ = core_.peripherals().writes();
  core_.peripherals().listen(false);
}

void FirmwareTarget::boot_into_dump() {
  if (model_.config.board) {
    start_up_.run({});
  } else {
    start_up_.run_on(model_.boot, model_.start, 0);
  }
  if (const Ending ending = start_up_.ending();
      is_crash(ending) || ending == Ending::kResetRequested) {
    start_up_.rewind_a_slice(model_.boot);
  }
  scene_ = std::make_unique<chip_dump::Scene>(firmware_);
  std::ranges::move(chip_dump::resume(core_, *scene_),
                    std::back_inserter(model_.notes));
  core_.peripherals().listen(false);
  model_.boot = model_.start = {.plain = false};
  boot_blocks_ = blocks();
  player_.mark_reset();
  if (model_.config.function) {
    begin_calls(core_);
  }
}

bool FirmwareTarget::waits_for_calls() const {
  return model_.config.function && !model_.config.snapshot_at &&
         is_hang(start_up_.ending());
}

void FirmwareTarget::finish_boot() {
  if (!model_.config.function) {
    return;
  }
  if (!model_.config.snapshot_at) {
    start_up_.run_on(model_.boot, model_.start, boot_blocks_);
  }
  begin_calls(core_);
}

void FirmwareTarget::replay_boot() {
  start_up_.run(model_.boot, boot_blocks_);
  finish_boot();
  core_.peripherals().listen(false);
}

void FirmwareTarget::boot_board() {
  if (!start_up_.run({})) {
    throw proxy::UserError(diagnosis_.explain_failed_boot(start_up_.ending()));
  }
  const Ending ending = start_up_.ending();
  if (ending == Ending::kResetRequested || ending == Ending::kExitPoint) {
    player_.to_reset();
    core_.serial_output.clear();
  }
  boot_output_ = core_.serial_output;
}

target::Checkpoint FirmwareTarget::checkpoint() {
  return std::make_shared<Engine::Saved>(engine().save());
}

void FirmwareTarget::restore(const target::Checkpoint& checkpoint) {
  engine().restore(*static_cast<const Engine::Saved*>(checkpoint.get()));
}

void FirmwareTarget::set_input(proxy::ByteView input) {
  if (model_.config.board) {
    serial_.assign(input.begin(), input.end());
    return;
  }
  Streams streams = proxy::firmware::decode(input);
  if (streams.model != 0 && streams.model != model_id_) {
    throw proxy::UserError(
        fmt::format("the input names model {:016x}, but {:016x} is in use",
                    streams.model, model_id_));
  }
  core_.feed().load(std::move(streams));
}

void FirmwareTarget::begin(proxy::ByteView input) {
  core_.serial_output.clear();
  set_input(input);
  player_.begin();
}

void FirmwareTarget::replace_input(proxy::ByteView input) {
  Feed::Position position = core_.feed().position();
  position.counts.dry.reset();
  set_input(input);
  core_.feed().seek(position);
}

Engine::Plan FirmwareTarget::plan(Patience patience) const {
  Engine::Plan plan = player_.plan(patience);
  plan.serial = serial_;
  plan.linger = kAnswerLinger;
  return plan;
}

target::Outcome FirmwareTarget::finish(const Engine::Plan& plan) {
  const Ending ending = ending_ = engine().resume(plan);
  did_work_ = core_.feed().counts().reads != 0 || !core_.serial_output.empty();

  return ending == Ending::kEmulatorFault ? core_.machine().outcome_of_fault()
         : is_crash(ending)               ? target::Crashed{}
         : is_hang(ending)                ? target::Hung{}
         : ending == Ending::kAbandoned   ? target::Abandoned{}
                                          : target::Outcome(target::Finished{});
}

target::Outcome FirmwareTarget::run(proxy::ByteView input, Patience patience) {
  begin(input);
  return finish(plan(patience));
}

std::span<const target::Stream> FirmwareTarget::load(proxy::ByteView input) {
  set_input(input);
  if (search_) {
    search_->share_prefixes();
  }
  serial_stream_ = {0, serial_};
  return model_.config.board ? std::span(&serial_stream_, 1)
                             : core_.feed().prefix_streams();
}

void FirmwareTarget::rewind(const target::Checkpoint& checkpoint) {
  player_.rewind(static_cast<const Engine::Saved*>(checkpoint.get()));
}

bool FirmwareTarget::can_share_prefix() const {
  const Feed& feed = core_.feed();
  // Past this many wakeups, a board's limit depends on the input's length.
  return model_.config.board
             ? player_.engine.counts().wakeups <
                   model_.config.limits.interrupts +
                       player_.engine.counts().sent
             : player_.can_share_prefix() &&
                   feed.input().checks == proxy::firmware::Checks::kNone;
}

Engine::Plan FirmwareTarget::plan_with(Listener& listener) {
  Engine::Plan steps = plan(Patience::kBrief);
  steps.between_slices = [&, far = Player::Steps(player_)]() mutable {
    if (far.take() && can_share_prefix()) {
      listener.at_step();
    }
    return false;
  };
  return steps;
}

target::Outcome FirmwareTarget::resume(Listener& listener) {
  return finish(plan_with(listener));
}

bool FirmwareTarget::take_query(proxy::ByteView input) {
  did_work_ = true;
  return search_->take_query(input);
}

void FirmwareTarget::answer(proxy::ByteView input) {
  begin(input);
  search_->answer(plan(Patience::kBrief));
}

void FirmwareTarget::answer(Listener& listener) {
  search_->answer(plan_with(listener));
}

void FirmwareTarget::note_run() { search_->note_run(ending_); }

void FirmwareTarget::position(std::vector<target::Cursor>& cursors) const {
  if (!model_.config.board) {
    core_.feed().prefix_cursors(player_.engine.counts().blocks(), cursors);
    return;
  }
  // The engine has looked whether there is one more byte.
  const std::size_t sent = player_.engine.counts().sent;
  cursors.push_back(
      {0, std::min(sent + 1, serial_.size()), sent == serial_.size()});
}

std::vector<std::string> FirmwareTarget::notes() const {
  std::vector<std::string> lines = model_.notes;
  for (const std::string& remark : core_.stand_ins().remarks) {
    if (std::ranges::count(lines, remark) == 0) {
      lines.push_back(remark);
    }
  }
  lines.insert(lines.end(), core_.left_out().begin(), core_.left_out().end());
  return lines;
}

std::string FirmwareTarget::note() const {
  std::vector<std::string> lines = notes();
  if (search_ && !search_->obstacle().empty()) {
    lines.insert(lines.begin(), search_->obstacle());
  }
  return fmt::to_string(fmt::join(lines, "; "));
}

target::Execution FirmwareTarget::explain(proxy::ByteView input,
                                          Patience patience) {
  if (scene_ && input.empty()) {
    target::Execution execution =
        chip_dump::examine(player_, diagnosis_, *scene_);
    std::ranges::move(notes(), std::back_inserter(execution.details));
    return execution;
  }
  core_.peripherals().listen(true);
  core_.stand_ins().remarks.clear();
  begin(input);
  const FirstReaders readers(core_);
  const Ending ending = engine().resume(plan(patience));
  auto writes = boot_writes_;
  if (core_.feed().input().from_reset) {
    writes.clear();
  }
  for (const auto& [address, text] : core_.peripherals().writes()) {
    writes[address] += text;
  }
  const std::string output = model_.config.board
                                 ? boot_output_ + core_.serial_output
                                 : console_text(writes, model_.config.console);
  core_.peripherals().listen(false);
  Freedoms freedoms(player_, firmware_, ending);
  target::Execution execution = diagnosis_.explain(ending);
  execution.output = output + execution.output;
  for (std::string& line : notes()) {
    execution.details.push_back(std::move(line));
  }
  if (is_finding(execution.verdict)) {
    execution.place = describe_place(*this, readers, execution);
    if (patience == Patience::kFull && !model_.config.board &&
        ending != Ending::kEmulatorFault) {
      settle_doubt(freedoms, execution);
    }
  }
  return execution;
}

void FirmwareTarget::settle_doubt(Freedoms& freedoms,
                                  target::Execution& execution) {
  const std::span<std::uint8_t> map = player_.map;
  auto blocks = core_.blocks;
  player_.set_map(boot_map_);
  if (execution.doubt.empty() || freedoms.is_steered()) {
    if (!boot_registers_) {
      boot_registers_ = survey_boot(player_, model_.boot);
    }
    Freedoms::Doubt doubt = freedoms.needed(*boot_registers_);
    execution.doubt = std::move(doubt.text);
    execution.doubt_is_final = doubt.is_final;
  }
  player_.set_map(map);
  forget_blocks_but(core_, std::move(blocks));
}

bool FirmwareTarget::reaches(proxy::ByteView input,
                             const target::Execution& failure) {
  return still_reaches(*this, input, failure);
}

void FirmwareTarget::write_coverage(const support::Path& file) {
  std::string text;
  for (const auto& [address, size] : core_.blocks) {
    text += fmt::format("{:x} {:x}\n", address, size);
  }
  support::write_file(file, text);
}

}  // namespace ringside::firmware
