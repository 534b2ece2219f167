#include "proxy/virtio/device_file.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "proxy/error.h"
#include "proxy/text.h"
#include "proxy/virtio/variant.h"

namespace ringside::proxy::virtio {
namespace {

/// A file numbers its queues as if the block of them that can repeat came once.
struct QueueBlock {
  unsigned first = 0;
  unsigned size = 0;
  unsigned copies = 1;

  [[nodiscard]] std::vector<unsigned> spread(
      const std::vector<unsigned>& written) const {
    std::vector<unsigned> queues;
    for (const unsigned queue : written) {
      const bool later = queue >= first + size;
      const unsigned count = queue < first || later ? 1 : copies;
      for (unsigned copy = 0; copy < count; ++copy) {
        queues.push_back(queue + size * (later ? copies - 1 : copy));
      }
    }
    return queues;
  }
};

template <typename T>
std::vector<T> list_of(const YAML::Node& node, std::vector<T> otherwise = {}) {
  return node ? node.as<std::vector<T>>() : std::move(otherwise);
}

/// Lists within the list let requests share a header.
void add_fields(const YAML::Node& list, std::vector<Field>& fields) {
  for (const YAML::Node& node : list) {
    if (node.IsSequence()) {
      add_fields(node, fields);
    } else {
      Field field = parse_field(node.Scalar());
      field.offset = fields.empty() ? 0 : fields.back().end();
      fields.push_back(std::move(field));
    }
  }
}

/// A list of fields, or a map of `fields` and `lengths` or `tails`.
BufferShape parse_shape(const YAML::Node& body) {
  BufferShape shape;
  if (body.IsSequence() || body["fields"]) {
    add_fields(body.IsSequence() ? body : body["fields"], shape.fields);
  }
  shape.lengths = {shape.fields.empty() ? 0 : shape.fields.back().end()};
  if (body.IsMap()) {
    std::vector<std::uint32_t> sums =
        list_of<std::uint32_t>(body["tails"], {0});
    for (std::uint32_t& tail : sums) {
      tail += shape.lengths[0];
    }
    shape.lengths = list_of(body["lengths"], sums);
  }
  return shape;
}

Request parse_common(const std::string& name, const YAML::Node& node) {
  Request request{.name = name, .places = {0}, .values = {0}};
  if (node.IsMap()) {
    request.after = list_of<std::string>(node["after"]);
    request.weight = node["weight"].as<unsigned>(1);
    request.frame = node["frame"].as<bool>(false);
    request.values = list_of(node["values"], request.values);
  }
  return request;
}

/// A list of buffers, or a map with that list under `buffers`.
Request parse_chain(const std::string& name, const YAML::Node& node,
                    const std::vector<unsigned>& queues) {
  Request request = parse_common(name, node);
  request.places = queues;
  for (const YAML::Node& buffer : node.IsMap() ? node["buffers"] : node) {
    const bool writable = buffer["writable"].IsDefined();
    request.buffers.push_back(
        parse_shape(buffer[writable ? "writable" : "readable"]));
    request.buffers.back().writable = writable;
  }
  if (request.buffers.empty()) {
    throw UserError(name + " has no buffers");
  }
  return request;
}

Request parse_event(const std::string& name, const YAML::Node& node,
                    Device& device) {
  Request event = parse_common(name, node);
  event.kind = Request::Kind::kHost;
  event.buffers = {parse_shape(node)};
  event.places = list_of(node["indexes"], event.places);
  if (node["config"]) {
    event.kind = Request::Kind::kConfig;
    event.places = {node["config"].as<unsigned>()};
  } else if (node["clock"]) {
    event.kind = Request::Kind::kClock;
    event.values = list_of<std::uint32_t>(node["clock"]);
  } else if (node["monitor"]) {
    event.action = Host::Action::kMonitor;
    event.places = {static_cast<unsigned>(device.monitor.size())};
    device.monitor.push_back(list_of<std::string>(node["monitor"]));
  } else {
    const auto& names = Host::kActionNames;
    const auto* action =
        std::find(names.begin(), names.end(), node["action"].as<std::string>());
    if (action == names.end()) {
      throw UserError(name + " has an unknown action");
    }
    event.action = static_cast<Host::Action>(action - names.begin());
  }
  return event;
}

QueueBlock parse_block(const YAML::Node& node, const Variant& variant,
                       const std::string& model) {
  if (!node && variant.queues.value_or(1) != 1) {
    throw UserError(model + " has a fixed number of queues");
  }
  return !node ? QueueBlock{}
               : QueueBlock{
                     node["first"].as<unsigned>(), node["size"].as<unsigned>(),
                     variant.queues.value_or(node["usual"].as<unsigned>())};
}

void read_queues(const YAML::Node& root, const QueueBlock& block,
                 Device& device) {
  unsigned written = 0;
  for (const YAML::Node& group : root["queues"]) {
    const auto numbers = group["numbers"].as<std::vector<unsigned>>();
    for (const unsigned number : numbers) {
      written = std::max(written, number + 1);
    }
    for (const auto& entry : group["requests"]) {
      device.requests.push_back(parse_chain(entry.first.Scalar(), entry.second,
                                            block.spread(numbers)));
    }
  }
  device.queues = written + block.size * (block.copies - 1);
  if (device.requests.empty() || device.queues > layout::kMostQueues) {
    throw UserError(fmt::format("{} would have {} virtqueues; the limit is {}",
                                device.model, device.queues,
                                layout::kMostQueues));
  }
}

void read_machine(const YAML::Node& root, const Variant& variant,
                  unsigned copies, Device& device) {
  const auto transports = list_of<std::string>(root["transports"]);
  const std::string_view wanted =
      Transport::kKindNames[static_cast<std::size_t>(variant.transport)];
  if (std::count(transports.begin(), transports.end(), wanted) == 0) {
    throw UserError(fmt::format("{} has only these transports: {}",
                                device.model, fmt::join(transports, ", ")));
  }
  const std::string text = fmt::format(fmt::runtime(root["qemu"].Scalar()),
                                       fmt::arg("queues", copies));
  for (const std::string_view word : split_words(text)) {
    device.qemu_arguments.emplace_back(word);
  }
  variant.apply(device.qemu_arguments);
  device.transport = variant.transport;
  device.on_virt = variant.on_virt;
  device.coverage = list_of<std::string>(root["coverage"]);
  device.coverage.insert(device.coverage.end(),
                         {"hw/virtio/virtio.c", "hw/virtio/virtio-bus.c",
                          "hw/virtio/virtio-config-io.c"});
  if (variant.on_mmio()) {
    device.coverage.emplace_back("hw/virtio/virtio-mmio.c");
  } else {
    device.coverage.insert(device.coverage.end(),
                           {"hw/pci/msix.c", "hw/virtio/virtio-pci.c"});
  }
}

std::uint64_t bits_of(const YAML::Node& list) {
  std::uint64_t bits = 0;
  for (const unsigned bit : list_of<unsigned>(list)) {
    bits |= std::uint64_t{1} << bit;
  }
  return bits;
}

/// What steers the mutator, besides the requests.
void read_hints(const YAML::Node& root, Device& device) {
  for (const auto& entry : root["events"]) {
    device.events.push_back(
        parse_event(entry.first.Scalar(), entry.second, device));
  }
  device.first = root["first"].as<std::string>(device.first);
  for (const YAML::Node& bits : root["flips"]) {
    device.flips.push_back(bits_of(bits));
  }
}

}  // namespace

Device parse_device(std::string_view name, const std::string& text) {
  const Variant variant = Variant::parse(name);
  const YAML::Node root = YAML::Load(text);
  Device device{
      .name = std::string(name),
      .model = std::string(name.substr(0, name.find(','))),
      .summary = root["summary"].Scalar(),
      .queue_size = root["queue_size"].as<std::uint16_t>(),
      .config_size = root["config_size"].as<unsigned>(),
  };
  const QueueBlock block =
      parse_block(root["multiqueue"], variant, device.model);
  read_queues(root, block, device);
  if (root["qemu"]) {
    read_machine(root, variant, block.copies, device);
  }
  device.features = bits_of(root["features"]);
  for (const auto& status : root["statuses"]) {
    device.statuses[status.first.as<unsigned>()] = status.second.Scalar();
  }
  read_hints(root, device);
  return device;
}

void extend_device(Device& device, const std::string& text) {
  const YAML::Node root = YAML::Load(text);
  Device more{.model = device.model};
  read_queues(root, {}, more);
  std::erase_if(device.requests, [&](const Request& request) {
    return more.find_request(request.name) != nullptr;
  });
  device.requests.insert(device.requests.begin(), more.requests.begin(),
                         more.requests.end());
  read_hints(root, device);
}

}  // namespace ringside::proxy::virtio
