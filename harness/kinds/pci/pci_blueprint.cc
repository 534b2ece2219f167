#include "harness/kinds/pci/pci_blueprint.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/pci/pci_debuggee.h"
#include "harness/kinds/qtest/export.h"
#include "harness/qemu/added_devices.h"
#include "proxy/error.h"
#include "proxy/pci/format.h"
#include "proxy/qtest/devices.h"
#include "proxy/qtest/options.h"
#include "proxy/text.h"

namespace ringside::pci {
namespace {

namespace qtest = proxy::qtest;
using Words = std::vector<std::string>;

/// Little RAM keeps stray DMA from dirtying many pages.
constexpr const char* kRam = "2M";

Words values_of(const Words& words, std::string_view flags) {
  Words values;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (qtest::listed(words[i - 1], flags)) {
      values.push_back(words[i]);
    }
  }
  return values;
}

bool any_has(const Words& values, const char* implied_key,
             std::string_view list) {
  return std::any_of(values.begin(), values.end(), [&](const std::string& v) {
    const auto found = qtest::Properties(v, implied_key).get(implied_key);
    return found && qtest::listed(*found, list);
  });
}

Words with_defaults(const proxy::Platform& platform, const Words& given) {
  Words words;
  if (!any_has(values_of(given, "-machine --machine -M"), "type", "*")) {
    const bool has_disks =
        any_has(values_of(given, "-device --device"), "driver", "ide-*");
    words = {"-machine", fmt::format("{},{}{}", platform.machine, platform.lean,
                                     has_disks ? "" : ",sata=off")};
  }
  if (std::count(given.begin(), given.end(), "-nodefaults") == 0) {
    words.emplace_back("-nodefaults");
  }
  if (values_of(given, "-m --m").empty()) {
    words.insert(words.end(), {"-m", kRam});
  }
  // So that a plain QEMU draws the same numbers, such as an SD card's address.
  if (values_of(given, "-seed --seed").empty()) {
    words.insert(words.end(), {"-seed", "1"});
  }
  words.insert(words.end(), given.begin(), given.end());
  return words;
}

void check_known(const Words& words, const std::string& added,
                 const std::string& build) {
  for (const std::string& value : values_of(words, "-device --device")) {
    const auto name = qtest::Properties(value, "driver").require("driver");
    if (qtest::device_kind(name, added) == qtest::DeviceKind::kUnknown) {
      throw proxy::UserError(fmt::format(
          "{} is not known to stay inside QEMU; if you trust that it does, {}",
          proxy::excerpt(name), qemu::how_to_add(name, build)));
    }
  }
}

}  // namespace

PciBlueprint::PciBlueprint(const target::Options& options,
                           const target::Values& values)
    : DeviceBlueprint(options, values, proxy::pci::kFormatName, proxy::kQ35,
                      values.list(kCoverage)),
      is_built_in_(values.find(kSummary) != nullptr) {
  const std::string build = this->options().build.qemu_name();
  const std::string added = qemu::added_devices(build);
  check_known(values.list(kQemu), added, build);
  qtest::InertOptions inert =
      qtest::make_inert(with_defaults(platform_, values.list(kQemu)), added);
  values_.set(kQemu, inert.arguments);
  values_.set(kSummary, {});
  notes_ = std::move(inert.notes);
}

std::unique_ptr<target::Target> PciBlueprint::start(
    const target::Purpose& /*purpose*/) const {
  return std::make_unique<PciTarget>(platform_, flavour(), values_.list(kQemu),
                                     coverage_);
}

std::unique_ptr<debug::Debuggee> PciBlueprint::start_debuggee(
    const target::Input& input) const {
  return std::make_unique<PciDebuggee>(
      new PciTarget(platform_, flavour(), values_.list(kQemu), coverage_),
      input.bytes);
}

target::Export PciBlueprint::export_input(const std::string& format,
                                          const target::Input& input) const {
  return ringside::qtest::export_reproducer(
      *this, {platform_, values_.list(kQemu)}, format, input);
}

}  // namespace ringside::pci
