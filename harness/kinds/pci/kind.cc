#include "harness/kinds/pci/kind.h"
#include <algorithm>
#include "harness/kinds/pci/pci_blueprint.h"
#include "proxy/embedded_file.h"

namespace ringside::pci {
namespace {

using target::Blueprint;
using target::Options;
using target::TargetFile;
using target::Values;

constexpr const char* kKind = "pci";
constexpr target::Setting kSettings[] = {kName,
                                         kSummary,
                                         kQemu,
                                         kRegions,
                                         kCoverage,
                                         target::kKnownBugs,
                                         target::kPlantedBugs,
                                         target::kSanitize,
                                         target::kQemuBuild};

constexpr proxy::EmbeddedFile kFiles[] = {
#include "harness/kinds/pci/devices/devices.inc"
};

Values values_of(const proxy::EmbeddedFile& device, const Options& options) {
  const TargetFile file = TargetFile::of(device.name, device.text);
  Values values(kKind, kSettings, options, &file);
  values.set(kName, {device.name});
  return values;
}

std::vector<target::BuiltIn> built_ins() {
  std::vector<target::BuiltIn> all;
  for (const proxy::EmbeddedFile& device : kFiles) {
    all.push_back({device.name, values_of(device, {}).text(kSummary), true});
  }
  all.push_back(
      {kKind,
       "Any device with registers, given by --qemu-args \"-device ...\""});
  return all;
}

std::unique_ptr<Blueprint> open_name(const Options& options) {
  for (const proxy::EmbeddedFile& device : kFiles) {
    if (device.name == options.target) {
      return std::make_unique<PciBlueprint>(options,
                                            values_of(device, options));
    }
  }
  if (options.target != kKind) {
    return nullptr;
  }
  const Values values(kKind, kSettings, options, nullptr);
  if (values.find(kQemu) == nullptr) {
    throw proxy::UserError(
        "pci needs a device, as in --qemu-args \"-device e1000\"");
  }
  return std::make_unique<PciBlueprint>(options, values);
}

std::unique_ptr<Blueprint> open_document(const Options& options,
                                         const TargetFile& file) {
  Options flags = options;
  // A campaign's folder has its own arguments, with these in them.
  if (file.path != options.target) {
    flags.set(kQemu, std::nullopt);
    flags.set(kRegions, std::nullopt);
  }
  const Values values(kKind, kSettings, flags, &file);
  // It becomes the name of a folder.
  if (const std::string name = values.text(kName);
      name.empty() || name.size() > 64 ||
      !std::ranges::all_of(name, [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '-' || c == '_';
      })) {
    values.find(kName)->fail(
        "name must be 1 to 64 letters, digits, '-' and '_'");
  }
  if (values.find(kQemu) == nullptr) {
    throw proxy::UserError("'qemu' is missing");
  }
  return std::make_unique<PciBlueprint>(flags, values);
}

}  // namespace

target::Kind kind() {
  return {.name = kKind,
          .settings = kSettings,
          .built_ins = built_ins,
          .open_name = open_name,
          .open_document = open_document};
}

}  // namespace ringside::pci
