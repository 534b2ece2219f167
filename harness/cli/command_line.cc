#include "harness/cli/command_line.h"

#include <algorithm>

#include "harness/catalog/kinds.h"
#include "harness/cli/common.h"
#include "harness/cli/completion.h"
#include "harness/cli/dumps.h"
#include "harness/cli/manual.h"
#include "harness/cli/version.h"
#include "harness/support/interrupt.h"
#include "harness/support/qemu_builds.h"
#include "proxy/error.h"

namespace ringside::cli {
namespace {

/// May be given many times, with one value each.
CLI::Option* add_repeated(CLI::App& command, const std::string& flag,
                          const std::string& help,
                          const std::function<void(std::string)>& take) {
  return command.add_option(flag)
      ->description(help)
      ->take_all()
      ->allow_extra_args(false)
      ->each(take);
}

}  // namespace

CommandLine::CommandLine()
    : app_("Snapshot fuzzing for devices, backends, firmware and programs.",
           "ringside") {
  app_.require_subcommand(1);
  app_.set_version_flag("--version", versions,
                        "Print the versions of Ringside, QEMU and AFL++");
  app_.footer(
      "Exit codes: 0 nothing found, 1 a crash or a hang, 2 bad usage or a bad "
      "file,\n3 the harness or its environment failed.");
  add("manual", "", [this](const Arguments&) {
    print(manual(app_));
    return kNothingFound;
  }).group("");
}

CLI::App& CommandLine::add(const char* name, const char* summary,
                           const Handler& handler) {
  return *app_.add_subcommand(name, summary)->callback([this, handler] {
    handler_ = handler;
  });
}

void CommandLine::add_json(CLI::App& command) {
  command.add_flag("--json", arguments.json,
                   "Print JSON, and nothing else, on stdout");
}

void CommandLine::add_with_doubted(CLI::App& command) {
  command.add_flag("--with-doubted", arguments.with_doubted,
                   "Count findings that may be the emulator's fault, too");
}

void CommandLine::add_trust(CLI::App& command) {
  command.add_flag(
      "--trust", arguments.target.trust,
      "Accept what a target file that you did not make here runs and grants");
}

void CommandLine::add_build(CLI::App& command) {
  target::Build& build = arguments.target.build;
  command
      .add_option("--qemu", build.qemu,
                  "Use the QEMU of this name, from 'scripts/build --qemu'")
      ->type_name("NAME")
      ->check([](const std::string& name) {
        return support::is_name_of_a_build(name) ? "" : "not a build's name";
      });
  command.add_flag("--known-bugs", build.known_bugs,
                   "Use a QEMU with some historic fixes taken out");
  command.add_flag("--sanitize", build.sanitize,
                   "Use a QEMU built with AddressSanitizer and UBSan");
  command.add_flag("--planted-bugs", build.planted_bugs)->group("");
  command.add_flag("--only-these-flags", build.overrides_file)->group("");
}

void CommandLine::leave_interrupts(const CLI::App& command) {
  uninterrupted_.insert(&command);
}

CLI::Option* CommandLine::add_setting(CLI::App& command,
                                      const target::Setting& setting) {
  const std::string flag(setting.flag);
  const std::string help(setting.help);
  const auto take = [this,
                     key = std::string(setting.key)](const std::string& value) {
    arguments.target.settings[key].push_back(value);
  };
  return setting.type == target::Setting::Type::kSwitch
             ? command.add_flag_callback(
                   flag, [take] { take("true"); }, help)
             : add_repeated(command, flag, help, take)
                   ->type_name(std::string(setting.value));
}

void CommandLine::add_flags_of_kinds(CLI::App& command) {
  for (const target::Kind& kind : catalog::kinds()) {
    for (const target::Setting& setting : kind.settings) {
      if (!setting.flag.empty() &&
          command.get_option_no_throw(std::string(setting.flag)) == nullptr) {
        add_setting(command, setting)->group("For " + kind.name + " targets");
      }
    }
  }
}

CLI::App& CommandLine::add_with_target(const char* name, const char* summary,
                                       const Handler& handler) {
  CLI::App& command = add(name, summary, handler);
  target::Options& target = arguments.target;
  command
      .add_option("TARGET", target.target,
                  "A built-in name, a firmware image, a target file, a "
                  "campaign, a finding or a report")
      ->required();
  add_build(command);
  add_repeated(
      command, "--allow", "Let the target use this path",
      [&](const std::string& path) { target.allow.emplace_back(path); })
      ->check(CLI::ExistingPath);
  add_trust(command);
  command.add_flag("--overwrite-disk", target.overwrite_disk,
                   "Send inputs to a running backend, whose disk may be lost");
  command.add_flag("--vetted", target.vetted)->group("");
  command.add_flag("--profile", target.profile)->group("");
  add_repeated(command, "--set", "", [&](const std::string& word) {
    const std::size_t equals = word.find('=');
    target.settings[word.substr(0, equals)].push_back(word.substr(equals + 1));
  })->group("");
  add_flags_of_kinds(command);
  return command;
}

CLI::App& CommandLine::add_with_inputs(const char* name, const char* summary,
                                       const Handler& handler) {
  CLI::App& command = add_with_target(name, summary, handler);
  command.add_option("INPUT", arguments.inputs,
                     "A finding or a report needs none");
  add_rings(*this, command);
  return command;
}

int CommandLine::dispatch(int argc, char** argv) {
  char** const end = argv + argc;
  // The words to complete must not be parsed.
  if (argc > 1 && argv[1] == std::string_view("--complete")) {
    print(complete(app_, {argv + 2, end}));
    return kNothingFound;
  }
  char** const dashes = std::find(argv, end, std::string_view("--"));
  if (dashes != end && std::any_of(argv, dashes, catalog::takes_command)) {
    std::for_each(dashes + 1, end, [&](const char* word) {
      arguments.target.settings[std::string(target::kCommand.key)].emplace_back(
          word);
    });
    argc = static_cast<int>(dashes - argv);
  }
  try {
    app_.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app_.exit(done);
  } catch (const CLI::ParseError& error) {
    const bool unknown =
        argc > 1 && argv[1][0] != '-' && app_.get_subcommands().empty();
    throw proxy::UserError(
        (unknown ? "unknown command '" + std::string(argv[1]) + "'"
                 : error.what()) +
        "; see --help");
  }
  if (!uninterrupted_.contains(app_.get_subcommands().front())) {
    support::catch_interrupts();
  }
  const std::string name = app_.get_subcommands().front()->get_name();
  for (auto [each, last] = interceptors_.equal_range(name); each != last;
       ++each) {
    if (const auto code = each->second(arguments)) {
      return *code;
    }
  }
  return handler_(arguments);
}

}  // namespace ringside::cli
