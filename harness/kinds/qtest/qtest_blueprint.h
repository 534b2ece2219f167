#pragma once

#include "harness/qemu/device_blueprint.h"

namespace ringside::qtest {

// A target file of `kind: device` has one of these two.
inline constexpr const char* kKind = "device";
inline constexpr target::Setting kDevice{"device"};
inline constexpr target::Setting kQemu{"qemu", target::Setting::Type::kList};
inline constexpr target::Setting kScript{
    .key = "script",
    .type = target::Setting::Type::kNumber,
    .flag = "--script",
    .value = "N",
    .help = "One of the scripts in a report that has several",
    .least = 1};
inline constexpr target::Setting kSettings[] = {kDevice,
                                                kScript,
                                                kQemu,
                                                target::kKnownBugs,
                                                target::kPlantedBugs,
                                                target::kSanitize,
                                                target::kQemuBuild};

/// A machine given by a QEMU command line, as in a bug report.
class QtestBlueprint final : public qemu::DeviceBlueprint {
 public:
  /// `arguments` are made inert. `commands` are the report's own, if any.
  QtestBlueprint(const target::Options& options,
                 const std::vector<std::string>& arguments,
                 std::optional<proxy::Bytes> commands = {},
                 std::vector<std::string> notes = {});

  [[nodiscard]] std::string name() const override { return "qtest"; }
  [[nodiscard]] std::unique_ptr<target::Target> start(
      const target::Purpose& purpose) const override;
  [[nodiscard]] std::unique_ptr<debug::Debuggee> start_debuggee(
      const target::Input& input) const override;
  [[nodiscard]] target::Export export_input(
      const std::string& format, const target::Input& input) const override;
  [[nodiscard]] std::vector<target::Input> start_inputs() const override;
  /// Of its own report, the script that was chosen.
  [[nodiscard]] target::Input load_input(
      const support::Path& file) const override;
  /// As a report again, so that it keeps its machine.
  void save_minimal(const target::Input& input,
                    const support::Path& file) const override;

 private:
  std::vector<std::string> arguments_;
  std::optional<proxy::Bytes> commands_;
};

}  // namespace ringside::qtest
