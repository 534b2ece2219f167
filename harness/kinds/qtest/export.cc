#include "harness/kinds/qtest/export.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/findings/minimize.h"
#include "harness/kinds/qtest/bug_report.h"
#include "harness/kinds/qtest/qtest_blueprint.h"
#include "harness/kinds/qtest/qtest_target.h"
#include "harness/support/installation.h"
#include "harness/worker/worker.h"
#include "proxy/error.h"
#include "proxy/qtest/binary.h"
#include "proxy/qtest/export.h"
#include "proxy/qtest/machines.h"

namespace ringside::qtest {
namespace {

namespace qtest = proxy::qtest;

using target::Execution;

constexpr std::chrono::seconds kMinimizeLimit{30};
/// QEMU's main loop turns after each read of this much from a pipe.
constexpr std::size_t kPipeChunk = 1024;

/// An input as commands.
struct Reproducer {
  Execution original;
  std::string qemu_version;
  std::vector<std::string> arguments;
  /// All that the input does, with each kHostActs.
  qtest::Commands transcript;
  std::optional<HostSide> host;
  bool needs_host = false;
  /// The qtest commands alone, and the fewest of them that fail alike.
  qtest::Commands all;
  std::optional<qtest::Commands> fewest;
  qtest::Pacing pacing = qtest::Pacing::kSettled;

  [[nodiscard]] bool fails() const { return is_finding(original.verdict); }
  [[nodiscard]] std::string title() const {
    return fails() ? original.title : "Commands that do not fail";
  }
};

struct Script {
  std::string text;
  std::string command_line;
  /// How many it pipes into QEMU. Nothing if a program sends them.
  std::optional<std::size_t> commands;
};

void cut_down(const target::Blueprint& blueprint, const StockMachine& machine,
              Reproducer& reproducer) {
  // A worker reads its target from a file.
  const support::TemporaryFolder folder;
  target::Options options = blueprint.options();
  options.target = folder.path();
  options.settings.clear();
  const QtestBlueprint stock(options, machine.arguments);
  stock.save(folder.path());
  worker::Worker checker(stock);
  target::Input script{qtest::encode(reproducer.all)};
  if (checker.explain(script).title != reproducer.original.title) {
    return;
  }
  script =
      findings::minimize(checker, script, reproducer.original, kMinimizeLimit);
  reproducer.fewest = qtest::decode(script.bytes);
  if (!needs_settling(checker.explain(script)) &&
      stock.format().to_text(script.bytes).size() <= kPipeChunk) {
    reproducer.pacing = qtest::Pacing::kAtOnce;
  }
}

Reproducer make_reproducer(const target::Blueprint& blueprint,
                           const StockMachine& machine, target::Input input) {
  worker::Worker worker(blueprint);
  Reproducer reproducer{worker.explain(input), worker.identity().qemu_version};
  if (const target::Build& build = blueprint.options().build;
      build.known_bugs || build.planted_bugs) {
    reproducer.qemu_version += ", with bugs put in for testing";
  }
  if (reproducer.fails()) {
    input =
        findings::minimize(worker, input, reproducer.original, kMinimizeLimit);
  }
  reproducer.all = reproducer.transcript =
      qtest::decode(worker.transcribe(input));
  reproducer.arguments =
      qemu::with_firmware(machine.platform, machine.arguments);
  if (machine.host_side) {
    std::erase(reproducer.all, kHostActs);
    std::vector<std::string>& arguments =
        reproducer.host.emplace(machine.host_side(input)).arguments;
    arguments = qemu::with_firmware(machine.platform, arguments);
  }
  reproducer.needs_host = !machine.obstacle.empty();
  if (reproducer.fails() && !reproducer.needs_host) {
    cut_down(blueprint, machine, reproducer);
  }
  return reproducer;
}

/// What reads freed or fresh memory needs it to hold something to fail.
Script with_dirty_heap(Script script) {
  script.text.insert(script.text.find("\n#\n"),
                     "\nexport MALLOC_PERTURB_=165 "
                     "GLIBC_TUNABLES=glibc.malloc.tcache_count=0");
  return script;
}

/// The fuzzer loads a state into the QEMU that saved it, where a device may
/// keep more than a new one has.
HostSide with_reloads(HostSide host) {
  constexpr std::string_view kMigrate = "ringside-migrate";
  for (std::string& act : host.acts) {
    if (const std::size_t at = act.find(kMigrate); at != std::string::npos) {
      act.replace(at, kMigrate.size(), "ringside-reload");
    }
  }
  return host;
}

/// The likeliest to fail and the plainest come first.
std::vector<Script> scripts_for(const Reproducer& r) {
  std::vector<Script> scripts;
  const auto add_piped = [&](const qtest::Commands& commands,
                             qtest::Pacing pacing) {
    scripts.push_back(
        {qtest::to_shell_script(r.arguments, commands, r.title(), pacing),
         qtest::to_command_line(r.arguments), commands.size()});
  };
  if (r.fewest) {
    add_piped(*r.fewest, r.pacing);
    scripts.push_back(with_dirty_heap(scripts.back()));
    add_piped(r.all, qtest::Pacing::kSettled);
    add_piped(*r.fewest, qtest::Pacing::kOneTurn);
  }
  const auto add_hosted = [&](const HostSide& host) {
    scripts.push_back({to_hosted_script(host, r.transcript, r.title()),
                       qtest::to_command_line(host.arguments)});
  };
  if (r.host && (r.fails() || r.needs_host || !r.host->acts.empty())) {
    add_hosted(*r.host);
    scripts.push_back(with_dirty_heap(scripts.back()));
    if (const HostSide other = with_reloads(*r.host);
        other.acts != r.host->acts) {
      add_hosted(other);
    }
  }
  if (!r.fewest && !r.needs_host) {
    add_piped(r.all, qtest::Pacing::kSettled);
  }
  return scripts;
}

/// With the first script that fails on a plain QEMU, where one is built.
BugReport check(const target::Blueprint& blueprint, const Reproducer& r,
                std::vector<std::string>& notes) {
  const std::vector<Script> scripts = scripts_for(r);
  const auto report_of = [&](const Script& script,
                             std::optional<PlainRun> run) {
    return BugReport{r.original,
                     r.qemu_version,
                     std::string(qtest::architecture_of(r.arguments)),
                     script.command_line,
                     script.text,
                     std::move(run)};
  };
  const std::string flavour =
      plain_flavour(blueprint, r.original.from_sanitizer);
  if (!r.fails()) {
    return report_of(scripts.front(), std::nullopt);
  }
  if (!exists(support::flavour_library(flavour))) {
    if (!r.fewest) {
      notes.push_back(fmt::format(
          "qtest commands alone do not fail as the input does, so the export "
          "may not; to check it on a plain QEMU, {}",
          support::how_to_build(support::options_for(flavour))));
    }
    return report_of(scripts.front(), std::nullopt);
  }
  std::optional<PlainRun> first;
  // What overwrites memory may hang in one process and crash in another.
  std::optional<BugReport> fails_otherwise;
  for (const Script& script : scripts) {
    PlainRun run = run_on_plain_qemu(flavour, script.text, script.commands);
    if (run.verdict == r.original.verdict) {
      return report_of(script, std::move(run));
    }
    first = first.value_or(PlainRun{.output = run.output});
    if (is_finding(run.verdict) && !fails_otherwise) {
      fails_otherwise = report_of(script, std::move(run));
    }
  }
  if (fails_otherwise) {
    notes.emplace_back(r.original.verdict == target::Verdict::kHang
                           ? "a plain QEMU crashes on the export, not hangs"
                           : "a plain QEMU hangs on the export, not crashes");
    return *fails_otherwise;
  }
  notes.emplace_back(
      "the export does not fail on a plain QEMU as the input does; it may "
      "depend on network offloads, on timing, or on memory that changes in "
      "the middle of a step");
  return report_of(scripts.front(), first);
}

}  // namespace

target::Export export_reproducer(const target::Blueprint& blueprint,
                                 const StockMachine& machine,
                                 const std::string& format,
                                 const target::Input& input) {
  if (format == "dump") {
    throw proxy::UserError(
        "only inputs of virtio targets can be exported as dumps");
  }
  const Reproducer r = make_reproducer(blueprint, machine, input);
  if (format == "report" && !r.fails()) {
    throw proxy::UserError(
        "the input does not fail, so there is nothing to report");
  }
  target::Export result;
  if (format != "c") {
    const BugReport report = check(blueprint, r, result.notes);
    result.contents = format == "report" ? to_markdown(report) : report.script;
    return result;
  }
  if (r.needs_host) {
    result.notes.push_back(machine.obstacle);
  } else if (r.fails() && !r.fewest) {
    result.notes.emplace_back(
        "the export does not fail as the input does, since it has only qtest "
        "commands; --format qtest plays the host's part too");
  }
  result.contents =
      qtest::to_c_test(r.arguments, r.fewest.value_or(r.all), r.title());
  return result;
}

}  // namespace ringside::qtest
