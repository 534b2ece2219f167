#include "harness/cli/dumps.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/catalog/kinds.h"
#include "harness/cli/common.h"
#include "harness/dump/open.h"
#include "harness/findings/payload.h"
#include "harness/worker/worker.h"
#include "proxy/text.h"

namespace ringside::cli {
namespace {

/// Each trial that still hangs a backend takes a second or so.
constexpr std::chrono::seconds kTimeForPayload{120};

int inspect(const Arguments& arguments) {
  const target::DumpFiles files{arguments.inputs.front(), arguments.rings};
  for (const target::Kind& kind : catalog::kinds()) {
    if (const auto found = kind.inspect ? kind.inspect(files, arguments.target)
                                        : std::nullopt) {
      print(arguments.json ? found->json : proxy::printable(found->text));
      return kNothingFound;
    }
  }
  throw proxy::UserError(files.dump, "", "this is no kind of dump");
}

}  // namespace

void add_rings(CommandLine& line, CLI::App& command) {
  command.add_option("--rings", line.arguments.rings,
                     "For a guest's memory dump: the output of the monitor's "
                     "'info virtio-queue-status'");
}

void add_inspect(CommandLine& line) {
  CLI::App& command = line.add(
      "inspect", "Explain a memory dump of a guest, a backend or firmware",
      inspect);
  command.add_option("DUMP", line.arguments.inputs)->expected(1)->required();
  add_rings(line, command);
  command
      .add_option("--image", line.arguments.target.target,
                  "For a dump of firmware: its image or target file")
      ->excludes("--rings");
  for (const target::Kind& kind : catalog::kinds()) {
    for (const target::Setting& setting : kind.dump_settings) {
      line.add_setting(command, setting);
    }
  }
  line.add_json(command);
}

std::optional<target::Input> load_guest_dump(const target::Blueprint& blueprint,
                                             const support::Path& file,
                                             const Arguments& arguments) {
  const target::GuestDumps* dumps = blueprint.guest_dumps();
  if (dumps == nullptr && !arguments.rings.empty()) {
    throw proxy::UserError("--rings is for virtio devices and backends");
  }
  if (dumps == nullptr ||
      (arguments.rings.empty() && !dump::is_guest_dump(file))) {
    return std::nullopt;
  }
  const target::DumpReplay replay = dumps->replay_of({file, arguments.rings});
  const auto tell = [&](const std::string& line) {
    note(file.string() + ": " + line);
  };
  std::ranges::for_each(replay.notes, tell);
  // A trial could be the end of a backend that is not ours to start again.
  if (arguments.only_looks ||
      (blueprint.remote() != nullptr && blueprint.remote()->is_attached())) {
    return replay.input_with({});
  }
  worker::Worker worker(blueprint);
  const proxy::Bytes payload =
      findings::needed_payload(worker, replay, kTimeForPayload);
  if (!payload.empty()) {
    tell(fmt::format(
        "bytes of the guest's own data added, since the failure needs them: {}",
        payload.size() - std::ranges::count(payload, 0)));
  }
  return replay.input_with(payload);
}

}  // namespace ringside::cli
