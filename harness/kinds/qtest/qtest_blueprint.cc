#include "harness/kinds/qtest/qtest_blueprint.h"

#include "harness/kinds/qtest/export.h"
#include "harness/kinds/qtest/qtest_debuggee.h"
#include "harness/qemu/added_devices.h"
#include "proxy/formats.h"
#include "proxy/qtest/binary.h"
#include "proxy/qtest/export.h"
#include "proxy/qtest/machines.h"
#include "proxy/qtest/options.h"

namespace ringside::qtest {

namespace qtest = proxy::qtest;

QtestBlueprint::QtestBlueprint(const target::Options& options,
                               const std::vector<std::string>& arguments,
                               std::optional<proxy::Bytes> commands,
                               std::vector<std::string> notes)
    : DeviceBlueprint(
          options, {kKind, kSettings, options, nullptr}, proxy::kQtestFormat,
          qtest::platform_for(arguments, qtest::Need::kToRun,
                              qemu::added_devices(options.build.qemu_name())),
          {}),
      commands_(std::move(commands)) {
  qtest::InertOptions inert = qtest::make_inert(
      arguments, qemu::added_devices(this->options().build.qemu_name()));
  arguments_ = std::move(inert.arguments);
  values_.set(kQemu, arguments_);
  values_.set(kScript, {});
  notes_ = std::move(notes);
  notes_.insert(notes_.end(), inert.notes.begin(), inert.notes.end());
}

std::unique_ptr<target::Target> QtestBlueprint::start(
    const target::Purpose& /*purpose*/) const {
  return std::make_unique<QtestTarget>(platform_, arguments_, flavour());
}

std::unique_ptr<debug::Debuggee> QtestBlueprint::start_debuggee(
    const target::Input& input) const {
  return std::make_unique<QtestDebuggee>(
      new QtestTarget(platform_, arguments_, flavour()), input.bytes);
}

target::Export QtestBlueprint::export_input(const std::string& format,
                                            const target::Input& input) const {
  return export_reproducer(*this, {platform_, arguments_}, format, input);
}

std::vector<target::Input> QtestBlueprint::start_inputs() const {
  return commands_ ? std::vector<target::Input>{{*commands_}}
                   : std::vector<target::Input>();
}

target::Input QtestBlueprint::load_input(const support::Path& file) const {
  return commands_ && file == options().target
             ? target::Input{*commands_}
             : DeviceBlueprint::load_input(file);
}

void QtestBlueprint::save_minimal(const target::Input& input,
                                  const support::Path& file) const {
  support::write_file(
      file, qtest::to_shell_script(arguments_, qtest::decode(input.bytes),
                                   "A minimised reproducer"));
}

}  // namespace ringside::qtest
