#pragma once

#include "harness/sandbox/sandbox.h"
#include "harness/vhost/settings.h"

namespace ringside::vhost {

/// What a spawned backend is held to: Unix sockets of its own, the files that
/// its commands name, its libraries, and nothing else.
sandbox::Policy backend_policy(const Settings& settings);

}  // namespace ringside::vhost
