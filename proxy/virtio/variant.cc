#include "proxy/virtio/variant.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::proxy::virtio {
namespace {

constexpr std::size_t kLongestName = 1024;

/// These would move the device, or give it a backend or a file.
constexpr std::string_view kRefused[] = {
    "addr",     "audiodev", "bus",    "chardev", "cryptodev",
    "drive",    "driver",   "fsdev",  "help",    "id",
    "iothread", "memdev",   "netdev", "rng",     "romfile"};

bool is_plain(std::string_view word) {
  return !word.empty() && std::all_of(word.begin(), word.end(), [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_.:-").find(c) != std::string_view::npos;
  });
}

void read_property(std::string_view property, Variant& variant) {
  const auto fail = [&](const std::string& cause) {
    return UserError("the property " + excerpt(property) + ": " + cause);
  };
  const std::string_view key = property.substr(0, property.find('='));
  const std::string_view value =
      property.substr(std::min(key.size() + 1, property.size()));
  const auto& kinds = Transport::kKindNames;
  if (!is_plain(key) || !is_plain(value)) {
    throw fail("expected KEY=VALUE, of letters, digits and _.:-");
  }
  if (key == "queues") {
    const std::uint64_t count = parse_number(value).value_or(0);
    if (count == 0 || count > layout::kMostQueues) {
      throw fail(fmt::format("expected 1 to {}", layout::kMostQueues));
    }
    variant.queues = count;
  } else if (key == "transport") {
    const auto* kind = std::find(kinds.begin(), kinds.end(), value);
    if (kind == kinds.end()) {
      throw fail(fmt::format("expected one of {}", fmt::join(kinds, ", ")));
    }
    variant.transport = static_cast<Transport::Kind>(kind - kinds.begin());
  } else if (key == "machine") {
    if (value != "pc" && value != "virt") {
      throw fail("expected pc or virt");
    }
    variant.on_virt = value == "virt";
  } else if (std::count(std::begin(kRefused), std::end(kRefused), key) != 0 ||
             key.starts_with("ebpf") || key.starts_with("iothread")) {
    throw fail("a built-in device keeps its own place and backends");
  } else {
    variant.properties += fmt::format(",{}", property);
  }
}

}  // namespace

Variant Variant::parse(std::string_view name) {
  if (name.size() > kLongestName) {
    throw UserError(fmt::format(
        "a device with its properties takes at most {} bytes", kLongestName));
  }
  Variant variant;
  std::set<std::string_view> seen;
  for (std::size_t at = name.find(','); at != name.npos; at = name.find(',')) {
    name.remove_prefix(at + 1);
    const std::string_view property = name.substr(0, name.find(','));
    read_property(property, variant);
    if (!seen.insert(property.substr(0, property.find('='))).second) {
      throw UserError("the property " + excerpt(property) + ": given twice");
    }
  }
  if (variant.on_virt && variant.transport == Transport::Kind::kLegacy) {
    throw UserError("the legacy transport needs a PC's ports; try legacy-mmio");
  }
  return variant;
}

void Variant::apply(std::vector<std::string>& arguments) const {
  constexpr std::string_view kInSlot = "-pci,addr=4";
  for (std::string& argument : arguments) {
    const std::size_t at = argument.find(kInSlot);
    if (at == std::string::npos) {
      continue;
    }
    if (on_mmio()) {
      argument.replace(at, kInSlot.size(), "-device,bus=virtio-mmio-bus.0");
    } else if (transport == Transport::Kind::kLegacy) {
      argument += ",disable-modern=on,packed=off";
    }
    argument += properties;
  }
  if (transport == Transport::Kind::kMmio && !arguments.empty()) {
    arguments.insert(arguments.end(),
                     {"-global", "virtio-mmio.force-legacy=false"});
  }
}

}  // namespace ringside::proxy::virtio
