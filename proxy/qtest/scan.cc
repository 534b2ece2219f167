#include "proxy/qtest/scan.h"

#include <algorithm>
#include <utility>

#include "proxy/qtest/properties.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

using Kind = Line::Kind;

bool is_filler(const Line& line) {
  return line.kind == Kind::kNothing || line.kind == Kind::kComment;
}

/// People indent and quote the last line, which a shell would not accept.
bool closes(std::string_view text, std::string_view end) {
  const std::size_t start = text.find_first_not_of("'\"");
  return start != std::string_view::npos &&
         text.substr(start, text.find_last_not_of("'\");") + 1 - start) == end;
}

bool is_loop(std::string_view text) {
  return (text.starts_with("for ") || text.starts_with("while ")) &&
         (text.find("; do") != std::string_view::npos ||
          text.find(";do") != std::string_view::npos);
}

/// What an echo or printf statement prints, or what `<<<` feeds.
std::string printed_text(const Statement& statement) {
  if (statement.here_string) {
    return statement.here_string->text;
  }
  auto word = std::find_if(statement.words.begin(), statement.words.end(),
                           [](const Word& first) { return first.text != "{"; });
  if (word == statement.words.end() || !listed(word->text, "echo printf")) {
    return "";
  }
  const char separator = word->text == "echo" ? ' ' : '\n';
  std::string text;
  for (++word; word != statement.words.end(); ++word) {
    if (!text.empty() ||
        !listed(word->text, "-e -n -ne -en -- %s\\n %b %b\\n")) {
      text += word->text + separator;
    }
  }
  return text;
}

std::vector<Line> printed_lines(std::string text, std::size_t number) {
  for (std::size_t at = 0; (at = text.find("\\n", at)) != std::string::npos;) {
    text[at] = ' ';
    text[at + 1] = '\n';
  }
  std::vector<Line> lines;
  for (const std::string_view line : split_lines(text)) {
    if (!trim(line).empty()) {
      lines.push_back({number, Kind::kCommand, std::string(trim(line))});
    }
  }
  return lines;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : lines_(read_paste(text)) {}

  Contents run() && {
    for (; at_ < lines_.size(); ++at_) {
      const Line& line = lines_[at_];
      if (line.kind == Kind::kCommand) {
        list_command(line);
      } else if (line.kind == Kind::kLogged || line.kind == Kind::kLogStart) {
        log_line(line);
      } else if (line.kind != Kind::kNothing) {
        other_line(line);
      }
    }
    if (contents_.invocations.empty()) {
      assume_invocation();
    }
    return std::move(contents_);
  }

 private:
  /// QEMU's own fuzzer prints only the variable that holds the options.
  void assume_invocation() {
    for (const char* name : {"QEMU_ARGS", "QEMU_FUZZ_ARGS"}) {
      const auto line = std::ranges::find_if(lines_, [&](const Line& each) {
        return each.text.find(name) != std::string::npos;
      });
      if (auto invocation =
              variables_.contains(name)
                  ? find_invocation(std::string("qemu $") + name, variables_)
                  : std::nullopt) {
        invocation->line = line == lines_.end() ? 1 : line->number;
        contents_.invocations = {std::move(*invocation)};
      }
    }
  }

  void list_command(const Line& line) {
    if (!in_list_) {
      contents_.lists.push_back({line.number});
      if (suspect_ != nullptr) {
        contents_.lists.back().lines.push_back(*suspect_);
      }
    }
    in_list_ = true;
    contents_.lists.back().lines.push_back(line);
  }

  void log_line(const Line& line) {
    if (line.kind == Kind::kLogStart) {
      in_log_ = false;
      log_gap_ = nullptr;
      return;
    }
    if (!in_log_ || line.time < contents_.logs.back().lines.back().time) {
      contents_.logs.push_back({line.number});
    }
    in_log_ = true;
    if (log_gap_ != nullptr) {
      contents_.logs.back().lines.push_back(*std::exchange(log_gap_, nullptr));
    }
    contents_.logs.back().lines.push_back(line);
  }

  void other_line(const Line& line) {
    if (line.kind == Kind::kOther) {
      contents_.has_prose = true;
      const bool is_shell =
          starts_with_echo(line.text) || here_document_end(line.text);
      suspect_ = !is_shell && may_hide_command(line.text) ? &line : nullptr;
      if (std::exchange(in_list_, false) && suspect_ != nullptr) {
        contents_.lists.back().lines.push_back(line);
      }
      // Traces fill a log, so only a plain sign of missing commands counts.
      if (line.text.starts_with("[DMA]") ||
          (in_log_ && suspect_ != nullptr &&
           line.text.find(' ') == std::string::npos)) {
        log_gap_ = &line;
      }
      if (is_loop(line.text) || line.text == "do") {
        contents_.loop_line = line.number;
      }
      if (read_assignments(line.text, variables_)) {
        return;
      }
      read_printed(line);
    }
    auto invocation = find_invocation(line.text, variables_);
    if (invocation) {
      invocation->line = line.number;
      contents_.invocations.push_back(std::move(*invocation));
      in_echoes_ = false;
    }
    const auto end = here_document_end(line.text);
    // After a `#`, it takes both signs to tell a root prompt from a comment.
    if (end && (line.kind == Kind::kOther ? invocation || commands_follow()
                                          : invocation && commands_follow())) {
      read_here_document(line, *end);
    }
  }

  /// Successive echoes make one script, until QEMU runs or a file starts anew.
  void read_printed(const Line& line) {
    std::string_view text = line.text;
    if (!starts_with_echo(text)) {
      text.remove_prefix(std::min({text.find("<<<"), text.find("echo "),
                                   text.find("printf "), text.size()}));
    }
    for (const Statement& statement : split_statements(text, variables_)) {
      const auto lines = printed_lines(printed_text(statement), line.number);
      if (std::none_of(lines.begin(), lines.end(), [](const Line& printed) {
            return is_meant_as_command(printed.text) ||
                   may_hide_command(printed.text);
          })) {
        continue;
      }
      if (!std::exchange(in_echoes_, true) || statement.overwrites_file) {
        contents_.fed.push_back({line.number});
      }
      auto& script = contents_.fed.back().lines;
      script.insert(script.end(), lines.begin(), lines.end());
    }
  }

  [[nodiscard]] bool commands_follow() const {
    const auto next = std::find_if(
        lines_.begin() + at_ + 1, lines_.end(), [](const Line& line) {
          return !is_filler(line) || here_document_end(line.text);
        });
    return next != lines_.end() && next->kind != Kind::kOther &&
           next->kind != Kind::kComment;
  }

  void read_here_document(const Line& opener, std::string_view end) {
    const auto first = lines_.begin() + at_ + 1;
    auto last = std::find_if(first, lines_.end(), [&](const Line& line) {
      return closes(line.text, end) ||
             (line.kind == Kind::kOther && here_document_end(line.text));
    });
    Script script{opener.number};
    script.lacks_end = last == lines_.end() || !closes(last->text, end);
    if (script.lacks_end) {
      last = std::find_if(first, last, [](const Line& line) {
        return line.kind == Kind::kOther && !may_hide_command(line.text);
      });
    }
    const auto has = [&](Kind kind) {
      return std::any_of(first, last,
                         [&](auto& line) { return line.kind == kind; });
    };
    if (!has(Kind::kCommand) && (has(Kind::kLogged) || script.lacks_end)) {
      return;  // It holds a log, which is read as one, or was cut off.
    }
    for (auto line = first; line != last; ++line) {
      const bool is_reply =
          line->depth < opener.depth && !may_hide_command(line->text);
      if (line->kind == Kind::kCommand ||
          (line->kind == Kind::kOther && !is_reply) ||
          (line->kind == Kind::kLogged && !script.lacks_end)) {
        script.lines.push_back(*line);
      }
    }
    at_ = last - lines_.begin() - (script.lacks_end ? 1 : 0);
    in_echoes_ = false;
    contents_.fed.push_back(std::move(script));
  }

  const std::vector<Line> lines_;
  std::size_t at_ = 0;
  Contents contents_;
  Variables variables_;
  bool in_list_ = false;
  bool in_log_ = false;
  bool in_echoes_ = false;
  /// The last line of prose, if it may be a damaged command.
  const Line* suspect_ = nullptr;
  /// A line that would spoil the log, if more of it follows.
  const Line* log_gap_ = nullptr;
};

}  // namespace

Contents scan_report(std::string_view text) { return Scanner(text).run(); }

}  // namespace ringside::proxy::qtest
