#include "harness/kinds/pci/pci_blueprint.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/pci/pci_debuggee.h"
#include "harness/kinds/pci/stock_machine.h"
#include "harness/qemu/added_devices.h"
#include "proxy/error.h"
#include "proxy/pci/format.h"
#include "proxy/qtest/devices.h"
#include "proxy/qtest/machines.h"
#include "proxy/qtest/options.h"
#include "proxy/text.h"

namespace ringside::pci {
namespace {

using Words = std::vector<std::string>;

/// Little RAM keeps stray DMA from dirtying many pages.
constexpr const char* kRam = "2M";

Words drivers_in(const Words& words) {
  Words drivers;
  for (const std::string& value :
       proxy::qtest::values_after(words, "-device")) {
    drivers.push_back(
        proxy::qtest::Properties(value, "driver").require("driver"));
  }
  return drivers;
}

const proxy::Platform& platform_of(const target::Options& options,
                                   const target::Values& values) {
  return proxy::qtest::platform_for(
      values.list(kQemu),
      values.list(kRegions).empty() ? proxy::qtest::Need::kToFuzz
                                    : proxy::qtest::Need::kToFuzzAnything,
      qemu::added_devices(values.applied_to(options).build.qemu_name()));
}

Words with_defaults(const proxy::Platform& platform, const Words& given) {
  Words words;
  if (proxy::qtest::machine_in(given).empty()) {
    const bool has_disks = std::ranges::any_of(
        drivers_in(given), [](auto& name) { return name.starts_with("ide-"); });
    words = {"-machine", fmt::format("{},{}{}", platform.machine, platform.lean,
                                     has_disks ? "" : ",sata=off")};
  }
  if (std::count(given.begin(), given.end(), "-nodefaults") == 0) {
    words.emplace_back("-nodefaults");
  }
  // Most of Arm's boards have only one size of RAM.
  if (proxy::qtest::values_after(given, "-m").empty() && platform.has_pci()) {
    words.insert(words.end(), {"-m", kRam});
  }
  if (!platform.is_pc() &&
      proxy::qtest::values_after(given, "-audio").empty()) {
    words.insert(words.end(), {"-audio", "none"});
  }
  // So that a plain QEMU draws the same numbers, such as an SD card's address.
  if (proxy::qtest::values_after(given, "-seed").empty()) {
    words.insert(words.end(), {"-seed", "1"});
  }
  words.insert(words.end(), given.begin(), given.end());
  if (&platform == &proxy::kVirt &&
      std::ranges::count(given, platform.machine) == 0) {
    words.insert(words.end(), {"-machine", std::string(platform.machine)});
  }
  return words;
}

void check_known(const Words& words, const std::string& added,
                 const std::string& build) {
  for (const std::string& name : drivers_in(words)) {
    if (proxy::qtest::device_kind(name, added) ==
            proxy::qtest::DeviceKind::kUnknown &&
        !name.starts_with("qxl")) {
      throw proxy::UserError(fmt::format(
          "{} is not known to stay inside QEMU; if you trust that it does, {}",
          proxy::excerpt(name), qemu::how_to_add(name, build)));
    }
  }
}

}  // namespace

PciBlueprint::PciBlueprint(const target::Options& options,
                           const target::Values& values)
    : DeviceBlueprint(options, values, proxy::pci::kFormatName,
                      platform_of(options, values), values.list(kCoverage)),
      is_built_in_(values.find(kSummary) != nullptr) {
  const std::string build = this->options().build.qemu_name();
  const std::string added = qemu::added_devices(build);
  check_known(values.list(kQemu), added, build);
  proxy::qtest::InertOptions inert = proxy::qtest::make_inert(
      with_defaults(platform_, values.list(kQemu)), added);
  values_.set(kQemu, inert.arguments);
  values_.set(kSummary, {});
  notes_ = std::move(inert.notes);
}

std::string PciBlueprint::name() const {
  Words candidates = drivers_in(values_.list(kQemu));
  std::erase_if(candidates, [](const std::string& driver) {
    return proxy::qtest::listed(
        driver, "pci-bridge* pcie-* ioh3420 x3130* xio3130* pxb*");
  });
  std::ranges::copy(values_.list(kRegions), std::back_inserter(candidates));
  std::string name = values_.text(kName);
  if (name == kName.fallback && !candidates.empty()) {
    name = candidates.front();
    // It becomes the name of a folder.
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; },
        '-');
  }
  return name;
}

std::unique_ptr<PciTarget> PciBlueprint::start_target() const {
  return std::make_unique<PciTarget>(platform_, flavour(), values_.list(kQemu),
                                     values_.list(kRegions), coverage_);
}

std::unique_ptr<target::Target> PciBlueprint::start(
    const target::Purpose& /*purpose*/) const {
  return start_target();
}

std::unique_ptr<debug::Debuggee> PciBlueprint::start_debuggee(
    const target::Input& input) const {
  return std::make_unique<PciDebuggee>(start_target().release(), input.bytes);
}

target::Export PciBlueprint::export_input(const std::string& format,
                                          const target::Input& input) const {
  return ringside::qtest::export_reproducer(
      *this, stock_machine(platform_, values_.list(kQemu)), format, input);
}

}  // namespace ringside::pci
