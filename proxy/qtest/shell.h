#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads the shell syntax that reproducers use. It runs nothing, and looks at
// neither the environment nor any file.

namespace ringside::proxy::qtest {

struct Word {
  std::string text;
  /// Why `text` is not what a shell would make of it. Empty if it is.
  std::string problem;
};

using Variables = std::map<std::string, Word, std::less<>>;

/// A simple command. Its redirections are not among its words.
struct Statement {
  std::vector<Word> words;
  std::optional<Word> here_string;
  bool overwrites_file = false;  ///< With `>`.
};

/// Splits at `|`, `;`, `&` and parentheses, and removes quotes. Gives at least
/// one statement. A `\n` in quotes stays as those two characters.
std::vector<Statement> split_statements(std::string_view line,
                                        const Variables& variables);

/// QEMU's options as a person would type them, on one line or several, and
/// perhaps after the program's name. Throws UserError for other shell syntax.
std::vector<std::string> split_arguments(std::string_view text);

/// The quote that is open after `text`, or 0, given the one open before it.
char open_quote(std::string_view text, char before = 0);

/// Whether `line` starts with NAME=, perhaps after `export`.
bool starts_with_assignment(std::string_view line);

/// Notes the statements of `line` that only assign. True if all of them do.
bool read_assignments(std::string_view line, Variables& variables);

/// The word that ends the here-document which `line` opens.
std::optional<std::string_view> here_document_end(std::string_view line);

/// Whether `line` starts with echo or printf, perhaps in a group.
bool starts_with_echo(std::string_view line);

}  // namespace ringside::proxy::qtest
