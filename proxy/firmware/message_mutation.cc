#include "proxy/firmware/message_mutation.h"

#include <algorithm>
#include <optional>

#include "proxy/firmware/messages.h"
#include "proxy/firmware/values.h"
#include "proxy/virtio/frame.h"

namespace ringside::proxy::firmware {
namespace {

constexpr std::size_t kMostMessages = 64;
/// A length may leave out or take in this much of a header or a trailer.
constexpr std::size_t kLengthSlack = 8;
/// The sizes of checksums, by how usual they are.
constexpr std::size_t kTrailers[] = {0, 0, 1, 2, 4, 4};

/// One message in the making. Its own protocol starts at `start_`, behind any
/// headers of Ethernet and IP.
class MessageEdit {
 public:
  MessageEdit(Bytes& message, Random& random)
      : message_(message),
        random_(random),
        start_(random.one_in(6) ? 0 : virtio::payload_offset(message)) {}

  void change_field() {
    constexpr std::size_t kSizes[] = {1, 1, 1, 2, 2, 4};
    const std::size_t at = any_place();
    const auto field = std::span(message_).subspan(
        at, std::min(random_.pick(kSizes), message_.size() - at));
    if (field.empty()) {
      return;
    }
    const bool big_endian = random_.one_in(2);
    const std::size_t behind = message_.size() - at - field.size();
    const std::uint64_t how = random_.below(4);
    put(field, big_endian,
        how == 0 ? behind - random_.below(std::min(behind, kLengthSlack) + 1)
        : how == 1
            ? random_value(field.size(), random_)
            : random_.vary(value_in(field, big_endian), 8 * field.size()));
  }

  void overwrite(ByteView bytes) {
    const std::size_t at = any_place();
    std::copy_n(bytes.begin(), std::min(bytes.size(), message_.size() - at),
                message_.begin() + at);
  }

  void insert(ByteView bytes) { replace(any_place(), 0, bytes); }

  /// The byte at `at` may be the length of what follows it.
  void lengthen(std::size_t at) {
    const std::uint8_t old = message_[at];
    const std::size_t added =
        random_.below(UINT8_MAX + 1 - old) >> random_.below(3);
    replace(at + 1, 0, Bytes(added, random_value(1, random_)));
    message_[at] = old + added;
  }

  void grow() {
    Bytes bytes(some_count(random_) << (random_.one_in(6) ? 3 : 0));
    const bool is_mixed = random_.one_in(2);
    std::ranges::generate(bytes, [&, same = random_value(1, random_)] {
      return is_mixed ? random_value(1, random_) : same;
    });
    insert(bytes);
  }

  void shrink() {
    if (random_.one_in(3) && end_after(std::nullopt, some_count(random_))) {
      return;
    }
    const std::size_t at = any_place();
    const std::size_t rest = message_.size() - at;
    replace(at, random_.one_in(3) ? rest : std::min(rest, some_count(random_)),
            {});
  }

  /// Mostly at its end, or just before a checksum there.
  void resize(std::int64_t change) {
    const std::size_t room = message_.size() - start_;
    const std::size_t end =
        random_.one_in(4)
            ? any_place()
            : message_.size() - std::min(room, random_.pick(kTrailers));
    const std::size_t removed =
        std::min<std::size_t>(std::max<std::int64_t>(-change, 0), end - start_);
    Bytes added(std::max<std::int64_t>(change, 0));
    std::ranges::generate(added, [&] { return random_.next(); });
    replace(end - removed, removed, added);
  }

  /// Gives a new value to a pair of bytes that holds `old`, or else to one that
  /// could be the length of the rest, and ends the message where that says.
  /// Firmware that cuts a long message to fit its buffer takes any surplus, and
  /// `resize` would keep that. False if there is no such pair.
  bool end_after(std::optional<std::size_t> old, std::size_t length) {
    constexpr std::size_t kLongestHeader = 32;
    const std::size_t last = std::min(message_.size(), start_ + kLongestHeader);
    std::vector<std::pair<std::size_t, bool>> fields;
    for (std::size_t at = start_; at + 2 <= last; ++at) {
      for (const bool big_endian : {false, true}) {
        const std::size_t value =
            value_in(std::span(message_).subspan(at, 2), big_endian);
        if (old ? value == old
                : value > length && at + 2 + value <= message_.size()) {
          fields.emplace_back(at, big_endian);
        }
      }
    }
    if (fields.empty()) {
      return false;
    }
    const auto [at, big_endian] = random_.pick(fields);
    put(std::span(message_).subspan(at, 2), big_endian, length);
    message_.resize(
        std::min(at + 2 + length + random_.pick(kTrailers), kMaxMessage));
    return true;
  }

  /// Mostly a field whose second byte could be its length.
  void repeat_field() {
    const std::size_t at = any_place();
    const std::size_t rest = message_.size() - at;
    const std::size_t size =
        rest >= 2 && message_[at + 1] + 2U <= rest && !random_.one_in(4)
            ? message_[at + 1] + 2
            : std::min(rest, some_count(random_));
    Bytes copies;
    for (auto count = some_count(random_);
         count > 0 && copies.size() < kMaxMessage; --count) {
      copies.insert(copies.end(), message_.begin() + at,
                    message_.begin() + at + size);
    }
    replace(at, 0, copies);
  }

 private:
  static std::uint64_t value_in(ByteView field, bool big_endian) {
    Bytes bytes = to_bytes(field);
    if (big_endian) {
      std::ranges::reverse(bytes);
    }
    return load_le(bytes);
  }

  static void put(std::span<std::uint8_t> field, bool big_endian,
                  std::uint64_t value) {
    store_le(field, value);
    if (big_endian) {
      std::ranges::reverse(field);
    }
  }

  /// Headers decide more than what follows them.
  std::size_t any_place() {
    const std::size_t places = message_.size() - start_ + 1;
    return start_ + random_.below(random_.one_in(2)
                                      ? std::min<std::size_t>(places, 16)
                                      : places);
  }

  /// The fields that could be the lengths of what holds `at`, however deeply
  /// they nest, follow the change. One in eight is left, in case it is none.
  void replace(std::size_t at, std::size_t length, ByteView bytes) {
    const std::int64_t change = std::ssize(bytes) - std::int64_t(length);
    // Where what it counts would end, if it could be such a length.
    const auto end_by = [&](std::size_t field, std::size_t size,
                            bool big_endian) -> std::optional<std::size_t> {
      if (field + size > at) {
        return std::nullopt;
      }
      const std::int64_t old =
          value_in(std::span(message_).subspan(field, size), big_endian);
      const std::size_t end = field + size + old;
      return end >= at + length && old <= std::ssize(message_) &&
                     end <= message_.size() + kLengthSlack &&
                     (old + change) >> 8 * size == 0
                 ? std::optional(end)
                 : std::nullopt;
    };
    const bool follows = !random_.one_in(8);
    for (std::size_t field = start_; follows && field < at; ++field) {
      const auto fits = [&](std::size_t size, bool big_endian) {
        const auto end = end_by(field, size, big_endian);
        // One that reaches past the end may count the header too.
        if (!end || random_.one_in(*end > message_.size() ? 2 : 8)) {
          return false;
        }
        put(std::span(message_).subspan(field, size), big_endian,
            *end - field - size + change);
        return true;
      };
      // The byte before a length is mostly a type.
      if ((end_by(field + 1, 1, false) || end_by(field + 1, 2, true)) &&
          message_[field] != 0 && !random_.one_in(8)) {
        continue;
      }
      const bool big_endian = !random_.one_in(3);
      if (fits(2, big_endian) || fits(2, !big_endian)) {
        ++field;
      } else {
        fits(1, false);
      }
    }
    const auto first = message_.begin() + at;
    message_.insert(message_.erase(first, first + length), bytes.begin(),
                    bytes.end());
    message_.resize(std::min(message_.size(), kMaxMessage));
  }

  Bytes& message_;
  Random& random_;
  std::size_t start_;
};

}  // namespace

Bytes frame_around(ByteView payload, Random& random) {
  // UDP, TCP and ICMP.
  constexpr std::uint8_t kProtocols[] = {17, 17, 17, 6, 1};
  Bytes frame;
  const auto add = [&](const Bytes& bytes, std::size_t random_bytes = 0) {
    frame.insert(frame.end(), bytes.begin(), bytes.end());
    std::generate_n(std::back_inserter(frame), random_bytes,
                    [&] { return random.next(); });
  };
  random.one_in(4) ? add(Bytes(6, 0xff)) : add({0x02}, 5);
  add({0x02}, 5);
  if (random.one_in(8)) {
    add({0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0, 1}, 20);  // An ARP request.
    return frame;
  }
  const std::uint8_t protocol = random.pick(kProtocols);
  const bool is_ip6 = random.one_in(5);
  if (is_ip6) {
    const std::uint8_t next = protocol == 1 ? 58 : protocol;
    add({0x86, 0xdd, 0x60, 0, 0, 0, 0, 0, next, 255, 0xfe, 0x80}, 14);
    add({0xfe, 0x80}, 14);
  } else {
    add({0x08, 0x00, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, protocol, 0, 0, 10}, 3);
    add({10}, 3);
  }
  if (protocol == 1) {
    add({std::uint8_t(is_ip6 ? 128 : 8), 0, 0, 0}, 4);  // An echo request.
  } else if (protocol == 6) {
    add({}, 12);
    add({0x50, std::uint8_t(random.one_in(2) ? 0x02 : 0x18), 4, 0, 0, 0, 0, 0});
  } else {
    add({}, 8);
  }
  frame.insert(frame.end(), payload.begin(), payload.end());
  virtio::repair_bare_frame(frame, virtio::Repair::kAll);
  return frame;
}

void mutate_message(Bytes& message, ByteView donor,
                    std::span<const Bytes> tokens, Random& random) {
  const Bytes before = message;
  MessageEdit edit(message, random);
  const std::uint64_t how = random.below(12);
  if (how == 0 && !donor.empty()) {
    donor = donor.subspan(virtio::payload_offset(donor));
    donor = donor.subspan(random.below(donor.size()));
    edit.insert(donor.first(std::min(donor.size(), some_count(random))));
  } else if (how == 1 && !tokens.empty()) {
    const Bytes& token = random.pick(tokens);
    random.one_in(3) ? edit.insert(token) : edit.overwrite(token);
  } else if (how == 2 || how == 3) {
    edit.grow();
  } else if (how == 4) {
    edit.shrink();
  } else if (how == 5) {
    edit.repeat_field();
  } else {
    edit.change_field();
  }
  if (!random.one_in(32)) {
    reseal(before, message);
  }
}

void resize_message(Bytes& message, std::size_t found, std::size_t wanted,
                    Random& random) {
  MessageEdit edit(message, random);
  if (random.one_in(2) || !edit.end_after(found, wanted)) {
    edit.resize(std::int64_t(wanted) - std::int64_t(found));
  }
}

void lengthen_field(Stream& stream, std::size_t offset, Random& random) {
  edit_message(stream, offset, [&](Bytes& message, std::size_t at) {
    if (at < message.size()) {
      MessageEdit(message, random).lengthen(at);
    }
  });
}

void mutate_messages(Bytes& stream, std::size_t from, ByteView donor_stream,
                     std::span<const Bytes> tokens, Random& random) {
  std::vector<Bytes> messages = split_messages(stream);
  if (messages.empty()) {
    return;
  }
  const std::vector<Bytes> donors = split_messages(donor_stream);
  const Bytes donor = donors.empty() ? Bytes() : random.pick(donors);
  const std::size_t first = std::min(
      split_messages(ByteView(stream).first(from)).size(), messages.size() - 1);
  const auto chosen =
      messages.end() - 1 -
      (random.one_in(2) ? 0 : random.below(messages.size() - first));
  const std::uint64_t how =
      messages.size() < kMostMessages ? random.below(24) : 2;
  if (how == 0) {
    messages.insert(chosen, random.one_in(2) ? 1 : some_count(random) / 4,
                    Bytes(*chosen));
  } else if (how == 1 && !donors.empty()) {
    messages.insert(chosen + random.below(2), donor);
  } else {
    mutate_message(*chosen, donor, tokens, random);
  }
  stream = join_messages(messages);
}

}  // namespace ringside::proxy::firmware
