#include "proxy/qtest/shell.h"
#include "proxy/error.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

/// The variable name that starts `text`, or nothing.
std::string_view leading_name(std::string_view text) {
  const auto end = std::find_if(text.begin(), text.end(), [](unsigned char c) {
    return !std::isalnum(c) && c != '_';
  });
  const std::string_view name(text.begin(), end);
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0]))
             ? ""
             : name;
}

bool is_assignment(std::string_view word) {
  const std::string_view name = leading_name(word);
  return !name.empty() && word.substr(name.size()).starts_with('=');
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

class Lexer {
 public:
  Lexer(std::string_view line, const Variables& variables)
      : rest_(line), variables_(variables) {}

  std::vector<Statement> run() && {
    while (!rest_.empty() && (word_ || rest_[0] != '#')) {
      step();
    }
    end_word();
    return std::move(statements_);
  }

 private:
  enum class Role { kArgument, kRedirection, kHereString };

  bool take(std::string_view prefix) {
    const bool found = rest_.starts_with(prefix);
    rest_.remove_prefix(found ? prefix.size() : 0);
    return found;
  }

  /// Takes the text before `closer`, and that too.
  std::string_view take_through(char closer) {
    const std::string_view inside = rest_.substr(0, rest_.find(closer));
    rest_.remove_prefix(inside.size());
    if (!take({&closer, 1})) {
      complain(fmt::format("a closing {} is missing", closer));
    }
    return inside;
  }

  Word& word() { return word_ ? *word_ : word_.emplace(); }

  void copy_character() {
    word().text += rest_[0];
    rest_.remove_prefix(1);
  }

  void complain(const std::string& problem) {
    if (word().problem.empty()) {
      word().problem = problem;
    }
  }

  void end_word() {
    if (!word_) {
      return;
    }
    if (role_ == Role::kArgument) {
      statements_.back().words.push_back(std::move(*word_));
    } else if (role_ == Role::kHereString) {
      statements_.back().here_string = std::move(*word_);
    }
    word_.reset();
    role_ = Role::kArgument;
  }

  void step() {
    // A backslash before an option is left over from lines that were joined.
    if (rest_.starts_with("\\ -") ? take("\\")
                                  : take(" ") || take("\t") || take("\n")) {
      end_word();
    } else if (rest_[0] == '<' || rest_[0] == '>' || rest_.starts_with("&>")) {
      redirection();
    } else if (take("|") || take(";") || take("&") || take("(") || take(")")) {
      end_word();
      statements_.emplace_back();
    } else if (take("'") || take("$'")) {
      const std::string_view inside = take_through('\'');
      word().text += inside;
    } else if (take("\"")) {
      double_quoted();
    } else if (!expansion(/*quoted=*/false)) {
      if (rest_.size() > 1 && rest_[1] != 'n') {
        take("\\");
      }
      copy_character();
    }
  }

  void redirection() {
    if (word_ && (word_->text == "1" || word_->text == "2")) {
      word_.reset();
    }
    end_word();
    const std::string_view after = skip(rest_, "<>&-");
    const std::string_view symbol =
        rest_.substr(0, rest_.size() - after.size());
    rest_ = after;
    statements_.back().overwrites_file |= symbol == ">";
    role_ = symbol == "<<<" ? Role::kHereString : Role::kRedirection;
  }

  void double_quoted() {
    word();
    while (!take("\"")) {
      if (rest_.empty()) {
        complain("a closing \" is missing");
        return;
      }
      if (rest_.size() > 1 && rest_[0] == '\\' &&
          std::string_view("\"\\$`").find(rest_[1]) != std::string_view::npos) {
        take("\\");
        copy_character();
      } else if (!expansion(/*quoted=*/true)) {
        copy_character();
      }
    }
  }

  bool expansion(bool quoted) {
    const std::string_view start = rest_;
    const auto refuse = [&](std::string_view why) {
      const std::string_view source =
          start.substr(0, start.size() - rest_.size());
      word().text += source;
      complain(fmt::format("{} {}; write out its value", excerpt(source), why));
    };
    if (take("$(") || take("`")) {
      take_through(start[0] == '`' ? '`' : ')');
      refuse("would run a command");
      return true;
    }
    if (!take("$")) {
      return false;
    }
    const bool braced = take("{");
    const std::string_view inside =
        braced ? take_through('}') : leading_name(rest_);
    rest_.remove_prefix(braced ? 0 : inside.size());
    const auto variable = variables_.find(inside);
    if (variable == variables_.end()) {
      refuse("is not set by a plain assignment in the report");
    } else if (variable->second.text.size() > budget_) {
      refuse("is too long");
    } else {
      substitute(variable->second,
                 quoted || (word_ && is_assignment(word_->text)));
    }
    return true;
  }

  void substitute(const Word& value, bool whole) {
    budget_ -= value.text.size();
    if (!value.problem.empty()) {
      complain(value.problem);
    }
    for (const char c : value.text) {
      if (!whole && std::isspace(static_cast<unsigned char>(c))) {
        end_word();
      } else {
        word().text += c;
      }
    }
  }

  std::string_view rest_;
  const Variables& variables_;
  /// What variables may still add to the line, since each can double the last.
  std::size_t budget_ = 8192;
  std::vector<Statement> statements_{1};
  std::optional<Word> word_;
  Role role_ = Role::kArgument;
};

}  // namespace

std::vector<Statement> split_statements(std::string_view line,
                                        const Variables& variables) {
  return Lexer(line, variables).run();
}

std::vector<std::string> split_arguments(std::string_view text) {
  std::string line;
  for (std::string_view part : split_lines(text)) {
    part = trim(part);
    part.remove_suffix(part.ends_with('\\') ? 1 : 0);
    line.append(part) += ' ';
  }
  const std::vector<Statement> statements = split_statements(line, {});
  if (statements.size() != 1 || open_quote(line) != 0) {
    throw UserError(
        "QEMU's options must be one command, with each quote closed");
  }
  std::vector<std::string> words;
  for (const Word& word : statements[0].words) {
    if (!word.problem.empty()) {
      throw UserError(excerpt(word.text) + ": " + word.problem);
    }
    words.push_back(word.text);
  }
  if (!words.empty() && !words[0].starts_with('-') &&
      words[0].find("qemu-") != std::string::npos) {
    words.erase(words.begin());
  }
  return words;
}

char open_quote(std::string_view text, char before) {
  char quote = before;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && quote != '\'') {
      ++i;
    } else if (quote == 0 && (text[i] == '"' || text[i] == '\'')) {
      quote = text[i];
    } else if (text[i] == quote) {
      quote = 0;
    }
  }
  return quote;
}

bool starts_with_assignment(std::string_view line) {
  constexpr std::string_view kExport = "export ";
  return is_assignment(
      line.starts_with(kExport) ? trim(line.substr(kExport.size())) : line);
}

bool read_assignments(std::string_view line, Variables& variables) {
  if (!starts_with_assignment(line)) {
    return false;
  }
  bool only = true;
  for (Statement& statement : split_statements(line, variables)) {
    auto& words = statement.words;
    if (!words.empty() && words[0].text == "export") {
      words.erase(words.begin());
    }
    if (!std::all_of(words.begin(), words.end(), [](const Word& word) {
          return is_assignment(word.text);
        })) {
      only = false;
      continue;
    }
    for (const auto& [text, problem] : words) {
      const std::size_t equals = text.find('=');
      variables[text.substr(0, equals)] = {text.substr(equals + 1), problem};
    }
  }
  return only;
}

std::optional<std::string_view> here_document_end(std::string_view line) {
  const std::size_t at = line.find("<<");
  if (at == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view name =
      leading_name(skip(line.substr(at + 2), "- \t'\"\\"));
  return name.empty() ? std::nullopt : std::optional(name);
}

bool starts_with_echo(std::string_view line) {
  line = skip(line, "({ ");
  return line.starts_with("echo ") || line.starts_with("printf ");
}

}  // namespace ringside::proxy::qtest
