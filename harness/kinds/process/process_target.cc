#include "harness/kinds/process/process_target.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "harness/kinds/process/coverage_file.h"
#include "harness/native/finding.h"
#include "harness/sandbox/process_status.h"
#include "harness/support/hash.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::process {
namespace {

using namespace std::chrono_literals;
using target::Patience;

/// An input is a hang only if this much more time does not see it finish.
constexpr int kTimeoutsMore = 2;
constexpr std::chrono::milliseconds kMostTimeMore = 10s;
/// The pause doubles with each try, and so they span over a second.
constexpr int kTriesAfterAKill = 8;
constexpr auto kFirstPause = 5ms;
/// A child that dies this often in a row is killed by the program's own doing.
constexpr int kKillsOfAChild = 3;
constexpr int kTimeoutsForStartUp = 5;
/// The kernel's own records of a process, and of each of its mappings.
constexpr std::size_t kBytesAProcess = std::size_t{48} * 1024;
constexpr std::size_t kBytesARegion = 256;
/// A program that is forked this often is said to be so.
constexpr unsigned kForksToMention = 8;
constexpr std::size_t kUsualAflMap = 1 << 16;
constexpr std::size_t kLargestAflMap = 8 << 20;

struct Killed : proxy::HarnessError {
  Killed()
      : HarnessError(
            "the program is killed from outside each time that it runs, "
            "perhaps "
            "for want of memory") {}
};

std::vector<support::Path> with_first(const support::Path& first,
                                      std::vector<support::Path> rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

}  // namespace

struct ProcessTarget::Saved {
  Saved(const Tracee& tracee, std::shared_ptr<std::size_t> all)
      : image(tracee), total(std::move(all)) {}
  Saved(const Saved&) = delete;
  Saved& operator=(const Saved&) = delete;
  ~Saved() { *total -= charged; }

  /// A replica has its hot pages, and we have the image's version of each.
  void recount() {
    if (!parent) {
      return;  // The snapshot is there with or without a prefix tree.
    }
    *total -= charged;
    charged =
        image_bytes + process_bytes +
        (replica ? process_bytes + 2 * replica->hot_pages() * kPageSize : 0);
    *total += charged;
  }

  std::shared_ptr<Saved> parent;
  /// That of the snapshot that it comes from, or 0 once it has been killed.
  unsigned generation = 0;
  Image image;
  std::optional<Replica> replica;
  World::State world;
  proxy::Bytes edges;
  std::shared_ptr<std::size_t> total;
  std::size_t image_bytes = 0;
  std::size_t process_bytes = 0;
  std::size_t charged = 0;
};

ProcessTarget::ProcessTarget(const Program& program,
                             const support::Path& scratch,
                             std::vector<support::Path> allowed)
    : launcher_(program, with_first(scratch, std::move(allowed))),
      world_(launcher_, scratch),
      supervisor_(world_, program.memory_limit,
                  [this](pid_t task) { return unwind(task); }),
      scratch_(scratch) {
  if (has_afl_instrumentation(program.path)) {
    persist([&](bool /*again*/) { afl_map_.emplace(count_edges()); });
    launcher_.share(afl_map_->id());
    edges_reached_.resize(map_size());
  } else {
    supervisor_.breakpoints =
        &breakpoints_.emplace(launcher_.text_file(), kTextFd);
  }
  Ending ending;
  persist([&](bool /*again*/) { ending = start_for_snapshot(); });
  if (ending.kind != Ending::Kind::kStep) {
    const std::string text = explain_failed_start(
        ending, program, diagnose(evidence_of(ending), program));
    supervisor_.end();
    throw proxy::UserError(program.path, "", text);
  }
}

ProcessTarget::~ProcessTarget() { supervisor_.end(); }

void ProcessTarget::persist(const std::function<void(bool)>& attempt) {
  for (int tries = 0;; ++tries) {
    try {
      attempt(tries != 0);
      return;
    } catch (const proxy::HarnessError&) {
      // Whatever we do with a process that has been killed fails.
      supervisor_.end();
      if (current_) {
        current_->replica.reset();
        current_->recount();
        if (native::state_of(current_->image.frozen().id()) != 't') {
          current_->generation = 0;
        }
        current_.reset();
      }
      if (tries + 1 == kTriesAfterAKill) {
        throw;
      }
    }
    std::this_thread::sleep_for(kFirstPause * (1 << tries));
  }
}

void ProcessTarget::recover() {
  if (root_ && native::state_of(root_->image.frozen().id()) != 't') {
    root_.reset();
    lost_snapshot_ = true;
  }
  restore(nullptr);
  detoured_ = true;
}

Ending ProcessTarget::start_for_snapshot() {
  const Ending ending = start();
  if (ending.kind == Ending::Kind::kStep) {
    channel_ = world_.state.channel;
    place_ = target::make_title(
        channel_ == Channel::kStdin  ? "reads stdin"
        : channel_ == Channel::kFile ? "uses its file"
                                     : "uses its socket",
        native::backtrace_of(native::own_frames(unwind(ending.task))), 3);
    slow_cause_.clear();
    take_snapshot(Tracee(ending.task));
  }
  lost_snapshot_ = false;
  return ending;
}

/// AFL++'s runtime prints its number of edges when asked to, and exits.
std::size_t ProcessTarget::count_edges() {
  world_.start();
  supervisor_.adopt(launcher_.launch({"AFL_DUMP_MAP_SIZE=1"}), nullptr);
  const Ending ending = supervisor_.run(limit_for_start());
  supervisor_.end();
  if (ending.kind == Ending::Kind::kKilled) {
    throw Killed();
  }
  const auto count = proxy::parse_number(proxy::trim(world_.state.output));
  return ending.kind == Ending::Kind::kExited && count && *count != 0 &&
                 *count <= kLargestAflMap
             ? *count + 1
             : kUsualAflMap;
}

/// A fuzzer reads no output either, and a parser that complains a word at a
/// time would spend most of a run in being traced.
void ProcessTarget::report_only_news() {
  only_news_ = true;
  const auto errors = world_.state.fds.find({0, STDERR_FILENO});
  if (!root_ || current_ || errors == world_.state.fds.end() ||
      world_.state.files[errors->second].kind != World::File::Kind::kOutput) {
    return;
  }
  launcher_.drop_errors();
  give_up_snapshots("it does not always get to its input");
  persist([&](bool /*again*/) { start_for_snapshot(); });
}

std::size_t ProcessTarget::map_size() const {
  return afl_map_ ? afl_map_->counters().size() : Breakpoints::kMapSize;
}

std::span<std::uint8_t> ProcessTarget::afl_counters() const {
  return afl_map_ ? afl_map_->counters() : std::span<std::uint8_t>();
}

std::vector<std::string> ProcessTarget::afl_settings() const {
  return afl_map_ ? std::vector{afl_map_->setting(),
                                fmt::format("AFL_MAP_SIZE={}", kLargestAflMap)}
                  : std::vector<std::string>();
}

Supervisor::Duration ProcessTarget::limit_for_start() const {
  return launcher_.program().timeout * kTimeoutsForStartUp;
}

Ending ProcessTarget::start() {
  scratch_.clear();
  world_.start();
  world_.listening = true;
  supervisor_.adopt(launcher_.launch(afl_settings()), nullptr);
  regions_.clear();
  const Ending ending = supervisor_.run(limit_for_start());
  if (ending.kind == Ending::Kind::kKilled ||
      (ending.kind != Ending::Kind::kStep && supervisor_.disturbed())) {
    throw Killed();
  }
  if (ending.kind != Ending::Kind::kStep) {
    return ending;
  }
  regions_ = regions_of(ending.task);
  world_.stdio.locate(regions_);
  world_.state.lasting = plain_memory_in(regions_);
  if (supervisor_.breakpoints != nullptr) {
    breakpoints_->install(Tracee(ending.task));
    supervisor_.carry_on(nullptr);
  } else if (afl_map_) {
    std::memset(afl_map_->counters().data(), 0, map_size());
  }
  supervisor_.restart_clock();
  return ending;
}

void ProcessTarget::consider_hosting(const Tracee& tracee) {
  if (channel_ != Channel::kSocket ||
      sandbox::ProcessStatus(tracee.id()).number("Threads").value_or(1) == 1) {
    return;
  }
  const auto socket = world_.stream_socket();
  why_not_hosted_ = supervisor_.has_children() ? "it has child processes"
                    : !socket                  ? "its socket is not a stream"
                    : !world_.stdio.located()
                        ? "it is linked statically, or not with glibc"
                    : world_.wrapper_wrote_files ? "its wrapper writes files"
                                                 : "";
  socket_to_host_ = why_not_hosted_.empty() ? socket : std::nullopt;
}

void ProcessTarget::take_snapshot(const Tracee& tracee) {
  auto obstacle = obstacle_to_copying(tracee.id());
  if (!obstacle && supervisor_.tasks() > 1) {
    obstacle = "it has several processes";
  }
  if (!obstacle && !scratch_.save(tracee.id(), open_files_of(tracee.id()))) {
    obstacle = "its temporary files cannot be kept";
  }
  if (obstacle) {
    slow_cause_ = *obstacle;
    consider_hosting(tracee);
  } else {
    ++generation_;
    root_ = make_saved(tracee);
  }
  world_.wrote_files = false;
  supervisor_.end();
}

std::shared_ptr<ProcessTarget::Saved> ProcessTarget::make_saved(
    const Tracee& tracee) {
  keep_spare_fds(tracee);
  auto saved = std::make_shared<Saved>(tracee, saved_bytes_);
  saved->generation = generation_;
  saved->world = world_.state;
  if (afl_map_) {
    saved->edges = proxy::to_bytes(afl_map_->counters());
  }
  saved->image_bytes = saved->edges.size() + world_.state.output.size();
  saved->process_bytes =
      kBytesAProcess + kBytesARegion * saved->image.regions().size() +
      1024 * sandbox::ProcessStatus(tracee.id()).number("VmPTE").value_or(0);
  return saved;
}

target::Checkpoint ProcessTarget::save() {
  // The running process goes on as the new checkpoint's replica.
  const Tracee tracee = current_->replica->process();
  const std::size_t changed = current_->replica->own_pages();
  auto saved = make_saved(tracee);
  saved->image_bytes += changed * kPageSize;
  // Its pages outlive it in its descendants, and so must stay counted.
  saved->parent = current_;
  current_->replica->disown();
  current_->replica.reset();
  current_->recount();
  current_ = saved;
  supervisor_.carry_on(&saved->replica.emplace(saved->image, tracee));
  saved->recount();
  return saved;
}

void ProcessTarget::give_up_snapshots(const std::string& cause) {
  root_.reset();
  slow_cause_ = cause;
}

void ProcessTarget::leave() {
  const bool alone = supervisor_.alone();
  supervisor_.end();
  if (std::exchange(world_.wrote_files, false) && root_ &&
      !scratch_.restore()) {
    give_up_snapshots("it replaces a file that it has open");
  }
  if (!current_) {
    return;
  }
  Replica& replica = *current_->replica;
  if (replica.harmed_image()) {
    give_up_snapshots(replica.spoiled());
  }
  const bool spoiled = !replica.spoiled().empty();
  forks_in_a_row_ = spoiled && ended_normally_ ? forks_in_a_row_ + 1 : 0;
  if (root_ && forks_in_a_row_ >= kForksToMention) {
    slow_cause_ = alone ? replica.spoiled() : "it starts threads or children";
  }
  if (spoiled || !ended_normally_ || replica.worn()) {
    current_->replica.reset();
  } else {
    replica.rewind(supervisor_.faults());
  }
  current_->recount();
}

void ProcessTarget::rewind(const target::Checkpoint& checkpoint) try {
  persist([&](bool again) { again ? recover() : restore(checkpoint); });
} catch (const Killed&) {
  first_step_ = {Ending::Kind::kKilled};
}

void ProcessTarget::restore(const target::Checkpoint& checkpoint) {
  leave();
  if (lost_snapshot_) {
    start_for_snapshot();
    supervisor_.end();
  }
  const auto wanted = std::static_pointer_cast<Saved>(
      std::const_pointer_cast<void>(checkpoint));
  detoured_ = wanted && wanted->generation != generation_;
  const std::shared_ptr<Saved> last =
      std::exchange(current_, root_ && wanted && !detoured_ ? wanted : root_);
  first_step_ = {Ending::Kind::kStep};
  world_.maps_input = false;
  ended_normally_ = false;
  if (!current_) {
    first_step_ = start();
    return;
  }
  if (last != current_ && last && last->replica) {
    last->replica->rest();
  }
  if (!current_->replica) {
    current_->replica.emplace(current_->image, current_->image.spawn());
    current_->recount();
  } else if (last != current_ && !current_->image.seeks().empty()) {
    current_->replica->process().inject(current_->image.seeks());
    current_->image.reset_thread(current_->replica->process());
  }
  world_.state = current_->world;
  if (afl_map_) {
    std::memcpy(afl_map_->counters().data(), current_->edges.data(),
                map_size());
  }
  supervisor_.adopt(current_->replica->process(), &*current_->replica);
}

std::span<const target::Stream> ProcessTarget::load(proxy::ByteView input) {
  input_ = input;
  world_.feed.load(input);
  return world_.feed.streams(channel_);
}

void ProcessTarget::position(std::vector<target::Cursor>& cursors) const {
  world_.feed.describe(world_.state.position, cursors);
}

Supervisor::Duration ProcessTarget::limit_for(Patience patience) const {
  const std::chrono::milliseconds timeout = launcher_.program().timeout;
  return patience == Patience::kFull
             ? timeout + std::min(timeout * kTimeoutsMore, kMostTimeMore)
             : timeout / (patience == Patience::kHasty ? 4 : 10);
}

Ending ProcessTarget::play_once(Patience patience, Listener* listener) {
  const Supervisor::Duration limit = limit_for(patience);
  Ending ending = first_step_;
  while (ending.kind == Ending::Kind::kStep &&
         (ending = supervisor_.run(limit)).kind == Ending::Kind::kStep) {
    // A breakpoint that the prefix hit would not be hit again after it.
    if (listener != nullptr && current_ && !detoured_ && supervisor_.alone() &&
        current_->replica->can_be_saved() && !world_.wrote_files &&
        !world_.maps_input && (!breakpoints_ || breakpoints_->traps() == 0)) {
      listener->at_step();
    }
  }
  spin_ =
      ending.kind == Ending::Kind::kOutOfTime && patience != Patience::kBrief
          ? find_spin(supervisor_, ending,
                      [this](pid_t task) { return unwind(task); })
          : std::nullopt;
  return ending;
}

Ending ProcessTarget::play(Patience patience, Listener* listener) {
  Ending ending;
  int kills = 0;
  const bool listening = world_.listening;
  persist([&](bool again) {
    if (again) {
      recover();
      world_.listening = listening;
    }
    ending = play_once(patience, listener);
    if (ending.kind == Ending::Kind::kKilled ||
        (supervisor_.disturbed() && (listening || !ending.is_normal()) &&
         ++kills < kKillsOfAChild)) {
      throw Killed();
    }
  });
  ended_normally_ = ending.is_normal();
  return ending;
}

target::Outcome ProcessTarget::play_for_outcome(Patience patience,
                                                Listener* listener) try {
  world_.listening = false;
  return conclude(play(patience, listener), patience);
} catch (const Killed&) {
  return target::Abandoned{};
}

/// At once, since one that is over its limits may still be running.
void ProcessTarget::stop_running() {
  supervisor_.end();
  if (current_) {
    current_->replica->kill();
  }
}

target::Outcome ProcessTarget::resume(Listener& listener) {
  return play_for_outcome(Patience::kBrief, &listener);
}

target::Outcome ProcessTarget::run(proxy::ByteView input, Patience patience) {
  load(input);
  return play_for_outcome(patience, nullptr);
}

/// In a process of its own, which has no other breakpoints.
bool ProcessTarget::reaches(proxy::ByteView input,
                            const target::Execution& failure) {
  leave();
  current_.reset();
  load(input);
  Breakpoints* const coverage = std::exchange(supervisor_.breakpoints, nullptr);
  bool tripped = false;
  persist([&](bool /*again*/) {
    Ending ending = start();
    native::Tripwires wires(unwinder_, failure);
    supervisor_.set_tripwires(wires);
    while (ending.kind == Ending::Kind::kStep && !wires.tripped()) {
      ending = supervisor_.run(limit_for(Patience::kFull));
    }
    supervisor_.end();
    tripped = wires.tripped();
    if (!tripped && ending.kind == Ending::Kind::kKilled) {
      throw Killed();
    }
  });
  supervisor_.breakpoints = coverage;
  // Starting it has emptied the folder whose files the snapshot has open.
  lost_snapshot_ = std::exchange(root_, nullptr) != nullptr;
  return tripped;
}

bool ProcessTarget::did_work() const {
  const InputCursor::Position& position = world_.state.position;
  return position.consumed != 0 || !position.lengths.empty();
}

std::string ProcessTarget::note() const {
  if (!root_) {
    return fmt::format(
        "no snapshot, since {}: it starts anew for each input, and first {}{}",
        slow_cause_, place_,
        why_not_hosted_.empty()
            ? ""
            : "; it is not hosted, since " + why_not_hosted_);
  }
  return "the snapshot is where it first " + place_ +
         (slow_cause_.empty()
              ? ""
              : "; it is forked for each input, since " + slow_cause_);
}

void ProcessTarget::write_coverage(const support::Path& file) {
  write_coverage_file(file, launcher_.program().path, edges_reached_,
                      breakpoints_);
}

}  // namespace ringside::process
