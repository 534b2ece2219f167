#include "harness/kinds/firmware/boot/attempt.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "harness/kinds/firmware/engine/doubts.h"
#include "harness/support/hash.h"

namespace ringside::firmware {
namespace {

/// An attempt has settled after this many guesses that lead nowhere new.
constexpr std::size_t kGuessesToSettle = 600;
constexpr unsigned kMissesATurn = 64;
constexpr std::size_t kMostReads = 8000;
constexpr std::uint64_t kBlocksAnAttempt = 20'000'000;
constexpr std::uint64_t kWakeupsAnAttempt = 20'000;
/// What an answer decides is seen within this many reads, as a rule.
constexpr std::size_t kReadsToTell = 48;

// In blocks that take as long, measured on images with a map of 64 KiB.
constexpr std::uint64_t kEffortOfException = 100;
constexpr std::uint64_t kEffortOfRead = 200;
constexpr std::uint64_t kEffortOfSlice = 100;
constexpr std::uint64_t kEffortBetweenLooks = 20'000;

/// The most blocks in a loop that does nothing but poll.
constexpr std::uint64_t kTightLoop = 3;

constexpr std::string_view kWordsForFailure[] = {
    "error", "assert", "fault", "panic", "abort", "fatal", "_die"};

bool is_named_for_failure(const image::Image& image, std::uint32_t address) {
  const auto function = image.symbols.locate(address);
  std::string name = function ? function->name : "";
  std::ranges::transform(name, name.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(kWordsForFailure, [&](std::string_view word) {
    return name.find(word) != std::string::npos;
  });
}

/// It runs at each read, so it takes eight counters at a time.
std::size_t count_edges(const proxy::Bytes& map) {
  constexpr std::uint64_t kOnes = 0x0101'0101'0101'0101;
  constexpr std::uint64_t kLow = 0x7f * kOnes;
  std::size_t count = 0;
  for (std::size_t at = 0; at < map.size(); at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &map[at], sizeof word);
    count += ((((word & kLow) + kLow) | word) >> 7 & kOnes) * kOnes >> 56;
  }
  return count;
}

}  // namespace

Attempt Attempt::with(Script script) const {
  Attempt other(*core_, number_, std::move(script));
  other.pins_ = pins_;
  return other;
}

Attempt Attempt::with_pin(const Site& site, std::uint32_t value) const {
  Attempt other = with(script_of(safe_reads_));
  other.pins_[site] = value;
  return other;
}

void Attempt::compare_with(const Attempt& other, Site site) {
  other_ = &other;
  changed_ = site;
}

void Attempt::run(Engine& engine, const Outset& origin,
                  std::optional<std::uint64_t> patience) {
  engine.restore(origin.engine);
  map_ = origin.map;
  core_->machine().set_map(map_);
  core_->peripherals().set_fallback(
      [this](std::uint32_t address, unsigned size) {
        return answer(address, size);
      });
  start_ = core_->qemu().progress();
  std::uint64_t next_look = 0;
  ending_ =
      engine.resume({.patience = target::Patience::kBrief,
                     .blocks = engine.counts().blocks() + kBlocksAnAttempt,
                     .wakeups = engine.counts().wakeups + kWakeupsAnAttempt,
                     .until_snapshot_point = true,
                     .between_slices = [&] {
                       effort_ += kEffortOfSlice;
                       look(core_->live_registers()[15]);
                       if (effort_ >= next_look) {
                         note_progress();
                         next_look = effort_ + kEffortBetweenLooks;
                         gave_up_ =
                             patience && effort_ - lull_.began > *patience;
                       }
                       return gave_up_;
                     }});
  core_->peripherals().set_fallback(nullptr);
  note_progress();
  look(core_->live_registers()[15]);
  in_handler_ = core_->exception() != 0;
  settled_ = judge(engine);
  if ((settled_ == Settled::kIdle || settled_ == Settled::kMasked) &&
      is_named_for_failure(core_->image(), place_)) {
    settled_ = Settled::kHung;
  }
}

void Attempt::look(std::uint32_t place) {
  const LibqemuProgress now = core_->qemu().progress();
  effort_ += now.blocks - start_.blocks +
             kEffortOfException * (now.exceptions - start_.exceptions);
  start_ = now;
  if (interrupt_ == 0 && core_->exception() >= kFirstInterrupt) {
    interrupt_ = core_->exception();
  }
  if (core_->exception() == 0) {
    interrupt_ = 0;
    place_ = place;
    survival_ = now.blocks;
    safe_reads_ = reads_.size();
    lull_.allows_interrupts |=
        !core_->qemu().interrupts_masked() &&
        core_->qemu().debugger->get_register(LIBQEMU_BASEPRI) == 0;
  }
}

void Attempt::note_progress() {
  if (const std::size_t edges = count_edges(map_); edges > edges_) {
    edges_ = edges;
    fruitful_reads_ = reads_.size();
    longest_wait_ = std::max(longest_wait_, effort_ - lull_.began);
    const LibqemuProgress now = core_->qemu().progress();
    lull_ = {effort_, now.blocks, now.exceptions};
  }
}

bool Attempt::reaches_beyond(const Attempt& other) const {
  unsigned beyond = 0;
  for (std::size_t i = 0; i < map_.size(); ++i) {
    beyond |= other.map_[i] == 0 ? map_[i] : 0;
  }
  return beyond != 0;
}

/// Each site has guesses of its own, so that a change elsewhere leaves them be.
std::uint32_t Attempt::guess(const Read& read, unsigned misses) const {
  const std::uint32_t key[] = {number_, read.site.first, read.site.second,
                               misses};
  const std::uint64_t random = support::hash(proxy::bytes_of(key));
  // Start-up often checks that a setting has taken, and most flags are clear
  // unless they are waited for.
  const std::uint32_t written = read.written.value_or(0);
  const std::uint32_t first_guesses[][3] = {
      {written, ~0U, 0},
      {read.written.value_or(~0U), 0, ~0U},
      {0, ~0U, written},
      {~0U, 0, written}};
  constexpr unsigned kStyles = 6;
  if (const unsigned style = (number_ - number_ / 4 - 1) % kStyles;
      !is_steady() && style < std::size(first_guesses) && misses < 3) {
    return first_guesses[style][misses];
  }
  if (misses == 0 && read.written && number_ % 2 == 0) {
    return written;
  }
  const std::uint32_t bit = 1U << (random >> 40) % 32;
  const std::uint32_t plain[] = {bit, bit - 1, written | bit,
                                 static_cast<std::uint32_t>(random >> 48) % 20};
  const std::size_t choice = (random >> 32) % (4 * std::size(plain));
  return choice < std::size(plain) ? plain[choice] : random;
}

/// A wait often reads a clock too, and fails if that runs on. Clocks are met
/// early, so the newest register in a loop has the first turn.
bool Attempt::yields(const Register& known) const {
  constexpr std::size_t kLongestRound = 6;
  return std::ranges::any_of(
      std::span(reads_).last(std::min(reads_.size(), kLongestRound)),
      [&](const Read& read) {
        const Register& other = registers_.at(read.site);
        return other.age > known.age && other.misses < kMissesATurn &&
               !pins_.contains(read.site);
      });
}

void Attempt::choose_steadily(const Read& read, Register& known) {
  const auto last = answers_.find(read.site.first);
  const bool is_fresh =
      last == answers_.end() || last->second.written != read.written;
  const std::uint32_t held =
      is_fresh ? read.written.value_or(0) : last->second.value;
  if (known.reads == 0 || known.edges != edges_) {
    known.misses = 0;
  }
  if (known.misses == 0) {
    known.before = held;
  }
  known.value = held;
  if (known.reads == 0 || known.edges != edges_ || yields(known)) {
    return;
  }
  const unsigned bits = 8 * read.size;
  const unsigned miss = known.misses++;
  // Each starts at another bit, since some bits that end a wait are errors.
  known.value =
      miss < bits
          ? known.before ^ 1U << (miss + number_ / 4 * 7 * (number_ / 8)) % bits
          : guess(read, miss);
  ++lull_.guesses;
}

void Attempt::choose(const Read& read, Register& known, bool again) {
  // What ended a wait once will do so again, which gets through long output.
  // Now and then another value looks for the register's other flags.
  constexpr std::size_t kRetryEvery = 8;
  const auto pin = pins_.find(read.site);
  if (const auto scripted = script_.find(read.site);
      scripted != script_.end() && known.reads < scripted->second.size()) {
    known.value = scripted->second[known.reads];
  } else if (pin != pins_.end() && !(again && known.spinning)) {
    known.value = pin->second;
  } else if (is_calm() && interrupt_ != 0 && !again) {
    known.value = 0;
    ++lull_.guesses;
  } else if (known.ends_wait && !again && known.reads % kRetryEvery != 0) {
    known.value = *known.ends_wait;
  } else if (is_steady()) {
    choose_steadily(read, known);
  } else if (known.reads == 0 || known.edges == edges_) {
    known.value = guess(read, known.misses++);
    ++lull_.guesses;
  }
}

std::optional<std::uint32_t> Attempt::answer(std::uint32_t address,
                                             unsigned size) {
  effort_ += kEffortOfRead;
  look(core_->qemu().progress().last_block);
  note_progress();
  no_difference_ = other_ != nullptr && comparison_due_ != 0 &&
                   reads_.size() == comparison_due_ && !reaches_beyond(*other_);
  if (reads_.size() == kMostReads || lull_.guesses == kGuessesToSettle ||
      no_difference_) {
    return std::nullopt;
  }
  const LibqemuProgress now = core_->qemu().progress();
  const Written& written = core_->peripherals().state.recent;
  Read read{{address, now.last_block}, size, 0, written.at(address)};
  if (!read.written && number_ == kEchoing) {
    read.written = written.at(address - size);
  }
  const bool was_interrupted =
      std::exchange(exceptions_at_read_, now.exceptions) != now.exceptions &&
      core_->exception() != 0;
  const bool again =
      now.blocks - std::exchange(last_read_, now.blocks) <= kTightLoop &&
      !reads_.empty() && reads_.back().site == read.site && !was_interrupted;
  if (!reads_.empty() && !again) {
    if (Register& last = registers_[reads_.back().site]; last.spinning) {
      last.ends_wait = last.value;
    }
  }
  Register& known = registers_[read.site];
  known.age = known.reads == 0 ? reads_.size() : known.age;
  choose(read, known, again);
  answers_[address] = {known.value, read.written};
  known.spinning = again;
  known.edges = edges_;
  if (++known.reads <= kReadsToTell && read.site == changed_) {
    comparison_due_ = reads_.size() + kReadsToTell;
  }
  lull_.close_reads += again ? 1 : 0;
  read.value = known.value;
  reads_.push_back(read);
  return read.value;
}

Settled Attempt::judge(const Engine& engine) const {
  if (is_crash(ending_)) {
    return Settled::kCrashed;
  }
  if (ending_ == Ending::kResetRequested || ending_ == Ending::kExitPoint) {
    return Settled::kEnded;
  }
  const LibqemuProgress now = core_->qemu().progress();
  if (ending_ == Ending::kEndlessSleep ||
      (core_->branches_to_itself(now.last_block) && core_->exception() != 0)) {
    return Settled::kHung;
  }
  // A loop that sleeps with interrupts off still takes them in between.
  constexpr std::uint64_t kSeveral = 8;
  const bool interrupted = now.exceptions - lull_.exceptions > kSeveral;
  const Engine::RunCounts& counts = engine.counts();
  const bool lifeless =
      ending_ == Ending::kAbandoned ||
      (gave_up_ && counts.start.blocks + counts.life_blocks <= lull_.blocks);
  if (core_->branches_to_itself(place_) || lifeless) {
    return interrupted && lull_.allows_interrupts ? Settled::kIdle
                                                  : Settled::kHung;
  }
  if (lull_.close_reads > kGuessesToSettle * 4 / 5 &&
      lull_.close_reads * 10 > (reads_.size() - fruitful_reads_) * 9) {
    return Settled::kPolling;
  }
  return lull_.allows_interrupts || interrupted ? Settled::kMainLoop
                                                : Settled::kMasked;
}

std::size_t Attempt::fruitful_reads() const {
  return settled_ >= Settled::kEnded || at_snapshot_point() ? reads_.size()
                                                            : fruitful_reads_;
}

std::span<const Attempt::Read> Attempt::fatal_reads() const {
  return settled_ == Settled::kMainLoop || at_snapshot_point() || !in_handler_
             ? std::span<const Read>()
             : std::span(reads_).subspan(safe_reads_);
}

Script Attempt::script_of(std::size_t reads) const {
  Script script;
  for (const Read& read : std::span(reads_).first(reads)) {
    script[read.site].push_back(read.value);
  }
  return script;
}

std::set<std::uint32_t> Attempt::lasting() const {
  std::set<std::uint32_t> lasting;
  for (const Read& read : std::span(reads_).subspan(fruitful_reads())) {
    lasting.insert(read.site.first);
  }
  return lasting;
}

std::size_t Attempt::boot_reads() const {
  if (at_snapshot_point()) {
    return reads_.size();
  }
  const std::set<std::uint32_t> lasting = this->lasting();
  const auto first = std::ranges::find_if(reads_, [&](const Read& read) {
    return lasting.contains(read.site.first);
  });
  return first != reads_.end() ? first - reads_.begin() : 0;
}

std::size_t score_of(std::size_t edges, Settled settled) {
  // By Settled.
  constexpr std::size_t kEighths[] = {8, 6, 3, 3, 3, 2, 2};
  return edges * kEighths[static_cast<std::size_t>(settled)];
}

}  // namespace ringside::firmware
