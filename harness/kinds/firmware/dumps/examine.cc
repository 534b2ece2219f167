#include "harness/kinds/firmware/dumps/examine.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "harness/kinds/firmware/dumps/probe.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::chip_dump {
namespace {

using firmware::Ending;
using target::Execution;
using target::Verdict;

/// Long enough for the timeouts of a few seconds that drivers have to run out.
constexpr std::uint64_t kSettlingBlocks = 3'000'000;
constexpr std::uint64_t kSettlingWakeups = 10'000;
/// An experiment takes this much, of the ticks too that a poll may sleep for.
constexpr std::uint64_t kTrialBlocks = 60'000;
constexpr std::uint64_t kTrialWakeups = 1200;
constexpr std::size_t kMostRegistersTried = 4;
/// A block belongs to the loop if it runs at least this part as often as any.
constexpr std::uint64_t kPartOfLoop = 64;

/// What firmware has come to, with registers that all read as `answer`.
struct Habit {
  std::uint32_t answer = 0;
  Ending ending = Ending::kLimit;
  /// Whether it read any register on the way.
  bool was_guessing = false;
  /// Whether the code of the dump's own place still runs.
  bool stays = false;
  std::set<std::uint32_t> known;
  Probe::Seen steady;
  std::optional<firmware::Engine::Saved> state;

  [[nodiscard]] bool has_ended() const {
    return is_crash(ending) || ending == Ending::kResetRequested ||
           ending == Ending::kExitPoint;
  }
  /// The hardware was whatever kept it where it was.
  [[nodiscard]] auto rank() const {
    return std::tuple(has_ended(), !stays, known.size());
  }
};

class Examiner {
 public:
  Examiner(firmware::Player& player, firmware::Diagnosis& diagnosis,
           const Scene& scene)
      : player_(player),
        core_(player.core),
        diagnosis_(diagnosis),
        scene_(scene),
        probe_(player) {}

  Execution run() {
    if (auto found = deadlock_in(scene_.kernel)) {
      return *found;
    }
    habit_ = settle(0);
    if (habit_.was_guessing && !core_.config().board) {
      if (Habit other = settle(UINT32_MAX); other.rank() < habit_.rank()) {
        habit_ = std::move(other);
      }
    }
    if (habit_.has_ended()) {
      return explain_end();
    }
    rewind();
    kernel_ = read_kernel(live());
    Execution result = deadlock_in(kernel_).value_or(Execution());
    if (result.title.empty()) {
      result = explain_habit();
    }
    if (!habit_.stays && !is_finding(result.verdict)) {
      result.details.insert(result.details.begin(),
                            "it does not stay where the dump has it");
    }
    if (scene_.faulted() != nullptr) {
      result.details.insert(
          result.details.begin(),
          "the dump's fault does not happen again here, so it needs something "
          "that the dump lacks; 'ringside inspect' shows it");
    }
    return result;
  }

 private:
  static std::optional<Execution> deadlock_in(const Kernel& kernel) {
    const std::vector<const Task*> circle = kernel.deadlock();
    if (circle.empty()) {
      return std::nullopt;
    }
    Execution result{Verdict::kHang};
    std::vector<std::string> names;
    for (const Task* task : circle) {
      names.push_back(task->name);
      result.details.push_back(kernel.describe(*task));
    }
    result.title = fmt::format("deadlock of {}", fmt::join(names, " and "));
    result.backtrace = circle.front()->backtrace;
    return result;
  }

  [[nodiscard]] std::uint32_t function_of(std::uint32_t address) const {
    constexpr std::uint32_t kWithoutSymbols = 64;
    const auto place = core_.image().symbols.locate(address);
    return address - (place ? place->offset : address % kWithoutSymbols);
  }

  Habit settle(std::uint32_t answer) {
    player_.to_start();
    probe_.usual_answer = answer;
    Habit habit{answer};
    for (unsigned half = 0; half < 2 && !habit.has_ended(); ++half) {
      habit.ending = probe_.run(kSettlingBlocks, kSettlingWakeups);
      habit.was_guessing |= !probe_.seen.polls.empty();
      for (const auto& [address, block] : probe_.seen.blocks) {
        habit.known.insert(address);
      }
    }
    habit.steady = probe_.seen;
    const std::uint32_t place = function_of(
        scene_.resumed_levels().front().registers[image::thumb::kPc]);
    habit.stays =
        function_of(core_.registers().r[image::thumb::kPc]) == place ||
        std::ranges::any_of(habit.steady.blocks, [&](const auto& each) {
          return function_of(each.first) == place;
        });
    if (!habit.has_ended()) {
      habit.state = player_.engine.save();
    }
    return habit;
  }

  Execution explain_end() {
    Execution result = diagnosis_.explain(settle(habit_.answer).ending);
    if (habit_.was_guessing && is_finding(result.verdict)) {
      result.doubt =
          "it has read registers since the dump, and their values "
          "were guesses";
    }
    return result;
  }

  void rewind() {
    player_.engine.restore(habit_.state.value());
    probe_.usual_answer = habit_.answer;
    probe_.answers.clear();
    probe_.known = habit_.known;
  }

  /// The code that takes the time is the thread's, unless that never runs.
  void find_loop() {
    const auto& blocks = habit_.steady.blocks;
    level_ = blocks.empty() ? core_.exception() : UINT32_MAX;
    for (const auto& [address, block] : blocks) {
      level_ = std::min(level_, block.exception);
    }
    std::pair<std::uint64_t, std::uint32_t> hottest;
    for (const auto& [address, block] : blocks) {
      if (block.exception == level_) {
        hottest = std::max(hottest, {block.runs, ~address});
      }
    }
    for (const auto& [address, block] : blocks) {
      if (block.exception == level_ &&
          block.runs * kPartOfLoop >= hottest.first) {
        loop_.insert(address);
      }
    }
    hottest_ = ~hottest.second;
    const bool sleeps = run_to(hottest_);
    const Kernel now = read_kernel(live());
    const Task* task = level_ == 0 ? now.running() : nullptr;
    is_idle_ = level_ == 0 && (sleeps || (task != nullptr && task->is_idle));
    owner_ = task != nullptr && !is_idle_ ? task->name : "";
    CoreRegisters registers;
    std::ranges::copy(core_.registers().r, registers.begin());
    backtrace_ = live().backtrace(registers);
  }

  /// True if the core falls asleep on the way, or soon after.
  bool run_to(std::uint32_t block) {
    constexpr unsigned kLongestRound = 4096;
    rewind();
    for (unsigned i = 0; i < kLongestRound; ++i) {
      const LibqemuEvent event = core_.run(1);
      if (event == LIBQEMU_ASLEEP) {
        return true;
      }
      if (event > LIBQEMU_IDLE) {
        break;
      }
    }
    rewind();
    for (unsigned i = 0;
         i < kLongestRound && core_.registers().r[image::thumb::kPc] != block &&
         core_.run(1) <= LIBQEMU_IDLE;
         ++i) {
    }
    return false;
  }

  [[nodiscard]] KernelView live() const {
    return scene_.view_of(
        [this](std::uint32_t at) { return core_.word_at(at); });
  }

  /// Whether the last run has left the loop, or has woken idle firmware.
  [[nodiscard]] bool has_moved() const {
    return is_idle_
               ? probe_.seen.busier.contains(0)
               : std::ranges::any_of(probe_.seen.departures, [&](auto& each) {
                   return loop_.contains(each.first);
                 });
  }

  bool moves_with(std::uint32_t address, std::uint32_t value) {
    rewind();
    probe_.answers[address] = value;
    probe_.run(kTrialBlocks, kTrialWakeups);
    return has_moved();
  }

  /// Such as "bit 1 to be set". Nothing if no value that is tried ends the
  /// wait.
  std::optional<std::string> awaited_value(std::uint32_t address) {
    std::vector<unsigned> bits;
    for (unsigned bit = 0; bit < 32; ++bit) {
      if (moves_with(address, habit_.answer ^ 1U << bit)) {
        bits.push_back(bit);
      }
    }
    if (!bits.empty()) {
      return bits.size() == 32
                 ? fmt::format("any value but {:#x}", habit_.answer)
                 : fmt::format("bit {} to be {}", fmt::join(bits, " or "),
                               habit_.answer == 0 ? "set" : "clear");
    }
    std::vector<std::uint32_t> values;
    for (const std::uint32_t operand : habit_.steady.operands) {
      for (unsigned shift = 0; shift < 32; ++shift) {
        values.push_back(std::rotl(operand, static_cast<int>(shift)));
      }
    }
    values.push_back(~habit_.answer);
    for (const std::uint32_t value : values) {
      if (value != habit_.answer && moves_with(address, value)) {
        return fmt::format("a value such as {:#x}", value);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string name_of_register(std::uint32_t address) const {
    const auto& names = scene_.firmware.register_names;
    const auto name = names.find(address);
    return fmt::format("{:#010x}{}", address,
                       name != names.end() ? " (" + name->second + ")" : "");
  }

  /// Those that the loop reads, the most often read first.
  [[nodiscard]] std::vector<std::uint32_t> polled() const {
    const auto& polls = habit_.steady.polls;
    std::vector<std::uint32_t> addresses;
    for (const auto& [address, poll] : polls) {
      if (is_idle_ ? habit_.steady.blocks.at(poll.block).exception == 0
                   : loop_.contains(poll.block)) {
        addresses.push_back(address);
      }
    }
    std::ranges::stable_sort(addresses, std::greater(),
                             [&](auto each) { return polls.at(each).reads; });
    addresses.resize(std::min(addresses.size(), kMostRegistersTried));
    return addresses;
  }

  std::optional<Execution> wait_for_register() {
    for (const std::uint32_t address : polled()) {
      // A board's devices cannot be made to give other values.
      const auto value = core_.config().board ? "the board's device to change"
                                              : awaited_value(address);
      if (!value) {
        continue;
      }
      const target::Backtrace reader =
          is_idle_ ? scene_.view.unwinder.frames_at(
                         habit_.steady.polls.at(address).block)
                   : backtrace_;
      return Execution{
          .verdict = habit_.stays ? Verdict::kHang : Verdict::kOk,
          .title = target::make_title(
              "wait for register " + name_of_register(address), reader, 1),
          .backtrace = reader,
          .details = {
              fmt::format("it waits for {}, with no timeout that ends it "
                          "here; one moment cannot show whether that "
                          "was about to come",
                          *value)}};
    }
    return std::nullopt;
  }

  std::optional<Execution> wait_for_interrupt() {
    // Some handlers wake a task only when they have several bytes.
    constexpr unsigned kTimesRaised = 4;
    rewind();
    std::vector<std::uint16_t> ready(LIBQEMU_MAX_EXCEPTIONS);
    ready.resize(core_.qemu().ready_interrupts(ready.data()));
    std::vector<std::string> names;
    for (const std::uint16_t exception : ready) {
      rewind();
      for (unsigned i = 0; i < kTimesRaised; ++i) {
        probe_.raise(exception);
        const Ending ending = probe_.run(kTrialBlocks, kTrialWakeups / 100);
        // Firmware that only sleeps does its work in handlers.
        const bool is_served = is_idle_ && kernel_.tasks.empty() &&
                               core_.exception() == 0 && !is_crash(ending);
        if (has_moved() || is_served) {
          names.push_back(scene_.name_of_exception(exception));
        }
        if (has_moved() || is_served || is_crash(ending) ||
            ending == Ending::kResetRequested) {
          break;
        }
      }
    }
    if (names.empty()) {
      return std::nullopt;
    }
    const std::string what =
        fmt::format("wait for {}", fmt::join(names, " or "));
    return Execution{
        .verdict = !is_idle_ && habit_.stays ? Verdict::kHang : Verdict::kOk,
        .title = is_idle_ ? what : target::make_title(what, backtrace_, 1),
        .backtrace = backtrace_,
        .details = {is_idle_
                        ? "it is idle until then, as healthy firmware is too"
                        : "it spins until that interrupt's handler has run"}};
  }

  /// Other tasks do not hide this, as they hide a lack of progress.
  bool repeats_itself() {
    rewind();
    probe_.watched = hottest_;
    probe_.run(kSettlingBlocks, kSettlingWakeups);
    const std::set<std::uint64_t> before = probe_.seen.states;
    probe_.run(kSettlingBlocks, kSettlingWakeups);
    probe_.watched = 0;
    return !has_moved() && before.size() < Probe::kMostStates &&
           std::ranges::includes(before, probe_.seen.states);
  }

  bool makes_progress() {
    using enum firmware::LoopWatch::Verdict;
    constexpr unsigned kMostLooks = 20'000;
    rewind();
    firmware::LoopWatch watch(core_);
    auto verdict = kUndecided;
    for (unsigned i = 0; i < kMostLooks && verdict == kUndecided &&
                         core_.run(kTrialBlocks) <= LIBQEMU_AT_STOP;
         ++i) {
      verdict = watch.look(core_.qemu().progress().blocks, i);
    }
    watch.stop();
    return verdict != kEndless;
  }

  /// Semaphores and queues have no holders, so tasks that wait for each other
  /// through those show only in that nothing is left to wake any.
  std::optional<Execution> standstill() {
    std::vector<const Task*> blocked;
    for (const Task& task : kernel_.tasks) {
      if (!task.is_idle && (task.has_timeout || task.state == "ready" ||
                            task.state == "running")) {
        return std::nullopt;
      }
      if (task.state == "blocked") {
        blocked.push_back(&task);
      }
    }
    std::uint16_t ready[LIBQEMU_MAX_EXCEPTIONS];
    rewind();
    if (blocked.empty() || core_.qemu().ready_interrupts(ready) != 0) {
      return std::nullopt;
    }
    return Execution{
        .verdict = Verdict::kHang,
        .title = "deadlock of all tasks",
        .backtrace = blocked.front()->backtrace,
        .details = {"none has a timeout, and no interrupt is enabled"}};
  }

  /// Nothing from outside has moved it, so only its own work can.
  Execution endless_or_slow() {
    rewind();
    if (is_idle_ && habit_.ending != Ending::kEndlessSleep) {
      return {.details = {"it is idle between the ticks of its timer, and no "
                          "register or interrupt that was tried wakes a task"}};
    }
    if (!is_idle_ && !repeats_itself() && makes_progress()) {
      return {.backtrace = backtrace_,
              .details = {"it is at work, and still making progress"}};
    }
    Execution result{
        .verdict = Verdict::kHang,
        .title = target::make_title(is_idle_ ? "endless sleep" : "endless loop",
                                    backtrace_, 1),
        .backtrace = backtrace_,
        .details = {
            "nothing can end it: no interrupt that is enabled, no value "
            "that was tried for a register, and no time"}};
    if (core_.qemu().interrupts_masked()) {
      result.details.emplace_back("interrupts are masked");
    }
    return result;
  }

  Execution explain_habit() {
    find_loop();
    std::optional<Execution> found = wait_for_register();
    found = found ? found : wait_for_interrupt();
    found = found || !is_idle_ ? found : standstill();
    Execution result = found ? *found : endless_or_slow();
    if (level_ != 0) {
      result.details.push_back("it is in the handler of " +
                               scene_.name_of_exception(level_));
    } else if (!owner_.empty()) {
      result.details.push_back("it is in the task " + owner_);
    }
    for (const Task& task : kernel_.tasks) {
      if (!task.waits_for.empty()) {
        result.details.push_back(kernel_.describe(task));
      }
    }
    return result;
  }

  firmware::Player& player_;
  firmware::Core& core_;
  firmware::Diagnosis& diagnosis_;
  const Scene& scene_;
  Probe probe_;
  Habit habit_;
  Kernel kernel_;

  /// The blocks that take the time, and the exception that they run in.
  std::set<std::uint32_t> loop_;
  std::uint32_t hottest_ = 0;
  std::uint32_t level_ = 0;
  bool is_idle_ = false;
  std::string owner_;
  target::Backtrace backtrace_;
};

}  // namespace

Execution examine(firmware::Player& player, firmware::Diagnosis& diagnosis,
                  const Scene& scene) {
  return Examiner(player, diagnosis, scene).run();
}

}  // namespace ringside::chip_dump
