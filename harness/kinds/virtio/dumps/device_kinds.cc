#include "harness/kinds/virtio/dumps/device_kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "proxy/text.h"
#include "proxy/vhost/device_types.h"

namespace ringside::virtio_dump {
namespace {

/// Virtio 1.3, chapter 5.
struct QueuesOfType {
  unsigned type = 0;
  /// The block of queues that a device may have many of.
  unsigned first = 0;
  unsigned repeated = 0;
  /// By queue. A header says what to do, and holds none of the guest's data.
  std::array<std::uint8_t, 4> headers{};
};

constexpr QueuesOfType kQueuesOfTypes[] = {
    {1, 0, 2, {0, 10, 2}},     // net
    {2, 0, 1, {16}},           // blk
    {3, 0, 0, {0, 0, 0, 8}},   // serial
    {8, 2, 1, {24, 0, 51}},    // scsi
    {9, 0, 0, {7}},            // 9p
    {16, 0, 0, {24, 24}},      // gpu
    {19, 0, 0, {0, 44}},       // vsock
    {20, 0, 0, {24, 16}},      // crypto
    {23, 0, 0, {4}},           // iommu
    {24, 0, 0, {24}},          // mem
    {25, 0, 0, {8, 0, 4, 4}},  // sound
    {26, 1, 1, {40, 40}},      // fs
};

QueuesOfType queues_of(unsigned type) {
  const auto* found =
      std::ranges::find(kQueuesOfTypes, type, &QueuesOfType::type);
  return found != std::end(kQueuesOfTypes) ? *found : QueuesOfType{};
}

/// How many blocks a device with so many queues has. Those that are left over
/// follow the blocks, as a network card's control queue does.
unsigned copies_among(const QueuesOfType& of, unsigned queues) {
  return std::max((queues - std::min(queues, of.first)) / of.repeated, 1U);
}

/// QEMU's device has every role, which a backend may not.
const wire::Device* grammar_of(unsigned type) {
  static const std::map<unsigned, wire::Device> kGrammars = [] {
    std::map<unsigned, wire::Device> all;
    for (const auto& each : proxy::vhost::device_types()) {
      const wire::Device* own = wire::find_device(name_of_type(each.id));
      all[each.id] =
          own != nullptr ? *own : proxy::vhost::grammar_for(each, each.queues);
    }
    return all;
  }();
  const auto found = kGrammars.find(type);
  return found != kGrammars.end() ? &found->second : nullptr;
}

const wire::Request* request_of(const Role& role, const proxy::Bytes& header) {
  const wire::Device* grammar = grammar_of(role.type);
  const auto number =
      grammar != nullptr ? role.number_among(grammar->queues) : std::nullopt;
  return number ? grammar->request_of(
                      wire::Chain{.queue = static_cast<std::uint8_t>(*number),
                                  .buffers = {{.data = header}}})
                : nullptr;
}

/// Whether a chain has a role's header in a buffer of its own, and ends as that
/// request does.
bool fits(const Memory& memory, const Role& role, const PendingChain& chain) {
  const auto first = std::ranges::find_if(chain.descriptors, [](auto& d) {
    return (d.flags & wire::kIndirect) == 0;
  });
  if (first == chain.descriptors.end() || role.header_size() == 0 ||
      first->length != role.header_size()) {
    return false;
  }
  const wire::Request* request =
      request_of(role, readable_bytes(memory, chain, role.header_size()));
  return request != nullptr &&
         std::ranges::any_of(request->buffers, [&](auto& shape) {
           return shape.writable && shape.lengths.size() == 1 &&
                  std::ranges::count(chain.descriptors, shape.lengths[0],
                                     &DescriptorReport::length) != 0;
         });
}

std::optional<Role> guess_role(const Memory& memory,
                               const PendingChain& chain) {
  for (const QueuesOfType& each : kQueuesOfTypes) {
    for (unsigned queue = 0; queue < each.headers.size(); ++queue) {
      if (const Role role{each.type, queue}; fits(memory, role, chain)) {
        return role;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::size_t Role::header_size() const {
  const auto headers = queues_of(type).headers;
  return queue < headers.size() ? headers[queue] : 0;
}

std::optional<unsigned> Role::number_among(unsigned queues) const {
  const QueuesOfType of = queues_of(type);
  unsigned number = queue;
  if (of.repeated != 0 && queue >= of.first) {
    const unsigned copies = copies_among(of, queues);
    number += of.repeated *
              (queue < of.first + of.repeated ? copy % copies : copies - 1);
  }
  return number < queues ? std::optional(number) : std::nullopt;
}

std::optional<Role> role_of(const Memory& memory, const DumpedDevice& device,
                            const Virtqueue& queue,
                            const std::vector<PendingChain>& chains) {
  if (device.type == 0 || !queue.number) {
    for (const PendingChain& chain : chains) {
      if (const auto role = guess_role(memory, chain)) {
        return role;
      }
    }
    return std::nullopt;
  }
  const QueuesOfType of = queues_of(device.type);
  const unsigned number = *queue.number;
  if (of.repeated == 0 || number < of.first) {
    return Role{device.type, number};
  }
  const unsigned copies =
      copies_among(of, std::ranges::max(device.queues, {}, &Virtqueue::number)
                               .number.value_or(0) +
                           1);
  const unsigned copy = std::min((number - of.first) / of.repeated, copies - 1);
  return Role{device.type, number - copy * of.repeated, copy};
}

Role usual_role(unsigned type, bool waits_for_data) {
  const auto headers = queues_of(type).headers;
  const auto* found = waits_for_data ? std::ranges::min_element(headers)
                                     : std::ranges::max_element(headers);
  return {type, static_cast<unsigned>(found - headers.begin())};
}

unsigned type_named(std::string_view name) {
  name = name.substr(0, name.find(','));
  for (const auto& type : proxy::vhost::device_types()) {
    // Some are called "vhost-user-fs" or the like.
    if (name.substr(name.rfind('-') + 1) == type.name) {
      return type.id;
    }
  }
  return 0;
}

std::string name_of_type(unsigned type) {
  for (const auto& each : proxy::vhost::device_types()) {
    if (each.id == type) {
      return fmt::format("virtio-{}", each.name);
    }
  }
  return type == 0 ? "an unknown device" : fmt::format("virtio type {}", type);
}

proxy::Bytes readable_bytes(const Memory& memory, const PendingChain& chain,
                            std::size_t most) {
  proxy::Bytes bytes;
  for (const DescriptorReport& d : chain.descriptors) {
    if ((d.flags & (wire::kWrite | wire::kIndirect)) == 0) {
      const std::size_t size =
          std::min<std::size_t>(d.length, most - bytes.size());
      bytes.resize(bytes.size() + size);
      memory.read(d.address, std::span(bytes).last(size));
    }
  }
  return bytes;
}

std::string describe_request(const Memory& memory, const Role& role,
                             const PendingChain& chain) {
  const proxy::Bytes header = readable_bytes(memory, chain, role.header_size());
  if (header.empty()) {
    return "";
  }
  const wire::Request* request = request_of(role, header);
  if (request == nullptr) {
    return "unknown request: " + proxy::to_hex(header);
  }
  std::string text = request->name + ':';
  for (const wire::Field& field : request->buffers[0].fields) {
    if (field.end() <= header.size()) {
      const auto word = std::span(header).subspan(field.offset, field.size);
      text += fmt::format(" {}={}", field.name,
                          field.type == wire::Field::Type::kBytes
                              ? proxy::to_hex(word)
                              : std::to_string(field.load(word)));
    }
  }
  return text;
}

}  // namespace ringside::virtio_dump
