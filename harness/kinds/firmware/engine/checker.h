#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "harness/kinds/firmware/checks/check.h"
#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {

class Program;

/// Runs the checks that an input asks for. They find the store behind a crash,
/// and the memory errors that cause none.
class Checker {
 public:
  using Violation = firmware::Violation;
  using State = std::shared_ptr<const Check>;

  explicit Checker(Core& core);
  ~Checker();

  void begin(proxy::firmware::Checks checks);
  [[nodiscard]] std::optional<State> state() const;
  void restore(const std::optional<State>& state);

  /// It pauses the core at the first.
  [[nodiscard]] const Violation* violation() const {
    return check_ && check_->violation ? &*check_->violation : nullptr;
  }
  /// As `Check` has them.
  [[nodiscard]] std::optional<Violation> blame(std::uint32_t address) const {
    return check_ ? check_->blame(address) : std::nullopt;
  }
  [[nodiscard]] std::optional<Violation> suspicion() const {
    return check_ ? check_->suspicion : std::nullopt;
  }
  [[nodiscard]] std::optional<Violation> overread() const {
    return check_ ? check_->overread : std::nullopt;
  }
  [[nodiscard]] std::optional<Violation> null_read() const {
    return check_ ? check_->null_read : std::nullopt;
  }
  /// After a null pointer: whether the run had set it, and cleared it again.
  [[nodiscard]] bool null_was_set() const {
    return check_ && check_->null_was_set;
  }

 private:
  void use(std::unique_ptr<Check> check);

  Core& core_;
  /// Made for the first run that is checked.
  std::unique_ptr<Program> program_;
  std::unique_ptr<Check> check_;
};

}  // namespace ringside::firmware
