// Pasted qtest reports.

#include "proxy/qtest/export.h"
#include "proxy/qtest/report.h"
#include "proxy/qtest/shell.h"
#include "proxy/text.h"
#include "tests/parsers/fuzzer.h"

namespace ringside::parsers {

using namespace proxy;

void parse(ByteView file) {
  const std::optional<std::string> text = decode_text(file);
  if (!text) {
    return;
  }
  qtest::looks_like_report(*text);
  accepts([&] { qtest::split_arguments(*text); });
  accepts([&] { qtest::parse_commands(*text); });
  accepts([&] {
    const auto [arguments, notes, commands] = qtest::parse_report(*text);
    qtest::to_shell_script(arguments, commands, "title");
    qtest::to_c_test(arguments, commands, "title");
  });
}

std::optional<Bytes> convert(ByteView file, Random& /*random*/) {
  const auto [arguments, notes, commands] =
      qtest::parse_report(decode_text(file).value_or(""));
  return to_bytes(as_bytes(qtest::to_shell_script(arguments, commands, "")));
}

}  // namespace ringside::parsers
