#pragma once

#include "harness/kinds/firmware/capture.h"
#include "harness/kinds/firmware/config/load.h"
#include "harness/target/capabilities.h"

namespace ringside::firmware {

/// The flavour of QEMU that runs Cortex-M firmware.
inline constexpr const char* kFlavour = "arm";

inline constexpr target::Setting kBoard{
    "board", target::Setting::Type::kText, "--board", "NAME",
    "Run the image on this board of QEMU's"};

inline constexpr target::Setting kFunction{
    "function", target::Setting::Type::kText, "--function", "CALL",
    "Fuzz one function, as in 'parse(buffer, length)'"};
inline constexpr target::Setting kLayer{
    "layer", target::Setting::Type::kText, "--layer", "LAYER",
    "Where a capture's messages start: link, ip or payload"};

/// Blocks are counted in any build of QEMU, and the others are builds of
/// devices.
target::Options without_build(target::Options options);

/// An image, a firmware target file, or Fuzzware's config.yml.
class FirmwareBlueprint final : public target::Blueprint,
                                public target::Debugging,
                                public target::Exporter,
                                public target::Models {
 public:
  FirmwareBlueprint(const target::Options& options, support::Path file,
                    firmware_config::Firmware firmware);

  [[nodiscard]] std::string name() const override;
  [[nodiscard]] std::unique_ptr<target::Target> start(
      const target::Purpose& purpose) const override;
  [[nodiscard]] std::unique_ptr<debug::Debuggee> start_debuggee(
      const target::Input& input) const override;
  [[nodiscard]] Gdb gdb() const override { return Gdb::kServer; }
  [[nodiscard]] const Debugging* debugging() const override { return this; }
  [[nodiscard]] const Models* models() const override { return this; }
  [[nodiscard]] const Exporter* exporter() const override { return this; }
  [[nodiscard]] target::Export export_input(
      const std::string& format, const target::Input& input) const override;
  [[nodiscard]] std::vector<target::Input> seeds_in(
      const support::Path& file) const override;
  void save(const support::Path& folder) const override;
  [[nodiscard]] coverage::Summary read_coverage(
      const support::Path& file) const override;
  [[nodiscard]] std::vector<support::Path> files_needed() const override {
    return firmware_.image.elf_files;
  }
  [[nodiscard]] std::vector<target::Input> learned_inputs(
      const std::string& model) const override;

  /// Finds the model that the input names: in its own text, or in a file beside
  /// it, in a folder above it, or beside the target.
  [[nodiscard]] target::Input load_input(
      const support::Path& file) const override;
  void save_input(const target::Input& input,
                  const support::Path& file) const override;
  [[nodiscard]] std::string show(const target::Input& input) const override;
  [[nodiscard]] target::Input adopt(target::Input input,
                                    const std::string& model) const override;

 private:
  /// Whether messages go to a function, or come from one.
  [[nodiscard]] bool has_call() const {
    return firmware_.config.function || firmware_.config.inject;
  }
  [[nodiscard]] std::vector<proxy::Bytes> packets_in(const support::Path& file,
                                                     std::size_t most) const;
  [[nodiscard]] target::Input read_input(const support::Path& file) const;

  support::Path file_;
  firmware_config::Firmware firmware_;
  std::optional<Layer> layer_;
};

}  // namespace ringside::firmware
