#include <fmt/core.h>

#include <cctype>
#include <charconv>

#include "proxy/error.h"
#include "proxy/qtest/devices.h"
#include "proxy/qtest/machines.h"
#include "proxy/qtest/options.h"
#include "proxy/qtest/rewrites.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

constexpr std::string_view kMachineKeys =
    "type acpi usb vmport smm sata smbus hpet i8042 pic pit rtc pcie ioapic2 "
    "isa-serial graphics nvdimm hmat fd-bootchk memory-backend mem-merge "
    "dump-guest-core max-ram-below-4g default-bus-bypass-iommu "
    "default_bus_bypass_iommu smbios-entry-point-type pcspk-audiodev "
    "x-option-roms x-south-bridge suppress-vmdesc gic-version highmem* "
    "virtualization secure its iommu ras canbus* audiodev fmc-model spi-model";
/// These matter only to a CPU that runs.
constexpr std::string_view kUnusedMachineKeys =
    "accel kernel-irqchip kernel_irqchip kvm-shadow-mem firmware kernel initrd "
    "append shim dtb dumpdtb pflash0 pflash1";

UserError not_harmless(std::string_view what) {
  return UserError(
      fmt::format("{} is not known to stay inside QEMU", excerpt(what)));
}

UserError no_spice() {
  return UserError(
      "QXL needs SPICE's threads, which Ringside's QEMU cannot have; build a "
      "plain QEMU with --enable-spice to run this");
}

DeviceKind known_kind(std::string_view driver, const MachineFacts& facts) {
  if (listed(driver, "qxl qxl-vga")) {
    throw no_spice();
  }
  const DeviceKind kind = device_kind(driver, facts.added_devices);
  if (kind == DeviceKind::kUnknown) {
    throw not_harmless(driver);
  }
  return kind;
}

/// False if the property is one to drop.
bool keeps(const Property& property) {
  const Verdict verdict = judge_property(property);
  if (verdict == Verdict::kRefuse) {
    throw not_harmless(property.key + '=' + property.value);
  }
  return verdict == Verdict::kKeep;
}

/// For -global and -set, whose value is all that follows the `=`.
Rewritten assignment(const Option& option, const std::string& owner,
                     const Property& property) {
  if (property.key == "driver") {
    throw UserError("it changes which device is created");
  }
  if (!keeps(property)) {
    return {{}, "it names a host file or thread"};
  }
  Properties checked("", "");
  checked.set(owner + '.' + property.key, property.value);
  if (property.value.find(',') != std::string::npos) {
    throw UserError("its value has a comma");
  }
  return {{{option.flag, checked.text()}}};
}

/// Takes the text up to `separator`.
std::string take_until(std::string_view& text, char separator) {
  const std::size_t end = text.find(separator);
  if (end == std::string_view::npos) {
    throw UserError(fmt::format("a '{}' is missing", separator));
  }
  std::string taken(text.substr(0, end));
  text.remove_prefix(end + 1);
  return taken;
}

}  // namespace

std::uint64_t parse_size(std::string_view text, std::uint64_t unit) {
  constexpr std::string_view kUnits = "BKMGTPE";
  double count = -1;
  std::string_view suffix;
  if (const auto whole = parse_number(text)) {
    count = static_cast<double>(*whole);
  } else {
    const char* end = text.data() + text.size();
    suffix = {
        std::from_chars(text.data(), end, count, std::chars_format::fixed).ptr,
        end};
  }
  const std::size_t power =
      suffix.size() == 1
          ? kUnits.find(std::toupper(static_cast<unsigned char>(suffix[0])))
          : std::string_view::npos;
  if (!(count >= 0) || (!suffix.empty() && power == std::string_view::npos)) {
    throw UserError(fmt::format("{} is not a size", excerpt(text)));
  }
  count *= static_cast<double>(suffix.empty() ? unit : 1ULL << 10 * power);
  if (count > static_cast<double>(kMaxRamSize)) {
    throw UserError("the limit for RAM is 4 GiB");
  }
  return static_cast<std::uint64_t>(count);
}

Rewritten rewrite_machine(const Option& option, MachineFacts& facts) {
  Properties machine(option.value, "type");
  if (const auto type = machine.get("type")) {
    if (!is_pc(*type) && !is_arm_board(*type)) {
      throw UserError(fmt::format(
          "{} is neither an x86 PC nor one of the Arm boards that are built",
          excerpt(*type)));
    }
    // A board's own sound device takes the default backend.
    facts.needs_default_audio |= is_arm_board(*type);
    facts.machine = *type;
  }
  Rewritten result;
  for (const Property& other : machine.keep_only(kMachineKeys)) {
    if (!listed(other.key, kUnusedMachineKeys)) {
      throw not_harmless(other.key);
    }
    if (other != Property{"accel", "qtest"}) {
      result.reason =
          "no CPU runs under qtest, so it needs no accelerator or files";
    }
  }
  if (!machine.items().empty()) {
    result.options = {{"-machine", machine.text()}};
  }
  return result;
}

Rewritten rewrite_memory(const Option& option, MachineFacts& /*facts*/) {
  Properties memory(option.value, "size");
  for (const Property& other : memory.keep_only("size slots maxmem")) {
    throw not_harmless(other.key);
  }
  parse_size(memory.require("size"), 1U << 20);
  return {{{option.flag, memory.text()}}};
}

Rewritten rewrite_cpu(const Option& option, MachineFacts& /*facts*/) {
  if (option.value == "host" || option.value.starts_with("host,")) {
    return {{}, "the host's CPU model needs KVM"};
  }
  return {{option}};
}

Rewritten rewrite_device(const Option& option, MachineFacts& facts) {
  Properties device(option.value, "driver");
  const DeviceKind kind = known_kind(device.require("driver"), facts);
  Rewritten result;
  for (const Property& property : std::vector(device.items())) {
    if (!keeps(property)) {
      device.erase(property.key);
      result.reason = "it names a host file or thread";
    }
  }
  if (kind == DeviceKind::kNic && !device.get("romfile")) {
    device.set("romfile", "");
    if (result.reason.empty()) {
      result.reason = "its option ROM is a host file, and never runs";
    }
  }
  facts.needs_default_audio |=
      kind == DeviceKind::kSound && !device.get("audiodev");
  result.options = {{option.flag, device.text()}};
  return result;
}

Rewritten rewrite_global(const Option& option, MachineFacts& facts) {
  std::string_view text = option.value;
  std::string driver;
  Property property;
  if (text.find('.') < text.find('=')) {
    driver = take_until(text, '.');
    property = {take_until(text, '='), std::string(text)};
  } else {
    const Properties global(text, "");
    driver = global.require("driver");
    property = {global.require("property"), global.get("value").value_or("")};
  }
  if (driver == "cfi.pflash01" || driver.starts_with("kvm-")) {
    return {{}, "no CPU runs under qtest, so it has no effect"};
  }
  // A dot in the name would move the split between driver and property.
  if (driver.find('.') != std::string::npos) {
    throw not_harmless(driver);
  }
  known_kind(driver, facts);
  return assignment(option, driver, property);
}

Rewritten rewrite_set(const Option& option, MachineFacts& /*facts*/) {
  std::string_view text = option.value;
  if (take_until(text, '.') != "device") {
    throw UserError("only a device's properties may be set this way");
  }
  const std::string id = take_until(text, '.');
  return assignment(option, "device." + id,
                    {take_until(text, '='), std::string(text)});
}

Rewritten rewrite_vga(const Option& option, MachineFacts& /*facts*/) {
  if (option.value == "qxl") {
    throw no_spice();
  }
  return {{option}};
}

Rewritten rewrite_usbdevice(const Option& option, MachineFacts& /*facts*/) {
  if (!listed(option.value, "mouse tablet keyboard wacom-tablet ccid")) {
    throw not_harmless(option.value);
  }
  return {{option}};
}

Rewritten rewrite_old_switch(const Option& option, MachineFacts& /*facts*/) {
  constexpr std::string_view kPrefix = "-no-";
  return {{{"-machine", option.flag.substr(kPrefix.size()) + "=off"}},
          "QEMU now spells it so"};
}

}  // namespace ringside::proxy::qtest
