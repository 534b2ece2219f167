#pragma once

#include "harness/qemu/device_blueprint.h"

namespace ringside::pci {

class PciTarget;

inline constexpr target::Setting kName{.key = "name", .fallback = "pci"};
/// Only a built-in device has one, and with it a start corpus.
inline constexpr target::Setting kSummary{"summary"};
inline constexpr target::Setting kQemu{
    "qemu", target::Setting::Type::kArguments, "--qemu-args", "OPTIONS",
    "QEMU's options for a PCI target, as in \"-device e1000\""};
/// Selectors, as proxy::pci::add_regions takes them.
inline constexpr target::Setting kRegions{
    "regions", target::Setting::Type::kList, "--region", "SELECTOR",
    "Also fuzz the registers of this type of device, or of the one at this "
    "address"};
/// Globs of QEMU's files whose edges go in the coverage map.
inline constexpr target::Setting kCoverage{"coverage",
                                           target::Setting::Type::kList};

/// The devices on a QEMU command line, driven through their registers.
class PciBlueprint final : public qemu::DeviceBlueprint {
 public:
  /// The arguments are put on a small q35 machine, as far as they do not say
  /// otherwise, and made inert.
  PciBlueprint(const target::Options& options, const target::Values& values);

  [[nodiscard]] std::string name() const override;
  [[nodiscard]] std::unique_ptr<target::Target> start(
      const target::Purpose& purpose) const override;
  [[nodiscard]] std::unique_ptr<debug::Debuggee> start_debuggee(
      const target::Input& input) const override;
  [[nodiscard]] target::Export export_input(
      const std::string& format, const target::Input& input) const override;
  [[nodiscard]] std::vector<target::Input> start_inputs() const override {
    return is_built_in_ ? corpus_named(name()) : std::vector<target::Input>();
  }

 private:
  [[nodiscard]] std::unique_ptr<PciTarget> start_target() const;

  bool is_built_in_;
};

}  // namespace ringside::pci
