#pragma once

#include "harness/target/blueprint.h"

namespace ringside::worker {

/// Runs a target's inputs, each from its snapshot, and outlives any of them.
class Executor {
 public:
  virtual ~Executor() = default;

  [[nodiscard]] virtual const target::Blueprint& blueprint() const = 0;

  /// Even the death of the target's process is an Execution.
  virtual target::Execution explain_with(const target::Input& input,
                                         target::Patience patience) = 0;
  target::Execution explain(const target::Input& input) {
    return explain_with(input, target::Patience::kFull);
  }

  /// See Target::reaches.
  virtual bool reaches(const target::Input& input,
                       const target::Execution& failure) = 0;

  /// See Target::ends_later.
  virtual bool ends_later(const target::Input& input) = 0;

  /// The next input gets a fresh process.
  virtual void restart() = 0;
};

}  // namespace ringside::worker
