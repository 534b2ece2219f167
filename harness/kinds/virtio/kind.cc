#include "harness/kinds/virtio/kind.h"
#include <fmt/core.h>
#include "harness/kinds/qtest/qtest_blueprint.h"
#include "harness/kinds/virtio/dump_export.h"
#include "harness/kinds/virtio/dumps/device_kinds.h"
#include "harness/kinds/virtio/dumps/inspect.h"
#include "harness/kinds/virtio/dumps/replay.h"
#include "harness/kinds/virtio/stock_machine.h"
#include "harness/kinds/virtio/virtio_debuggee.h"
#include "harness/qemu/added_devices.h"
#include "proxy/qtest/binary.h"
#include "proxy/qtest/report.h"
#include "proxy/text.h"

namespace ringside::virtio {
namespace {

using proxy::virtio::Device;
using target::Blueprint;
using target::Options;

/// A built-in virtio device.
class VirtioBlueprint final : public qemu::DeviceBlueprint,
                              public target::GuestDumps {
 public:
  VirtioBlueprint(const Options& options, const target::Values& values,
                  const Device& device)
      : DeviceBlueprint(options, values, device.name, device.platform(),
                        device.coverage),
        device_(device) {
    values_.set(qtest::kDevice, {device.name});
  }

  [[nodiscard]] std::string name() const override { return device_.name; }
  [[nodiscard]] std::vector<target::Input> start_inputs() const override {
    return corpus_named(device_.model);
  }

  [[nodiscard]] std::unique_ptr<target::Target> start(
      const target::Purpose& /*purpose*/) const override {
    return std::make_unique<VirtioTarget>(device_, flavour());
  }

  [[nodiscard]] std::unique_ptr<debug::Debuggee> start_debuggee(
      const target::Input& input) const override {
    return std::make_unique<VirtioDebuggee>(
        new VirtioTarget(device_, flavour()), input.bytes);
  }

  [[nodiscard]] target::Export export_input(
      const std::string& format, const target::Input& input) const override {
    return format == "dump" ? export_dump(*this, input)
                            : export_reproducer(*this, stock_machine(device_),
                                                format, input);
  }

  [[nodiscard]] const GuestDumps* guest_dumps() const override { return this; }
  [[nodiscard]] target::DumpReplay replay_of(
      const target::DumpFiles& files) const override {
    return virtio_dump::replay(files, virtio_dump::type_named(device_.model),
                               device_);
  }

 private:
  const Device& device_;
};

std::vector<target::BuiltIn> built_ins() {
  std::vector<target::BuiltIn> all;
  for (const Device& device : proxy::virtio::built_in_devices()) {
    all.push_back({device.name, device.summary, true});
  }
  return all;
}

std::unique_ptr<Blueprint> open_name(const Options& options) {
  const Device* device = proxy::virtio::find_device(options.target);
  return device == nullptr ? nullptr
                           : std::make_unique<VirtioBlueprint>(
                                 options,
                                 target::Values(qtest::kKind, qtest::kSettings,
                                                options, nullptr),
                                 *device);
}

std::unique_ptr<Blueprint> open_document(const Options& options,
                                         const target::TargetFile& file) {
  const target::Values values(qtest::kKind, qtest::kSettings, options, &file);
  const target::YamlNode* name = values.find(qtest::kDevice);
  if ((name == nullptr) == (values.find(qtest::kQemu) == nullptr)) {
    throw proxy::UserError("expected either 'device' or 'qemu'");
  }
  if (name == nullptr) {
    return std::make_unique<qtest::QtestBlueprint>(values.applied_to(options),
                                                   values.list(qtest::kQemu));
  }
  const Device* device = proxy::virtio::find_device(name->scalar);
  if (device == nullptr) {
    name->fail(fmt::format("unknown device {}; 'ringside targets' lists them",
                           proxy::excerpt(name->scalar)));
  }
  return std::make_unique<VirtioBlueprint>(options, values, *device);
}

std::unique_ptr<Blueprint> open_report(const Options& options,
                                       const target::TargetFile& file) {
  if (!file.text || file.text->size() > proxy::kMaxInputFileSize ||
      !proxy::qtest::looks_like_report(*file.text)) {
    return nullptr;
  }
  const auto report = proxy::qtest::parse_report(
      *file.text, qemu::added_devices(options.build.qemu_name()),
      target::Values(qtest::kKind, qtest::kSettings, options, nullptr)
          .number(qtest::kScript));
  return std::make_unique<qtest::QtestBlueprint>(
      options, report.arguments, proxy::qtest::encode(report.commands),
      report.notes);
}

std::vector<Options> parts_of_report(const Options& options,
                                     std::string_view text) {
  const std::size_t count = proxy::qtest::count_scripts(text);
  if (count < 2 || options.setting(qtest::kScript)) {
    return {options};
  }
  std::vector<Options> parts(count, options);
  for (std::size_t i = 0; i < count; ++i) {
    parts[i].set(qtest::kScript, std::to_string(i + 1));
  }
  return parts;
}

}  // namespace

target::Kind kind() {
  return {.name = qtest::kKind,
          .settings = qtest::kSettings,
          .built_ins = built_ins,
          .open_name = open_name,
          .open_document = open_document,
          .open_file = open_report,
          .is_report = proxy::qtest::looks_like_report,
          .parts_of_report = parts_of_report,
          .export_formats = {"qtest", "report", "c", "dump"},
          .inspect = virtio_dump::inspect,
          .add_commands = [](cli::CommandLine&) { add_queue_commands(); }};
}

}  // namespace ringside::virtio
