#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "proxy/vhost/protocol.h"
#include "proxy/virtio/device.h"
#include "proxy/virtio/steps.h"

namespace ringside::proxy::vhost {

/// A guest's step, or what only a front end can send.
using Step = std::variant<virtio::Step, Message>;
/// What runs between two resets.
using Episode = std::vector<Step>;
/// Never empty. All but the last are the history that the last one needs.
using Episodes = std::vector<Episode>;

inline constexpr std::string_view kMagic = "\x02RU";
inline constexpr std::uint8_t kVersion = 1;

/// Any bytes decode: without kMagic, as a virtio input.
Episodes decode(ByteView input);

/// One episode with no message is stored as a virtio input, so that QEMU's own
/// devices can run it too.
Bytes encode(const Episodes& episodes);

bool has_messages(const Episode& episode);
bool has_messages(const Episodes& episodes);

/// Whether the text has the header of a script with messages or a history.
bool looks_like_script(std::string_view text);
/// Throws UserError with the line and the cause.
Episodes parse_script(std::string_view text);
std::string format_step(const Step& step, const virtio::Device& device);
std::string format_script(const Episodes& episodes,
                          const virtio::Device& device);

}  // namespace ringside::proxy::vhost
