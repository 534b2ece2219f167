#include <fmt/core.h>

#include "proxy/error.h"
#include "proxy/qtest/devices.h"
#include "proxy/qtest/options.h"
#include "proxy/qtest/rewrites.h"
#include "proxy/text.h"

namespace ringside::proxy::qtest {
namespace {

constexpr std::string_view kHostDisk =
    "a disk here reads as zeros and keeps nothing";
constexpr std::string_view kHostNetwork = "packets here go nowhere";
constexpr std::string_view kHostStream =
    "it would reach a host file, socket or terminal";
constexpr std::string_view kHostAudio = "it would reach the host's audio";

/// The same for any backend: where the disk is attached and how it behaves.
constexpr std::string_view kDriveKeys =
    "id if index bus unit media readonly read-only werror rerror discard "
    "detect-zeroes copy-on-read cache node-name throttling.*";
constexpr std::string_view kBlockdevKeys =
    "node-name read-only auto-read-only discard detect-zeroes size";
constexpr std::string_view kNullKeys = "driver size read-zeroes latency-ns";

/// Whether a property that picks or tunes a disk's backend stays with null-co.
bool is_null_backend(const Property& property) {
  std::string_view key = property.key;
  if (key == "file") {
    return listed(property.value, "null-co:// null-aio://");
  }
  if (key.starts_with("file.")) {
    key.remove_prefix(std::string_view("file.").size());
  }
  if (key == "driver" || key == "format") {
    return listed(property.value, "raw null-co null-aio");
  }
  return listed(key, kNullKeys);
}

/// Leaves a disk that is already inert as it is. Otherwise keeps only `keys`.
bool strip_host_backend(Properties& disk, std::string_view keys) {
  Properties stripped = disk;
  for (const Property& property : stripped.keep_only(keys)) {
    if (!is_null_backend(property)) {
      disk = stripped;
      return true;
    }
  }
  return false;
}

/// A hub holds packets back until it has a second port, where a real backend
/// would take them. A port with no peer discards them.
Option sink(std::string_view hub) {
  return {"-netdev", fmt::format("hubport,id=sink{0},hubid={0}", hub)};
}

/// Connects `net` to a new hub, whose number is above any that people write.
Rewritten onto_new_hub(const std::string& flag, Properties net,
                       MachineFacts& facts) {
  constexpr unsigned kFirstHub = 100;
  const std::string hub = std::to_string(kFirstHub + facts.new_hubs++);
  net.set("type", "hubport");
  net.set("hubid", hub);
  return {{{flag, net.text()}, sink(hub)}, kHostNetwork};
}

void note_nic_model(const Properties& nic, MachineFacts& facts) {
  std::string model = nic.get("model").value_or("");
  if (model == "virtio") {
    model = "virtio-net-pci";
  }
  if (!model.empty() && device_kind(model) == DeviceKind::kUnknown) {
    throw UserError(fmt::format("{} is not a known NIC", excerpt(model)));
  }
  facts.nic_models.push_back(model);
}

/// Forces the implied key to `inert`, unless its value is in `harmless`.
Rewritten force_backend(const Option& option, std::string_view implied_key,
                        std::string_view harmless, std::string_view inert,
                        std::string_view keys, std::string_view reason) {
  Properties backend(option.value, implied_key);
  const bool replace = !listed(backend.require(implied_key), harmless);
  const bool cut =
      !backend.keep_only(fmt::format("{} {}", implied_key, keys)).empty();
  if (replace) {
    backend.set(implied_key, inert);
  }
  return {{{option.flag, backend.text()}}, replace || cut ? reason : ""};
}

struct ObjectRule {
  std::string_view types;
  /// The type that stands in for them. Empty if the machine can do without.
  std::string_view inert;
  std::string_view keys;
  std::string_view reason;
};

constexpr ObjectRule kObjectRules[] = {
    {"memory-backend-*", "memory-backend-ram", "id size",
     "memory here is private to QEMU"},
    {"rng-*", "rng-builtin", "id", "it would read a host file or socket"},
    {"cryptodev-*", "cryptodev-backend-builtin", "id queues",
     "it would reach the host's kernel or another process"},
    {"can-bus", "can-bus", "id", "only its id is used"},
    {"iothread thread-context", "", "", "devices here run on the main loop"},
    {"filter-* colo-compare can-host-*", "", "", kHostNetwork},
    {"secret* tls-* authz-* input-* pr-manager-* qtest", "", "",
     "it serves only backends on the host"},
};

}  // namespace

Rewritten rewrite_drive(const Option& option, MachineFacts& facts) {
  Properties drive(option.value, "");
  if (facts.on_pc && drive.get("if") == "sd" && drive.get("id")) {
    drive.set("if", "none");
    Rewritten rest = rewrite_drive({option.flag, drive.text()}, facts);
    rest.reason =
        "QEMU no longer lets a PC's SD card take a drive of that kind";
    return rest;
  }
  if (listed(drive.get("if").value_or(""), "pflash")) {
    return {{}, "it is a host file, and firmware never runs"};
  }
  const bool has_medium = !drive.get("file").value_or("").empty() ||
                          drive.get("file.driver") ||
                          drive.get("file.filename") || drive.get("driver");
  if (!strip_host_backend(drive, kDriveKeys)) {
    return {{{option.flag, drive.text()}}};
  }
  if (has_medium) {
    drive.set("file", "null-co://");
    drive.set("file.read-zeroes", "on");
    drive.set("format", "raw");
  }
  return {{{option.flag, drive.text()}}, kHostDisk};
}

Rewritten rewrite_disk_image(const Option& option, MachineFacts& facts) {
  const char index = static_cast<char>(option.flag.back() - 'a' + '0');
  const std::string place = option.flag == "-cdrom" ? "index=2,media=cdrom"
                            : option.flag == "-sd"  ? "if=sd"
                            : option.flag[1] == 'f'
                                ? fmt::format("if=floppy,index={}", index)
                                : fmt::format("index={},media=disk", index);
  return rewrite_drive({"-drive", place + ",file=image"}, facts);
}

Rewritten rewrite_blockdev(const Option& option, MachineFacts& /*facts*/) {
  Properties node(option.value, "driver");
  if (!strip_host_backend(node, kBlockdevKeys)) {
    return {{{option.flag, node.text()}}};
  }
  node.set("driver", "null-co");
  node.set("read-zeroes", "on");
  return {{{option.flag, node.text()}}, kHostDisk};
}

Rewritten rewrite_netdev(const Option& option, MachineFacts& facts) {
  facts.has_network_option = true;
  Properties net(option.value, "type");
  if (net.require("type") == "hubport") {
    return force_backend(option, "type", "hubport", "", "id hubid netdev",
                         kHostNetwork);
  }
  net.keep_only("id");
  return onto_new_hub(option.flag, net, facts);
}

Rewritten rewrite_nic(const Option& option, MachineFacts& facts) {
  facts.has_network_option = true;
  Properties nic(option.value, "type");
  if (nic.get("type") == "none") {
    return {{{option.flag, "none"}}};
  }
  note_nic_model(nic, facts);
  if (nic.get("type") == "hubport") {
    return force_backend(option, "type", "hubport", "", "id hubid model mac",
                         kHostNetwork);
  }
  nic.keep_only("id model mac");
  return onto_new_hub(option.flag, nic, facts);
}

Rewritten rewrite_net(const Option& option, MachineFacts& facts) {
  facts.has_network_option = true;
  const Properties net(option.value, "type");
  if (net.require("type") == "none") {
    return {{{option.flag, "none"}}};
  }
  if (net.get("type") == "nic") {
    note_nic_model(net, facts);
    return force_backend(option, "type", "nic", "",
                         "id name netdev model macaddr addr vectors",
                         kHostNetwork);
  }
  // Everything that -net makes is on hub 0.
  return {{{"-netdev",
            fmt::format("hubport,id=sink0-{},hubid=0", facts.new_hubs++)}},
          kHostNetwork};
}

Rewritten rewrite_chardev(const Option& option, MachineFacts& /*facts*/) {
  return force_backend(option, "backend",
                       "null ringbuf memory msmouse wctablet", "null", "id mux",
                       kHostStream);
}

Rewritten rewrite_port(const Option& option, MachineFacts& /*facts*/) {
  constexpr std::string_view kReference = "chardev:";
  if (listed(option.value, "none null")) {
    return {{option}};
  }
  if (option.value.starts_with(kReference)) {
    const Properties id(option.value.substr(kReference.size()), "id");
    return {{{option.flag, fmt::format("{}{}", kReference, id.text())}}};
  }
  return {{{option.flag, "null"}}, kHostStream};
}

Rewritten rewrite_audiodev(const Option& option, MachineFacts& /*facts*/) {
  return force_backend(option, "driver", "none", "none", "id", kHostAudio);
}

Rewritten rewrite_audio(const Option& option, MachineFacts& facts) {
  facts.has_default_audio |= !Properties(option.value, "driver").get("model");
  return force_backend(option, "driver", "none", "none", "id model",
                       kHostAudio);
}

Rewritten rewrite_fsdev(const Option& option, MachineFacts& /*facts*/) {
  return force_backend(option, "fsdriver", "synth", "synth", "id",
                       "it would share a host folder");
}

Rewritten rewrite_object(const Option& option, MachineFacts& facts) {
  const Properties object(option.value, "qom-type");
  const std::string type = object.require("qom-type");
  for (const ObjectRule& rule : kObjectRules) {
    if (!listed(type, rule.types)) {
      continue;
    }
    if (rule.inert.empty()) {
      return {{}, rule.reason};
    }
    if (listed("size", rule.keys)) {
      facts.backend_ram += parse_size(object.require("size"), 1);
      if (facts.backend_ram > kMaxRamSize) {
        throw UserError("the limit for all memory backends together is 4 GiB");
      }
    }
    return force_backend(option, "qom-type", rule.inert, rule.inert, rule.keys,
                         rule.reason);
  }
  throw UserError(
      fmt::format("{} is not known to stay inside QEMU", excerpt(type)));
}

}  // namespace ringside::proxy::qtest
