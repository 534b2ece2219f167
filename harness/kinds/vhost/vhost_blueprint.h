#pragma once

#include "harness/kinds/vhost/settings.h"
#include "harness/target/capabilities.h"

namespace ringside::vhost {

/// A vhost-user backend, and the route to it.
class VhostBlueprint final : public target::Blueprint,
                             public target::Remote,
                             public target::Debugging,
                             public target::Exporter,
                             public target::GuestDumps {
 public:
  VhostBlueprint(target::Options options, const target::Values& values)
      : VhostBlueprint(std::move(options), values, settings_of(values)) {}

  [[nodiscard]] std::string name() const override {
    return name_of(settings_.type);
  }
  [[nodiscard]] const Remote* remote() const override { return this; }
  [[nodiscard]] const Debugging* debugging() const override { return this; }
  [[nodiscard]] const Exporter* exporter() const override { return this; }
  [[nodiscard]] const GuestDumps* guest_dumps() const override { return this; }
  [[nodiscard]] target::DumpReplay replay_of(
      const target::DumpFiles& files) const override;
  [[nodiscard]] std::unique_ptr<target::Target> start(
      const target::Purpose& purpose) const override;
  [[nodiscard]] std::unique_ptr<debug::Debuggee> start_debuggee(
      const target::Input& input) const override;
  [[nodiscard]] Gdb gdb() const override { return Gdb::kOnBackend; }
  void open_gdb(const target::Input& input) const override;
  [[nodiscard]] target::Export export_input(
      const std::string& format, const target::Input& input) const override;
  void save(const support::Path& folder) const override {
    values_.save(folder);
  }
  [[nodiscard]] coverage::Summary read_coverage(
      const support::Path& file) const override;
  [[nodiscard]] std::vector<target::Input> start_inputs() const override;

  [[nodiscard]] bool is_shared() const override {
    return vhost::is_shared(settings_);
  }
  [[nodiscard]] bool is_hosted() const override {
    return vhost::is_hosted(settings_);
  }
  [[nodiscard]] std::unique_ptr<Blueprint> live() const override;
  [[nodiscard]] bool is_attached() const override {
    return settings_.spawn.empty();
  }
  [[nodiscard]] bool is_ended_by(
      const target::Execution& execution) const override;
  [[nodiscard]] bool needs_only_a_guest(
      const target::Input& input) const override;
  [[nodiscard]] std::unique_ptr<Blueprint> through_qemu() const override;
  [[nodiscard]] bool is_through_qemu() const override {
    return settings_.via_qemu;
  }

 private:
  VhostBlueprint(target::Options options, target::Values values,
                 Settings settings);

  target::Values values_;
  Settings settings_;
};

}  // namespace ringside::vhost
