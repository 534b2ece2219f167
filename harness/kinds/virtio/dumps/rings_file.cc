#include "harness/kinds/virtio/dumps/rings_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/kinds/virtio/dumps/device_kinds.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::virtio_dump {
namespace {

using proxy::UserError;

/// Takes `key: value` pairs, which both forms consist of.
class StatusReader {
 public:
  void take(std::string key, std::string_view value, std::size_t line) {
    std::ranges::replace(key, '_', '-');
    for (const std::string_view prefix : {"vring-", "device-"}) {
      key.erase(0, key.starts_with(prefix) ? prefix.size() : 0);
    }
    if (key == "path") {
      begin(value);
    } else if (std::ranges::count(kKeys, key) != 0) {
      if (fields_.contains(key)) {
        finish();
      }
      fields_[key] = {std::string(value), line};
    }
  }

  void begin(std::string_view path) {
    finish();
    path_ = path;
  }

  void finish() {
    // `info virtio` has names too, and so has the status of a whole device.
    if (std::ranges::any_of(kRingKeys,
                            [&](auto* key) { return fields_.contains(key); })) {
      add_queue();
    }
    fields_.clear();
  }

  std::vector<DumpedDevice> devices;

 private:
  static constexpr const char* kRingKeys[] = {"desc", "avail", "used", "num"};
  static constexpr std::string_view kKeys[] = {
      "desc", "avail", "used", "num", "name", "queue-index", "last-avail-idx"};

  struct Value {
    std::string text;
    std::size_t line = 0;
  };

  [[nodiscard]] std::uint64_t number(const std::string& key,
                                     std::uint64_t most) const {
    const auto found = fields_.find(key);
    if (found == fields_.end()) {
      throw UserError::at_line(
          fields_.begin()->second.line,
          fmt::format("this queue's status has no '{}'", key));
    }
    const auto value = proxy::parse_number(found->second.text);
    if (!value || *value > most) {
      throw UserError::at_line(
          found->second.line,
          fmt::format("'{}' must be a number up to {}, not {}", key, most,
                      proxy::excerpt(found->second.text)));
    }
    return *value;
  }

  void add_queue() {
    constexpr std::uint64_t kLargestQueue = 32768;
    const auto address = [&](const char* key) {
      return proxy::GuestAddress{number(key, dump::kNoAddress)};
    };
    Virtqueue queue{
        {false, static_cast<std::uint16_t>(number("num", kLargestQueue)),
         address("desc"), address("avail"), address("used")},
        Evidence::kMonitor};
    if (fields_.contains("queue-index")) {
      queue.number = number("queue-index", UINT16_MAX);
    }
    if (fields_.contains("last-avail-idx")) {
      queue.taken = number("last-avail-idx", UINT16_MAX);
    }
    // The driver has not set it up.
    if (queue.ring.size == 0 || value_of(queue.ring.descriptors) == 0 ||
        !tables_.insert(queue.ring.descriptors).second) {
      return;
    }
    const unsigned type = type_named(fields_["name"].text);
    if (devices.empty() || devices.back().path != path_ ||
        devices.back().type != type ||
        (path_.empty() &&
         devices.back().queues.back().number >= queue.number)) {
      devices.push_back({type, path_});
    }
    devices.back().queues.push_back(queue);
  }

  std::string path_;
  std::map<std::string, Value> fields_;
  std::set<proxy::GuestAddress> tables_;
};

void read_pair(StatusReader& reader, std::string_view text, std::size_t line) {
  constexpr std::string_view kAround = " \t\"'\\>|";
  const auto bare = [&](std::string_view word) {
    word.remove_prefix(std::min(word.find_first_not_of(kAround), word.size()));
    return word.substr(0, word.find_last_not_of(kAround) + 1);
  };
  const std::size_t colon = text.rfind(':');
  if (colon == text.npos) {
    return;
  }
  std::string_view key = bare(text.substr(0, colon));
  key.remove_prefix(key.find_last_of(kAround) + 1);
  if (key.starts_with("/machine/")) {
    reader.begin(key);
  } else {
    reader.take(std::string(key), bare(text.substr(colon + 1)), line);
  }
}

}  // namespace

std::vector<DumpedDevice> parse_rings(std::string_view text) {
  StatusReader reader;
  std::size_t number = 0;
  const std::string plain = proxy::without_colours(text);
  for (std::string_view line : proxy::split_lines(plain)) {
    ++number;
    while (!line.empty()) {
      const std::size_t end = std::min(line.find_first_of(",{}"), line.size());
      read_pair(reader, line.substr(0, end), number);
      if (line.substr(end).starts_with('}')) {
        reader.finish();
      }
      line.remove_prefix(std::min(end + 1, line.size()));
    }
  }
  reader.finish();
  if (reader.devices.empty()) {
    throw UserError(
        "no queue that is set up; expected the output of 'info "
        "virtio-queue-status' or of 'x-query-virtio-queue-status'");
  }
  return std::move(reader.devices);
}

}  // namespace ringside::virtio_dump
