#pragma once

#include "harness/debug/client.h"

namespace ringside::debug {

/// Takes over the terminal until the user leaves. With no address it starts at
/// the first writable memory. Throws UserError.
void edit_hex(Client& client, const std::string& address);

}  // namespace ringside::debug
