#include "proxy/qtest/export.h"
#include "proxy/platform/pci_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "proxy/qtest/machines.h"
#include "proxy/qtest/options.h"
#include "proxy/qtest/padding.h"
#include "proxy/qtest/properties.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

/// Turns of QEMU's main loop that count as settling. A virtio-blk read from
/// null-co takes two, so this leaves room for longer chains of bottom halves.
constexpr unsigned kTurns = 16;
/// What qtest reads from its input in one turn.
constexpr unsigned kBytesPerTurn = 1024;
constexpr std::size_t kColumns = 76;

std::string shell_quoted(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) ||
           std::string_view("-_.,:/=+@%").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) {
    return std::string(word);
  }
  std::string quoted = "'";
  for (const char c : word) {
    quoted += c == '\'' ? "'\\''" : std::string(1, c);
  }
  return quoted + '\'';
}

/// Each option with its value, quoted, less those that an export sets itself.
std::vector<std::string> shell_options(
    const std::vector<std::string>& arguments) {
  std::vector<std::string> options;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& flag = arguments[i];
    if (i + 1 == arguments.size() || !takes_value(flag).value_or(false)) {
      options.push_back(shell_quoted(flag));
      continue;
    }
    std::string value = arguments[++i];
    if (listed(flag, "-machine -M")) {
      Properties machine(value, "type");
      machine.erase("accel");
      value = machine.text();
    }
    if (!value.empty() && !listed(flag, "-display -accel -qtest -qtest-log")) {
      options.push_back(flag + ' ' + shell_quoted(value));
    }
  }
  return options;
}

std::vector<std::string> invocation(const std::vector<std::string>& arguments) {
  std::vector<std::string> parts = shell_options(arguments);
  parts.insert(parts.begin(),
               {fmt::format("qemu-system-{}", architecture_of(arguments)),
                "-display none", "-machine accel=qtest"});
  return parts;
}

/// Fills lines with `parts`, which it never splits.
std::vector<std::string> wrap(const std::vector<std::string>& parts,
                              std::size_t columns) {
  std::vector<std::string> lines;
  for (const std::string& part : parts) {
    if (lines.empty() || lines.back().size() + 1 + part.size() > columns) {
      lines.push_back(part);
    } else {
      lines.back() += ' ' + part;
    }
  }
  return lines;
}

/// Whether a device could see `command`, and so start work of its own.
bool reaches_device(const Command& command, std::uint64_t ram) {
  return std::visit(
      [&]<typename Kind>(const Kind& kind) {
        if constexpr (requires { kind.address; }) {
          return !is_ram(kind.address, kind.size, ram);
        } else if constexpr (requires { kind.port; }) {
          return kind.port != kConfigAddressPort || kind.size != 4;
        } else {
          return !std::is_same_v<Kind, Passive>;
        }
      },
      command);
}

/// For each command, whether work may be pending that should finish first.
std::vector<bool> waits(const Commands& commands, std::uint64_t ram) {
  std::vector<bool> result;
  bool pending = false;
  for (const Command& command : commands) {
    const bool passive = std::holds_alternative<Passive>(command);
    result.push_back(pending && !passive);
    pending = passive ? pending : reaches_device(command, ram);
  }
  return result;
}

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    if (c < ' ' || c > '~') {
      literal += fmt::format("\\{:03o}", c);
    } else {
      // A `?` could start a trigraph.
      literal += c == '"' || c == '\\' || c == '?' ? "\\" : "";
      literal += static_cast<char>(c);
    }
  }
  return literal + '"';
}

std::string c_data(ByteView data) {
  constexpr std::size_t kBytesPerLine = 16;
  std::string text;
  for (std::size_t i = 0; i < data.size(); ++i) {
    text += fmt::format(
        "{}\\x{:02x}{}", i % kBytesPerLine == 0 ? "\n            \"" : "",
        data[i],
        (i + 1) % kBytesPerLine == 0 || i + 1 == data.size() ? "\"" : "");
  }
  return text;
}

/// libqtest has a function for each command that takes only numbers.
std::string c_call_as_named(const Command& command) {
  const std::string line = format_command(command);
  const auto words = split_words(line);
  std::string call = fmt::format("qtest_{}(s", words[0]);
  for (std::size_t i = 1; i < words.size(); ++i) {
    call += fmt::format(", {}", words[i]);
  }
  return call + ");";
}

bool has_named_width(std::uint32_t size) {
  return size <= 8 && std::has_single_bit(size);
}

std::string c_statement(const auto& command) {
  return c_call_as_named(command);
}

std::string c_with_buffer(std::string_view function, const Read& range,
                          ByteView data) {
  const std::string copy = data.empty()
                               ? ""
                               : fmt::format("        memcpy(data,{}, {});\n",
                                             c_data(data), data.size());
  return fmt::format(
      "{{\n"
      "        g_autofree uint8_t *data = g_malloc0({2:#x});\n\n{3}"
      "        qtest_{0}(s, {1:#x}, data, {2:#x});\n"
      "    }}",
      function, value_of(range.address), range.size, copy);
}

/// libqtest takes the value before the size.
std::string c_statement(const Fill& fill) {
  return fmt::format("qtest_memset(s, {:#x}, {:#x}, {:#x});",
                     value_of(fill.address), fill.value, fill.size);
}

std::string c_statement(const Read& read) {
  return has_named_width(read.size) ? c_call_as_named(read)
                                    : c_with_buffer("memread", read, {});
}

std::string c_statement(const Write& write) {
  if (has_named_width(write.size)) {
    return c_call_as_named(write);
  }
  if (write.data.empty()) {
    return c_statement(Fill{write.address, write.size, 0});
  }
  if (write.data.size() < write.size) {
    return c_with_buffer("memwrite", {write.address, write.size}, write.data);
  }
  return fmt::format("qtest_memwrite(s, {:#x},{}, {});",
                     value_of(write.address), c_data(write.data), write.size);
}

std::string c_statement(const ClockStep& step) {
  if (!step.nanoseconds) {
    return "qtest_clock_step_next(s);";
  }
  // QEMU answers a step of no time with FAIL, on which libqtest aborts.
  return *step.nanoseconds > 0 ? c_call_as_named(step) : "/* clock_step 0 */";
}

std::string c_statement(const SetIrq& irq) {
  return fmt::format("qtest_set_irq_in(s, {}, {}, {}, {});", c_string(irq.path),
                     c_string(irq.name), irq.number, irq.level);
}

std::string c_statement(const Passive& passive) {
  return fmt::format("/* {} */", passive.line);
}

constexpr std::string_view kCTest = R"(/*
 * {title}
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "libqtest.h"

/* Each round trip lets QEMU's main loop run kicks and bottom halves. */
static void settle(QTestState *s)
{{
    for (int i = 0; i < {turns}; i++) {{
        qtest_readb(s, 0);
    }}
}}

static void test_reproducer(void)
{{
    QTestState *s = qtest_init({options});

{body}    settle(s);
    qtest_quit(s);
}}

int main(int argc, char **argv)
{{
    g_test_init(&argc, &argv, NULL);
    qtest_add_func("fuzz/reproducer", test_reproducer);
    return g_test_run();
}}
)";

}  // namespace

std::string comment_text(std::string_view title) {
  std::string text;
  for (const char c : printable(title)) {
    const std::string pair = {text.empty() ? ' ' : text.back(), c};
    if (pair == "*/" || pair == "/*" || pair == "??") {
      text += ' ';
    }
    text += c == '\n' || c == '\t' ? ' ' : c;
  }
  text.erase(text.find_last_not_of("\\ ") + 1);
  return text.empty() ? "Reproducer" : text;
}

std::string to_command_line(const std::vector<std::string>& arguments) {
  return fmt::to_string(
      fmt::join(wrap(invocation(arguments), kColumns), " \\\n  "));
}

std::string to_shell_script(const std::vector<std::string>& arguments,
                            const Commands& commands, std::string_view title,
                            Pacing pacing) {
  const std::vector<bool> wait = pacing != Pacing::kAtOnce
                                     ? waits(commands, ram_size(arguments))
                                     : std::vector<bool>(commands.size());
  std::string script = fmt::format(
      "#!/bin/sh\n# {}\n#\n"
      "# If QEMU survives, it waits for more commands; end it with Ctrl-C.\n",
      comment_text(title));
  std::vector<std::string> parts = invocation(arguments);
  parts.front().insert(0, "cat << EOF | ");
  if (std::find(wait.begin(), wait.end(), true) != wait.end()) {
    script += fmt::format(
        "# QEMU reads {} bytes in each turn of its main loop, so a line padded "
        "with\n# blanks waits for the kicks and bottom halves of the lines "
        "before it.\n{}=$(printf '%{}s' '')\n",
        kBytesPerTurn, kPadding.substr(1),
        (pacing == Pacing::kOneTurn ? 1 : kTurns) * kBytesPerTurn);
    parts.emplace_back("-qtest-log none");  // It would repeat the blanks.
  }
  parts.emplace_back("-qtest stdio");
  std::string_view separator;
  for (const std::string& line : wrap(parts, kColumns)) {
    script += fmt::format("{}{}", separator, line);
    separator = " \\\n  ";
  }
  script += '\n';
  for (std::size_t i = 0; i < commands.size(); ++i) {
    const std::string line = format_command(commands[i]);
    if (!wait[i]) {
      script += line + '\n';
    } else if (commands[i] == Command(ClockStep{})) {
      // QEMU would take a blank here for the time to step by.
      script += fmt::format("{} {}\n{}\n", kIdleCommand, kPadding, line);
    } else {
      script += fmt::format("{} {}\n", line, kPadding);
    }
  }
  return script + "EOF\n";
}

std::string to_c_test(const std::vector<std::string>& arguments,
                      const Commands& commands, std::string_view title) {
  // libqtest hands its arguments to a shell, after adding the accelerator.
  std::string options;
  for (const std::string& line :
       wrap(shell_options(arguments), kColumns - 10)) {
    options += "\n        " + c_string(line + ' ');
  }
  const std::vector<bool> wait = waits(commands, ram_size(arguments));
  std::string body;
  for (std::size_t i = 0; i < commands.size(); ++i) {
    body += fmt::format(
        "{}    {}\n", wait[i] ? "    settle(s);\n" : "",
        std::visit([](const auto& kind) { return c_statement(kind); },
                   commands[i]));
  }
  return fmt::format(kCTest, fmt::arg("title", comment_text(title)),
                     fmt::arg("turns", kTurns),
                     fmt::arg("options", options.empty() ? "\"\"" : options),
                     fmt::arg("body", body));
}

}  // namespace ringside::proxy::qtest
