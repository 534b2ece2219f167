#include "harness/kinds/firmware/kind.h"
#include "harness/cli/command_line.h"
#include "harness/cli/common.h"
#include "harness/kinds/firmware/boot/learn.h"
#include "harness/kinds/firmware/config/calls.h"
#include "harness/kinds/firmware/config/parsers.h"
#include "harness/kinds/firmware/dumps/commands.h"
#include "harness/kinds/firmware/dumps/inspect.h"
#include "harness/kinds/firmware/firmware_blueprint.h"

namespace ringside::firmware {
namespace {

using firmware_config::Firmware;

constexpr target::Setting kFirmwareSettings[] = {kBoard,
                                                 kFunction,
                                                 kLayer,
                                                 chip_dump::kDump,
                                                 chip_dump::kRegisters,
                                                 chip_dump::kRamBase};
constexpr target::Setting kRawRamSettings[] = {chip_dump::kRegisters,
                                               chip_dump::kRamBase};

Firmware load(const target::Options& options, const target::TargetFile& file) {
  Firmware firmware = load_where_it_boots(
      [&](std::size_t rank) {
        return firmware_config::load_firmware(file, options.setting(kBoard),
                                              rank);
      },
      kFlavour);
  if (const auto call = options.setting(kFunction)) {
    set_function(firmware.config, firmware.image, *call,
                 std::string(kFunction.flag));
  }
  chip_dump::attach_given(firmware, options);
  return firmware;
}

std::optional<target::Inspection> inspect_dump(const target::DumpFiles& files,
                                               const target::Options& options) {
  if (options.target.empty()) {
    return std::nullopt;
  }
  target::Options with_dump = options;
  with_dump.set(chip_dump::kDump, files.dump);
  return chip_dump::inspect(
      load(with_dump, target::TargetFile::read(options.target)));
}

int init(const cli::Arguments& arguments) {
  Firmware firmware =
      load(arguments.target, target::TargetFile::read(arguments.target.target));
  for (const std::string& warning : firmware.warnings) {
    cli::note(warning);
  }
  for (const std::string& line : correct_by_booting(firmware, kFlavour)) {
    cli::note(line);
  }
  for (const std::string& call :
       firmware_config::likely_parsers(firmware.image)) {
    cli::note("this looks like a parser: --function '" + call + "'");
  }
  const support::Path file =
      arguments.output.empty() ? "target.yml" : arguments.output;
  const std::string text = init_text(firmware, absolute(file));
  if (std::error_code ignored; arguments.output.empty() ||
                               !is_regular_file(file, ignored) ||
                               is_empty(file)) {
    deliver(arguments, text);
  } else if (proxy::as_text(
                 support::read_file(file, proxy::kMaxInputFileSize)) != text) {
    throw proxy::UserError(
        file, "", "it exists and differs; remove it first, or give another -o");
  }
  return cli::kNothingFound;
}

void add_firmware_commands(cli::CommandLine& line) {
  chip_dump::add_commands(line);
  CLI::App& command = line.add(
      "init", "Write what is inferred from an image as a target file", init);
  command.add_option("IMAGE", line.arguments.target.target)->required();
  line.add_setting(command, kBoard);
  line.add_setting(command, kFunction);
  command.add_option("-o,--output", line.arguments.output,
                     "Write it to this file");
}

std::unique_ptr<target::Blueprint> open_file(const target::Options& options,
                                             const target::TargetFile& file) {
  return std::make_unique<FirmwareBlueprint>(options, file.path,
                                             load(options, file));
}

}  // namespace

target::Kind kind() {
  return {.name = "firmware",
          .settings = kFirmwareSettings,
          .open_file = open_file,
          .export_formats = {"pcap"},
          .inspect = inspect_dump,
          .dump_settings = kRawRamSettings,
          .add_commands = add_firmware_commands};
}

}  // namespace ringside::firmware
