#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/qtest/shell.h"

namespace ringside::proxy::qtest {

/// A line of a report that starts QEMU.
struct Invocation {
  std::size_t line = 0;
  /// Without its folder. Empty if a variable hides it.
  std::string program;
  std::vector<Word> arguments;
  bool has_qtest = false;
  /// From a pipe, a file or a here-document.
  bool has_input = false;
  /// Another program stands between the commands and QEMU.
  bool is_filtered = false;
  /// After a `#`, which may be a root prompt.
  bool is_commented = false;

  [[nodiscard]] bool is_arm() const;
  [[nodiscard]] bool is_supported() const;
};

/// Whatever comes before the program, such as prose, a prompt, variables or a
/// wrapper, is passed over. `line` of the result is left at 0.
std::optional<Invocation> find_invocation(std::string_view text,
                                          const Variables& variables);

/// Whether a word of `text` could be QEMU, even with no option after it yet.
bool mentions_program(std::string_view text);

}  // namespace ringside::proxy::qtest
