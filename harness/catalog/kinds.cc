#include "harness/catalog/kinds.h"

#include "harness/device/kind.h"
#include "harness/firmware/kind.h"
#include "harness/libvirt/kind.h"
#include "harness/pci/kind.h"
#include "harness/process/process_blueprint.h"
#include "harness/recording/recorded_blueprint.h"
#include "harness/vhost/kind.h"

namespace ringside::catalog {
namespace {

std::vector<target::Kind>& table() {
  static std::vector<target::Kind> all = {
      libvirt::kind(),
      device::kind(),
      pci::kind(),
      recording::kind(),
      process::kind(),
      vhost::kind(),
      // Last, since any file may be a raw image.
      firmware::kind(),
  };
  return all;
}

}  // namespace

const std::vector<target::Kind>& kinds() { return table(); }

void add_kind(target::Kind kind) {
  table().insert(table().begin(), std::move(kind));
}

bool takes_command(std::string_view name) {
  for (const target::Kind& kind : kinds()) {
    if (kind.takes_command) {
      for (const target::BuiltIn& built_in : kind.built_ins()) {
        if (built_in.name == name) {
          return true;
        }
      }
    }
  }
  return false;
}

}  // namespace ringside::catalog
