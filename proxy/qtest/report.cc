#include "proxy/qtest/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "proxy/error.h"
#include "proxy/qtest/machines.h"
#include "proxy/qtest/options.h"
#include "proxy/qtest/padding.h"
#include "proxy/qtest/scan.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

using Notes = std::vector<std::string>;

bool is_c_test(std::string_view text) {
  return text.find("qtest_init(") != std::string_view::npos ||
         text.find("qtest_initf(") != std::string_view::npos;
}

template <typename Parse>
auto at_line(std::size_t line, Parse&& parse) {
  try {
    return parse();
  } catch (const UserError& error) {
    throw UserError::at_line(line, error.what());
  }
}

/// Empty for a line that only carries an export's padding.
std::optional<Command> read_command(std::string_view text) {
  if (text.ends_with(kPadding)) {
    text = trim(text.substr(0, text.size() - kPadding.size()));
    if (text == kIdleCommand) {
      return std::nullopt;
    }
  }
  return parse_command(text);
}

Commands read_script(const Script& script) {
  Commands commands;
  std::uint64_t total_size = 0;
  for (const Line& line : script.lines) {
    if (auto command =
            at_line(line.number, [&] { return read_command(line.text); })) {
      total_size += access_size(*command);
      commands.push_back(std::move(*command));
    }
    if (commands.size() > kMaxCommands || total_size > kMaxTotalSize) {
      throw UserError::at_line(
          line.number, fmt::format("too much: the limits are {} commands, and "
                                   "{} MiB read or written",
                                   kMaxCommands, kMaxTotalSize >> 20));
    }
  }
  return commands;
}

/// A mail thread repeats its script. Two that differ leave a choice to make.
Commands read_only_script(const std::vector<Script>& scripts) {
  Commands commands = read_script(scripts[0]);
  for (std::size_t i = 1; i < scripts.size(); ++i) {
    if (read_script(scripts[i]) != commands) {
      throw UserError::at_line(
          scripts[i].line,
          fmt::format("these commands are set apart from those at line {}, and "
                      "differ; keep one list, or remove the text between them",
                      scripts[0].line));
    }
  }
  return commands;
}

/// The first line of `scripts` with a well-formed command not in `commands`.
std::optional<std::size_t> find_stranger(const std::vector<Script>& scripts,
                                         const Commands& commands) {
  std::set<std::string> known;
  for (const Command& command : commands) {
    known.insert(format_command(command));
  }
  for (const Script& script : scripts) {
    for (const Line& line : script.lines) {
      try {
        const auto command = read_command(line.text);
        if (command && !known.contains(format_command(*command))) {
          return line.number;
        }
      } catch (const UserError&) {
        continue;  // Logs and quotations are often cut short.
      }
    }
  }
  return std::nullopt;
}

Commands read_fed(const Contents& contents, Notes& notes) {
  Commands commands = read_only_script(contents.fed);
  const Script& script = contents.fed[0];
  if (script.lacks_end) {
    if (!contents.lists.empty()) {
      throw UserError::at_line(
          contents.lists[0].line,
          fmt::format(
              "the script at line {} has no EOF line, so these commands "
              "may or may not be part of it; add one",
              script.line));
    }
    notes.push_back(fmt::format(
        "line {}: the script has no EOF line, so it may be cut short",
        script.line));
  }
  for (const auto* others : {&contents.lists, &contents.logs}) {
    if (const auto line = find_stranger(*others, commands)) {
      notes.push_back(fmt::format(
          "line {}: left out commands that are not in the script at line {}",
          *line, script.line));
    }
  }
  return commands;
}

/// Empty if the report has no commands.
std::optional<Commands> choose_commands(const Contents& contents,
                                        Notes& notes) {
  if (contents.loop_line != 0 && !contents.fed.empty()) {
    throw UserError::at_line(contents.loop_line,
                             "a shell loop is not run; write out its commands");
  }
  if (!contents.fed.empty()) {
    return read_fed(contents, notes);
  }
  if (!contents.lists.empty()) {
    Commands commands = read_only_script(contents.lists);
    if (const auto line = find_stranger(contents.logs, commands)) {
      throw UserError::at_line(
          *line,
          fmt::format("this logged command is not in the list at line {}; "
                      "keep either the list or the log",
                      contents.lists[0].line));
    }
    return commands;
  }
  if (!contents.logs.empty()) {
    return read_only_script(contents.logs);
  }
  return std::nullopt;
}

UserError no_commands(std::string_view text) {
  return UserError(
      is_c_test(text)
          ? "a libqtest reproducer in C cannot be read; run it with "
            "QTEST_LOG=1, "
            "and give that log with QEMU's command line above it"
          : "found no qtest commands; if the report has them in another file, "
            "paste them below QEMU's command line");
}

/// Prose and bug templates mention QEMU too. These are the likeliest to run it.
std::vector<Invocation> likeliest(std::vector<Invocation> invocations) {
  const auto rank = [](const Invocation& invocation) {
    return std::tuple(invocation.has_input, invocation.has_qtest,
                      !invocation.is_commented);
  };
  std::tuple best(false, false, false);
  for (const Invocation& invocation : invocations) {
    best = std::max(best, rank(invocation));
  }
  std::erase_if(invocations,
                [&](auto& invocation) { return rank(invocation) != best; });
  for (const Invocation& invocation : invocations) {
    if (!invocation.is_supported()) {
      throw UserError::at_line(
          invocation.line,
          fmt::format(
              "{} is for another architecture; only x86 and Arm are supported",
              excerpt(invocation.program)));
    }
    if (invocation.is_filtered) {
      throw UserError::at_line(
          invocation.line,
          "the commands pass through another program, which is not run; paste "
          "what it prints");
    }
  }
  return invocations;
}

InertOptions read_options(const Invocation& invocation,
                          std::string_view added_devices) {
  return at_line(invocation.line, [&] {
    std::vector<std::string> arguments;
    for (const Word& word : invocation.arguments) {
      if (!word.problem.empty()) {
        throw UserError(word.problem);
      }
      arguments.push_back(word.text);
    }
    InertOptions options = make_inert(arguments, added_devices);
    if (invocation.is_arm() && !is_arm_board(machine_in(options.arguments))) {
      throw UserError(fmt::format("{} needs -machine with one of Arm's boards",
                                  excerpt(invocation.program)));
    }
    return options;
  });
}

/// Whether every line at the margin starts as a line of our own files does: a
/// script's header, or a key of a target file.
bool is_another_format(std::string_view text) {
  bool has_key = false;
  for (const std::string_view line : split_lines(text)) {
    if (line.empty() || line.find_first_of("#- \t") == 0) {
      continue;
    }
    const auto words = split_words(line);
    if (words.size() == 3 && words[0] == "ringside" && parse_number(words[2])) {
      return true;
    }
    const std::size_t key =
        line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-");
    if (key == std::string_view::npos || line[key] != ':') {
      return false;
    }
    has_key = true;
  }
  return has_key && text.find("<<") == std::string_view::npos;
}

/// The one that a here-document or an echo feeds: the first that takes input
/// before the next script, or else the last before it.
const Invocation* reader_of(const Contents& contents, std::size_t script) {
  const std::size_t start = contents.fed[script].line;
  const std::size_t end = script + 1 < contents.fed.size()
                              ? contents.fed[script + 1].line
                              : SIZE_MAX;
  const Invocation* found = nullptr;
  for (const Invocation& each : contents.invocations) {
    if (each.line >= start && each.line < end && each.has_input) {
      return &each;
    }
    found = each.line < start ? &each : found;
  }
  return found;
}

std::vector<std::string> words_of(const Contents& part) {
  std::vector<std::string> words;
  for (const Word& word : part.invocations[0].arguments) {
    words.push_back(word.text);
  }
  for (const Line& line : part.fed[0].lines) {
    words.push_back(line.text);
  }
  return words;
}

/// A part for each distinct script that is fed to a QEMU with -qtest. Just
/// `contents` unless it has several scripts, and each has a QEMU.
std::vector<Contents> split_scripts(const Contents& contents) {
  constexpr std::size_t kMostScripts = 64;
  if (contents.fed.size() < 2 || contents.fed.size() > kMostScripts) {
    return {contents};
  }
  std::vector<Contents> parts;
  std::set<std::vector<std::string>> seen;
  for (std::size_t i = 0; i < contents.fed.size(); ++i) {
    const Invocation* reader = reader_of(contents, i);
    if (reader == nullptr) {
      return {contents};
    }
    Contents part{{*reader}, {contents.fed[i]}, {}, {}, contents.loop_line};
    if (reader->has_qtest && seen.insert(words_of(part)).second) {
      parts.push_back(std::move(part));
    }
  }
  if (parts.size() == 1) {
    parts[0].lists = contents.lists;
    parts[0].logs = contents.logs;
  }
  return parts.empty() ? std::vector{contents} : parts;
}

Contents choose_script(std::string_view text,
                       std::optional<std::size_t> number) {
  std::vector<Contents> parts = split_scripts(scan_report(text));
  if (number > parts.size()) {
    throw UserError(fmt::format("there is no script {}; the last is {}",
                                *number, parts.size()));
  }
  if (!number && parts.size() > 1) {
    throw UserError::at_line(
        parts[1].fed[0].line,
        fmt::format(
            "this is the second of {} scripts; choose one with --script N",
            parts.size()));
  }
  return std::move(parts[number.value_or(1) - 1]);
}

}  // namespace

std::size_t count_scripts(std::string_view text) {
  return split_scripts(scan_report(text)).size();
}

bool looks_like_report(std::string_view text) {
  if (is_another_format(text)) {
    return false;
  }
  const Contents contents = scan_report(text);
  return is_c_test(text) || !contents.fed.empty() || !contents.lists.empty() ||
         !contents.logs.empty() ||
         std::any_of(contents.invocations.begin(), contents.invocations.end(),
                     [](const Invocation& invocation) {
                       return invocation.has_qtest && !invocation.is_commented;
                     });
}

Report parse_report(std::string_view text, std::string_view added_devices,
                    std::optional<std::size_t> script) {
  const Contents contents = choose_script(text, script);
  const auto invocations = likeliest(contents.invocations);
  Notes notes;
  auto commands = choose_commands(contents, notes);
  if (!commands) {
    throw no_commands(text);
  }
  if (invocations.empty()) {
    throw UserError(
        "found qtest commands but no QEMU command line; add one above them, or "
        "name a target");
  }
  InertOptions options = read_options(invocations[0], added_devices);
  for (const Invocation& other : std::span(invocations).subspan(1)) {
    if (read_options(other, added_devices).arguments != options.arguments) {
      throw UserError::at_line(
          other.line,
          fmt::format(
              "this QEMU command line differs from that at line {}; keep one",
              invocations[0].line));
    }
  }
  options.notes.insert(options.notes.end(), notes.begin(), notes.end());
  return {std::move(options.arguments), std::move(options.notes),
          std::move(*commands)};
}

Commands parse_commands(std::string_view text) {
  const Contents contents = choose_script(text, std::nullopt);
  likeliest(contents.invocations);
  Notes unused;
  auto commands = choose_commands(contents, unused);
  if (!commands && contents.has_prose) {
    throw no_commands(text);
  }
  return commands.value_or(Commands{});
}

}  // namespace ringside::proxy::qtest
