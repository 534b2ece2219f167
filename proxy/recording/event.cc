#include "proxy/recording/event.h"

#include <fmt/core.h>

#include <memory>

#include "proxy/text.h"

namespace ringside::proxy::recording {

const char* name_of(Role role) {
  return role == Role::kSensor   ? "sensor"
         : role == Role::kResult ? "result"
                                 : "interrupt";
}

std::string describe(const Gap& gap) {
  if (gap.cause == Gap::Cause::kJoinedLate) {
    return "the device had started before collecting did";
  }
  return fmt::format("{} frame{} {}", gap.frames, gap.frames == 1 ? "" : "s",
                     gap.cause == Gap::Cause::kLost
                         ? "lost on the way"
                         : "dropped from the device's full buffer");
}

Source source_of(Events events) {
  return [all = std::make_shared<const Events>(std::move(events)),
          next = std::size_t{0}]() mutable {
    return next < all->size() ? std::optional((*all)[next++]) : std::nullopt;
  };
}

std::string seconds_text(std::uint64_t microseconds) {
  return fmt::format("{}.{:06}", microseconds / 1'000'000,
                     microseconds % 1'000'000);
}

void Channels::note(const Event& event) {
  if (const auto* channel = event.as<Channel>()) {
    channels_[{channel->role, channel->number}] = *channel;
  }
}

const Channel* Channels::find(Role role, std::uint8_t number) const {
  const auto found = channels_.find({role, number});
  return found != channels_.end() ? &found->second : nullptr;
}

std::string Channels::name(Role role, std::uint8_t number) const {
  const Channel* channel = find(role, number);
  return channel != nullptr && !channel->name.empty() ? channel->name
                                                      : std::to_string(number);
}

std::optional<std::uint8_t> Channels::number(Role role,
                                             std::string_view name) const {
  for (const auto& [key, channel] : channels_) {
    if (key.first == role && to_lower(channel.name) == to_lower(name)) {
      return channel.number;
    }
  }
  const auto number = parse_number(name);
  return number && *number <= UINT8_MAX ? std::optional<std::uint8_t>(*number)
                                        : std::nullopt;
}

std::vector<Channel> Channels::all(Role role) const {
  std::vector<Channel> found;
  for (const auto& [key, channel] : channels_) {
    if (key.first == role) {
      found.push_back(channel);
    }
  }
  return found;
}

std::uint32_t mix(std::span<const std::uint32_t> words) {
  std::uint32_t hash = 0;
  for (const std::uint32_t word : words) {
    hash = (hash ^ word) * 0x01000193;
    hash ^= hash >> 15;
  }
  return hash;
}

}  // namespace ringside::proxy::recording
