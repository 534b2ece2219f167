#include "harness/kinds/virtio/chain_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/text.h"
#include "proxy/virtio/layout.h"

namespace ringside::virtio {
namespace {

namespace virtio = proxy::virtio;
using proxy::GuestAddress;
using target::ChainReport;
using target::DescriptorReport;

constexpr std::size_t kMostChainsReported = 1024;
constexpr std::size_t kDataShown = 16;

bool is_writable(const DescriptorReport& d) {
  return (d.flags & (virtio::kWrite | virtio::kIndirect)) == virtio::kWrite;
}

std::string flaw_of(const DescriptorReport& d, bool after_writable,
                    const IsRam& is_ram) {
  const bool table = (d.flags & virtio::kIndirect) != 0;
  if (table && d.in_indirect_table) {
    return "an indirect table within another";
  }
  if (table && (d.length == 0 || d.length % virtio::kDescriptorSize != 0)) {
    return fmt::format("an indirect table of length {}", d.length);
  }
  if (d.length == 0) {
    return "a buffer of length 0";
  }
  if (!is_ram(d.address, d.length)) {
    return fmt::format("{:#x} bytes at {:#x} are not all RAM", d.length,
                       d.address);
  }
  return after_writable && !table && !is_writable(d)
             ? "a readable buffer after a writable one"
             : "";
}

}  // namespace

std::string find_flaw(const std::vector<DescriptorReport>& descriptors,
                      const virtio::Ring::Setup& ring,
                      const proxy::Platform& platform) {
  return find_flaw(
      descriptors, ring, [&](std::uint64_t address, std::uint64_t size) {
        return virtio::layout::in_ram(platform, GuestAddress{address}, size);
      });
}

std::vector<DescriptorReport> reports_of(
    const std::vector<virtio::FoundDescriptor>& chain) {
  std::vector<DescriptorReport> reports;
  reports.reserve(chain.size());
  for (const auto& [index, indirect, d] : chain) {
    reports.push_back(
        {index, indirect, value_of(d.address), d.length, d.flags, d.next});
  }
  return reports;
}

std::string find_flaw(const std::vector<DescriptorReport>& descriptors,
                      const virtio::Ring::Setup& ring, const IsRam& is_ram) {
  if (descriptors.empty()) {
    return "the head is out of range";
  }
  const DescriptorReport& last = descriptors.back();
  const bool open_ended =
      (last.flags & (virtio::kNext | virtio::kIndirect)) == virtio::kNext;
  if (open_ended && !ring.packed) {
    const bool loops =
        std::any_of(descriptors.begin(), descriptors.end(), [&](auto& d) {
          return d.index == last.next &&
                 d.in_indirect_table == last.in_indirect_table;
        });
    return fmt::format("descriptor {} {} to {}{}", last.index,
                       loops ? "loops back" : "leads", last.next,
                       loops ? "" : ", which is out of range");
  }
  bool after_writable = false;
  for (const DescriptorReport& descriptor : descriptors) {
    if (std::string flaw = flaw_of(descriptor, after_writable, is_ram);
        !flaw.empty()) {
      return flaw;
    }
    after_writable |= is_writable(descriptor);
  }
  return "";
}

void ChainLog::offered(unsigned queue, const virtio::Ring& ring,
                       virtio::Ring::Handle chain) {
  if (execution_.chains.size() == kMostChainsReported) {
    return;
  }
  ChainReport report{step_, queue, chain.id};
  report.descriptors = reports_of(ring.walk(bus_, chain.start));
  report.flaw = find_flaw(report.descriptors, ring.setup(), bus_.platform());
  execution_.chains.push_back(std::move(report));
}

std::string ChainLog::describe_reply(ChainReport& chain, std::uint32_t length) {
  std::string reply = fmt::format("completed, used length {}", length);
  std::vector<DescriptorReport> buffers;
  std::copy_if(chain.descriptors.begin(), chain.descriptors.end(),
               std::back_inserter(buffers), is_writable);
  if (buffers.empty() || !chain.flaw.empty()) {
    return reply;
  }
  if (device_.statuses.empty()) {
    proxy::Bytes data(
        std::min<std::size_t>({buffers[0].length, length, 2 * kDataShown}));
    bus_.read(GuestAddress{buffers[0].address}, data);
    return data.empty()
               ? reply
               : fmt::format("{}, data {}{}", reply, proxy::to_hex(data),
                             length > data.size() ? "..." : "");
  }
  const auto status = bus_.load<std::uint8_t>(
      GuestAddress{buffers.back().address + buffers.back().length - 1});
  const auto name = device_.statuses.find(status);
  chain.status = name != device_.statuses.end() ? name->second : "";
  reply += ", status " +
           (chain.status.empty() ? std::to_string(status) : chain.status);
  if (buffers.size() > 1) {
    proxy::Bytes data(std::min<std::size_t>(buffers[0].length, kDataShown));
    bus_.read(GuestAddress{buffers[0].address}, data);
    reply += fmt::format(", data {}{}", proxy::to_hex(data),
                         buffers[0].length > kDataShown ? "..." : "");
  }
  return reply;
}

void ChainLog::used(unsigned queue, virtio::UsedElement element) {
  for (ChainReport& chain : execution_.chains) {
    if (chain.fate.empty() && chain.queue == queue &&
        chain.head == element.id) {
      chain.used = element.length;
      chain.fate = describe_reply(chain, element.length);
      return;
    }
  }
}

void ChainLog::restarted(unsigned queue) {
  for (ChainReport& chain : execution_.chains) {
    if (chain.fate.empty() && chain.queue == queue) {
      chain.fate =
          fmt::format("dropped when step {} set the queue up again", step_);
    }
  }
}

void ChainLog::register_read(std::uint32_t value) {
  execution_.details.push_back(
      fmt::format("step {}: read {:#x}", step_, value));
}

void ChainLog::blame(const std::string& fate) {
  ChainReport* suspect = nullptr;
  for (ChainReport& chain : execution_.chains) {
    // A device works in order, but stops at a malformed chain sooner.
    if (chain.fate.empty() && (suspect == nullptr || (suspect->flaw.empty() &&
                                                      !chain.flaw.empty()))) {
      suspect = &chain;
    }
  }
  if (suspect != nullptr) {
    suspect->fate = fate;
  }
}

void ChainLog::close_all(const std::string& fate) {
  for (ChainReport& chain : execution_.chains) {
    if (chain.fate.empty()) {
      chain.fate = fate;
    }
  }
}

}  // namespace ringside::virtio
