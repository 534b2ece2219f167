#include "proxy/firmware/values.h"

#include <algorithm>

namespace ringside::proxy::firmware {
namespace {

/// A stream stops growing here, so that many fit the size limit of an input.
constexpr std::size_t kLongestGrown = 4096;

/// Inserts `count` reads' worth: fresh values, one value over and over, or what
/// the stream already has, which is how a status register gets its good answer.
void insert_values(Bytes& bytes, std::size_t at, std::size_t count,
                   std::size_t width, Random& random) {
  if (bytes.size() >= kLongestGrown) {
    return;
  }
  Bytes fresh;
  const std::size_t reads = bytes.size() / width;
  const std::uint64_t how = random.below(reads != 0 ? 4 : 2);
  const std::size_t from =
      how == 2 ? reads - 1 - random.below(std::min(reads, count))
               : random.below(reads);
  std::uint64_t value = random_value(width, random);
  for (std::size_t i = 0; i < count; ++i) {
    if (how == 0) {
      value = random_value(width, random);
    } else if (how != 1) {
      value = load_le(
          ByteView(bytes).subspan((from + i % (reads - from)) * width, width));
    }
    append_value(fresh, value, width);
  }
  bytes.insert(bytes.begin() + at, fresh.begin(), fresh.end());
}

}  // namespace

std::uint64_t random_value(std::size_t width, Random& random) {
  // Text has boundary values too: the ends of the digits, a sign, separators.
  constexpr std::string_view kWords = "00019f-., \n\n\r";
  switch (random.below(10)) {
    case 0:
      return random.one_in(2) ? 0 : ~std::uint64_t{0};
    case 1:
      return random.vary(0, width * 8);
    case 2:
      return 0x20 + random.below(0x5f);
    case 3:
      return 'A' + random.below(26);
    case 4:
      return '0' + random.below(10);
    case 5:
    case 6:
      return random.pick(kWords);
    case 7:
      return random.next() >> (63 - random.below(width * 8));
    default:
      return random.next();
  }
}

std::uint8_t random_separator(Random& random) {
  constexpr std::string_view kSeparators = "   \n\n\n\r\r,,=:;";
  return random.pick(kSeparators);
}

Event random_event(Random& random) {
  Event event{static_cast<std::uint8_t>(16 + random.below(240)),
              static_cast<std::uint8_t>(random.below(7)), 0};
  const std::uint64_t kind = random.below(16);
  if (kind < 2) {
    event.what = Event::kSysTick;
    event.repeat = random.one_in(2) ? random.below(128) : 128 + random.below(6);
  } else if (kind == 2) {
    event.what = Event::kTransfer;
  } else if (kind < 7) {
    event.delay = random.below(3);
    event.repeat = some_count(random) - 1;
  } else if (kind == 7) {
    event.delay = random.below(random.one_in(4) ? 12 : 9);
  } else if (kind == 8 && random.one_in(4)) {
    event.repeat = 128 + random.below(6);
  }
  return event;
}

std::size_t some_count(Random& random) {
  return 1 + random.below(std::uint64_t{1} << random.below(7));
}

void append_value(Bytes& bytes, std::uint64_t value, std::size_t width) {
  bytes.resize(bytes.size() + width);
  store_le(std::span(bytes).last(width), value);
}

void mutate_bytes(Bytes& bytes, std::size_t width, ByteView donor,
                  Random& random, std::size_t from) {
  const std::size_t reads = bytes.size() / width;
  const std::size_t first = std::min(from / width, reads);
  const std::size_t open = reads - first;
  // What was read last is what the firmware is deciding on.
  const std::size_t index =
      open == 0 ? reads
      : random.one_in(3)
          ? reads - 1 - random.below(std::min<std::size_t>(open, 3))
          : first + random.below(open);
  const std::size_t at = index * width;
  const std::uint64_t how = open != 0 ? random.below(11) : 0;
  if (how <= 1) {
    insert_values(bytes, random.one_in(4) ? reads * width : at,
                  how == 0 ? some_count(random) : 1, width, random);
  } else if (how == 2) {
    bytes.erase(bytes.begin() + at,
                bytes.begin() + at +
                    std::min(some_count(random), reads - index) * width);
  } else if (how <= 4 && donor.size() >= width &&
             bytes.size() < kLongestGrown) {
    const std::size_t have = donor.size() / width;
    const std::size_t count = std::min(have, 2 * some_count(random));
    const std::size_t start =
        random.one_in(2) ? have - count : random.below(have - count + 1);
    const ByteView part = donor.subspan(start * width, count * width);
    bytes.insert(bytes.begin() + (random.one_in(3) ? reads * width : at),
                 part.begin(), part.end());
  } else if (how == 10) {
    // A long stream holds many messages, and each can be tried in the same run.
    for (std::size_t n = 1 + open / 8; n > 0; --n) {
      store_le(
          std::span(bytes).subspan((first + random.below(open)) * width, width),
          random_value(width, random));
    }
  } else {
    const auto word = std::span(bytes).subspan(at, width);
    store_le(word, how <= 6 ? random.vary(load_le(word), width * 8)
                            : random_value(width, random));
  }
}

}  // namespace ringside::proxy::firmware
