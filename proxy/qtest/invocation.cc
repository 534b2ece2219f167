#include "proxy/qtest/invocation.h"

#include <algorithm>
#include <cctype>

#include "proxy/qtest/properties.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

constexpr std::string_view kSystemPrefix = "qemu-system-";
constexpr std::string_view kSeparators = " \t\n|;&`";

std::string_view unquoted(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_not_of("\"'("), word.size()));
  return word.substr(0, word.find_last_not_of("\"'") + 1);
}

std::string_view base_name(std::string_view word) {
  word = unquoted(word);
  return word.substr(word.find_last_of("/\\") + 1);
}

/// QEMU's own messages start with its name and a colon; those do not count.
bool is_program(std::string_view word) {
  const std::string_view name = base_name(word);
  if (word.find('=') != std::string_view::npos || name.empty()) {
    return false;
  }
  return name.starts_with(kSystemPrefix)
             ? std::isalnum(static_cast<unsigned char>(name.back())) != 0
             : name == "qemu" || name == "qemu-kvm";
}

bool is_variable(std::string_view word) {
  return unquoted(word).starts_with('$') && word.size() > 1;
}

bool is_qemu_variable(std::string_view word) {
  return is_variable(word) && to_lower(word).find("qemu") != std::string::npos;
}

/// The first word that passes `test`, and has an option after it if it must.
std::optional<std::string_view> find_word(std::string_view text,
                                          bool (*test)(std::string_view),
                                          bool needs_option) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end =
        std::min(text.find_first_of(kSeparators, at), text.size());
    const std::string_view word = text.substr(at, end - at);
    if (test(word)) {
      const std::string_view next = trim(text.substr(end));
      const bool option =
          next.size() > 1 && next[1] != ' ' &&
          std::string_view("-$\"'").find(next[0]) != std::string_view::npos;
      if (option || !needs_option) {
        return word;
      }
    }
    at = end + 1;
  }
  return std::nullopt;
}

bool is_system_program(std::string_view word) {
  return is_program(word) && base_name(word).starts_with(kSystemPrefix);
}

std::optional<std::string_view> find_program(std::string_view text) {
  auto word = find_word(text, is_program, true);
  word = word ? word : find_word(text, is_qemu_variable, true);
  // With -qtest on the line, less evidence will do.
  if (text.find("-qtest ") != std::string_view::npos) {
    word = word ? word : find_word(text, is_system_program, false);
    word = word ? word : find_word(text, is_variable, true);
  }
  return word;
}

/// A variable may hold a wrapper, the program and some options.
void read_program(std::string_view word, const Variables& variables,
                  Invocation& invocation) {
  if (is_program(word)) {
    invocation.program = base_name(word);
    return;
  }
  const auto words = split_statements(word, variables)[0].words;
  auto it = std::find_if(words.begin(), words.end(), [](const Word& part) {
    return is_program(part.text);
  });
  if (it != words.end()) {
    invocation.program = base_name(it->text);
  } else if (!words.empty()) {
    it = words.begin();
  } else {
    return;
  }
  invocation.arguments.assign(it + 1, words.end());
}

}  // namespace

bool Invocation::is_arm() const {
  return listed(program, "qemu-system-arm qemu-system-aarch64");
}

bool Invocation::is_supported() const {
  return is_arm() || !program.starts_with(kSystemPrefix) ||
         listed(program.substr(kSystemPrefix.size()),
                "x86_64* i386* x86-64 amd64");
}

std::optional<Invocation> find_invocation(std::string_view text,
                                          const Variables& variables) {
  const auto program = find_program(text);
  if (!program) {
    return std::nullopt;
  }
  const std::string_view before = text.substr(0, program->data() - text.data());
  std::string_view after = text.substr(before.size() + program->size());
  if (std::count(before.begin(), before.end(), '`') % 2 == 1) {
    after = after.substr(0, after.find('`'));  // Markdown's inline code
  }
  Invocation invocation;
  read_program(*program, variables, invocation);
  const auto words = split_statements(after, variables)[0].words;
  invocation.arguments.insert(invocation.arguments.end(), words.begin(),
                              words.end());
  for (const Word& word : invocation.arguments) {
    if (listed(word.text, "-version --version -h -help --help")) {
      return std::nullopt;
    }
    invocation.has_qtest |= listed(word.text, "-qtest --qtest");
  }
  const auto pipes = std::count(before.begin(), before.end(), '|');
  invocation.has_input = pipes > 0 || after.find('<') != std::string_view::npos;
  invocation.is_filtered = pipes > 1;
  invocation.is_commented = text.starts_with('#');
  return invocation;
}

bool mentions_program(std::string_view text) {
  return find_word(text, is_program, false) ||
         find_word(text, is_variable, false);
}

}  // namespace ringside::proxy::qtest
