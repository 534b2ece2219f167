#include "harness/cli/main.h"

#include <csignal>

#include "harness/catalog/kinds.h"
#include "harness/cli/command_line.h"
#include "harness/cli/common.h"
#include "harness/cli/debug.h"
#include "harness/cli/dumps.h"
#include "harness/cli/fuzz.h"
#include "harness/support/installation.h"
#include "harness/support/interrupt.h"
#include "harness/support/resource_limits.h"
#include "proxy/error.h"

namespace ringside::cli {
namespace {

CLI::App& add_reading(CommandLine& line, const char* name, const char* summary,
                      const Handler& handler) {
  CLI::App& command = line.add_with_inputs(name, summary, handler);
  command
      .add_option("--format", line.arguments.format,
                  "Read inputs as raw descriptor dumps")
      ->check(CLI::IsMember({"dump"}));
  line.add_json(command);
  return command;
}

void add_input_commands(CommandLine& line) {
  add_reading(line, "run",
              "Run inputs, a finding or a report, and say what happened", run)
      .add_option("--repeat", line.arguments.repeat,
                  "Run each input this many times")
      ->check(CLI::Range(1, 1'000'000'000));
  add_reading(line, "show", "Print an input as text that can be edited and run",
              show)
      .add_option("-o,--output", line.arguments.output,
                  "Write it to this file");

  CLI::App& shrink = add_reading(
      line, "minimize", "Simplify an input, keeping its cause", minimize);
  shrink.add_option("-o,--output", line.arguments.output, "Where to write it")
      ->required();
  shrink.add_option("--time", line.arguments.time,
                    "Stop after this long (default: 2m)");

  std::vector<std::string> formats;
  for (const target::Kind& kind : catalog::kinds()) {
    formats.insert(formats.end(), kind.export_formats.begin(),
                   kind.export_formats.end());
  }
  CLI::App& out = line.add_with_inputs(
      "export", "Write an input for other tools", export_input);
  out.add_option("--format", line.arguments.format,
                 "A script for QEMU, a bug report, a libqtest test, or a dump")
      ->required()
      ->check(CLI::IsMember(formats));
  out.add_option("-o,--output", line.arguments.output, "Write it to this file");
}

CLI::App& add_with_folder(CommandLine& line, const char* name,
                          const char* summary, const Handler& handler) {
  CLI::App& command = line.add(name, summary, handler);
  command.add_option("DIR", line.arguments.folder, "A campaign's folder")
      ->required();
  line.add_json(command);
  line.add_trust(command);
  return command;
}

void add_campaign_commands(CommandLine& line) {
  line.add_with_doubted(add_with_folder(
      line, "findings", "List a campaign's findings", list_findings));
  CLI::App& coverage =
      add_with_folder(line, "cov", "Show what a campaign has reached", cov);
  coverage
      .add_flag("--blocks", line.arguments.blocks,
                "List firmware block addresses")
      ->excludes(coverage.add_option("--lcov", line.arguments.lcov,
                                     "Write an lcov file"));
  CLI::Option* drcov = coverage.add_option(
      "--drcov", line.arguments.drcov,
      "Write firmware's blocks as a drcov file, for Ghidra or IDA");
  coverage
      .add_option("--image-base", line.arguments.image_base,
                  "The image base in the disassembler (default: an ELF "
                  "file's lowest address, or else 0)")
      ->needs(drcov);
  coverage.add_flag("--corpus-only", line.arguments.corpus_only,
                    "Leave out the findings' inputs");
  add_with_folder(line, "report",
                  "Write a campaign or a recording as one HTML page",
                  write_report)
      .add_option("-o,--output", line.arguments.output, "The page")
      ->required();
}

void add_hosting_commands(CommandLine& line) {
  CLI::App& afl = line.add_with_target(
      "serve", "Be the target program of an AFL++ tool", serve);
  line.leave_interrupts(afl);
  afl.add_option("INPUT", line.arguments.inputs,
                 "The tool's @@ (default: stdin)")
      ->expected(0, 1);
  afl.add_option("--model", line.arguments.model,
                 "A firmware campaign's model.json");
  afl.add_option("--counters", line.arguments.counters)->group("");
  afl.add_option("--executions", line.arguments.executions)->group("");
  add_prefix_cache(line, afl);

  CLI::App& hidden = line.add_with_target("worker", "", host_worker);
  line.leave_interrupts(hidden);
  hidden.group("");
  hidden.add_option("--model", line.arguments.model);
  hidden.add_option("--scratch", line.arguments.scratch)->required();
}

void add_commands(CommandLine& line) {
  CLI::App& list = line.add("targets", "List the built-in targets", targets);
  list.add_option("DOMAIN", line.arguments.target.target,
                  "List the devices of this libvirt domain instead");
  line.add_json(list);
  add_fuzz(line);
  add_ci(line);
  add_status(line);
  add_corpus(line);
  add_input_commands(line);
  add_inspect(line);
  add_campaign_commands(line);
  for (const target::Kind& kind : catalog::kinds()) {
    if (kind.add_commands != nullptr) {
      kind.add_commands(line);
    }
  }
  add_debug(line);
  line.add_json(line.add("doctor", "Check this machine and the build", doctor));
  CLI::App& test =
      line.add("self-test",
               "Check snapshots of devices against fresh processes", self_test);
  test.add_option("TARGET", line.arguments.inputs, "By default, a sample");
  line.add_build(test);
  add_hosting_commands(line);
}

}  // namespace

int main(int argc, char** argv, const std::vector<target::Kind>& own_kinds) {
  for (const target::Kind& kind : own_kinds) {
    catalog::add_kind(kind);
    support::host_targets_in_this_program();
  }
  support::raise_file_limit();
  // The shell's would stop afl-fuzz, and change what a sanitized worker finds.
  for (const char* name : {"ASAN_OPTIONS", "LSAN_OPTIONS", "MSAN_OPTIONS",
                           "QASAN_OPTIONS", "UBSAN_OPTIONS"}) {
    unsetenv(name);
  }
  try {
    CommandLine line;
    add_commands(line);
    return line.dispatch(argc, argv);
  } catch (const proxy::UserError& error) {
    note(error.what());
    return kBadUsage;
  } catch (const support::Interrupted&) {
    return 128 + SIGINT;
  } catch (const std::exception& error) {
    const std::string limits = support::unusual_limits();
    note(error.what() + (limits.empty() ? "" : " (under " + limits + ")"));
    return kHarnessFailed;
  }
}

}  // namespace ringside::cli
