#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ringside::debug {

/// A prompt on the terminal, with completion, and a history that is kept in
/// $XDG_STATE_HOME/ringside.
class LineEditor {
 public:
  /// The words that start with `word`, which follows `before` on the line.
  using Completer = std::function<std::vector<std::string>(
      std::string_view before, const std::string& word)>;

  explicit LineEditor(Completer completer);
  ~LineEditor();

  /// Nothing at the end of input. Ctrl-C gives an empty line.
  std::optional<std::string> read(std::string prompt);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringside::debug
