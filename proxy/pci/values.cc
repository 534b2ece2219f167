#include "proxy/pci/values.h"

#include <algorithm>

#include "proxy/pci/frames.h"

namespace ringside::proxy::pci {
namespace {

constexpr std::uint64_t kPage = 0x1000;
constexpr std::uint64_t kWindowPages = 24;

/// Below `bound`, with each order of magnitude about as likely as the others.
std::uint64_t mostly_small(std::uint64_t bound, Random& random) {
  return random.below(std::min(
      bound, std::uint64_t{1} << random.below(std::bit_width(bound) + 1)));
}

std::uint64_t cut(std::uint64_t value, unsigned size) {
  return value & UINT64_MAX >> (64 - 8 * size);
}

}  // namespace

Values::Values(const Layout& layout, std::span<const Feedback::Run> runs,
               std::span<const HostEvent> events,
               const compare::InputToState& guide)
    : layout_(layout), input_to_state_(guide) {
  for (const HostEvent event : events) {
    (event.is_costly() ? costly_events_ : events_).push_back(event);
  }
  for (std::uint8_t function = 0; function != layout.count; ++function) {
    for (std::uint8_t space = 0; space < kBarCount; ++space) {
      if (layout.size_of({function, space}) != 0) {
        bars_.push_back({function, space});
      }
    }
  }
  for (const Feedback::Run& run : runs) {
    kinds_.resize(std::max<std::size_t>(kinds_.size(), run.kind + 1));
    kinds_[run.kind].push_back(run);
  }
  std::erase_if(kinds_, [](const auto& kind) { return kind.empty(); });
}

Feedback::Run Values::choose_register(Random& random) const {
  if (kinds_.empty() || random.one_in(16)) {
    Register at = bars_.empty() ? Register{0, kConfig} : random.pick(bars_);
    at.offset = mostly_small(layout_.size_of(at), random) / 4 * 4;
    return {at};
  }
  const auto& kind = random.pick(kinds_);
  Feedback::Run run = random.one_in(2)
                          ? random.pick(kind)
                          : kind[mostly_small(kind.size(), random)];
  run.first.offset += run.size * mostly_small(run.words, random);
  return run;
}

std::uint64_t Values::pointer(Random& random) const {
  if (random.one_in(24)) {
    const Register at = choose_register(random).first;
    if (at.space != kConfig) {
      return layout_.functions[at.function].bars[at.space].address + at.offset;
    }
  }
  const std::uint64_t page = pointer_to_ram(random);
  return page + (random.one_in(4) ? random.below(kPage / 64) * 64 : 0);
}

std::uint64_t Values::pointer_to_ram(Random& random) const {
  return value_of(layout_.ram) + (1 + random.below(kWindowPages)) * kPage;
}

std::optional<std::uint64_t> Values::in_low_ram(std::uint64_t pointer) const {
  const std::uint64_t place = pointer - value_of(layout_.ram);
  return place >= kPage && place < kLowRamSize ? std::optional(place)
                                               : std::nullopt;
}

std::uint64_t Values::number(unsigned size, Random& random) const {
  const unsigned bits = 8 * std::min(size, 4U);
  const auto bit = [&] { return std::uint64_t{1} << random.below(bits); };
  const auto small = [&] { return mostly_small(64, random); };
  switch (random.below(14)) {
    case 0:
      return 0;
    case 1:
      return cut(UINT64_MAX, size);
    case 2:
    case 3:
      return 1 + small();
    case 4:
      return bit();
    case 5: {
      const std::uint64_t first = bit();
      return first | bit() | random.below(4);
    }
    case 6:
    case 7:
      return cut(pointer(random), size);
    case 8:
      return cut(input_to_state_.constant(random).value_or(1), size);
    case 9:
      return cut(small() << 16 | small(), size);
    case 10:
      return cut(small() << 24 | small() << 16 | small() << 8 | small(), size);
    case 11:
      return cut(random.next() & random.next(), bits / 8);
    case 12:
      return mostly_small(std::uint64_t{1} << bits, random);
    default:
      return cut(random.next(), size);
  }
}

std::uint64_t Values::vary(std::uint64_t old, unsigned size,
                           Random& random) const {
  const unsigned bits = 8 * size;
  switch (random.below(7)) {
    case 0:
      return old ^ std::uint64_t{1} << random.below(bits);
    case 1: {
      // A bit field, such as an opcode.
      const std::uint64_t mask = (2U << random.below(8)) - 1;
      return cut(old ^ (random.next() & mask) << random.below(bits), size);
    }
    case 2:
      return random.vary(old, bits);
    case 3: {
      // An index that wraps where it is masked, or a length with its sign set.
      const std::uint64_t aliases[] = {32, 64, 256,
                                       std::uint64_t{1} << (bits - 1)};
      return cut(old + random.pick(aliases), size);
    }
    default:
      return number(size, random);
  }
}

/// Most changes to the header only unmap the device, and slowly.
Step Values::config_step(Random& random) const {
  constexpr unsigned kHeader = 0x40;
  const unsigned size = 1U << random.below(3);
  const std::uint64_t offset =
      random.one_in(8)   ? random.below(kHeader)
      : random.one_in(4) ? mostly_small(layout_.config_size, random) + kHeader
                         : random.below(0x100 - kHeader) + kHeader;
  return {.at = {static_cast<std::uint8_t>(random.below(layout_.count)),
                 kConfig, static_cast<std::uint32_t>(offset / size * size)},
          .size = static_cast<std::uint8_t>(size),
          .value = number(size, random)};
}

Step Values::host_step(Random& random) const {
  if (layout_.far_end == FarEnd::kLine) {
    return {.action = Action::kReceive,
            .data = answer(1 + mostly_small(64, random), random).data};
  }
  return random.one_in(12)
             ? Step{.action = Action::kLink, .value = random.below(2)}
             : Step{.action = Action::kReceive, .data = random_frame(random)};
}

Step Values::plain_write(Random& random) const {
  Feedback::Run run = choose_register(random);
  if (!kinds_.empty()) {
    run = random.pick(kinds_).front();
    run.first.offset += run.size * (random.one_in(4) ? random.below(3) : 0);
  }
  return {.at = run.first,
          .size = run.size,
          .value = random.one_in(2) ? 1 : random.below(5)};
}

/// A long one runs a periodic timer hundreds of times.
std::uint64_t Values::wait(Random& random) {
  return random.one_in(2) ? 0
                          : 1000U << random.below(random.one_in(4) ? 21 : 15);
}

Step Values::step(Random& random) const {
  if (random.one_in(12)) {
    return {.action = Action::kWait, .value = wait(random)};
  }
  if (layout_.far_end != FarEnd::kNone && random.one_in(16)) {
    return host_step(random);
  }
  // Each takes as long as hundreds of accesses.
  if (!events_.empty() && random.one_in(96)) {
    HostEvent event = random.pick(events_);
    if (event.kind == HostEvent::Kind::kKey ||
        event.kind == HostEvent::Kind::kPointer) {
      event.number = random.next();
    }
    return {.action = Action::kEvent, .event = event};
  }
  Step step;
  if (layout_.functions[0].is_pci && random.one_in(32)) {
    step = config_step(random);
  } else {
    const Feedback::Run run = choose_register(random);
    step.at = run.first;
    step.size = run.size;
    if (random.one_in(10)) {
      step.size = 1U << random.below(4);
      step.at.offset += random.below(run.size) / step.size * step.size;
    }
    step.value = run.value != 0 && step.size == run.size && random.one_in(3)
                     ? run.value ^ 1U << random.below(8 * run.size)
                     : number(step.size, random);
  }
  if (random.one_in(8)) {
    step.action = Action::kRead;
    step.value = 0;
  }
  return step;
}

Answer Values::answer(std::size_t size, Random& random) const {
  constexpr std::size_t kShortestFrame = 14;
  // It may be one to send.
  if (layout_.far_end == FarEnd::kNetwork && size >= kShortestFrame &&
      random.one_in(size % 8 == 0 && size <= 64 ? 16 : 2)) {
    return {true, random_frame(random), true};
  }
  Answer made{size > kLongestDescriptor || (size % 4 != 0 && random.one_in(2))};
  made.around = true;
  made.data.resize(made.any ? 8U << random.below(5) : size);
  const std::uint64_t odds = 1 + random.below(4);
  for (std::size_t at = 0; at < made.data.size(); at += 8) {
    const auto field = std::span(made.data).subspan(
        at, std::min<std::size_t>(8, made.data.size() - at));
    const auto half = [&] {
      return random.one_in(odds) ? number(4, random) : 0;
    };
    const std::uint64_t low = half();
    store_le(field, random.one_in(4) ? pointer(random) : low | half() << 32);
  }
  return made;
}

void Values::vary(Bytes& data, Random& random) const {
  constexpr unsigned kSizes[] = {1, 1, 2, 4, 4, 4, 8};
  const unsigned size =
      std::min<std::size_t>(random.pick(kSizes), std::bit_floor(data.size()));
  const std::size_t count = data.size() / size;
  // What a descriptor is tends to be said at its start.
  const std::size_t index =
      random.one_in(4) ? mostly_small(count, random) : random.below(count);
  const auto field = std::span(data).subspan(index * size, size);
  store_le(field, size == 8 && !random.one_in(3)
                      ? pointer(random)
                      : vary(load_le(field), size, random));
}

}  // namespace ringside::proxy::pci
