
#include <unistd.h>

#include "harness/catalog/open.h"
#include "harness/cli/common.h"
#include "harness/findings/other_builds.h"
#include "harness/target/capabilities.h"
#include "harness/worker/worker.h"
#include "proxy/error.h"
#include "proxy/hex_dump.h"
#include "proxy/text.h"

namespace ringside::cli {
namespace {

/// The last paragraph of a report.
std::string on_other_builds(const target::Blueprint& blueprint,
                            const target::Input& input) {
  const findings::OtherBuilds others(
      blueprint, catalog::open, [](const target::Blueprint& other) {
        return std::make_unique<worker::Worker>(other);
      });
  const auto results =
      others.try_on_each(worker::Worker(blueprint).explain(input), input);
  // Indented, it is text to Markdown.
  return results.empty() ? ""
                         : "\nWith the fuzzer on other versions:\n\n" +
                               proxy::printable(describe(results, "    "));
}

}  // namespace

int export_input(const Arguments& arguments) {
  const Job job = open_single_job(arguments);
  const target::Exporter* exporter = job.blueprint->exporter();
  if (exporter == nullptr) {
    throw proxy::UserError(
        "only inputs of QEMU's devices, of backends and of firmware can be "
        "exported");
  }
  warn_if_uncontained();
  const target::Input& input = job.inputs.front().input;
  target::Export result = exporter->export_input(arguments.format, input);
  if (arguments.format == "report") {
    result.contents += on_other_builds(*job.blueprint, input);
  }
  for (const std::string& line : result.notes) {
    note(line);
  }
  const bool binary_on_terminal =
      (arguments.format == "dump" || arguments.format == "pcap") &&
      arguments.output.empty() && isatty(STDOUT_FILENO) != 0;
  deliver(arguments, binary_on_terminal ? proxy::format_hex_dump(
                                              proxy::as_bytes(result.contents))
                                        : result.contents);
  return kNothingFound;
}

}  // namespace ringside::cli
