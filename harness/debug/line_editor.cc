#include "harness/debug/line_editor.h"

#include <histedit.h>

#include <algorithm>
#include <clocale>

#include "harness/debug/interrupt.h"
#include "harness/support/files.h"
#include "harness/support/interrupt.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

constexpr int kLinesKept = 1000;

/// Empty if there is nowhere to keep it.
support::Path history_file() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state == nullptr && home == nullptr) {
    return {};
  }
  const support::Path folder =
      (state != nullptr ? state : support::Path(home) / ".local/state") /
      "ringside";
  std::error_code ignored;
  create_directories(folder, ignored);
  return folder / "debug-history";
}

}  // namespace

struct LineEditor::State {
  static State& of(EditLine* editor) {
    void* state = nullptr;
    el_get(editor, EL_CLIENTDATA, &state);
    return *static_cast<State*>(state);
  }

  static char* prompt_of(EditLine* editor) { return of(editor).prompt.data(); }

  static unsigned char complete(EditLine* editor, int /*key*/) {
    const LineInfo* info = el_line(editor);
    const std::string line(info->buffer, info->cursor);
    const std::size_t start = line.find_last_of(" (*+,=") + 1;
    const std::string word = line.substr(start);
    const auto found = of(editor).completer(line.substr(0, start), word);
    if (found.empty()) {
      return CC_ERROR;
    }
    std::string common = found[0];
    for (const std::string& other : found) {
      common.erase(std::mismatch(common.begin(), common.end(), other.begin(),
                                 other.end())
                       .first,
                   common.end());
    }
    common += found.size() == 1 ? " " : "";
    if (common.size() > word.size()) {
      el_insertstr(editor,
                   proxy::printable(common.substr(word.size())).c_str());
      return CC_REFRESH;
    }
    std::string list = "\n";
    for (const std::string& candidate : found) {
      list += candidate + "  ";
    }
    std::fputs(proxy::printable(list + '\n').c_str(), stderr);
    return CC_REDISPLAY;
  }

  Completer completer;
  std::string prompt;
  support::Path file = history_file();
  std::unique_ptr<History, decltype(&history_end)> lines{history_init(),
                                                         history_end};
  /// On stderr, so that stdout holds only answers.
  std::unique_ptr<EditLine, decltype(&el_end)> editor{
      el_init("ringside", stdin, stderr, stderr), el_end};
  HistEvent event{};
};

LineEditor::LineEditor(Completer completer) {
  std::setlocale(LC_CTYPE, "");
  state_ = std::make_unique<State>();
  state_->completer = std::move(completer);
  History* lines = state_->lines.get();
  history(lines, &state_->event, H_SETSIZE, kLinesKept);
  history(lines, &state_->event, H_SETUNIQUE, 1);
  history(lines, &state_->event, H_LOAD, state_->file.c_str());
  EditLine* editor = state_->editor.get();
  el_set(editor, EL_CLIENTDATA, state_.get());
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_PROMPT, State::prompt_of);
  el_set(editor, EL_HIST, history, lines);
  el_set(editor, EL_ADDFN, "complete", "Complete a word", State::complete);
  el_set(editor, EL_BIND, "^I", "complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
}

LineEditor::~LineEditor() {
  history(state_->lines.get(), &state_->event, H_SAVE, state_->file.c_str());
}

std::optional<std::string> LineEditor::read(std::string prompt) {
  state_->prompt = std::move(prompt);
  forget_ctrl_c();
  int size = 0;
  const char* typed = el_gets(state_->editor.get(), &size);
  if (support::interrupted()) {
    throw support::Interrupted();
  }
  if (typed == nullptr) {
    std::fputc('\n', stderr);
    return ctrl_c_pressed() ? std::optional("") : std::nullopt;
  }
  std::string line(proxy::trim(typed));
  if (!line.empty()) {
    history(state_->lines.get(), &state_->event, H_ENTER, line.c_str());
  }
  return line;
}

}  // namespace ringside::debug
