#include "proxy/virtio/script.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "proxy/error.h"
#include "proxy/text.h"
#include "proxy/vhost/steps.h"
#include "proxy/virtio/binary.h"

namespace ringside::proxy::vhost {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view kHeader = "ringside vhost-user";

Words words_of(std::string_view line) {
  return split_words(line.substr(0, line.find('#')));
}

bool is_header(const Words& words) {
  return words.size() >= 2 && words[0] == "ringside" &&
         words[1] == "vhost-user";
}

std::optional<Request> request_named(std::string_view name) {
  for (const RequestType& type : kRequestTypes) {
    if (type.name == name) {
      return type.request;
    }
  }
  const auto number = parse_number(name);
  return number && *number <= ~0U ? std::optional(static_cast<Request>(*number))
                                  : std::nullopt;
}

/// False if the word is no field of a message.
bool add_field(Message& message, std::string_view word) {
  const std::size_t equals = std::min(word.find('='), word.size());
  const std::string_view key = word.substr(0, equals);
  const std::string_view value = word.substr(std::min(equals + 1, word.size()));
  const auto number = parse_number(value);
  std::optional<Bytes> bytes;
  if (key == "fds" && number && *number <= Message::kMostFds) {
    message.fds = *number;
    return true;
  }
  if (key == "data") {
    bytes = parse_hex_bytes(value);
  } else if (key == "u64" && number) {
    bytes = to_bytes(bytes_of(*number));
  } else if (key == "u32" && number && *number <= ~0U) {
    bytes = to_bytes(bytes_of(*number).first(4));
  }
  if (bytes) {
    message.payload.insert(message.payload.end(), bytes->begin(), bytes->end());
  }
  return bytes.has_value();
}

Message parse_message(const Words& words, std::size_t line) {
  const auto request = request_named(words.size() > 1 ? words[1] : "");
  if (!request) {
    throw UserError::at_line(
        line, "expected a request's number, or a name such as set-vring-num");
  }
  Message message{*request};
  for (const std::string_view word : std::span(words).subspan(2)) {
    if (!add_field(message, word)) {
      throw UserError::at_line(
          line, fmt::format("{}: expected u32=NUMBER, u64=NUMBER, data=HEX, "
                            "or fds= up to {}",
                            excerpt(word), Message::kMostFds));
    }
  }
  if (message.payload.size() > Message::kLargestPayload) {
    throw UserError::at_line(line,
                             fmt::format("too much data: the limit is {} bytes",
                                         Message::kLargestPayload));
  }
  return message;
}

/// `lines` follow line number `before`.
void add_guest_lines(Episode& episode, const std::string& lines,
                     std::size_t before) {
  const std::string header =
      fmt::format("ringside virtio {}\n", virtio::kVersion);
  try {
    for (virtio::Step& step : virtio::parse_script(header + lines)) {
      episode.emplace_back(std::move(step));
    }
  } catch (const UserError&) {
    // Again, so that the error has the file's line number.
    virtio::parse_script(header + std::string(before - 1, '\n') + lines);
    throw;
  }
  if (episode.size() > virtio::kMaxSteps) {
    throw UserError::at_line(
        before, fmt::format("too many steps: the limit between resets is {}",
                            virtio::kMaxSteps));
  }
}

std::string format_message(const Message& message) {
  const std::string_view name = type_of(message.request).name;
  std::string text =
      name.empty()
          ? fmt::format("message {}", static_cast<unsigned>(message.request))
          : fmt::format("message {}", name);
  ByteView rest = message.payload;
  for (; rest.size() >= 4; rest = rest.subspan(4)) {
    text += fmt::format(" u32={:#x}", load_le(rest.first(4)));
  }
  text += rest.empty() ? "" : " data=" + to_hex(rest);
  text += message.fds == 0 ? "" : fmt::format(" fds={}", message.fds);
  return text;
}

}  // namespace

bool looks_like_script(std::string_view text) {
  const std::string lower = to_lower(text);
  const auto lines = split_lines(lower);
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    return is_header(words_of(line));
  });
}

Episodes parse_script(std::string_view text) {
  Episodes episodes;
  std::string guest_lines;
  std::size_t number = 0;
  std::size_t last_own = 0;
  const auto end_guest_lines = [&] {
    add_guest_lines(episodes.back(), std::exchange(guest_lines, {}),
                    std::exchange(last_own, number));
  };
  const std::string lower = to_lower(text);
  for (const std::string_view line : split_lines(lower)) {
    ++number;
    const Words words = words_of(line);
    const std::string_view first = words.empty() ? "" : words[0];
    if (episodes.empty()) {
      if (first.empty() || first.starts_with("```") || first == "$") {
        continue;
      }
      if (!is_header(words) || words.size() != 3 ||
          parse_number(words[2]) != kVersion) {
        throw UserError::at_line(
            number, fmt::format("expected the header '{} {}', which is the "
                                "version that this release reads",
                                kHeader, kVersion));
      }
      episodes.emplace_back();
      last_own = number;
    } else if (first == "message") {
      end_guest_lines();
      episodes.back().emplace_back(parse_message(words, number));
    } else if (first == "reset" && words.size() == 1) {
      end_guest_lines();
      episodes.emplace_back();
    } else {
      (guest_lines += line) += '\n';
    }
  }
  if (episodes.empty()) {
    throw UserError(fmt::format("expected '{} {}'", kHeader, kVersion));
  }
  end_guest_lines();
  return episodes;
}

std::string format_step(const Step& step, const virtio::Device& device) {
  const auto* message = std::get_if<Message>(&step);
  return message != nullptr
             ? format_message(*message)
             : virtio::format_step(std::get<virtio::Step>(step), device);
}

std::string format_script(const Episodes& episodes,
                          const virtio::Device& device) {
  std::string text = fmt::format("{} {}\n", kHeader, kVersion);
  for (const Episode& episode : episodes) {
    text += &episode == &episodes.front() ? "" : "reset\n";
    for (const Step& step : episode) {
      text += vhost::format_step(step, device) + '\n';
    }
  }
  return text;
}

}  // namespace ringside::proxy::vhost
