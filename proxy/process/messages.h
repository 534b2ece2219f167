#pragma once

#include <string_view>
#include <vector>

#include "proxy/bytes.h"

namespace ringside::proxy::process {

/// Parts one message from the next, in an input that goes to a socket.
inline constexpr std::string_view kSeparator = "--next--\n";

/// None is empty. A separator may also end in CR LF.
std::vector<ByteView> split_messages(ByteView input);

}  // namespace ringside::proxy::process
