#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "harness/kinds/firmware/checks/check.h"
#include "harness/kinds/firmware/checks/damage.h"
#include "harness/kinds/firmware/checks/flow.h"
#include "harness/kinds/firmware/checks/overruns.h"

namespace ringside::firmware {

/// What `Checks::kBounds` and those after it mean. It knows what each pointer
/// was derived from, and stops at the first store that leaves that global, heap
/// block or stack frame. Where it cannot be sure, it follows the damage in case
/// of a crash.
class BoundsCheck final : public Check {
 public:
  BoundsCheck(Core& core, const Program& program,
              proxy::firmware::Checks checks)
      : core_(core),
        program_(program),
        checks_(checks),
        flow_(core, program),
        overruns_(program.globals) {}

  [[nodiscard]] std::unique_ptr<Check> clone() const override {
    return std::make_unique<BoundsCheck>(*this);
  }
  [[nodiscard]] std::size_t bytes() const override;
  [[nodiscard]] std::optional<Violation> blame(
      std::uint32_t address) const override;

 private:
  void block(std::uint32_t address) override;
  void loaded(std::uint32_t address, unsigned size,
              std::uint32_t value) override;
  void storing(std::uint32_t address, unsigned size,
               std::uint32_t value) override;

  void follow_allocator();
  void check_jump(std::uint32_t address);
  [[nodiscard]] Flow::Stack stack_at(std::uint32_t sp) const;
  void check_stack(const Access& access);
  std::optional<Damage> check_heap(const Access& access);
  std::optional<Damage> check_frame(const Access& access);
  std::optional<Damage> check_global(const Access& access);
  std::optional<Damage> check_null(const Access& access);
  void check_references(const Access& access);
  void note_overrun(const Damage& damage);
  /// Reports what is sure. Returns a bad load that is not reason enough.
  std::optional<Damage> check_bounds(const Access& access);
  [[nodiscard]] bool may_read_ahead(const Access& access,
                                    std::uint32_t end) const;
  Origin origin_of_word(const Access& access);
  Origin taint(const Damage& damage, std::uint32_t value);

  [[nodiscard]] Damage damage_by(Damage::Kind kind, const Access& access) const;
  [[nodiscard]] const Damage* damage_behind(const Origin& pointer,
                                            std::uint32_t address) const;
  [[nodiscard]] std::optional<Damage> changed_resumption(
      std::uint32_t address) const;
  [[nodiscard]] Violation describe(const Damage& damage) const {
    return damage.describe(program_.functions);
  }
  void report(Violation found);

  Core& core_;
  const Program& program_;
  proxy::firmware::Checks checks_;
  Flow flow_;
  Overruns overruns_;
  Heap::State heap_;
  /// Numbered by the origins of the values that came of them.
  std::vector<Damage> damages_;
  /// The last store outside RAM that an overflow would explain, and where.
  std::optional<Damage> stray_;
  std::uint32_t stray_address_ = 0;
  /// The last load out of bounds, since its loop may go on until it faults.
  std::optional<Damage> last_overread_;
};

}  // namespace ringside::firmware
