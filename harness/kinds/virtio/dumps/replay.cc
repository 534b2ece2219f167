#include "harness/kinds/virtio/dumps/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/kinds/virtio/dumps/device_kinds.h"
#include "harness/kinds/virtio/dumps/placement.h"
#include "harness/kinds/virtio/dumps/survey.h"
#include "proxy/virtio/binary.h"

namespace ringside::virtio_dump {
namespace {

/// Together they fit into an input.
constexpr std::size_t kMostPayload = 128 * 1024;
constexpr std::size_t kMostBuffers = 3000;
/// The layout is chosen apart. VERSION_1, ACCESS_PLATFORM and NOTIFICATION_DATA
/// would change how our driver has to talk.
constexpr std::uint64_t kOurOwnFeatures =
    wire::kFeatureRingPacked | std::uint64_t{1} << 32 | std::uint64_t{1} << 33 |
    std::uint64_t{1} << 38;
/// QEMU's largest, which our layout has room for.
constexpr std::uint16_t kLargestReplayed = 1024;

struct ChosenQueue {
  const Virtqueue* queue = nullptr;
  QueueState state;
  /// On the target.
  std::uint8_t number = 0;
  std::size_t header_size = 0;
  /// Its role is only assumed, so a header must prove itself by its length.
  bool assumed = false;

  [[nodiscard]] bool has_requests() const {
    return !std::ranges::all_of(state.pending, &PendingChain::waits_for_data);
  }
};

/// What follows a header in one buffer of the steps.
struct PayloadPart {
  std::size_t step = 0;
  std::size_t buffer = 0;
  Range source;
};

bool is_table(const DescriptorReport& d) {
  return (d.flags & wire::kIndirect) != 0 && !d.in_indirect_table;
}

bool have_one_shape(const PendingChain& one, const PendingChain& other) {
  const auto shape = [](const DescriptorReport& d) {
    return std::pair(d.length, d.flags);
  };
  return std::ranges::equal(one.descriptors, other.descriptors, {}, shape,
                            shape);
}

class StepWriter {
 public:
  StepWriter(const Memory& memory, const wire::Device& device)
      : memory_(memory), device_(device) {}

  void add_device(const DumpedDevice& dumped, std::vector<ChosenQueue> queues) {
    std::vector<Range> buffers;
    for (const ChosenQueue& queue : queues) {
      for (const PendingChain& chain : queue.state.pending) {
        for (const DescriptorReport& d : chain.descriptors) {
          buffers.push_back({d.address, d.length});
        }
      }
    }
    Placement placement(memory_, std::move(buffers));
    negotiate(dumped, queues.front().queue->ring.packed);
    // Room to receive comes first, as it did in the guest.
    std::ranges::stable_sort(queues, {}, &ChosenQueue::has_requests);
    // Several of the guest's queues may have to take turns on one of ours.
    while (!queues.empty()) {
      std::set<unsigned> numbers;
      std::vector<ChosenQueue> turn;
      std::erase_if(queues, [&](const ChosenQueue& queue) {
        const bool fits = numbers.insert(queue.number).second;
        if (fits) {
          turn.push_back(queue);
          set_up(queue);
        }
        return fits;
      });
      for (const ChosenQueue& queue : turn) {
        add_chains(queue, placement);
      }
    }
  }

  wire::Steps steps;
  std::vector<PayloadPart> payload;
  std::size_t replayed = 0;
  std::size_t left_out = 0;
  std::size_t shortened = 0;

 private:
  void add(wire::Step step) {
    if (steps.size() < wire::kMaxSteps) {
      steps.push_back(std::move(step));
    }
  }

  void negotiate(const DumpedDevice& dumped, bool packed) {
    wire::Negotiate step{packed ? wire::Negotiate::Ring::kPacked
                                : wire::Negotiate::Ring::kSplit};
    if (const std::uint64_t flip =
            (dumped.features.value_or(device_.features) ^ device_.features) &
            ~kOurOwnFeatures) {
      step.flip = flip;
    }
    add(step);
  }

  void set_up(const ChosenQueue& chosen) {
    wire::Queue step{chosen.number};
    step.size = std::min(chosen.queue->ring.size, kLargestReplayed);
    if (step.size > kLargestReplayed / 2) {
      step.used = {wire::Address::Base::kAvailable, dump::kPageSize};
    }
    step.index = chosen.state.used_index;
    add(step);
  }

  void add_chains(const ChosenQueue& queue, Placement& placement) {
    // The kicks need their steps too.
    constexpr std::size_t kMostChains = wire::kMaxSteps - 16;
    const std::vector<PendingChain>& chains = queue.state.pending;
    for (std::size_t i = 0; i < chains.size(); ++i) {
      const PendingChain& chain = chains[i];
      std::size_t copies = 1;
      while (chain.waits_for_data() && i + 1 < chains.size() &&
             copies <= UINT8_MAX && have_one_shape(chain, chains[i + 1])) {
        ++copies;
        ++i;
      }
      buffers_ += chain.descriptors.size();
      const bool has_room =
          steps.size() < kMostChains && buffers_ < kMostBuffers;
      if ((chain.flaw.empty() && (!has_room || chain.descriptors.empty())) ||
          steps.size() + 1 >= wire::kMaxSteps || buffers_ > 2 * kMostBuffers) {
        left_out += copies;
        continue;
      }
      replayed += copies;
      if (chain.descriptors.empty()) {
        add(wire::Offer{queue.number, chain.head});
      } else {
        add(chain_step(queue, chain, copies, placement));
      }
    }
    add(wire::Kick{queue.number});
  }

  wire::Chain chain_step(const ChosenQueue& queue, PendingChain chain,
                         std::size_t copies, Placement& placement) {
    const wire::Ring::Setup& ring = queue.queue->ring;
    wire::Chain step{.queue = queue.number, .hold = true};
    if (copies > 1) {
      step.repeat = copies - 1;
    }
    if (chain.head >= ring.size) {
      step.head = chain.head;
    }
    if (queue.state.jumped) {
      step.jump = queue.state.available_index - queue.state.used_index - 1;
    }
    auto& descriptors = chain.descriptors;
    if (descriptors.size() > wire::Chain::kMaxBuffers) {
      descriptors.erase(descriptors.begin() + wire::Chain::kMaxBuffers - 1,
                        descriptors.end() - 1);
      ++shortened;
    }
    if (const auto table = std::ranges::find_if(descriptors, is_table);
        table != descriptors.end()) {
      step.indirect = table - descriptors.begin();
      step.table_at =
          placement.place({table->address, table->length}, ring, copies == 1);
      if (!chain.flaw.empty()) {
        step.table_length = table->length;
      }
      if (table->flags != wire::kIndirect) {
        step.table_flip = table->flags ^ wire::kIndirect;
      }
      descriptors.erase(table);
    }
    std::size_t header = queue.header_size;
    if (queue.assumed &&
        (descriptors.empty() || descriptors[0].length != header)) {
      header = 0;
    }
    for (const DescriptorReport& d : descriptors) {
      add_buffer(step, d, header);
      step.buffers.back().at =
          placement.place({d.address, d.length}, ring, copies == 1);
    }
    if (descriptors.empty()) {
      step.buffers.emplace_back();
    } else if (!ring.packed && (descriptors.back().flags & wire::kNext) != 0) {
      step.buffers.back().next = link_of(descriptors);
    }
    return step;
  }

  /// `header` is how much of one is still to come.
  void add_buffer(wire::Chain& step, const DescriptorReport& d,
                  std::size_t& header) {
    wire::Buffer buffer{(d.flags & wire::kWrite) != 0, d.length};
    if (const std::uint16_t odd = d.flags & ~(wire::kNext | wire::kWrite)) {
      buffer.flip = odd;
    }
    if (d.length > Placement::kRoom && memory_.is_ram({d.address, d.length})) {
      buffer.length = Placement::kRoom;
      ++shortened;
    }
    if ((d.flags & (wire::kWrite | wire::kIndirect)) == 0) {
      const std::size_t own = std::min<std::size_t>(header, d.length);
      header -= own;
      buffer.data.resize(own);
      memory_.read(d.address, buffer.data);
      payload.push_back(
          {steps.size(),
           step.buffers.size(),
           {d.address + own,
            std::min<std::size_t>(d.length, wire::kMaxDataSize) - own}});
    }
    step.buffers.push_back(std::move(buffer));
  }

  /// Where the last descriptor leads: back into the chain, or out of range.
  static std::uint16_t link_of(const std::vector<DescriptorReport>& chain) {
    const auto earlier = std::ranges::find_if(chain, [&](const auto& d) {
      return d.index == chain.back().next &&
             d.in_indirect_table == chain.back().in_indirect_table;
    });
    return earlier != chain.end() ? earlier - chain.begin() : chain.back().next;
  }

  const Memory& memory_;
  const wire::Device& device_;
  std::size_t buffers_ = 0;
};

std::vector<ChosenQueue> choose_queues(const Memory& memory,
                                       const DumpedDevice& dumped,
                                       unsigned type,
                                       const wire::Device& device) {
  std::vector<ChosenQueue> chosen;
  for (const Virtqueue& queue : dumped.queues) {
    ChosenQueue next{&queue, read_state(memory, queue)};
    const auto known = role_of(memory, dumped, queue, next.state.pending);
    const Role role = known.value_or(usual_role(type, !next.has_requests()));
    const auto number = role.number_among(device.queues);
    if (!next.state.pending.empty() && number && role.type == type) {
      next.number = *number;
      next.header_size = role.header_size();
      next.assumed = !known;
      chosen.push_back(std::move(next));
    }
  }
  return chosen;
}

/// Reads as much as fits, the short parts first: they are the likelier to steer
/// a device.
proxy::Bytes read_payload(const Memory& memory,
                          std::vector<PayloadPart>& parts) {
  std::ranges::stable_sort(parts, {},
                           [](const auto& part) { return part.source.size; });
  proxy::Bytes bytes;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Range& source = parts[i].source;
    source.size = std::min<std::size_t>(
        source.size, (kMostPayload - bytes.size()) / (parts.size() - i));
    bytes.resize(bytes.size() + source.size);
    memory.read(source.start, std::span(bytes).last(source.size));
  }
  return bytes;
}

target::Input with_payload(wire::Steps steps,
                           const std::vector<PayloadPart>& parts,
                           proxy::ByteView payload) {
  for (const PayloadPart& part : parts) {
    if (payload.empty()) {
      break;
    }
    proxy::ByteView own = payload.first(part.source.size);
    payload = payload.subspan(own.size());
    while (!own.empty() && own.back() == 0) {
      own = own.first(own.size() - 1);
    }
    proxy::Bytes& data = *wire::data_of(steps[part.step], part.buffer);
    data.insert(data.end(), own.begin(), own.end());
  }
  return {wire::encode(std::move(steps))};
}

[[noreturn]] void refuse(const Survey& survey, const target::DumpFiles& files,
                         unsigned type) {
  if (survey.devices.empty()) {
    throw proxy::UserError(
        files.dump, "",
        survey.dump.is_raw
            ? fmt::format("too large: the limit is {} bytes for an input, and "
                          "as raw memory it holds no virtqueue. {}",
                          proxy::kMaxInputFileSize, survey.advice())
            : fmt::format("no virtqueue was found. {}", survey.advice()));
  }
  throw proxy::UserError(
      files.dump, "",
      fmt::format("it has no pending chain for {}; 'ringside inspect' lists "
                  "what it has",
                  name_of_type(type)));
}

}  // namespace

target::DumpReplay replay(const target::DumpFiles& files, unsigned type,
                          const wire::Device& device) {
  const Survey survey(files);
  std::vector<std::pair<const DumpedDevice*, std::vector<ChosenQueue>>> chosen;
  for (const DumpedDevice& dumped : survey.devices) {
    if (auto queues = choose_queues(*survey.memory, dumped, type, device);
        !queues.empty() && (dumped.type == type || dumped.type == 0)) {
      chosen.emplace_back(&dumped, std::move(queues));
    }
  }
  // Only receive buffers are no cause, and of an unknown device not even ours.
  const auto is_quiet = [](const auto& each) {
    return std::ranges::none_of(each.second, &ChosenQueue::has_requests);
  };
  const bool all_quiet = std::ranges::all_of(chosen, is_quiet);
  std::erase_if(chosen, [&](const auto& each) {
    return is_quiet(each) && (!all_quiet || each.first->type == 0);
  });
  if (chosen.empty()) {
    refuse(survey, files, type);
  }
  StepWriter writer(*survey.memory, device);
  for (auto& [dumped, queues] : chosen) {
    writer.add_device(*dumped, std::move(queues));
  }
  target::DumpReplay result;
  result.notes.push_back(
      fmt::format("pending chains taken: {}, with only their descriptors and "
                  "request headers",
                  writer.replayed));
  if (survey.dump.is_cut) {
    result.notes.emplace_back("the file has been cut short");
  }
  if (writer.left_out != 0) {
    result.notes.push_back(fmt::format(
        "chains left out, being incomplete or too many for one input: {}",
        writer.left_out));
  }
  if (writer.shortened != 0) {
    result.notes.push_back(
        fmt::format("chains cut to 255 buffers, or buffers to 14 MiB: {}",
                    writer.shortened));
  }
  result.payload = read_payload(*survey.memory, writer.payload);
  result.input_with = [steps = std::move(writer.steps),
                       parts =
                           std::move(writer.payload)](proxy::ByteView payload) {
    return with_payload(steps, parts, payload);
  };
  return result;
}

}  // namespace ringside::virtio_dump
