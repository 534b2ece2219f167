#pragma once

#include "harness/debug/client.h"

namespace ringside::debug {

/// Takes commands from the user: at a prompt if stdin is a terminal, and
/// otherwise a line at a time.
class Console {
 public:
  using Print = void (*)(std::string_view);

  /// `print` takes answers, and `complain` errors.
  Console(Client& client, bool json, Print print, Print complain)
      : client_(client), json_(json), print_(print), complain_(complain) {}

  /// To the end of the commands. False if they were piped and one failed.
  bool run();

 private:
  /// False if it failed.
  bool obey(const std::string& typed, const std::string& place);
  Answer carry_out(const std::string& line);
  Answer save_input(const support::Path& file);
  bool run_piped();
  void run_prompt();

  Client& client_;
  bool json_;
  Print print_;
  Print complain_;
  bool quitting_ = false;
};

}  // namespace ringside::debug
