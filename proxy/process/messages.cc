#include "proxy/process/messages.h"

namespace ringside::proxy::process {

std::vector<ByteView> split_messages(ByteView input) {
  constexpr std::string_view kMark =
      kSeparator.substr(0, kSeparator.size() - 1);
  const std::string_view text = as_text(input);
  std::vector<ByteView> messages;
  std::size_t start = 0;
  for (std::size_t at = 0; (at = text.find(kMark, at)) != text.npos;) {
    const std::string_view rest = text.substr(at + kMark.size());
    const std::size_t line_end = rest.starts_with('\n')     ? 1
                                 : rest.starts_with("\r\n") ? 2
                                                            : 0;
    if (line_end == 0) {
      ++at;
      continue;
    }
    messages.push_back(input.subspan(start, at - start));
    start = at += kMark.size() + line_end;
  }
  messages.push_back(input.subspan(start));
  std::erase_if(messages, [](ByteView message) { return message.empty(); });
  return messages;
}

}  // namespace ringside::proxy::process
