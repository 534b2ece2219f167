#include "harness/debug/console.h"

#include <unistd.h>

#include "harness/debug/command_table.h"
#include "harness/debug/hex_editor.h"
#include "harness/debug/interrupt.h"
#include "harness/debug/line_editor.h"
#include "harness/debug/saved_tree.h"
#include "harness/support/interrupt.h"
#include "harness/support/json_file.h"

namespace ringside::debug {
namespace {

using proxy::UserError;

constexpr std::size_t kLongestLine = std::size_t{1} << 20;

/// Reads stdin a line at a time, so that a program can hold a dialogue.
class LineReader {
 public:
  std::optional<std::string> next() {
    std::size_t end = 0;
    while ((end = buffer_.find('\n')) == buffer_.npos && fill()) {
    }
    if (buffer_.empty()) {
      return std::nullopt;
    }
    std::string line = buffer_.substr(0, end);
    buffer_.erase(0, line.size() + 1);
    return line;
  }

 private:
  bool fill() {
    if (buffer_.size() > kLongestLine) {
      throw UserError("stdin", "",
                      fmt::format("a line is over {} bytes", kLongestLine));
    }
    char chunk[4096];
    const ssize_t size = read(STDIN_FILENO, chunk, sizeof chunk);
    if (support::interrupted()) {
      throw support::Interrupted();
    }
    buffer_.append(chunk, std::max<ssize_t>(size, 0));
    // UTF-16 cannot be split into lines before it is decoded.
    if (!std::exchange(started_, true) &&
        (buffer_.starts_with("\xff\xfe") || buffer_.starts_with("\xfe\xff"))) {
      buffer_ += proxy::as_text(support::read_to_end(STDIN_FILENO, "stdin",
                                                     proxy::kMaxInputFileSize));
      buffer_ = proxy::decode_text(proxy::as_bytes(buffer_)).value_or(buffer_);
    }
    return size > 0;
  }

  std::string buffer_;
  bool started_ = false;
};

/// A path as typed: perhaps in quotes, or starting with "~/".
support::Path path_in(std::string_view text, std::string_view command) {
  if (text.size() > 1 && (text[0] == '"' || text[0] == '\'') &&
      text.back() == text[0]) {
    text = text.substr(1, text.size() - 2);
  }
  if (text.empty()) {
    throw UserError(fmt::format("'{}' needs a path", command));
  }
  const char* home = std::getenv("HOME");
  return text.starts_with("~/") && home != nullptr
             ? support::Path(home) / text.substr(2)
             : text;
}

std::vector<std::string> complete(Client& client, std::string_view before,
                                  const std::string& word) {
  std::vector<std::string> found;
  const auto words = proxy::split_words(before);
  if (words.empty() || words[0] == "help") {
    for (const Command& command : commands()) {
      if (!command.summary.empty()) {
        found.emplace_back(command.name);
      }
    }
  } else if (words[0] == "switch" || words[0] == "drop" || words[0] == "diff") {
    const Answer tree = client.ask("tree");
    for (const auto& branch : tree.data.at("branches")) {
      found.push_back(branch.at("name"));
    }
  } else {
    found = client.ask("symbols " + word).data.at("symbols");
  }
  std::erase_if(found,
                [&](const std::string& s) { return !s.starts_with(word); });
  return found;
}

}  // namespace

Answer Console::save_input(const support::Path& file) {
  const nlohmann::json data = client_.ask("stored-input").data;
  const target::Input input{
      proxy::parse_hex_bytes(data.at("bytes").get<std::string>())
          .value_or(proxy::Bytes()),
      data.at("model")};
  client_.blueprint().save_minimal(input, file);
  return {fmt::format("wrote {}\n", file.string()), {{"file", file}}};
}

Answer Console::carry_out(const std::string& line) {
  const CommandLine parsed = parse_command(line);
  const std::string_view name = parsed.command.name;
  if (name == "feed" && parsed.arguments.starts_with('@')) {
    const target::Input input = client_.blueprint().load_input(
        path_in(std::string_view(parsed.arguments).substr(1), name));
    return client_.ask("feed-stored " + proxy::to_hex(input.bytes));
  }
  if (parsed.command.effect != Command::Effect::kInFront) {
    return client_.ask(line);
  }
  if (name == "help") {
    const std::string text = help(parsed.arguments);
    return {text, {{"help", text}}};
  }
  if (name == "save") {
    return save_input(path_in(parsed.arguments, name));
  }
  if (name == "save-tree") {
    const support::Path folder = path_in(parsed.arguments, name);
    save_tree(client_, folder);
    return {fmt::format("wrote {}\n", folder.string()), {{"folder", folder}}};
  }
  if (name == "hex") {
    edit_hex(client_, parsed.arguments);
    return client_.ask("where");
  }
  quitting_ = true;
  return {};
}

bool Console::obey(const std::string& typed, const std::string& place) {
  const auto text = proxy::decode_text(proxy::as_bytes(typed));
  const std::string line(proxy::trim(text.value_or(typed)));
  if (line.empty() || line.starts_with('#')) {
    return true;
  }
  Answer answer;
  std::optional<std::string> error;
  try {
    answer = text ? carry_out(line)
                  : throw UserError("the line has a control character");
  } catch (const UserError& failure) {
    error = failure.what();
  } catch (const proxy::HarnessError& failure) {
    error = failure.what();
  } catch (const std::filesystem::filesystem_error& failure) {
    error = failure.what();
  }
  if (json_) {
    answer.data.update(
        {{"command", line}, {"ok", !error}, {"branch", client_.branch()}});
    if (error) {
      answer.data["error"] = *error;
    }
    print_(support::json_text(answer.data));
  } else if (error) {
    complain_(place + *error);
  } else {
    print_(proxy::printable(answer.text));
  }
  return !error;
}

bool Console::run_piped() {
  LineReader reader;
  bool all_worked = true;
  for (std::size_t number = 1; !quitting_; ++number) {
    const auto line = reader.next();
    if (!line) {
      break;
    }
    all_worked &= obey(*line, fmt::format("stdin: line {}: ", number));
  }
  return all_worked;
}

void Console::run_prompt() {
  catch_ctrl_c();
  LineEditor editor([&](std::string_view before, const std::string& word) {
    try {
      return complete(client_, before, word);
    } catch (const UserError&) {
      return std::vector<std::string>();
    }
  });
  obey("where", "");
  while (!quitting_) {
    const auto line =
        editor.read(fmt::format("({}) ", proxy::printable(client_.branch())));
    if (!line) {
      break;
    }
    obey(*line, "");
  }
}

bool Console::run() {
  if (isatty(STDIN_FILENO) == 0) {
    return run_piped();
  }
  run_prompt();
  return true;
}

}  // namespace ringside::debug
