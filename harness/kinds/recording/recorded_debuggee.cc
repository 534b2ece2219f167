
#include <fmt/core.h>

#include "harness/kinds/firmware/debug/firmware_debuggee.h"
#include "harness/kinds/recording/playback.h"
#include "harness/kinds/recording/recorded_blueprint.h"
#include "harness/kinds/recording/replay.h"
#include "proxy/error.h"
#include "proxy/recording/scenario.h"

namespace ringside::recording {
namespace {

using firmware::Ending;
using proxy::UserError;

class RecordedDebuggee final : public debug::FirmwareDebuggee {
 public:
  RecordedDebuggee(std::unique_ptr<Replay> replay,
                   const RecordedBlueprint& blueprint, target::Input input)
      : FirmwareDebuggee(replay->core(), blueprint.firmware()),
        replay_(std::move(replay)),
        input_(std::move(input)) {
    // A whole run first shows how far the recorded registers can be trusted.
    const Replay::Saved at_reset = replay_->save();
    const Source events =
        replay_->play(at_reset, blueprint.events_with(input_.bytes),
                      target::Patience::kFull, [&] { replay_->finish(); });
    replay_->restore(at_reset);
    replay_->set_source(events, target::Patience::kFull);
    replay_->strict = false;
    attach();
  }

  proxy::Bytes parse_input(std::string_view /*words*/) override { refuse(); }
  void feed(proxy::ByteView /*input*/) override { refuse(); }
  void drop_input() override { refuse(); }
  target::Input input() override { return input_; }

  std::vector<std::string> pending_input() override {
    constexpr std::size_t kMostListed = 16;
    Inputs inputs = replay_->state().inputs;
    ScenarioWriter writer;

    for (const Role role : {Role::kSensor, Role::kInterrupt}) {
      for (const Channel& channel : inputs.firmware().all(role)) {
        writer.row({0, channel});
      }
    }
    std::vector<std::string> rows;
    for (; replay_->state().started && rows.size() < kMostListed &&
           inputs.front() != nullptr;
         inputs.pop()) {
      const std::string row = writer.row(inputs.front()->event);
      rows.push_back(row.substr(0, row.find_last_not_of(",\n") + 1));
    }
    return rows;
  }

 private:
  [[noreturn]] static void refuse() {
    throw UserError("a recording's input is changed by editing its scenario");
  }

  Ending resume() override {
    replay_->finish();
    return replay_->state().ending.value_or(Ending::kHalted);
  }
  target::Execution explain(Ending /*ending*/) override {
    return replay_->explain();
  }
  target::Checkpoint save_machine() override {
    return std::make_shared<Replay::Saved>(replay_->save());
  }
  void restore_machine(const target::Checkpoint& saved) override {
    replay_->restore(*static_cast<const Replay::Saved*>(saved.get()));
  }

  std::unique_ptr<Replay> replay_;
  target::Input input_;
};

/// Whether it comes from a call of the recorder of its own.
bool is_call(const Event& event) {
  return event.is_input() || event.as<Start>() || event.as<Result>() ||
         event.as<Cycle>();
}

}  // namespace

std::unique_ptr<debug::Debuggee> RecordedBlueprint::start_debuggee(
    const target::Input& input) const {
  return std::make_unique<RecordedDebuggee>(
      std::make_unique<Replay>(firmware_, flavour()), *this, input);
}

std::vector<std::string> RecordedBlueprint::commands_to_event(
    std::uint64_t row) const {
  // A scenario need not list every call, so find the event in its replay: as
  // the same one of its kind. A row that is no call stands for the next call.
  std::array<std::uint64_t, std::variant_size_v<Body>> counts{};
  std::optional<std::size_t> kind;
  Source given = events_with({});
  for (std::uint64_t line = 2; !kind; ++line) {
    const auto event = given();
    if (!event) {
      throw UserError(
          fmt::format("--event {}: the last row is {}", row, line - 1));
    }
    ++counts[event->body.index()];
    if (line >= row && is_call(*event)) {
      kind = event->body.index();
    }
  }
  const support::TemporaryFolder scratch;
  play_back(*this, firmware(), events_with({}), scratch.path() / "replayed");
  std::uint64_t calls = 0;
  for (auto source = Recording(scratch.path() / "replayed").events();
       const auto event = source();) {
    calls += is_call(*event) ? 1 : 0;
    if (event->body.index() == kind && --counts[*kind] == 0) {
      return {fmt::format("break {:#x}",
                          find_recorder(firmware().image).after_event),
              fmt::format("continue {}", calls), "delete"};
    }
  }
  throw UserError(fmt::format("--event {}: the replay never gets there", row));
}

}  // namespace ringside::recording
