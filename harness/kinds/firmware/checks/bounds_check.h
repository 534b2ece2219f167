#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/kinds/firmware/checks/check.h"
#include "harness/kinds/firmware/checks/flow.h"
#include "harness/kinds/firmware/checks/overruns.h"

namespace ringside::firmware {

/// What `Checks::kBounds` means. It knows what each pointer was derived from,
/// and stops at the first access that leaves that global, heap block or stack
/// frame. Where it cannot be sure, it follows the damage in case of a crash.
class BoundsCheck final : public Check {
 public:
  BoundsCheck(Core& core, const Program& program)
      : core_(core),
        program_(program),
        flow_(core, program),
        overruns_(program.globals) {}

  [[nodiscard]] std::unique_ptr<Check> clone() const override {
    return std::make_unique<BoundsCheck>(*this);
  }
  [[nodiscard]] std::size_t bytes() const override;
  [[nodiscard]] std::optional<Violation> blame(
      std::uint32_t address) const override;

 private:
  /// An access that is, or may prove to be, the bug.
  struct Damage {
    enum class Kind : std::uint8_t {
      kPointer,  ///< The word at `address` went from `was` to `value`.
      kReturnAddress,
      kSavedRegister,
      kFrameOverrun,  ///< The rest are accesses of `size` bytes at `address`.
      kGlobalOverrun,
      kDeadFrame,
      kStray,
    };

    Kind kind = Kind::kPointer;
    Culprit by;
    std::uint32_t address = 0;
    std::uint32_t was = 0;
    std::uint32_t value = 0;
    std::uint32_t size = 0;
    bool store = true;
    const Globals::Global* global = nullptr;
  };

  void block(std::uint32_t address) override;
  void loaded(std::uint32_t address, unsigned size,
              std::uint32_t value) override;
  void storing(std::uint32_t address, unsigned size,
               std::uint32_t value) override;

  void follow_allocator();
  void check_jump(std::uint32_t address);
  void check_heap(const Access& access);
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
  [[nodiscard]] Violation describe(const Damage& damage) const;
  [[nodiscard]] Violation attribute(std::string what, std::string detail,
                                    const Culprit& by) const;
  void report(Violation found);

  Core& core_;
  const Program& program_;
  Flow flow_;
  Overruns overruns_;
  Heap::State heap_;
  /// Numbered by the origins of the values that came of them.
  std::vector<Damage> damages_;
  /// The last store outside RAM that an overflow would explain, and where.
  std::optional<Damage> stray_;
  std::uint32_t stray_address_ = 0;
  /// A copy that reads too far may go on to write too far, which is the worse.
  /// So the read is reported once the copy returns there.
  std::optional<Violation> overread_;
  std::uint32_t overread_link_ = 0;
};

}  // namespace ringside::firmware
