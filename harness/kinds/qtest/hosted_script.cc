#include "harness/kinds/qtest/hosted_script.h"

#include <fmt/core.h>

#include "proxy/embedded_file.h"
#include "proxy/qtest/export.h"

namespace ringside::qtest {
namespace {

constexpr proxy::EmbeddedFile kPrograms[] = {
#include "harness/kinds/qtest/host.inc"
};

}  // namespace

std::string to_hosted_script(const HostSide& host,
                             const proxy::qtest::Commands& commands,
                             std::string_view title) {
  std::string steps;
  auto act = host.acts.begin();
  for (const proxy::qtest::Command& command : commands) {
    steps += command == kHostActs && act != host.acts.end()
                 ? *act++
                 : format_command(command) + '\n';
  }
  return fmt::format(
      "#!/bin/sh\n# {}\n#\n"
      "# This needs more than qtest commands, so a program plays the host's "
      "part.\n"
      "# It puts a socket's number in place of each word between @ signs.\n"
      "python3 -I - {} \\\n  3<<'STEPS' <<'PROGRAM'\n{}STEPS\n{}PROGRAM\n",
      proxy::qtest::comment_text(title),
      proxy::qtest::to_command_line(host.arguments), steps, kPrograms[0].text);
}

}  // namespace ringside::qtest
