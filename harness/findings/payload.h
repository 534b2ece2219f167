#pragma once

#include <chrono>

#include "harness/target/capabilities.h"
#include "harness/worker/executor.h"

namespace ringside::findings {

/// The dump's payload with zeros wherever its failure allows them, as far as
/// `limit` is time to try. Empty if it fails with none, or not even with all.
proxy::Bytes needed_payload(worker::Executor& worker,
                            const target::DumpReplay& replay,
                            std::chrono::seconds limit);

}  // namespace ringside::findings
