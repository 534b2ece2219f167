#include "harness/kinds/firmware/engine/dma.h"

#include <algorithm>

#include "harness/kinds/firmware/config/regions.h"

namespace ringside::firmware {
namespace {

using firmware_config::kLongestTransfer;
using proxy::firmware::Stream;

/// Where controllers keep a transfer's length, from the register with its
/// address: nRF and SAM after it, STM32 two before, Synopsys' USB one before.
constexpr std::int32_t kCountOffsets[] = {4, -8, -4};
/// A buffer this near the top of the main stack may be gone by the next time.
constexpr std::uint32_t kTransientStack = 2048;

/// Small numbers are written to registers all the time.
constexpr std::uint32_t kLowestBuffer = 0x1000'0000;
/// Of one controller's registers.
constexpr std::uint32_t kControllerSize = 0x1000;
/// An address that was worked out from a read is written soon, and lies near.
constexpr std::uint32_t kWritesToInvent = 4;
constexpr std::uint32_t kInventedReach = 0x1'0000;

struct Count {
  std::int32_t offset = 0;
  /// In units of at least a byte, so as bytes it never overruns. 0 if unknown.
  std::uint32_t units = 0;
};

Count count_for(std::uint32_t address, const Written& written) {
  for (const std::int32_t offset : kCountOffsets) {
    const std::uint32_t value = written.at(address + offset).value_or(0);
    // Some keep a count of packets above it. A larger value is an address.
    if (const std::uint32_t count = value & 0xffff;
        count != 0 && count <= kLongestTransfer &&
        (value == count || offset == -4)) {
      return {offset, count};
    }
  }
  return {};
}

/// The same for a faithful input, which also knows stated sizes and the second
/// of an STM32's two buffers. That follows the count, the source and the first.
Count count_for(const Dma::Channel& channel, const Written& written) {
  const auto before = [&](std::uint32_t bytes) {
    return written.at(channel.address - bytes).value_or(0);
  };
  if (channel.stated_size != 0) {
    return {0, channel.stated_size};
  }
  return before(4) >> 28 == channel.buffer >> 28 && before(8) >> 29 == 2 &&
                 before(12) - 1 < kLongestTransfer
             ? Count{-12, before(12)}
             : count_for(channel.address, written);
}

bool is_beside(const Dma::Channel& channel, std::uint32_t address) {
  return address - channel.address + 8 <= 12;
}

/// Notes a write to the channel's controller. True if it starts a transfer.
bool starts(Dma::Channel& channel, const Written& written,
            const RegisterWrite& write) {
  const bool beside = is_beside(channel, write.address);
  if (!beside && (!(channel.new_buffer || channel.new_count) ||
                  channel.exception != write.exception)) {
    return false;
  }
  const Count count = count_for(channel, written);
  if (count.units == 0) {
    return false;
  }
  if (write.address == channel.address + count.offset) {
    channel.new_count = true;
    channel.exception = write.exception;
  }
  // No count is left over from before the first transfer.
  if (beside &&
      !(channel.new_buffer && (channel.new_count || !channel.was_started))) {
    return false;
  }
  // A new count alone may be meant for a buffer that is yet to be given.
  channel.started = {channel.is_invented ? 0 : channel.buffer,
                     channel.new_buffer
                         ? count.units
                         : std::min(count.units, channel.started.count),
                     true,
                     // Firmware that starts it again has not made it circular.
                     !channel.was_started && !channel.is_local};
  channel.was_started = true;
  channel.new_buffer = channel.new_count = false;
  return true;
}

}  // namespace

Dma::Dma(const firmware_config::Config& config, Store store)
    : allowed_(config.dma),
      sizes_(config.dma_sizes),
      initial_sp_(config.initial_sp),
      store_(std::move(store)) {
  for (const firmware_config::Region& region : config.regions) {
    if (region.kind == firmware_config::Region::Kind::kRam && region.writable &&
        region.range.start >= kLowestBuffer) {
      ram_.push_back(region.range);
    }
  }
  // A buffer may run from one bank into the next.
  ram_ = firmware_config::joined(std::move(ram_), 0);
}

std::uint32_t Dma::room_at(std::uint32_t buffer) const {
  for (const firmware_config::Range& range : ram_) {
    if (range.contains(buffer)) {
      return range.size - (buffer - range.start);
    }
  }
  return 0;
}

void Dma::point(State& state, Channel& channel,
                const RegisterWrite& write) const {
  const std::uint32_t buffer = is_buffer(write.value) ? write.value : 0;
  channel.address = write.address;
  channel.buffer = buffer;
  const auto size = sizes_.find(write.address);
  channel.stated_size =
      size != sizes_.end() ? std::min(size->second, kLongestTransfer) : 0;
  channel.armed = channel.new_buffer = buffer != 0;
  channel.exception = write.exception;
  channel.is_local =
      std::min(initial_sp_ - buffer, buffer - write.sp) <= kTransientStack;
  channel.is_invented =
      state.writes_to_go != 0 &&
      buffer - state.invented + kInventedReach < 2 * kInventedReach;
  channel.started = {};
  state.any_armed |= channel.armed;
}

void Dma::note_write(State& state, const Written& written,
                     const RegisterWrite& write) const {
  bool placed = false;
  for (Channel& channel : state.channels) {
    const bool unused = channel.address == 0;
    if (channel.address == write.address ||
        (unused && !placed && is_buffer(write.value) &&
         (!allowed_ || std::ranges::count(*allowed_, write.address) != 0))) {
      point(state, channel, write);
      placed = true;
    } else if (!placed && channel.buffer != 0 && write.value != 0 &&
               is_beside(channel, write.address)) {
      // A new count starts the next transfer into the same buffer.
      channel.armed = state.any_armed = true;
    }
    if (channel.buffer != 0 &&
        (channel.address ^ write.address) < kControllerSize) {
      state.any_armed |= starts(channel, written, write);
    }
    if (unused) {
      break;
    }
  }
  state.writes_to_go -= state.writes_to_go != 0 ? 1 : 0;
}

const Dma::Channel* Dma::counted_by(const State& state, const Written& written,
                                    std::uint32_t address) {
  for (const Channel& channel : state.channels) {
    if (channel.address == 0) {
      break;
    }
    if (channel.started.count != 0 && address - channel.address + 8 <= 16) {
      const std::int32_t offset = count_for(channel, written).offset;
      // After its count, an nRF has the amount that has arrived.
      if (offset != 0 && (address == channel.address + offset ||
                          (offset == 4 && address == channel.address + 8 &&
                           !written.at(address)))) {
        return &channel;
      }
    }
  }
  return nullptr;
}

std::uint32_t Dma::answer(State& state, const Written& written,
                          std::uint32_t address, std::uint32_t value) const {
  if (const Channel* channel = counted_by(state, written, address)) {
    return (written.at(address).value_or(0) & ~0xffffU) |
           (value & 0xffff) % (channel->started.count + 1);
  }
  if (value > kLowestBuffer - kInventedReach &&
      (is_buffer(value) || is_buffer(value + kInventedReach)) &&
      written.at(address) != value) {
    state.invented = value;
    state.writes_to_go = kWritesToInvent;
  }
  return value;
}

void Dma::transfer(State& state, const Written& written, Feed& feed,
                   bool again) const {
  state.any_armed = false;
  for (Channel& channel : state.channels) {
    if (channel.address == 0) {
      break;
    }
    const Transfer next =
        feed.input().faithful || channel.stated_size != 0
            ? channel.started
            : Transfer{channel.buffer,
                       count_for(channel.address, written).units, channel.armed,
                       initial_sp_ - channel.buffer > kTransientStack};
    channel.armed = channel.started.due = false;
    if (!next.due && !(again && next.repeats)) {
      continue;
    }
    const Feed::Want want{channel.address, Stream::kDma,
                          std::min(next.count, room_at(next.buffer))};
    if (want.size == 0) {
      continue;
    }
    if (const proxy::ByteView bytes = feed.take(want, true); !bytes.empty()) {
      store_(next.buffer, bytes);
    } else if (const Stream* stream = feed.find(want.address, want.site);
               stream != nullptr && stream->then == Stream::Then::kEnd) {
      feed.run_dry(want);
    }
  }
}

}  // namespace ringside::firmware
