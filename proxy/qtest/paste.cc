#include "proxy/qtest/paste.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "proxy/qtest/command.h"
#include "proxy/qtest/invocation.h"
#include "proxy/qtest/options.h"
#include "proxy/qtest/properties.h"
#include "proxy/qtest/shell.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

using Kind = Line::Kind;
constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

/// What web pages and editors put in place of a shell's characters.
constexpr std::pair<std::string_view, std::string_view> kLookalikes[] = {
    {"\u2018", "'"},  {"\u2019", "'"}, {"\u201c", "\""}, {"\u201d", "\""},
    {"\u2013", "-"},  {"\u200b", ""},  {"&lt;", "<"},    {"&gt;", ">"},
    {"&quot;", "\""}, {"&amp;", "&"},  {"<pre>", ""},    {"</pre>", ""},
    {"<code>", ""},   {"</code>", ""},
};

bool starts_with_digit(std::string_view word) {
  return !word.empty() && std::isdigit(static_cast<unsigned char>(word[0]));
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(" \t"));
}

/// Or only the end of a long one, so that joining many lines stays linear.
std::string_view last_word(std::string_view text) {
  constexpr std::size_t kEnough = 64;
  text.remove_prefix(text.size() - std::min(text.size(), kEnough));
  return text.substr(text.find_last_of(" \t") + 1);
}

/// A line of quoted-printable mail, or nothing if it cannot be one.
std::optional<std::string> unescape_mail(std::string_view line) {
  std::string text;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] != '=') {
      text += line[i];
    } else if (const auto byte = parse_hex_bytes(line.substr(i + 1, 2))) {
      text += as_text(*byte);
      i += 2;
    } else {
      return std::nullopt;
    }
  }
  return text;
}

/// Raw mail is told by an escaped `=`, in a body where every `=` is an escape.
std::optional<std::vector<Line>> decode_mail(std::string_view text) {
  const std::size_t header = text.find(": quoted-printable");
  const std::size_t body = header == kNone ? 0 : text.find("\n\n", header);
  if (body == kNone || (header == kNone && text.find("=3D") == kNone)) {
    return std::nullopt;
  }
  std::vector<Line> lines;
  std::size_t number = std::count(text.begin(), text.begin() + body, '\n');
  bool continued = false;
  for (const std::string_view raw : split_lines(text.substr(body))) {
    const auto decoded = unescape_mail(raw);
    if (!decoded) {
      return std::nullopt;
    }
    ++number;
    (continued ? lines.back() : lines.emplace_back(Line{number})).text +=
        *decoded;
    continued = raw.ends_with('=');
  }
  return lines;
}

/// The `X` of a `[X](X)` at the start of `text`, which is what an editor for
/// Markdown makes of a word like `null-co://`. Otherwise empty.
std::string_view linked_word(std::string_view text) {
  const std::size_t end =
      text.starts_with('[') ? text.find_first_of("[] ", 1) : kNone;
  if (end == kNone) {
    return {};
  }
  const std::string_view word = text.substr(1, end - 1);
  return text.substr(end).starts_with("](" + std::string(word) + ")")
             ? word
             : std::string_view();
}

std::string plain_characters(std::string_view pasted) {
  const std::string colourless = without_colours(pasted);
  std::string_view text = colourless;
  std::string plain;
  while (!text.empty()) {
    const auto* match = std::find_if(
        std::begin(kLookalikes), std::end(kLookalikes), [&](auto& pair) {
          return text[0] == pair.first[0] && text.starts_with(pair.first);
        });
    if (match != std::end(kLookalikes)) {
      plain += match->second;
      text.remove_prefix(match->first.size());
    } else if (const std::string_view word = linked_word(text); !word.empty()) {
      plain += word;
      text.remove_prefix(2 * word.size() + std::string_view("[]()").size());
    } else {
      plain += text[0];
      text.remove_prefix(1);
    }
  }
  return plain;
}

/// Markdown's backticks, where they share a line with what they enclose.
std::string_view without_backticks(std::string_view text) {
  const std::size_t start = text.find_first_not_of('`');
  if (start == kNone) {
    return text;
  }
  const std::size_t end = text.find_last_not_of('`') + 1;
  const std::string_view inside = text.substr(start, end - start);
  const bool enclosed =
      start > 0 && end < text.size() && inside.find('`') == kNone;
  const bool fenced = text.starts_with("```") || text.ends_with("```");
  return enclosed || fenced ? trim(inside) : text;
}

/// `$ `, `user@host:~$ ` or `[root@host dir]# `. A lone `#` may be a comment.
std::string_view without_prompt(std::string_view text) {
  const std::size_t end = text.find_first_of("$#%");
  if (end == kNone || text.substr(end + 1, 1) != " ") {
    return text;
  }
  const std::string_view prompt = text.substr(0, end);
  const bool named = prompt.find_first_of("@~") != kNone &&
                     prompt.find_first_of("|<=") == kNone &&
                     std::count(prompt.begin(), prompt.end(), ' ') <= 2;
  return named || (prompt.empty() && text[0] != '#')
             ? trim(text.substr(end + 1))
             : text;
}

/// Takes the prefix off `[R +0.01] outl ...`, which may follow other output.
bool read_log_prefix(Line& line) {
  constexpr std::string_view kReceived = "[R +";
  const std::size_t start = line.text.find(kReceived);
  const std::size_t end = line.text.find(']', start);
  if (end == kNone || line.text.starts_with("[DMA]") ||
      line.text.starts_with('#')) {
    return false;
  }
  const std::string command(trim(std::string_view(line.text).substr(end + 1)));
  if (start > 0 && !is_meant_as_command(command)) {
    return false;
  }
  std::from_chars(&line.text[start + kReceived.size()], &line.text[end],
                  line.time);
  line.kind = command.empty() ? Kind::kNothing : Kind::kLogged;
  line.text = command;
  return true;
}

Kind kind_of(std::string_view text) {
  if (text.starts_with("[I ") && text.ends_with("OPENED")) {
    return Kind::kLogStart;
  }
  if (text.empty() || text == "OK" || text.starts_with("[S +") ||
      text.starts_with("[I ") || text.starts_with("IRQ raise ") ||
      text.starts_with("IRQ lower ") || text.starts_with("FAIL ") ||
      (text.starts_with("OK ") && text.find(' ', 3) == kNone)) {
    return Kind::kNothing;
  }
  if (text.starts_with('#')) {
    return Kind::kComment;
  }
  return is_meant_as_command(text) ? Kind::kCommand : Kind::kOther;
}

void clean(Line& line) {
  const std::string plain = plain_characters(line.text);
  line.indent = std::min(plain.find_first_not_of("> \t"), plain.size());
  line.depth = std::count(plain.begin(), plain.begin() + line.indent, '>');
  line.text = without_prompt(
      without_backticks(trim(std::string_view(plain).substr(line.indent))));
  if (!read_log_prefix(line)) {
    line.kind = kind_of(line.text);
  }
}

/// Joins to one line those after it that belong to it.
class Joiner {
 public:
  explicit Joiner(Line& line)
      : line_(line),
        quotes_(line.kind == Kind::kOther &&
                (starts_with_echo(line.text) ||
                 starts_with_assignment(line.text) ||
                 line.text.find("<<<") != kNone)) {
    note(line.text);
  }

  /// `adjacent` says that no blank line lies between.
  bool join(const Line& next, bool adjacent) {
    std::optional<std::string_view> glue;
    if (line_.text.ends_with('\\')) {
      line_.text.pop_back();
      glue = after_backslash(next);
    } else if (quote_ != 0) {
      glue = "\n";
    } else if (line_.kind == Kind::kCommand || line_.kind == Kind::kLogged) {
      glue = adjacent ? within_data(next.text) : std::nullopt;
    } else if (next.kind == Kind::kOther &&
               continues_command_line(next.text, adjacent)) {
      glue = " ";
    }
    if (glue) {
      line_.text += *glue;
      line_.text += next.text;
      note(next.text);
    }
    return glue.has_value();
  }

 private:
  void note(std::string_view text) {
    quote_ = quotes_ ? open_quote(text, quote_) : '\0';
    has_program_ = has_program_ || mentions_program(text);
  }

  /// A shell adds no space, but a paste may have lost the next line's indent.
  [[nodiscard]] std::optional<std::string_view> after_backslash(
      const Line& next) const {
    const std::string_view text = line_.text;
    const std::string_view word = last_word(text);
    if (next.kind != Kind::kOther && has_program_ && quote_ == 0) {
      return std::nullopt;  // One backslash too many, before the first command
    }
    if (word.empty() || text.ends_with("\\n")) {
      return "";
    }
    if (next.text.starts_with('-') || takes_value(word)) {
      return " ";
    }
    const bool in_value =
        word.ends_with(',') || word.ends_with('=') ||
        next.text.starts_with(',') ||
        (line_.kind == Kind::kCommand && !next.text.starts_with("0x"));
    return !in_value &&
                   (next.indent > line_.indent || line_.kind == Kind::kCommand)
               ? " "
               : "";
  }

  /// Mail wraps a long `write` before its data, or inside it.
  [[nodiscard]] std::optional<std::string_view> within_data(
      std::string_view next) const {
    const bool prefixed = next.starts_with("0x");
    if (!line_.text.starts_with("write ") ||
        next.find_first_not_of(kHexDigits, prefixed ? 2 : 0) != kNone) {
      return std::nullopt;
    }
    if (prefixed) {
      return split_words(line_.text).size() == 3 ? std::optional(" ")
                                                 : std::nullopt;
    }
    // A short line was not wrapped, and the next may be a word such as "added".
    constexpr std::size_t kNarrowestWrap = 60;
    return line_.text.size() >= kNarrowestWrap ? std::optional("")
                                               : std::nullopt;
  }

  /// Whether a command line goes on although it has no backslash.
  [[nodiscard]] bool continues_command_line(std::string_view next,
                                            bool adjacent) const {
    if (line_.text.ends_with('|') || next.starts_with("| ")) {
      return adjacent && !has_program_ && mentions_program(next) &&
             !line_.text.starts_with('|');
    }
    const bool flag = next.size() > 1 && next[0] == '-' &&
                      std::islower(static_cast<unsigned char>(next[1]));
    return has_program_ &&
           (takes_value(first_word(next)) ||
            (adjacent && (flag || next == "\\" || next.starts_with("<") ||
                          takes_value(last_word(line_.text)).value_or(false))));
  }

  Line& line_;
  /// Only some lines are surely shell; in prose an apostrophe opens nothing.
  bool quotes_;
  char quote_ = 0;
  bool has_program_ = false;
};

/// What an editor for Markdown does to text that is not in a block of code.
void undo_markdown(std::string_view whole, std::vector<Line>& lines) {
  const bool is_escaped = whole.find("\\<\\<") != kNone;
  const bool has_hard_breaks = whole.find("`\\\n`") != kNone;
  for (Line& line : lines) {
    if (has_hard_breaks && line.text.ends_with('\\')) {
      line.text.pop_back();
    }
    std::string plain;
    for (std::size_t i = 0; is_escaped && i < line.text.size(); ++i) {
      const bool escapes =
          line.text[i] == '\\' &&
          std::ispunct(static_cast<unsigned char>(line.text[i + 1])) != 0;
      plain += line.text[i += escapes ? 1 : 0];
    }
    line.text = is_escaped ? plain : line.text;
  }
}

/// QEMU's regression tests have their report in a comment.
void undo_c_comments(std::vector<Line>& lines) {
  bool inside = false;
  for (Line& line : lines) {
    const std::string text(trim(line.text));
    inside = text.starts_with("/*") || (inside && text.starts_with('*'));
    if (inside && (text == "*" || text.starts_with("* "))) {
      line.text = text.substr(1);
    }
  }
}

}  // namespace

std::vector<Line> read_paste(std::string_view text) {
  std::vector<Line> raw = decode_mail(text).value_or(std::vector<Line>{});
  if (raw.empty()) {
    for (const std::string_view line : split_lines(text)) {
      raw.push_back({raw.size() + 1, Kind::kOther, std::string(line)});
    }
  }
  undo_markdown(text, raw);
  undo_c_comments(raw);
  std::for_each(raw.begin(), raw.end(), clean);
  std::vector<Line> lines;
  for (auto it = raw.begin(); it != raw.end();) {
    Line& line = lines.emplace_back(std::move(*it++));
    if (line.kind == Kind::kNothing ||
        (line.kind == Kind::kComment && !mentions_program(line.text))) {
      continue;
    }
    Joiner joiner(line);
    for (auto next = it; next != raw.end(); ++next) {
      if (next->text.empty()) {
        continue;
      }
      if (!joiner.join(*next, next == it)) {
        break;
      }
      it = next + 1;
    }
  }
  return lines;
}

bool is_meant_as_command(std::string_view text) {
  const std::string_view name = first_word(text);
  if (!is_command_name(name)) {
    return false;
  }
  const std::string_view operand = trim(text.substr(name.size()));
  if (listed(name, "irq_* set_irq_in module_load rtas csr")) {
    const auto words = split_words(operand);
    return words.size() <= 2 ||
           std::any_of(words.begin(), words.end(), starts_with_digit);
  }
  return operand.empty()
             ? !listed(name, "read write")
             : starts_with_digit(operand) || operand.find_first_of("#$-+") == 0;
}

bool may_hide_command(std::string_view text) {
  if (listed(to_lower(text), "... [...] (...) <...> \u2026 <snip> [snip]")) {
    return true;
  }
  const auto words = split_words(text);
  const auto is_hex = [](std::string_view word) {
    return word.starts_with("0x");
  };
  if (!words.empty() && words.size() <= 4 && is_hex(words.back()) &&
      std::all_of(words.begin() + 1, words.end(), is_hex)) {
    return true;
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string name =
        to_lower(words[i].substr(words[i].find_last_of("\"'`+-*") + 1));
    const bool has_operand = i + 1 < words.size() && is_hex(words[i + 1]);
    const bool has_shape = i == 0 && words.size() <= 4 && is_hex(words.back());
    if (is_command_name(name) &&
        (has_operand || has_shape || words.size() == 1)) {
      return true;
    }
  }
  return false;
}

}  // namespace ringside::proxy::qtest
