#include "harness/cli/common.h"
#include "harness/cli/output.h"
#include "harness/kinds/recording/commands/commands.h"
#include "harness/kinds/recording/kind.h"
#include "harness/kinds/recording/playback.h"
#include "harness/kinds/recording/plot.h"
#include "harness/kinds/recording/recorder_symbols.h"
#include "harness/support/json_file.h"
#include "harness/target/execution_json.h"

namespace ringside::cli {
namespace {

using namespace recording;

constexpr std::size_t kMostDifferences = 16;

struct ReplayOverview {
  std::uint64_t microseconds = 0;
  std::uint64_t gaps = 0;
  std::string first_gap;
};

/// Throws UserError for another build, or if there is nothing to replay.
ReplayOverview overview_of(const Source& source, const image::Image& image) {
  ReplayOverview found;
  bool any = false;
  while (const auto event = source()) {
    any |= event->is_input() || event->as<Start>() != nullptr;
    found.microseconds = event->microseconds;
    if (const auto* build = event->as<Build>()) {
      check_build(image, *build);
    } else if (const auto* gap = event->as<Gap>(); gap && found.gaps++ == 0) {
      found.first_gap = fmt::format(
          "at {} s, {}", seconds_text(event->microseconds), describe(*gap));
    }
  }
  if (!any) {
    throw proxy::UserError("it has no events");
  }
  return found;
}

struct Verdict {
  ReplayOverview overview;
  Playback playback;
  Compared compared;
  /// Those of the first cycle that has any.
  std::vector<Difference> differences;
};

nlohmann::json to_json(const Verdict& verdict,
                       const image::SymbolTable& symbols) {
  nlohmann::json json = verdict.playback.execution;
  json.erase("coverage_hash");
  auto differences = nlohmann::json::array();
  for (const Difference& difference : verdict.differences) {
    differences.push_back(cli::to_json(difference, symbols));
  }
  json.update({{"identical", differences.empty()},
               {"differences", differences},
               {"seconds", verdict.overview.microseconds / 1e6},
               {"gaps", verdict.overview.gaps},
               {"cycles", verdict.compared.cycles},
               {"results", verdict.compared.results},
               {"dumps", verdict.compared.dumps},
               {"interrupts", verdict.playback.interrupts},
               {"placed", verdict.playback.placed},
               {"ambiguous", verdict.playback.ambiguous},
               {"displaced", verdict.playback.displaced},
               {"remarks", verdict.playback.remarks}});
  return json;
}

std::string to_text(const Verdict& verdict, const image::SymbolTable& symbols) {
  const auto& [overview, playback, compared, differences] = verdict;
  std::string text = fmt::format(
      "{} s, {} interrupts; of {} in mid-computation, {} ambiguous and {} "
      "displaced\n",
      seconds_text(overview.microseconds), playback.interrupts, playback.placed,
      playback.ambiguous, playback.displaced);
  for (const std::string& remark : playback.remarks) {
    text += fmt::format("  {}\n", remark);
  }
  if (overview.gaps > 0) {
    text += fmt::format(
        "gaps in the recording: {}, after which a replay may differ; the first "
        "is {}\n",
        overview.gaps, overview.first_gap);
  }
  if (!differences.empty()) {
    text += "diverged (device -> replay):\n";
    for (const Difference& difference : differences) {
      text += fmt::format("  {}\n", describe(difference, symbols));
    }
  } else if (compared.results + compared.dumps > 0) {
    text += fmt::format("identical: {} results and {} dumps in {} cycles\n",
                        compared.results, compared.dumps, compared.cycles);
  } else {
    text += "it has no results or dumps to compare with\n";
  }
  return proxy::printable(text) + (is_finding(playback.execution.verdict)
                                       ? explain(playback.execution)
                                       : "");
}

}  // namespace

int replay(const Arguments& arguments, const RecordingArguments& own) {
  const auto blueprint = open_target(arguments.target);
  if (blueprint->kind() != "firmware" && blueprint->kind() != "recording") {
    throw proxy::UserError(arguments.target.target, "",
                           "only firmware replays a recording");
  }
  const auto firmware = firmware_of(arguments.target);
  const image::SymbolTable& symbols = firmware.image.symbols;
  proxy::parsing(arguments.target.target,
                 [&] { find_recorder(firmware.image); });
  const Recording given = open_recording(own.files.front());
  const Source events =
      own.other_build ? for_other_build(given.events()) : given.events();
  check_output(own.report);
  check_output(arguments.output);
  const support::TemporaryFolder scratch;
  Verdict verdict;
  proxy::parsing(given.path(), [&] {
    // A copy reads from the start, and leaves `events` there.
    verdict.overview = overview_of(Source(events), firmware.image);
    warn_if_uncontained();
    verdict.playback =
        play_back(*blueprint, firmware, events, scratch.path() / "replayed");
  });
  const Recording replayed(scratch.path() / "replayed");
  std::vector<Difference>& differences = verdict.differences;
  verdict.compared = diff_recordings(
      events, replayed.events(), Strictness::kExpectations,
      [&](const Difference& next) {
        if (!differences.empty() && (next.cycle != differences.front().cycle ||
                                     differences.size() == kMostDifferences)) {
          return false;
        }
        differences.push_back(next);
        return true;
      });
  if (!own.report.empty()) {
    write_output(own.report,
                 render(plot(given.path().filename(), replayed.events(),
                             symbols, differences)));
  }
  if (!arguments.output.empty()) {
    write_recording(arguments.output, replayed.events());
  }
  print(arguments.json ? support::json_text(to_json(verdict, symbols))
                       : to_text(verdict, symbols));
  return differences.empty() && !is_finding(verdict.playback.execution.verdict)
             ? kNothingFound
             : kFound;
}

}  // namespace ringside::cli
