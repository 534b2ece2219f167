#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/error.h"
#include "proxy/qtest/binary.h"
#include "proxy/random.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {

inline std::string data_file(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(RINGSIDE_SOURCE_DIR "/tests/fixtures/qtest/" + name)
              .rdbuf();
  return text.str();
}

inline std::vector<std::string> words_of(std::string_view text) {
  const auto words = split_words(text);
  return {words.begin(), words.end()};
}

inline auto refuses_with(std::string_view message) {
  return testing::ThrowsMessage<UserError>(
      testing::HasSubstr(std::string(message)));
}

/// One of each kind of command.
inline Commands every_command() {
  Commands commands;
  for (const char* line :
       {"outl 0xcf8 0x80001810", "inw 0xcfc", "readq 0xe0000000",
        "read 0x0 0x30", "writew 0xe0003000 0x1", "write 0x1000 0x3 0x010203",
        "write 0x1010 0x400 0x00ff", "memset 0x2000 0x20 0x5a",
        "clock_step 1000", "clock_step", "clock_set 9000",
        "irq_intercept_in ioapic",
        "set_irq_in /machine/unattached/device[2] unnamed-gpio-in 4 -1"}) {
    commands.push_back(parse_command(line));
  }
  return commands;
}

inline Bytes bytes_up_to(Random& random, std::size_t longest) {
  Bytes bytes(random.below(longest));
  for (std::uint8_t& byte : bytes) {
    byte = random.next();
  }
  return bytes;
}

/// `text` with a few characters lost, repeated from elsewhere, or replaced by
/// ones that mean something to a parser.
inline std::string mangled(std::string text, Random& random) {
  constexpr std::string_view kSpecial = "\n\\ \"'$`(){}[]<>|#=,.-0x\x1b\xe2";
  for (std::uint64_t left = 1 + random.below(3); left > 0; --left) {
    const std::string piece =
        random.one_in(2)
            ? std::string(random.below(2), random.pick(kSpecial))
            : text.substr(random.below(text.size()), random.below(12));
    text.replace(random.below(text.size()), random.below(4), piece);
  }
  return text;
}

}  // namespace ringside::proxy::qtest
