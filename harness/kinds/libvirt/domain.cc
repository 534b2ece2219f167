#include "harness/kinds/libvirt/domain.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/kinds/libvirt/element.h"
#include "proxy/error.h"
#include "proxy/qtest/properties.h"
#include "proxy/text.h"

namespace ringside::libvirt {
namespace {

using proxy::UserError;
using proxy::qtest::listed;

/// These configure the host's side, or are ports of another device.
constexpr std::string_view kNotDevices =
    "emulator graphics audio lease channel console hub";
/// Disks and inputs on these are reached through their controller.
constexpr std::string_view kControllerBuses = "sata scsi usb ide fdc nvme";

struct Excuse {
  /// An element's tag, or a controller's type.
  std::string_view sorts;
  std::string_view note;
};

constexpr Excuse kExcuses[] = {
    {"hostdev", "it is the host's own hardware"},
    {"pci", "bridges and root ports are not fuzzed"},
    {"shmem", "it maps memory that the host shares"},
    {"redirdev smartcard", "a client outside QEMU serves it"},
    {"*", "Ringside has no model of it"},
};

/// Libvirt adds `xml` if the domain has `user` but no `sort`. With no path,
/// `user` is an element's tag.
struct Implied {
  std::string_view sort;
  std::string_view user_path;
  std::string_view user;
  const char* xml;
};

constexpr Implied kImplied[] = {
    {"sata", "target/bus", "sata", "<controller type='sata'/>"},
    {"scsi", "target/bus", "scsi", "<controller type='scsi'/>"},
    {"ide", "target/bus", "ide", "<controller type='ide'/>"},
    {"virtio-serial", "target/type", "virtio",
     "<controller type='virtio-serial'/>"},
    {"fdc", "target/bus", "fdc", "<controller type='fdc'/>"},
    {"video", "", "graphics", "<video/>"},
    {"usb", "", "", "<controller type='usb'/>"},
    {"memballoon", "", "", "<memballoon model='virtio'/>"},
};

std::string sort_of(const Element& element) {
  if (element.tag() == "interface" && element.get("type") == "hostdev") {
    return "hostdev";
  }
  return element.tag() == "controller" ? element.get("type", "controller")
                                       : std::string(element.tag());
}

std::string model_of(const Element& element) {
  return element.get("model", element.get("model/type"));
}

void add_implied(pugi::xml_node devices, const Machine& machine) {
  const auto any = [&](auto test) {
    return std::any_of(machine.devices.begin(), machine.devices.end(), test);
  };
  for (const Implied& implied : kImplied) {
    const bool needed =
        implied.user.empty()
            ? !(machine.is_s390 && implied.sort == "usb")
            : any([&](const Element& e) {
                return (implied.user_path.empty()
                            ? std::string(e.tag())
                            : e.get(implied.user_path)) == implied.user;
              });
    if (needed &&
        !any([&](const Element& e) { return sort_of(e) == implied.sort; })) {
      devices.append_buffer(implied.xml, std::string_view(implied.xml).size());
    }
  }
}

std::vector<Device> devices_of(const Element& element, const Machine& machine) {
  const std::string sort = sort_of(element);
  const std::string model = model_of(element);
  if (listed(sort, kNotDevices) || model == "none" ||
      (listed(sort, "disk input") &&
       listed(element.get("target/bus", element.get("bus")),
              kControllerBuses))) {
    return {};
  }
  if (sort != "hostdev") {
    if (auto virtio = as_virtio(element, machine); !virtio.empty()) {
      return virtio;
    }
    if (const auto pci = as_pci(element, machine)) {
      return {*pci};
    }
  }
  const Excuse& excuse = *std::find_if(
      std::begin(kExcuses), std::end(kExcuses),
      [&](const Excuse& e) { return listed(sort, e.sorts) || e.sorts == "*"; });
  const std::string detail = model.empty() ? element.get("bus") : model;
  return {{.what = detail.empty() ? sort : fmt::format("{} {}", detail, sort),
           .note = std::string(excuse.note)}};
}

/// A disk goes by its name in the guest, and the rest by sort and number.
class Names {
 public:
  std::string next(const Element& element) {
    std::string name = element.tag() == "disk" ? element.get("target/dev") : "";
    std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
    std::string sort =
        sort_of(element) == "interface" ? "net" : sort_of(element);
    std::erase_if(
        sort, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; });
    name.resize(std::min(name.size(), kLongest));
    sort.resize(std::min(sort.size(), kLongest));
    while (name.empty() || !used_.insert(name).second) {
      name = sort + std::to_string(counts_[sort]++);
    }
    return name;
  }

 private:
  static constexpr std::size_t kLongest = 32;

  std::set<std::string> used_;
  std::map<std::string, unsigned> counts_;
};

pugi::xml_node load(pugi::xml_document& document, const std::string& xml) {
  const pugi::xml_parse_result result = document.load_buffer(
      xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) {
    throw UserError::at_line(line_at(xml, result.offset),
                             proxy::to_lower(result.description()));
  }
  // The files that libvirt keeps of running domains have one more level.
  const pugi::xml_node status = document.child("domstatus");
  const pugi::xml_node domain =
      (status.empty() ? document : status).child("domain");
  if (domain.empty() || !domain.next_sibling("domain").empty()) {
    throw UserError("expected one <domain> element");
  }
  return domain;
}

}  // namespace

bool looks_like_domain(std::string_view text) {
  return proxy::trim(text).starts_with('<') &&
         text.find("<domain") != std::string_view::npos;
}

Domain parse_domain(const std::string& xml) {
  pugi::xml_document document;
  pugi::xml_node node = load(document, xml);
  const Element root(node, xml);
  if (const std::string type = root.get("type", "qemu");
      !listed(type, "qemu kvm hvf test")) {
    throw UserError(fmt::format("a domain of type {} does not run on QEMU",
                                proxy::excerpt(type)));
  }
  const std::string board = root.get("os/type/machine", "pc");
  Machine machine{
      root.child("devices").children(), root.number("vcpu/").value_or(1),
      board.find("q35") != std::string::npos || board.starts_with("virt"),
      board.starts_with("s390") ||
          root.get("os/type/arch").starts_with("s390")};
  if (machine.devices.size() > kMaxDevices) {
    throw UserError(fmt::format("the limit is {} devices", kMaxDevices));
  }
  add_implied(root.child("devices") ? node.child("devices")
                                    : node.append_child("devices"),
              machine);
  machine.devices = root.child("devices").children();

  Domain domain{root.get("name/", "domain")};
  Names names;
  for (const Element& element : machine.devices) {
    std::vector<Device> found = devices_of(element, machine);
    const std::string name = found.empty() ? "" : names.next(element);
    for (Device& device : found) {
      device.name.insert(0, name);
      domain.devices.push_back(std::move(device));
    }
  }
  for (const Element& element : root.children()) {
    if (listed(element.tag(), "qemu:commandline qemu:override")) {
      domain.devices.push_back(
          {names.next(element), std::string(element.tag()), "", "",
           "it is not read; give its devices to pci --qemu-args"});
    }
  }
  return domain;
}

}  // namespace ringside::libvirt
