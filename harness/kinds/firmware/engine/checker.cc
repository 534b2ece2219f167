#include "harness/kinds/firmware/engine/checker.h"

#include <utility>

#include "harness/kinds/firmware/checks/bounds_check.h"
#include "harness/kinds/firmware/checks/pointer_check.h"
#include "harness/kinds/firmware/checks/program.h"

namespace ringside::firmware {

using proxy::firmware::Checks;

Checker::Checker(Core& core) : core_(core) {}
Checker::~Checker() = default;

void Checker::begin(Checks checks) {
  if (checks == Checks::kNone) {
    use(nullptr);
    return;
  }
  if (!program_) {
    program_ = std::make_unique<Program>(core_);
  }
  if (checks == Checks::kPointers) {
    use(std::make_unique<PointerCheck>(core_, *program_));
  } else {
    use(std::make_unique<BoundsCheck>(core_, *program_, checks));
  }
}

std::optional<Checker::State> Checker::state() const {
  return check_ ? std::optional<State>(check_->clone()) : std::nullopt;
}

void Checker::restore(const std::optional<State>& state) {
  use(state ? (*state)->clone() : nullptr);
}

void Checker::use(std::unique_ptr<Check> check) {
  if (check_) {
    core_.trace(*check_, false);
  }
  check_ = std::move(check);
  if (check_) {
    core_.trace(*check_, true);
  }
}

}  // namespace ringside::firmware
