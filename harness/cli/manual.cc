#include "harness/cli/manual.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "harness/catalog/kinds.h"

namespace ringside::cli {
namespace {

constexpr std::string_view kEnding = R"(.SH FILES
Below the prefix, such as /usr:
.TP
.I share/ringside/samples
Firmware images to try.
.TP
.I share/ringside/corpus
The start inputs of the built-in targets, as text.
.TP
.I share/doc/ringside
The manual, a page for each task.
.SH SEE ALSO
.BR afl\-fuzz (8)
)";

/// A line that roff prints as it is.
std::string escaped(std::string_view text) {
  std::string line = "\\&";
  for (const char c : text) {
    line += c == '\\'   ? "\\e"
            : c == '-'  ? "\\-"
            : c == '\'' ? "\\(aq"
                        : std::string(1, c == '\n' ? ' ' : c);
  }
  return line;
}

std::string entry(std::string_view name, std::string_view value,
                  std::string_view help) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", escaped(name),
                     escaped(value), escaped(help));
}

/// Its choices, or else its type without the checks on it.
std::string value_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t choices = type.find('{');
  return option.get_positional() || option.get_items_expected_max() == 0 ? ""
         : choices != std::string::npos   ? type.substr(choices)
         : type.empty() || type[0] == ':' ? "VALUE"
                                          : type.substr(0, type.find(':'));
}

/// The flags of kinds are left to the section on targets.
std::string describe_options(const CLI::App& command) {
  std::string text;
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_group().empty() && !option->get_description().empty() &&
        !option->get_group().starts_with("For ") &&
        (option != command.get_help_ptr() || command.get_parent() == nullptr)) {
      text += entry(option->get_name(option->get_positional(), true),
                    value_of(*option), option->get_description());
    }
  }
  return text;
}

std::string describe_commands(const CLI::App& parent, const std::string& name) {
  std::string text;
  for (const CLI::App* command : parent.get_subcommands({})) {
    if (command->get_group().empty()) {
      continue;
    }
    const std::string words = name + " " + command->get_name();
    std::string usage = words;
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_positional()) {
        usage += " " + CLI::Formatter().make_option_usage(option);
      }
    }
    text += fmt::format(
        ".SS {}\n{}\n{}{}", escaped(usage), escaped(command->get_description()),
        describe_options(*command), describe_commands(*command, words));
  }
  return text;
}

std::string describe_targets() {
  std::string text;
  for (const target::Kind& kind : catalog::kinds()) {
    std::string entries;
    if (kind.built_ins != nullptr) {
      for (const auto& [name, summary, is_device] : kind.built_ins()) {
        entries += entry(name, "", summary);
      }
    }
    for (const target::Setting& setting : kind.settings) {
      if (!setting.flag.empty()) {
        entries += entry(std::string(setting.flag), std::string(setting.value),
                         std::string(setting.help));
      }
    }
    text += entries.empty() ? "" : ".SS " + escaped(kind.name) + "\n" + entries;
  }
  return text;
}

}  // namespace

std::string manual(const CLI::App& program) {
  return fmt::format(
      R"(.TH RINGSIDE 1 "" "Ringside {}"
.SH NAME
ringside \- {}
.SH SYNOPSIS
.B ringside
.I COMMAND
.RI [ OPTION ...]
.RI [ ARGUMENT ...]
.SH OPTIONS
{}.SH COMMANDS
{}.SH TARGETS
These are the built-in names, and the options that only one kind takes.
{}.SH EXIT STATUS
{}
{})",
      RINGSIDE_VERSION, program.get_description(), describe_options(program),
      describe_commands(program, program.get_name()), describe_targets(),
      escaped(program.get_footer()), kEnding);
}

}  // namespace ringside::cli
