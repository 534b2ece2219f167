#pragma once

#include <optional>
#include <string>

#include "harness/target/blueprint.h"

namespace ringside::qtest {

/// How a script ended on a QEMU that has nothing of ours.
struct PlainRun {
  target::Verdict verdict = target::Verdict::kOk;
  /// What QEMU printed, besides the protocol.
  std::string output;
};

/// The flavour of the blueprint's QEMU that is such a program.
std::string plain_flavour(const target::Blueprint& blueprint, bool sanitized);

/// Runs an exported script, contained, on that flavour. A script that pipes
/// `commands` into QEMU leaves it running; give none for one that ends itself.
/// This process must have one thread.
PlainRun run_on_plain_qemu(const std::string& flavour,
                           const std::string& script,
                           std::optional<std::size_t> commands);

}  // namespace ringside::qtest
