#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proxy/qtest/command.h"

// Reproducers that need nothing of ours. `arguments` are QEMU's options without
// the program. They are written as given, but for the display, the accelerator
// and `-qtest`, which each form sets for itself.

namespace ringside::proxy::qtest {

/// QEMU runs all the whole lines in 1,024 bytes of a pipe before its main loop
/// turns, and only then sees an ioeventfd kick or runs a bottom half.
enum class Pacing {
  kSettled,  ///< The main loop turns after each line that may start work.
  kOneTurn,  ///< Only once, for work that goes on with each turn.
  kAtOnce,   ///< Plainer, for commands known to fail with no settling between.
};

/// One line that can neither end nor continue a comment, in sh or in C.
std::string comment_text(std::string_view title);

/// QEMU with its options, for `sh`, but for `-qtest`.
std::string to_command_line(const std::vector<std::string>& arguments);

/// The `cat << EOF | qemu-system-x86_64 ... -qtest stdio` script, for `sh`.
/// parse_report reads it back to `make_inert(arguments)` and `commands`.
std::string to_shell_script(const std::vector<std::string>& arguments,
                            const Commands& commands, std::string_view title,
                            Pacing pacing = Pacing::kSettled);

/// A libqtest regression test, for tests/qtest/ in QEMU's tree.
std::string to_c_test(const std::vector<std::string>& arguments,
                      const Commands& commands, std::string_view title);

}  // namespace ringside::proxy::qtest
