#pragma once

#include "proxy/firmware/timeline.h"

// Edits of an input's schedule. Those that take an input do nothing without
// one.

namespace ringside::proxy::firmware {

void append_event(Stream& schedule, const Event& event);

/// False if none was longer.
bool shorten_delays(Streams& input, std::uint8_t longest);

/// Ends the schedule with pauses, since the firmware may need the time that
/// events took when it does not need the events.
void add_spare_time(Streams& input);

/// Takes out the last `count` interrupts that each brought a byte of the stream
/// with this `key`. Once that is shorter they would find it dry, and end the
/// run.
void drop_deliveries(Streams& input, Timeline timeline, std::uint64_t key,
                     std::size_t count);

}  // namespace ringside::proxy::firmware
