#include "proxy/firmware/schedule.h"

#include <algorithm>
#include <cstddef>

namespace ringside::proxy::firmware {
namespace {

Stream* schedule_of(Streams& input) {
  const auto found =
      std::ranges::find(input.streams, Stream::kSchedule, &Stream::address);
  return found != input.streams.end() ? &*found : nullptr;
}

}  // namespace

void append_event(Stream& schedule, const Event& event) {
  const ByteView bytes = bytes_of(event);
  schedule.bytes.insert(schedule.bytes.end(), bytes.begin(), bytes.end());
}

bool shorten_delays(Streams& input, std::uint8_t longest) {
  Stream* schedule = schedule_of(input);
  bool changed = false;
  for (std::size_t at = offsetof(Event, delay);
       schedule != nullptr && at < schedule->bytes.size();
       at += sizeof(Event)) {
    if (schedule->bytes[at] % 16 > longest) {
      schedule->bytes[at] = longest;
      changed = true;
    }
  }
  return changed;
}

void add_spare_time(Streams& input) {
  constexpr Event kPause{Event::kSysTick, 8, 0};
  constexpr int kPauses = 64;
  Stream* schedule = schedule_of(input);
  if (schedule == nullptr || schedule->then != Stream::Then::kEnd) {
    return;
  }
  for (int i = 0; i < kPauses; ++i) {
    append_event(*schedule, kPause);
  }
}

void drop_deliveries(Streams& input, Timeline timeline, std::uint64_t key,
                     std::size_t count) {
  Stream* schedule = schedule_of(input);
  if (schedule == nullptr) {
    return;
  }
  std::size_t at = schedule->bytes.size();
  std::size_t reads = 0;
  for (std::size_t time = timeline.size();
       time-- > 0 && count > 0 && at >= sizeof(Event);) {
    const Stream& stream = input.streams[timeline[time].stream];
    reads += stream.key() == key ? 1 : 0;
    if (&stream != schedule) {
      continue;
    }
    at -= sizeof(Event);
    std::uint8_t& what = schedule->bytes[at + offsetof(Event, what)];
    std::uint8_t& repeat = schedule->bytes[at + offsetof(Event, repeat)];
    if (reads != 0 && what != Event::kSysTick && reads <= repeat + 1U) {
      const std::size_t kept = reads - std::min(reads, count);
      count -= reads - kept;
      what = kept != 0 ? what : Event::kSysTick;
      repeat = kept != 0 ? kept - 1 : 0;
    }
    reads = 0;
  }
}

}  // namespace ringside::proxy::firmware
