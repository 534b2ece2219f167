#include "harness/kinds/firmware/search/input_extender.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <set>

#include "harness/kinds/firmware/search/command_lines.h"
#include "proxy/firmware/messages.h"
#include "proxy/firmware/schedule.h"
#include "proxy/firmware/values.h"

namespace ringside::firmware {
namespace {

using proxy::Bytes;
using proxy::ByteView;
using proxy::firmware::Event;
using proxy::firmware::Role;
using proxy::firmware::Stream;

constexpr std::size_t kMostSamples = 192;
constexpr std::size_t kLongestSample = 48;
constexpr std::size_t kMostWords = 1024;
constexpr std::int64_t kLeastCalmBudget = 64;
constexpr std::size_t kLongestCalmDelay = 10;
constexpr unsigned kPauses = 4;
constexpr std::int64_t kReadsInPauses = 128;
const AccessModel kPlainData{.role = Role::kData};

/// The strings in the image that could be commands.
std::vector<Bytes> words_in(const image::Image& image) {
  constexpr std::size_t kShortest = 3;
  constexpr std::size_t kLongest = 16;
  const auto is_letter = [](int c) { return std::isalpha(c) != 0; };
  std::set<Bytes> words;
  for (const image::Segment& segment : image.segments) {
    Bytes word;
    for (const std::uint8_t byte : segment.bytes) {
      if (std::isgraph(byte) != 0) {
        word.push_back(byte);
        continue;
      }
      // Code looks like text at times, but seldom like letters alone.
      const auto letters = std::count_if(word.begin(), word.end(), is_letter);
      if (byte == 0 && word.size() >= kShortest && word.size() <= kLongest &&
          letters + 2 >= std::ssize(word) && letters > 1) {
        words.insert(word);
        // What lies before a string may happen to be printable.
        words.emplace(std::find_if(word.begin(), word.end(), is_letter),
                      word.end());
      }
      word.clear();
    }
  }
  return {words.begin(), words.end()};
}

/// Goes on as some sample does after a byte like `last`. So the fields of
/// messages that the firmware took come together in new ways.
ByteView sequel(const std::vector<Bytes>& samples, std::uint8_t last,
                proxy::Random& random) {
  constexpr unsigned kTries = 4;
  constexpr std::size_t kFreshBytes = 24;
  constexpr std::size_t kLongestPiece = 6;
  const auto kind = [](int c) { return c >= '0' && c <= '9' ? '0' : c; };
  for (unsigned i = 0; i < kTries; ++i) {
    const ByteView sample = random.pick(samples);
    // What a sample was kept for is at its end.
    const std::size_t fresh = std::min(sample.size() - 1, kFreshBytes);
    for (std::size_t left = 1 + random.below(fresh); left > 0; --left) {
      if (kind(sample[sample.size() - left - 1]) == kind(last)) {
        return sample.last(left).first(
            std::min<std::size_t>(left, 1 + random.below(kLongestPiece)));
      }
    }
  }
  return {};
}

}  // namespace

InputExtender::InputExtender(Core& core, const Registers& registers)
    : messages(!core.config().function && !core.config().inject),
      core_(core),
      registers_(registers),
      receive_paths_(core),
      image_words_(words_in(core.image())),
      command_lines_(command_lines_in(core.image())) {}

void InputExtender::prepare(std::uint64_t seed, std::uint32_t budget) {
  seed_ = seed;
  granted_ = budget_ = budget;
  pauses_ =
      seed / 1024 % 4 == 0 || !receive_paths_.come_by_interrupt() ? 0 : kPauses;
  pause_end_ = 0;
  has_typed_ = false;
  unknown.reset();
  receive_paths_.begin_run();
  chip_replies_.begin_run();
}

void InputExtender::remember(const proxy::firmware::Streams& input) {
  for (const Stream& stream : input.streams) {
    const std::size_t unit =
        stream.address == Stream::kSchedule ? sizeof(Event) : 4;
    const std::size_t size =
        stream.width == 1
            ? std::min(stream.bytes.size(), kLongestSample)
            : std::min(stream.bytes.size(), kLongestSample * unit / 4);
    if (size < unit || stream.has_messages()) {
      continue;
    }
    std::vector<Bytes>& samples = samples_[stream.key()];
    (samples.size() < kMostSamples ? samples.emplace_back()
                                   : random_.pick(samples))
        .assign(stream.bytes.end() - size, stream.bytes.end());
  }
}

void InputExtender::add_word(ByteView word) {
  const Bytes bytes = proxy::to_bytes(word);
  if (compared_words_.size() < kMostWords &&
      std::find(compared_words_.begin(), compared_words_.end(), bytes) ==
          compared_words_.end()) {
    compared_words_.push_back(bytes);
  }
}

/// A stream keeps to one way of making values for a whole run.
std::uint64_t InputExtender::style_of(const Stream& stream) const {
  return chain(seed_, stream.key()) >> 8;
}

Stream InputExtender::start_stream(const Feed::Want& want) {
  Stream stream{.address = want.address, .site = want.site};
  if (!frees_settings && registers_.reads_setting(want.address, want.site)) {
    registers_.read_back(stream);
    return stream;
  }
  const AccessModel& access = *registers_.find(want.address, want.site);
  if (const Stream* memory = registers_.memories().find(want);
      memory != nullptr && access.role == Role::kData) {
    return *memory;
  }
  const auto settle = [&](Stream::Then then, std::uint32_t value) {
    stream.then = then;
    stream.value = value;
  };
  if (access.role == Role::kData && access.mask <= 0xffff) {
    stream.width = access.mask <= 0x1ff ? 1 : 2;
  }
  // A port that echoes also goes its own way on the last byte that it sent.
  const bool is_message = access.reads_bytes();
  if (access.reads_back && random_.one_in(8) == is_message) {
    settle(Stream::Then::kWritten, 0);
    return stream;
  }
  if (is_message) {
    // One message is often read in several places, and must stay in one piece.
    stream.site = Stream::kOthers;
  } else if (stream.width != 0) {
    return stream;
  } else if (access.role == Role::kIgnored) {
    settle(Stream::Then::kValue, 0);
  } else if (access.role == Role::kPolled) {
    settle(Stream::Then::kValue, access.values[random_.below(access.exits)]);
  } else if (access.role == Role::kModified ||
             (registers_.is_modified(want.address) && random_.one_in(2))) {
    settle(Stream::Then::kWritten, 0);
  } else if (access.role == Role::kStatus && random_.one_in(4)) {
    settle(Stream::Then::kValue, random_.pick(access.values));
  }
  return stream;
}

/// Firmware fills a buffer before it has it sent.
bool InputExtender::is_receive_buffer(const Feed::Want& want) {
  if (core_.config().dma) {
    return true;
  }
  if (registers_.is_modified(want.address)) {
    return false;
  }
  const auto [known, first] = receives_.try_emplace(want.address, true);
  if (first) {
    const std::uint32_t buffer =
        core_.peripherals().state.recent.at(want.address).value_or(0);
    Bytes bytes(want.size);
    known->second = core_.qemu().peek(buffer, bytes.data(), bytes.size()) &&
                    std::count(bytes.begin(), bytes.end(), 0) == want.size;
  }
  return known->second;
}

/// Gives the firmware time to act on the bytes that a handler has buffered.
bool InputExtender::wind_down(Stream& schedule) {
  const std::uint64_t now = core_.qemu().progress().blocks;
  if (now < pause_end_) {
    return false;  // The last pause was cut short, so it is waiting.
  }
  const Event pause{Event::kSysTick,
                    static_cast<std::uint8_t>(5 + seed_ / 4096 % 4), 0};
  append_event(schedule, pause);
  pause_end_ = now + pause.blocks();
  --pauses_;
  return true;
}

/// Most children have changed the last message, and need no more.
bool InputExtender::add_message(Stream& stream, unsigned room) {
  constexpr std::int64_t kReadsAMessage = 48;
  // Mutation makes the longer series.
  constexpr std::size_t kMostMadeUp = 8;
  if (budget_ < (stream.bytes.empty() ? 0 : kReadsAMessage / 2) ||
      proxy::firmware::split_messages(stream.bytes).size() >= kMostMadeUp) {
    return false;
  }
  budget_ -= stream.bytes.empty() ? 1 : kReadsAMessage;
  proxy::firmware::append_message(stream.bytes, messages.make(room, random_));
  receive_paths_.saw_message_byte(stream.key());
  return true;
}

void InputExtender::add_event(Stream& schedule) {
  const Bytes& bytes = schedule.bytes;
  const std::size_t count = bytes.size() / sizeof(Event);
  const std::uint64_t style = style_of(schedule);
  Event event = proxy::firmware::random_event(random_);
  // Some runs first leave the firmware in peace. What it does then costs less,
  // and need not wade through input that came at the wrong time.
  const bool calm = granted_ >= kLeastCalmBudget && style / 64 % 3 == 0 &&
                    budget_ * 8 > granted_ * std::int64_t(1 + style / 256 % 4);
  if (calm) {
    event = {Event::kSysTick,
             static_cast<std::uint8_t>(std::min<std::size_t>(
                 std::bit_width(std::uint64_t(granted_)), kLongestCalmDelay)),
             0};
    budget_ -= event.blocks() / 128;
  } else if (const auto exception = receive_paths_.exception();
             exception && !random_.one_in(8)) {
    event = {*exception, static_cast<std::uint8_t>(style / 3 % 5),
             static_cast<std::uint8_t>(random_.below(16))};
  } else if (count != 0 && style % 3 == 0 && !random_.one_in(4)) {
    const std::size_t from =
        count - 1 -
        random_.below(std::min<std::size_t>(count, 1 + style / 3 % 4));
    std::copy_n(&bytes[from * sizeof event], sizeof event, &event.what);
  }
  append_event(schedule, event);
  // Skipped ticks cost about as much as a few that are run.
  budget_ -=
      event.what == Event::kSysTick
          ? 4
          : 1 + std::min(event.times(), 128U) * (16 + event.blocks()) / 128;
}

void InputExtender::add_status(Stream& stream, unsigned width,
                               const AccessModel& access) {
  const std::size_t count = stream.bytes.size() / width;
  const auto earlier = [&](std::size_t back) {
    return proxy::load_le(
        ByteView(stream.bytes).subspan((count - back) * width, width));
  };
  const std::uint64_t style = style_of(stream) % 8;
  const std::size_t period = 2 + style_of(stream) / 8 % 4;
  std::uint64_t value = random_.pick(access.values);
  if (style == 7 && random_.one_in(2)) {
    // One pending source alone, perhaps past the bits that were studied.
    value = std::uint64_t{1} << random_.below(8 * width);
  } else if (count == 0 || random_.one_in(style < 3 ? 32 : 8)) {
    value = random_.one_in(3) ? random_.next() & access.mask : value;
  } else if (style < 3) {
    value = earlier(1);
  } else if (style < 5) {
    value = earlier(1 + random_.below(std::min<std::size_t>(count, 16)));
  } else if (style == 5 && count >= period) {
    value = earlier(period);
  } else if (style == 6) {
    value = random_.next() & access.mask;
  }
  proxy::firmware::append_value(stream.bytes, value, width);
  --budget_;
}

/// Each command has its turn. The run gets what it takes to deliver the line.
void InputExtender::add_command(Stream& stream) {
  constexpr std::int64_t kReadsAKey = 8;
  const std::string ending = random_.one_in(2) ? "\n" : "\r";
  std::string line = (stream.bytes.empty() ? "" : ending) +
                     command_lines_[next_command_++ % command_lines_.size()];
  for (auto count = random_.below(4); count > 0; --count) {
    line += ' ';
    line += random_.one_in(4) && !image_words_.empty()
                ? std::string(proxy::as_text(random_.pick(image_words_)))
                : std::to_string(random_.below(2U << random_.below(12)));
  }
  line += random_.one_in(4) ? "\r\n" : ending;
  stream.bytes.insert(stream.bytes.end(), line.begin(), line.end());
  budget_ += kReadsAKey * std::ssize(line);
  granted_ += kReadsAKey * std::ssize(line);
  has_typed_ = true;
}

void InputExtender::add_data(Stream& stream, unsigned width,
                             const AccessModel& access) {
  Bytes& bytes = stream.bytes;
  const std::size_t before = bytes.size();
  const std::size_t count = before / width;
  const std::uint64_t style =
      random_.one_in(4) ? random_.below(10) : style_of(stream) % 10;
  const auto& words = compared_words_.empty() || random_.one_in(4)
                          ? image_words_
                          : compared_words_;
  const auto samples = samples_.find(stream.key());
  if (const ByteView packet = width == 1 && random_.one_in(count == 0 ? 2 : 32)
                                  ? messages.sample(random_)
                                  : ByteView();
      !packet.empty()) {
    bytes.insert(bytes.end(), packet.begin(), packet.end());
  } else if (width == 1 && count != 0 && samples != samples_.end() &&
             style_of(stream) / 10 % 2 == 0 && !random_.one_in(8)) {
    const ByteView piece = sequel(samples->second, bytes.back(), random_);
    bytes.insert(bytes.end(), piece.begin(), piece.end());
  } else if (style == 0 && !words.empty()) {
    for (const std::uint8_t byte : random_.pick(words)) {
      proxy::firmware::append_value(bytes, byte, width);
    }
    proxy::firmware::append_value(
        bytes, proxy::firmware::random_separator(random_), width);
  } else if (style <= 2 && samples != samples_.end()) {
    const Bytes& sample = random_.pick(samples->second);
    const std::size_t reads = sample.size() / width;
    bytes.insert(bytes.end(),
                 sample.end() - (reads - random_.below(reads)) * width,
                 sample.end());
  } else if (style <= 4 && count != 0) {
    const std::size_t back =
        1 + random_.below(std::min<std::size_t>(count, style == 3 ? 1 : 32));
    const Bytes part(bytes.begin() + (count - back) * width, bytes.end());
    bytes.insert(bytes.end(), part.begin(), part.end());
  }
  if (bytes.size() == before) {
    proxy::firmware::append_value(
        bytes,
        style == 5   ? random_.next()
        : style == 6 ? random_.below(random_.one_in(2) ? 4 : 20)
        : style == 7 && !access.values.empty()
            ? random_.pick(access.values)
            : proxy::firmware::random_value(width, random_),
        width);
  }
  budget_ -= static_cast<std::int64_t>((bytes.size() - before) / width);
}

/// A terminal's echo can look like a driver's questions, so some runs have
/// none.
bool InputExtender::add_reply(Stream& stream) {
  const auto reply = style_of(stream) / 1200 % 4 != 0 && core_.exception() == 0
                         ? chip_replies_.reply(core_.peripherals().state,
                                               stream.address, random_)
                         : std::nullopt;
  if (reply) {
    stream.bytes.push_back(*reply);
    --budget_;
  }
  return reply.has_value();
}

void InputExtender::add_read(Stream& stream, unsigned width,
                             const AccessModel& access) {
  if (const auto value = receive_paths_.status(stream.key());
      value && !random_.one_in(32)) {
    proxy::firmware::append_value(stream.bytes, *value, width);
    budget_ -= random_.one_in(4) ? 1 : 0;
  } else if (access.reads_bytes() && width == 1 && !has_typed_ &&
             !command_lines_.empty() && style_of(stream) / 100 % 12 == 0) {
    add_command(stream);
  } else if (access.role == Role::kData || access.values.empty()) {
    if (width != 1 || !add_reply(stream)) {
      add_data(stream, width, access);
    }
  } else {
    add_status(stream, width, access);
  }
  if (access.role == Role::kData && stream.width == 1) {
    receive_paths_.saw_message_byte(stream.key());
  } else {
    receive_paths_.saw_status(
        stream.key(), proxy::load_le(ByteView(stream.bytes).last(width)));
  }
}

void InputExtender::add_to_buffer(Stream& stream, std::size_t size) {
  // One transfer is one step for the firmware, however long.
  constexpr std::int64_t kReadsATransfer = 8;
  const std::int64_t left =
      budget_ - (stream.is_memory() ? 1 : kReadsATransfer);
  for (const std::size_t end = stream.bytes.size() + size;
       stream.bytes.size() < end;) {
    add_data(stream, 1, kPlainData);
  }
  budget_ = left;
  if (stream.is_memory()) {
    receive_paths_.saw_message_byte(stream.key());
  }
}

bool InputExtender::supply(Feed& feed, Stream* stream, const Feed::Want& want) {
  if (want.address == Stream::kMessages) {
    return stream != nullptr ? add_message(*stream, want.size)
                             : feed.add({Stream::kMessages}) != nullptr;
  }
  const AccessModel* known = registers_.find(want.address, want.site);
  const AccessModel& access = known != nullptr ? *known : kPlainData;
  const bool is_read = want.address != Stream::kSchedule &&
                       want.site != Stream::kDma &&
                       (stream == nullptr || !stream->is_memory());
  if (const Stream* memory = registers_.memories().find(want);
      memory != nullptr && stream == nullptr && is_read && known == nullptr) {
    return feed.add(*memory) != nullptr;
  }
  if (is_read && known == nullptr) {
    unknown = {want, core_.qemu().progress().blocks - 1};
    return false;
  }
  if (stream == nullptr) {
    if (!is_read && !is_receive_buffer(want)) {
      return false;
    }
    return feed.add(is_read ? start_stream(want)
                            : Stream{.address = want.address,
                                     .site = want.site}) != nullptr;
  }
  if (budget_ <= 0) {
    if (pauses_ == 0 || budget_ < -kReadsInPauses) {
      return false;
    }
    if (want.address == Stream::kSchedule) {
      return wind_down(*stream);
    }
  }
  receive_paths_.choose(feed, random_);
  const unsigned width = stream->width != 0
                             ? std::min<unsigned>(stream->width, want.size)
                             : want.size;
  if (want.address == Stream::kSchedule) {
    add_event(*stream);
  } else if (!is_read) {
    add_to_buffer(*stream, stream->is_memory() ? width : want.size);
  } else {
    add_read(*stream, width, access);
  }
  return true;
}

}  // namespace ringside::firmware
