#include "proxy/pci/steps.h"
#include "proxy/reader.h"

// Values are whole little-endian fields, where compare::InputToState can find
// them.

namespace ringside::proxy::pci {
namespace {

constexpr unsigned kWaitSize = 5;
constexpr unsigned kAnyBit = 0x8000;
constexpr unsigned kAroundBit = 0x4000;  ///< From version 2.
/// In a step's first byte, from version 2. An access is then repeated, a wait
/// becomes a change of the link or an event, and memory becomes something
/// received.
constexpr unsigned kOtherBit = 0x10;
/// Below this are the states of the link.
constexpr unsigned kFirstEvent = 2;

void put(Bytes& out, std::uint64_t value, std::size_t size) {
  out.resize(out.size() + size);
  store_le(std::span(out).last(size), value);
}

void put_data(Bytes& out, const Bytes& data, unsigned flags = 0) {
  put(out, (data.size() - 1) | flags, 2);
  out.insert(out.end(), data.begin(), data.end());
}

Answer take_data(ByteReader& reader, unsigned version = 1) {
  const std::uint64_t head = reader.integer(2);
  const std::size_t size = head % kMaxDataSize + 1;
  Answer answer{(head & kAnyBit) != 0, to_bytes(reader.take(size)),
                version != 1 && (head & kAroundBit) != 0};
  answer.data.resize(size);
  return answer;
}

Step take_step(ByteReader& reader, unsigned version) {
  const std::uint8_t head = reader.byte();
  Step step{static_cast<Action>(head % 4)};
  const bool is_other = version != 1 && (head & kOtherBit) != 0;
  if (step.is_access()) {
    step.size = 1U << (head >> 2) % 4;
    const std::uint8_t place = reader.byte();
    step.at.function = place / 8 % kMaxFunctions;
    step.at.space = std::min(place % 8U, kConfig);
    step.at.offset = reader.integer(4);
    step.value = reader.integer(step.action == Action::kWrite ? step.size : 0);
    step.times = is_other ? reader.integer(2) % kMaxTimes + 1 : 1;
  } else if (is_other && step.action == Action::kWait) {
    const unsigned what = reader.byte();
    if (what < kFirstEvent) {
      step.action = Action::kLink;
      step.value = what;
    } else {
      step.action = Action::kEvent;
      step.event = {static_cast<HostEvent::Kind>((what - kFirstEvent) %
                                                 std::size(HostEvent::kNames)),
                    reader.byte()};
    }
  } else if (is_other) {
    step.action = Action::kReceive;
    step.data = take_data(reader).data;
  } else if (step.action == Action::kWait) {
    step.value = reader.integer(kWaitSize);
  } else {
    step.value = reader.integer(4);
    step.data = take_data(reader).data;
  }
  for (unsigned count = reader.byte(); count > 0 && !reader.done(); --count) {
    step.answers.push_back(take_data(reader, version));
  }
  return step;
}

}  // namespace

Steps decode(ByteView input) {
  ByteReader reader(input);
  reader.take(kMagic.size());
  const unsigned version = reader.byte();
  Steps steps;
  while (!reader.done() && steps.size() < kMaxSteps) {
    steps.push_back(take_step(reader, version));
  }
  return steps;
}

Bytes encode(const Steps& steps, std::vector<std::size_t>* ends,
             std::vector<compare::Extent>* values) {
  Bytes out = to_bytes(as_bytes(kMagic));
  out.push_back(kVersion);
  const auto mark_last = [&](std::size_t size) {
    if (values != nullptr && size != 0) {
      values->push_back({out.size() - size, size});
    }
  };
  for (const Step& step : steps) {
    const Action stored = step.action >= Action::kLink      ? Action::kWait
                          : step.action == Action::kReceive ? Action::kMemory
                                                            : step.action;
    const bool is_other =
        step.is_access() ? step.times != 1 : step.is_the_hosts();
    out.push_back(static_cast<unsigned>(stored) |
                  std::countr_zero(step.size) << 2 |
                  (is_other ? kOtherBit : 0));
    if (step.is_access()) {
      out.push_back(step.at.function * 8 + step.at.space);
      put(out, step.at.offset, 4);
      const unsigned size = step.action == Action::kWrite ? step.size : 0;
      put(out, step.value, size);
      mark_last(size);
      put(out, step.times - 1, is_other ? 2 : 0);
    } else if (step.action == Action::kLink) {
      put(out, step.value, 1);
    } else if (step.action == Action::kEvent) {
      put(out, kFirstEvent + static_cast<unsigned>(step.event.kind), 1);
      put(out, step.event.number, 1);
    } else if (step.action == Action::kReceive) {
      put_data(out, step.data);
    } else if (step.action == Action::kWait) {
      put(out, step.value, kWaitSize);
    } else {
      put(out, step.value, 4);
      put_data(out, step.data);
    }
    mark_last(step.data.size());
    const std::size_t count = std::min(step.answers.size(), kMaxAnswers);
    out.push_back(count);
    for (const Answer& answer : std::span(step.answers).first(count)) {
      put_data(out, answer.data,
               (answer.any ? kAnyBit : 0) | (answer.around ? kAroundBit : 0));
      mark_last(answer.data.size());
    }
    if (ends != nullptr) {
      ends->push_back(out.size());
    }
  }
  return out;
}

}  // namespace ringside::proxy::pci
