#include "harness/cli/completion.h"

#include <CLI/CLI.hpp>

#include "harness/catalog/kinds.h"

namespace ringside::cli {
namespace {

using Words = std::vector<std::string>;

/// Stands for the names of files.
const std::string kFiles;

/// Where the words so far have led.
struct Position {
  const CLI::App* command;
  /// The option whose value comes next.
  const CLI::Option* awaiting = nullptr;
  std::size_t operands = 0;

  void pass(const std::string& word) {
    // Bash makes three words of --name=value.
    if (awaiting != nullptr) {
      awaiting = word == "=" ? awaiting : nullptr;
    } else if (word.starts_with('-')) {
      const CLI::Option* option = command->get_option_no_throw(word);
      awaiting = option != nullptr && option->get_items_expected_max() > 0
                     ? option
                     : nullptr;
    } else if (const auto named = command->get_subcommands(
                   [&](const CLI::App* sub) { return sub->check_name(word); });
               !named.empty()) {
      command = named.front();
    } else {
      ++operands;
    }
  }
};

Words values_of(const CLI::Option& option) {
  // As in "TEXT:{qtest,c,dump}".
  const std::string type = option.get_type_name();
  if (const std::size_t open = type.find('{'); open != std::string::npos) {
    return CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1),
                              ',');
  }
  Words values = {kFiles};
  for (const target::Kind& kind : catalog::kinds()) {
    if (option.get_name() == "TARGET" && kind.built_ins != nullptr) {
      for (const target::BuiltIn& built_in : kind.built_ins()) {
        values.push_back(built_in.name);
      }
    }
  }
  return values;
}

Words candidates(const Position& at, const std::string& word) {
  if (at.awaiting != nullptr) {
    return values_of(*at.awaiting);
  }
  Words names;
  std::vector<const CLI::Option*> operands;
  for (const CLI::Option* option : at.command->get_options()) {
    if (option->get_positional()) {
      operands.push_back(option);
    } else if (word.starts_with('-') && !option->get_group().empty()) {
      names.push_back(option->get_name());
    }
  }
  for (const CLI::App* sub : at.command->get_subcommands({})) {
    if (!sub->get_group().empty()) {
      names.push_back(sub->get_name());
    }
  }
  return !names.empty() || operands.empty()
             ? names
             : values_of(*operands[std::min(at.operands, operands.size() - 1)]);
}

}  // namespace

std::string complete(const CLI::App& program, const Words& words) {
  Position at{&program};
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == "--") {
      return kFiles + '\n';
    }
    at.pass(words[i]);
  }
  const std::string word =
      words.empty() || words.back() == "=" ? "" : words.back();
  std::string lines;
  for (const std::string& candidate : candidates(at, word)) {
    if (candidate == kFiles || candidate.starts_with(word)) {
      lines += candidate + '\n';
    }
  }
  return lines;
}

}  // namespace ringside::cli
