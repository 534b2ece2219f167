#pragma once

#include "harness/debug/client.h"

// A saved tree is a folder: the target as a campaign keeps it, the input that
// the session started from, and the actions that followed, as text.

namespace ringside::debug {

bool is_saved_tree(const support::Path& folder);
support::Path start_input_in(const support::Path& folder);

/// Replaces a saved tree, but nothing else. Throws UserError.
void save_tree(const Client& client, const support::Path& folder);
/// Takes the folder's actions. Throws UserError with the line that fails.
void replay_tree(Client& client, const support::Path& folder);

}  // namespace ringside::debug
