#include "harness/kinds/firmware/dumps/commands.h"

#include "harness/catalog/open.h"
#include "harness/cli/common.h"
#include "harness/worker/worker.h"
#include "proxy/text.h"

namespace ringside::chip_dump {
namespace {

bool take_as_start(const support::Path& file, target::Options& options) {
  std::error_code ignored;
  if (options.setting(kDump) ||
      !std::filesystem::is_regular_file(options.target, ignored) ||
      (!options.setting(kRegisters) && !is_chip_dump(file))) {
    return false;
  }
  // A device's or a backend's target file takes a core as a guest's dump.
  const auto target = target::TargetFile::read(options.target);
  if (target.kind() != nullptr && target.kind()->scalar != "firmware") {
    return false;
  }
  options.set(kDump, file);
  return true;
}

}  // namespace

void attach_given(firmware_config::Firmware& firmware,
                  const target::Options& options) {
  const auto dump = options.setting(kDump);
  const auto registers = options.setting(kRegisters);
  const auto base = options.setting(kRamBase);
  if ((registers && !dump) || (base && !registers)) {
    throw proxy::UserError(
        "--registers is for a dump of raw RAM, and --ram-base for both");
  }
  const auto address = base ? proxy::parse_number(*base) : std::nullopt;
  if (base && (!address || *address > UINT32_MAX)) {
    throw proxy::UserError("--ram-base: " + proxy::excerpt(*base) +
                           " is no 32-bit address");
  }
  if (dump) {
    attach(firmware, {*dump, registers, address});
  }
}

void add_commands(cli::CommandLine& line) {
  for (const char* name : {"fuzz", "ci"}) {
    line.intercept(name, [](cli::Arguments& given) {
      if (given.seeds && take_as_start(*given.seeds, given.target)) {
        given.seeds.reset();
      }
      return std::nullopt;
    });
  }
  // Left among the inputs, it stands for none.
  line.intercept("run", [](cli::Arguments& given) {
    if (!given.inputs.empty()) {
      take_as_start(given.inputs.front(), given.target);
    }
    return std::nullopt;
  });
  line.intercept("debug", [](cli::Arguments& given) {
    if (!given.inputs.empty() &&
        take_as_start(given.inputs.front(), given.target)) {
      given.inputs.erase(given.inputs.begin());
      const auto blueprint = catalog::open(given.target);
      const std::string text = explain(worker::Worker(*blueprint).explain({}));
      for (const std::string_view each : proxy::split_lines(text)) {
        cli::note(each);
      }
    }
    return std::nullopt;
  });
}

}  // namespace ringside::chip_dump
