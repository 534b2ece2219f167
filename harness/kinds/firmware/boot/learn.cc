#include "harness/kinds/firmware/boot/learn.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "harness/kinds/firmware/config/regions.h"
#include "harness/kinds/firmware/engine/doubts.h"
#include "harness/support/installation.h"
#include "proxy/error.h"

namespace ringside::firmware {
namespace {

using firmware_config::Config;
using firmware_config::Firmware;
using Effort = Trial::Effort;

/// The most that any shipping image needed was 2 searches, and 3 lessons.
constexpr unsigned kMostSearches = 5;
constexpr std::size_t kMostLessons = 24;

/// Lessons, and the way through start-up that they open.
struct Detour {
  Config config;
  std::vector<Lesson> lessons;
  Passage passage;
};

bool may_apply(const Bench& bench, const Lesson& lesson, Config& config) {
  return bench.firmware.adjustable.contains(key_of(lesson)) &&
         apply(lesson, config);
}

void blame_interrupt(Passage& passage) {
  passage.remedies = {{Lesson::Kind::kAlarm, passage.fatal_interrupt}};
}

/// With the remedy that does best. A loop that fills a large bank gets further
/// with each part that is added, though it reaches no new code.
std::optional<Detour> step(const Bench& bench, const Detour& from) {
  std::optional<Detour> best;
  for (const Lesson& lesson : from.passage.remedies) {
    Detour next = from;
    if (!may_apply(bench, lesson, next.config)) {
      continue;
    }
    next.lessons.push_back(lesson);
    next.passage =
        run_trial(bench, next.config, Effort::kFollow, from.passage.script)
            .best;
    // The next interrupt often fails for the same missing hardware.
    if (lesson.kind == Lesson::Kind::kAlarm &&
        next.passage.fatal_interrupt != 0) {
      blame_interrupt(next.passage);
    }
    const bool further = lesson.kind == Lesson::Kind::kOptions ||
                         lesson.kind == Lesson::Kind::kAlarm ||
                         next.passage.edges > from.passage.edges ||
                         next.passage.settled < from.passage.settled ||
                         (next.passage.edges == from.passage.edges &&
                          next.passage.effort > from.passage.effort);
    if (further && (!best || next.passage.score() > best->passage.score())) {
      best = std::move(next);
    }
    if (best && best->passage.settled == Settled::kMainLoop) {
      break;
    }
  }
  return best;
}

/// As far as lessons go on leading to new code.
Detour get_past(const Bench& bench, const Config& config,
                const Passage& obstacle) {
  Detour fruitful{config, {}, obstacle};
  for (std::optional<Detour> next = step(bench, fruitful);
       next && next->lessons.size() <= kMostLessons;
       next = step(bench, *next)) {
    if (next->passage.edges > fruitful.passage.edges ||
        next->passage.score() > fruitful.passage.score()) {
      fruitful = *next;
    }
  }
  return fruitful;
}

/// An attempt may also run into a real bug, or use a guess as an address, and
/// no lesson must hide that. Start-up is what comes before any input, or before
/// the snapshot; or it has much of the firmware behind it.
bool is_start_up(const Passage& obstacle, const Passage& beyond,
                 const Passage& best) {
  constexpr std::size_t kMuchCode = 40;
  const auto gains = [&](std::size_t part) {
    const std::size_t known = std::max(obstacle.edges, best.edges);
    return beyond.edges >= known + std::max(kMuchCode, known / part);
  };
  const bool early = obstacle.reads <= beyond.boot_reads;
  if (obstacle.reads == 0 || beyond.score() <= best.score()) {
    return obstacle.reads == 0;
  }
  if (best.settled == Settled::kMainLoop) {
    return gains(early ? 8 : 2);
  }
  // None of these says anything about an address.
  const Lesson::Kind kind = obstacle.remedies.front().kind;
  return early || gains(8) || kind == Lesson::Kind::kOptions ||
         kind == Lesson::Kind::kAlarm || kind == Lesson::Kind::kPriorityBits;
}

/// Adds to the model what `trial` teaches. Gives the script to go on from.
std::optional<Script> take_lessons(const Bench& bench, const Trial& trial,
                                   Model& model) {
  for (const Lesson& lesson : trial.certain) {
    if (may_apply(bench, lesson, model.config)) {
      model.lessons.push_back(lesson);
      return Script();
    }
  }
  std::vector<Passage> obstacles = trial.obstacles;
  // The last resort, where no answer gets a handler to return.
  if (trial.best.fatal_interrupt != 0) {
    blame_interrupt(obstacles.emplace_back(trial.best));
  }
  for (const Passage& obstacle : obstacles) {
    Detour detour = get_past(bench, model.config, obstacle);
    if (!detour.lessons.empty() &&
        is_start_up(obstacle, detour.passage, trial.best)) {
      // An interrupt may bring the input, and the others may be enough.
      const auto is_alarm = [](const Lesson& lesson) {
        return lesson.kind == Lesson::Kind::kAlarm;
      };
      if (!std::ranges::all_of(detour.lessons, is_alarm)) {
        std::erase_if(detour.lessons, is_alarm);
      }
      for (const Lesson& lesson : detour.lessons) {
        apply(lesson, model.config);
        model.lessons.push_back(lesson);
      }
      return obstacle.script;
    }
  }
  return std::nullopt;
}

std::string place_of(const Passage& passage, const image::Image& image) {
  const auto function = image.symbols.locate(passage.place);
  return fmt::format("{:#010x}{}", passage.place,
                     function ? " in " + function->name : "");
}

std::string advice_on(const Passage& best, const image::Image& image) {
  const std::string place = place_of(best, image);
  if (best.fatal_interrupt != 0) {
    return fmt::format(
        "start-up gets as far as {}, and does not come back from IRQ {}; if "
        "its handler fails for want of real hardware, list it under 'never' in "
        "the 'interrupts' of a target file from 'ringside init'",
        place, best.fatal_interrupt - kFirstInterrupt);
  }
  if (best.settled == Settled::kPolling) {
    return fmt::format(
        "start-up got no further than a loop at {} that reads {:#010x}; unless "
        "that is the main loop, give the value that it waits for under "
        "'registers' in a target file from 'ringside init'",
        place, best.last_register);
  }
  return fmt::format(
      "every way through start-up that was tried {} near {}; 'ringside debug' "
      "shows why, and a target file from 'ringside init' can 'skip' or 'stub' "
      "the function, or give the registers that it reads fixed values",
      best.settled == Settled::kHung ? "hangs" : "crashes", place);
}

std::string summary_of(const Trial& trial, const image::Image& image) {
  // By Settled.
  constexpr const char* kEnds[] = {"reaches a main loop",
                                   "reaches an idle loop that takes interrupts",
                                   "reaches a loop with interrupts off",
                                   "reaches a loop that polls one register",
                                   "ends in a reset or an exit",
                                   "hangs",
                                   "crashes"};
  return !trial.failure.empty()
             ? trial.failure
             : fmt::format("start-up {} at {}, after {} edges",
                           kEnds[static_cast<std::size_t>(trial.best.settled)],
                           place_of(trial.best, image), trial.best.edges);
}

/// 0 if it cannot boot. Lessons can mend much that is wrong, so each counts
/// against it.
std::size_t merit_of(const Firmware& firmware, const std::string& flavour) {
  const Learned learned =
      learn_model({firmware, flavour, false}, Effort::kGlance);
  const Passage& best = learned.trial.best;
  return !learned.trial.failure.empty() || best.settled == Settled::kCrashed
             ? 0
             : best.score() / (1 + learned.model.lessons.size());
}

}  // namespace

Learned learn_model(const Bench& bench, Effort effort) {
  Model model{bench.firmware.image.digest(), bench.firmware.config};
  model.config.only_expected_interrupts = true;
  Trial trial = run_trial(bench, model.config, effort);
  for (unsigned searches = 1; searches < kMostSearches; ++searches) {
    const std::optional<Script> script = take_lessons(bench, trial, model);
    if (!script) {
      break;
    }
    trial = run_trial(bench, model.config, effort, *script);
  }
  const Lesson no_input{Lesson::Kind::kTakesNoInput};
  if (std::count(trial.certain.begin(), trial.certain.end(), no_input) != 0) {
    model.lessons.push_back(no_input);
  }
  model.dump_digest = bench.firmware.dump ? bench.firmware.dump->digest() : 0;
  model.boot = trial.boot;
  model.start = trial.start;
  const Settled settled = trial.best.settled;
  if (trial.failure.empty() && !model.config.snapshot_at &&
      !bench.firmware.dump &&
      (settled == Settled::kPolling || settled >= Settled::kHung ||
       trial.best.fatal_interrupt != 0)) {
    model.notes.push_back(advice_on(trial.best, bench.firmware.image));
  }
  model.notes.insert(model.notes.end(), trial.remarks.begin(),
                     trial.remarks.end());
  for (const Lesson& lesson : model.lessons) {
    model.notes.push_back(describe(lesson));
  }
  return {std::move(model), std::move(trial)};
}

std::vector<std::string> correct_by_booting(Firmware& firmware,
                                            const std::string& flavour) try {
  if (firmware.config.board) {
    return {};
  }
  support::ensure_flavour(flavour);
  auto [model, trial] = learn_model({firmware, flavour, false});
  for (const Lesson& lesson : model.lessons) {
    std::string why = describe(lesson) + '.';
    why[0] = static_cast<char>(std::toupper(why[0]));
    if (lesson.kind < Lesson::Kind::kCore) {
      if (const auto* region = region_at(model.config.regions, lesson.value)) {
        firmware.reasons.regions[region->range.start] = why;
      }
    } else if (lesson.kind < Lesson::Kind::kTakesNoInput) {
      firmware.reasons.keys[std::string(key_of(lesson))] = why;
    }
  }
  firmware.config = std::move(model.config);
  model.notes.insert(model.notes.begin(), summary_of(trial, firmware.image));
  return model.notes;
} catch (const proxy::UserError& error) {
  return {fmt::format("it could not be booted: {}", error.what())};
}

Firmware load_where_it_boots(const Loader& load, const std::string& flavour) {
  Firmware first = load(0);
  const auto& images = first.sources.images;
  const auto doubtful =
      std::find_if(images.begin(), images.end(),
                   [](const auto& file) { return file.guesses.size() > 1; });
  if (doubtful == images.end()) {
    return first;
  }
  const image::ImageFile& file = *doubtful;
  std::vector<std::size_t> merits(file.guesses.size());
  for (std::size_t rank = 0; rank < merits.size() && !first.config.board;
       ++rank) {
    support::ensure_flavour(flavour);
    try {
      // At a wrong address, some function is taken for the reset handler, and
      // may well reach a loop. Few right ones are less round than any header.
      constexpr std::uint32_t kShortestHeader = 32;
      const bool is_odd =
          rank != 0 && *file.guesses[rank].address % kShortestHeader != 0;
      merits[rank] = merit_of(load(rank), flavour) / (is_odd ? 8 : 1);
    } catch (const proxy::UserError&) {
      continue;  // It does not even load there.
    }
  }
  // Code runs for a while at any address, so booting overrules the bytes only
  // where it does far better.
  const std::size_t most = *std::max_element(merits.begin(), merits.end());
  const std::size_t chosen =
      std::find_if(merits.begin(), merits.end(),
                   [&](std::size_t merit) { return merit * 2 >= most; }) -
      merits.begin();
  std::vector<std::uint32_t> rivals;
  for (std::size_t rank = 0; rank < merits.size(); ++rank) {
    if (rank != chosen && merits[rank] * 2 >= most) {
      rivals.push_back(*file.guesses[rank].address);
    }
  }
  Firmware firmware = load(chosen);
  if (most != 0) {
    firmware.reasons.keys["image"] += " It also boots there.";
  }
  if (!rivals.empty()) {
    firmware.warnings.push_back(fmt::format(
        "{} is loaded at {:#010x}, which is a guess: it may also belong at "
        "{:#010x}; if so, give its 'address' in a target file",
        file.path.filename().string(), *file.guesses[chosen].address,
        fmt::join(rivals, " or ")));
  }
  return firmware;
}

}  // namespace ringside::firmware
