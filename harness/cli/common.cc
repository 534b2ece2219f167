#include "harness/cli/common.h"

#include <fmt/core.h>
#include <unistd.h>

#include "harness/campaign/sources.h"
#include "harness/catalog/open.h"
#include "harness/cli/dumps.h"
#include "harness/cli/output.h"
#include "harness/findings/finding.h"
#include "harness/prefix/budget.h"
#include "harness/sandbox/sandbox.h"
#include "harness/support/fd.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::cli {
namespace {

using proxy::UserError;
using support::Path;

target::Input load_dump(const target::Blueprint& blueprint, const Path& file) {
  const proxy::Bytes contents =
      support::read_file(file, proxy::kMaxInputFileSize);
  return {proxy::parsing(
      file, [&] { return blueprint.format().read_dump(contents); })};
}

}  // namespace

void print(std::string_view text) {
  if (!support::write_all(STDOUT_FILENO, proxy::as_bytes(text))) {
    throw proxy::HarnessError::from_errno("writing to stdout");
  }
}

void deliver(const Arguments& arguments, std::string_view text) {
  if (arguments.output.empty()) {
    print(text);
  } else {
    write_output(arguments.output, text);
  }
}

std::unique_ptr<target::Blueprint> open_target(const target::Options& options) {
  auto blueprint = catalog::open(options);
  // A program's own files are read by its worker, and are inputs all the same.
  for (const Path& file : blueprint->files_needed()) {
    support::count_as_read(file);
  }
  for (const std::string& line : blueprint->notes()) {
    note(line);
  }
  return blueprint;
}

std::size_t prefix_budget(const Arguments& arguments) {
  return arguments.no_prefix_cache ? 0
         : arguments.snapshot_memory
             ? prefix::parse_memory_size(*arguments.snapshot_memory,
                                         "--snapshot-memory")
             : prefix::kDefaultBudget;
}

void warn_if_uncontained() {
  sandbox::check_available(sandbox::probe());
  if (const auto warning = sandbox::shortfall(sandbox::probe())) {
    note(*warning);
  }
}

bool carries_its_target(const std::string& name) {
  return findings::is_finding_folder(name) ||
         catalog::kind_of_report(name) != nullptr;
}

std::string describe_unconfirmed(std::size_t count, const Path& folder) {
  return count == 0
             ? ""
             : proxy::printable(fmt::format("Failing inputs still to be "
                                            "confirmed: {}. 'ringside fuzz {} "
                                            "--executions 1' does that.\n",
                                            count, folder.string()));
}

Job open_job(const Arguments& arguments, bool as_dumps, bool as_seeds) {
  std::vector<Path> files;
  for (const std::string& name : arguments.inputs) {
    const std::vector<Path> found = campaign::inputs_at(name);
    files.insert(files.end(), found.begin(), found.end());
  }
  target::Options options = arguments.target;
  if (!as_dumps && !files.empty() &&
      catalog::takes_the_place_of(files.front(), options.target)) {
    note(files.front().string() +
         " is a report, so it runs on its own machine");
    options.target = files.front();
  }
  Job job{open_target(options)};
  if (arguments.inputs.empty()) {
    if (!carries_its_target(options.target)) {
      throw UserError(options.target, "",
                      "no INPUT was given, and this is neither a finding nor a "
                      "report with a QEMU command line");
    }
    files = campaign::inputs_at(options.target);
  }
  const target::Models* models = as_seeds ? job.blueprint->models() : nullptr;
  for (const Path& file : files) {
    if (auto seeds = models != nullptr ? models->seeds_in(file)
                                       : std::vector<target::Input>();
        !seeds.empty()) {
      for (target::Input& seed : seeds) {
        job.inputs.push_back({file, std::move(seed)});
      }
    } else if (auto pending = as_dumps ? std::nullopt
                                       : load_guest_dump(*job.blueprint, file,
                                                         arguments)) {
      job.inputs.push_back({file, std::move(*pending)});
    } else if (auto input = as_dumps ? load_dump(*job.blueprint, file)
                                     : campaign::load_unless_damaged(
                                           *job.blueprint, file)) {
      job.inputs.push_back({file, std::move(*input)});
    }
  }
  return job;
}

Job open_single_job(const Arguments& arguments, bool as_dump) {
  if (!arguments.inputs.empty() &&
      carries_its_target(arguments.target.target) &&
      carries_its_target(arguments.inputs.front())) {
    throw UserError(fmt::format("expected one finding or report, not {}",
                                arguments.inputs.size() + 1));
  }
  Job job = open_job(arguments, as_dump);
  if (job.inputs.size() != 1) {
    throw UserError(
        fmt::format("expected one input, not {}", job.inputs.size()));
  }
  return job;
}

}  // namespace ringside::cli
