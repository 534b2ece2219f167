#include <unistd.h>

#include "harness/catalog/open.h"
#include "harness/cli/common.h"
#include "harness/qemu/sanitizer.h"
#include "harness/support/installation.h"
#include "harness/worker/afl_server.h"
#include "harness/worker/host.h"
#include "harness/worker/worker.h"

namespace ringside::cli {
namespace {

std::string read_model(const Arguments& arguments) {
  return arguments.model.empty()
             ? ""
             : support::read_text_file(arguments.model,
                                       proxy::kMaxInputFileSize);
}

}  // namespace

int serve(const Arguments& arguments) {
  const auto blueprint = catalog::open(arguments.target);
  support::ensure_flavour(blueprint->flavour());
  if (blueprint->options().build.sanitize && !qemu::has_sanitizer_runtime()) {
    auto command = worker::hosting_command(*blueprint, "serve");
    command.insert(command.end(), arguments.inputs.begin(),
                   arguments.inputs.end());
    command.push_back(worker::budget_flag(prefix_budget(arguments)));
    support::become(command);
  }
  // _exit, since QEMU's destructors expect a machine that was shut down.
  _exit(worker::serve(
      *blueprint,
      {read_model(arguments),
       arguments.inputs.empty() ? "" : arguments.inputs.front(),
       arguments.counters, prefix_budget(arguments), arguments.executions}));
}

int host_worker(const Arguments& arguments) {
  worker::host(*catalog::open(arguments.target), read_model(arguments),
               arguments.scratch);
  _exit(kNothingFound);
}

}  // namespace ringside::cli
