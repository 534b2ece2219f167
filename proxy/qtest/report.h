#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/qtest/command.h"

// Bug reports as people paste them; docs/devices/qtest-reports.md lists the
// forms. No shell sees them. `text` is what decode_text returns.

namespace ringside::proxy::qtest {

struct Report {
  /// QEMU's options, without the program, after make_inert.
  std::vector<std::string> arguments;
  /// Printable sentences: what was replaced or left out, and why.
  std::vector<std::string> notes;
  Commands commands;
};

/// Whether `text` is meant as a qtest reproducer, even one that parse_report
/// refuses, such as commands with no QEMU command line. Never throws.
bool looks_like_report(std::string_view text);

/// How many scripts it has that differ. Never throws.
std::size_t count_scripts(std::string_view text);

/// `script` counts from 1, and may be left out if there is only one. Throws
/// UserError with the line and the cause.
Report parse_report(std::string_view text, std::string_view added_devices = "",
                    std::optional<std::size_t> script = std::nullopt);

/// Only the commands, of a report or of a bare list. Throws as above.
Commands parse_commands(std::string_view text);

}  // namespace ringside::proxy::qtest
