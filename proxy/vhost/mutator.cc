#include "proxy/vhost/mutator.h"

#include <algorithm>

#include "proxy/virtio/layout.h"
#include "proxy/virtio/mutator.h"
#include "proxy/virtio/wire.h"

namespace ringside::proxy::vhost {
namespace {

namespace layout = virtio::layout;

constexpr std::size_t kMostMessagesGrown = 12;
constexpr std::size_t kCostGrown = 24;

/// As a front end in good order would send it.
Message usual_message(const virtio::Device& device, Random& random) {
  const Request request = random.pick(kRequestTypes).request;
  const auto queue = static_cast<std::uint32_t>(random.below(device.queues));
  constexpr MemoryTable kTable = memory_table(layout::kRamSize);
  constexpr std::uint64_t kAreaSize = 0x2000;
  switch (request) {
    case Request::kSetFeatures:
      return make_message(request, device.features | kFeatureProtocol);
    case Request::kSetMemTable:
      return make_message(request, kTable, kTable.count);
    case Request::kAddMemReg:
    case Request::kRemMemReg:
      return make_message(
          request, std::pair(std::uint64_t{0}, random.pick(kTable.regions)),
          request == Request::kAddMemReg ? 1 : 0);
    case Request::kSetLogBase:
      return make_message(request, std::array{kAreaSize, kAreaSize}, 1);
    case Request::kGetInflightFd:
    case Request::kSetInflightFd:
      return make_message(
          request,
          std::array<std::uint64_t, 3>{
              kAreaSize, 0,
              device.queues | std::uint64_t{device.queue_size} << 16},
          request == Request::kSetInflightFd ? 1 : 0);
    case Request::kSetVringNum:
      return make_message(request, RingState{queue, device.queue_size});
    case Request::kSetVringBase:
    case Request::kGetVringBase:
    case Request::kSetVringEnable:
      return make_message(request,
                          RingState{queue, random.one_in(2) ? 0U : 1U});
    case Request::kSetVringAddr:
      return make_message(
          request,
          RingAddresses{queue, 0, front_end_address(layout::descriptors(queue)),
                        front_end_address(layout::used(queue)),
                        front_end_address(layout::available(queue))});
    case Request::kSetLogFd:
    case Request::kSetVringKick:
    case Request::kSetVringCall:
    case Request::kSetVringErr:
      return make_message(request, std::uint64_t{queue}, 1);
    case Request::kSetProtocolFeatures:
    case Request::kSetStatus:
      return make_message(request, random.vary(0, 20));
    case Request::kGetConfig:
    case Request::kSetConfig: {
      const std::uint32_t offset = random.below(device.config_size);
      const std::uint32_t size = 1U << random.below(3);
      Message message = make_message(request, ConfigHeader{offset, size, 0});
      message.payload.resize(sizeof(ConfigHeader) + size);
      return message;
    }
    default:
      return {request};
  }
}

void spoil(Message& message, Random& random) {
  const std::size_t width = random.one_in(3) ? 8 : 4;
  if (random.one_in(12)) {
    message.fds = random.below(Message::kMostFds + 1);
  } else if (message.payload.size() < width || random.one_in(12)) {
    message.payload.resize(random.vary(message.payload.size(), 8));
  } else {
    const auto word =
        std::span(message.payload)
            .subspan(random.below(message.payload.size() / width) * width,
                     width);
    store_le(word, random.vary(load_le(word), width * 8));
  }
}

/// A message, and how many of the guest's steps come before it.
struct Placed {
  std::size_t after = 0;
  Message message;
};

void mutate_messages(std::vector<Placed>& messages, std::size_t steps,
                     const virtio::Device& device, Random& random) {
  const std::uint64_t how = messages.empty() ? 0 : random.below(6);
  if (how < 2 && messages.size() < kMostMessagesGrown) {
    Message message = usual_message(device, random);
    if (!random.one_in(3)) {
      spoil(message, random);
    }
    messages.insert(messages.begin() + random.below(messages.size() + 1),
                    {random.below(steps + 1), std::move(message)});
  } else if (how < 3) {
    messages.erase(messages.begin() + random.below(messages.size()));
  } else if (how == 3) {
    random.pick(messages).after = random.below(steps + 1);
  } else {
    spoil(random.pick(messages).message, random);
  }
}

/// Backends walk chains in code of their own, and an execution is dear. So the
/// flaws that take several changes at once get a mutation each.
void spoil_chain(virtio::Chain& chain, Random& random) {
  auto& buffers = chain.buffers;
  const std::uint64_t how = random.below(3);
  if (how == 0) {
    buffers.back().next = random.below(buffers.size());
  } else if (how == 1) {
    const auto length = static_cast<std::uint32_t>(random.vary(0, 32));
    for (virtio::Buffer& buffer : buffers) {
      buffer.length = length;
    }
  } else {
    virtio::Buffer& buffer = random.pick(buffers);
    buffer.at = {virtio::Address::Base::kEnd, random.below(buffer.length)};
  }
}

/// Registers, time and the host's side are QEMU's, and never reach a backend.
bool reaches_backend(const virtio::Step& step) {
  return !std::holds_alternative<virtio::Read>(step) &&
         !std::holds_alternative<virtio::Write>(step) &&
         !std::holds_alternative<virtio::Clock>(step) &&
         !std::holds_alternative<virtio::Vectors>(step) &&
         !std::holds_alternative<virtio::Host>(step);
}

std::size_t guest_cost(const virtio::Step& step) {
  constexpr std::size_t kRestart = 14;
  constexpr std::size_t kPage = 4096;
  // Any bytes in an available index offer thousands of chains.
  constexpr std::size_t kAnyIndex = 2000;
  const auto* memory = std::get_if<virtio::Memory>(&step);
  const auto* queue = std::get_if<virtio::Queue>(&step);
  if ((memory != nullptr &&
       memory->at.base == virtio::Address::Base::kAvailable &&
       memory->at.offset < virtio::kRingEntries) ||
      (queue != nullptr && queue->available)) {
    return kAnyIndex;
  }
  const auto* chain = std::get_if<virtio::Chain>(&step);
  if (chain == nullptr) {
    return std::holds_alternative<virtio::Negotiate>(step) ||
                   std::holds_alternative<virtio::Queue>(step) ||
                   std::holds_alternative<virtio::Status>(step)
               ? kRestart
               : 2;
  }
  std::size_t each = 3;
  for (const virtio::Buffer& buffer : chain->buffers) {
    each += buffer.length < layout::kRamSize ? buffer.length / kPage : 0;
  }
  return each * (1 + chain->repeat.value_or(0)) + chain->jump.value_or(0);
}

std::size_t total_cost(const virtio::Steps& steps) {
  std::size_t total = 0;
  for (const virtio::Step& step : steps) {
    total += guest_cost(step);
  }
  return total;
}

void mutate_guest(virtio::Steps& steps, ByteView other,
                  const virtio::Device& device, Random& random) {
  if (steps.empty() || !random.one_in(8)) {
    virtio::mutate(steps,
                   as_text(other).starts_with(kMagic) ? ByteView() : other,
                   device, random);
  }
  std::erase_if(steps, [](auto& step) { return !reaches_backend(step); });
  while (!steps.empty() && random.one_in(6)) {
    if (auto* chain = std::get_if<virtio::Chain>(&random.pick(steps))) {
      spoil_chain(*chain, random);
    }
  }
}

}  // namespace

std::size_t cost_of(const Step& step) {
  constexpr std::size_t kMessage = 8;
  const auto* guest = std::get_if<virtio::Step>(&step);
  return guest != nullptr ? guest_cost(*guest) : kMessage;
}

void mutate(Episode& episode, ByteView other, const virtio::Device& device,
            bool control, Random& random) {
  virtio::Steps steps;
  std::vector<Placed> messages;
  for (Step& step : episode) {
    if (auto* guest = std::get_if<virtio::Step>(&step)) {
      steps.push_back(std::move(*guest));
    } else if (control) {
      messages.push_back({steps.size(), std::move(std::get<Message>(step))});
    }
  }
  if (control && random.one_in(messages.empty() ? 3 : 2)) {
    do {
      mutate_messages(messages, steps.size(), device, random);
    } while (random.one_in(3));
  } else {
    // Most mutants that would take far longer than their parent are not worth
    // the dozens of others that they displace.
    const virtio::Steps parent = steps;
    const std::size_t limit =
        std::min(total_cost(parent), 4 * kCostGrown) + kCostGrown;
    mutate_guest(steps, other, device, random);
    while (total_cost(steps) > limit &&
           !random.one_in(total_cost(steps) / kCostGrown * 4)) {
      steps = parent;
      mutate_guest(steps, other, device, random);
    }
  }
  episode.clear();
  for (std::size_t i = 0; i <= steps.size(); ++i) {
    for (Placed& placed : messages) {
      if (std::min(placed.after, steps.size()) == i) {
        episode.emplace_back(std::move(placed.message));
      }
    }
    if (i < steps.size()) {
      episode.emplace_back(std::move(steps[i]));
    }
  }
}

}  // namespace ringside::proxy::vhost
