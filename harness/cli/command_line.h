#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <set>

#include <map>
#include "harness/cli/commands.h"

namespace ringside::cli {

/// Returns the exit code.
using Handler = std::function<int(const Arguments&)>;

/// Sees a subcommand's arguments first, and may change them. It gives an exit
/// code if it has done the whole job.
using Interceptor = std::function<std::optional<int>(Arguments&)>;

/// What subcommands share in declaring themselves.
class CommandLine {
 public:
  CommandLine();

  CLI::App& add(const char* name, const char* summary, const Handler& handler);
  /// With TARGET and every flag that selects one.
  CLI::App& add_with_target(const char* name, const char* summary,
                            const Handler& handler);
  /// The same, and INPUT....
  CLI::App& add_with_inputs(const char* name, const char* summary,
                            const Handler& handler);
  /// For a kind that has its own way with the subcommand `name`.
  void intercept(const char* name, Interceptor interceptor) {
    interceptors_.emplace(name, std::move(interceptor));
  }
  /// Adds the flag of `setting`.
  CLI::Option* add_setting(CLI::App& command, const target::Setting& setting);
  void add_json(CLI::App& command);
  void add_with_doubted(CLI::App& command);
  void add_trust(CLI::App& command);
  /// The flags that choose a build of QEMU.
  void add_build(CLI::App& command);
  /// Ctrl-C ends `command` at once, and does not ask it to stop.
  void leave_interrupts(const CLI::App& command);

  /// Parses, and calls the chosen handler. Throws UserError.
  int dispatch(int argc, char** argv);

  Arguments arguments;

 private:
  void add_flags_of_kinds(CLI::App& command);

  CLI::App app_;
  Handler handler_;
  std::multimap<std::string, Interceptor> interceptors_;
  std::set<const CLI::App*> uninterrupted_;
};

}  // namespace ringside::cli
