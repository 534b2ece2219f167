#pragma once

#include "harness/qemu/llvm_profile.h"
#include "harness/target/capabilities.h"
#include "harness/target/values.h"
#include "proxy/platform/platform.h"

namespace ringside::qemu {

/// What the blueprints of QEMU's devices share.
class DeviceBlueprint : public target::Blueprint,
                        public target::Debugging,
                        public target::Exporter {
 public:
  void save(const support::Path& folder) const final { values_.save(folder); }
  [[nodiscard]] coverage::Summary read_coverage(
      const support::Path& file) const final {
    return read_llvm_profile(file, flavour(), coverage_);
  }
  [[nodiscard]] const Debugging* debugging() const final { return this; }
  [[nodiscard]] Gdb gdb() const final { return Gdb::kOnWorker; }
  [[nodiscard]] const Exporter* exporter() const final { return this; }

 protected:
  /// `coverage` has globs of QEMU's files, or none.
  DeviceBlueprint(const target::Options& options, const target::Values& values,
                  std::string format_name, const proxy::Platform& platform,
                  std::vector<std::string> coverage)
      : Blueprint(values.applied_to(options), std::move(format_name),
                  {std::string(platform.flavour)}),
        platform_(platform),
        values_(values),
        coverage_(std::move(coverage)) {}

  const proxy::Platform& platform_;
  target::Values values_;
  std::vector<std::string> coverage_;
};

}  // namespace ringside::qemu
