#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/support/files.h"
#include "proxy/bytes.h"

// Packet captures, as pcap and pcapng.

namespace ringside::firmware {

/// Where in a packet the message starts.
enum class Layer : std::uint8_t { kLink, kIp, kPayload };
/// Throws UserError.
Layer layer_named(std::string_view name);

bool is_capture(const support::Path& file);

/// The messages of up to `most` packets, leaving out those that lack the layer.
/// With no `layer`, the capture must be one that `write_capture` made for
/// kPayload. Throws UserError.
std::vector<proxy::Bytes> read_capture(const support::Path& file,
                                       std::optional<Layer> layer,
                                       std::size_t most);

/// A pcap file. Payloads get the first link type that is kept for private use.
std::string write_capture(const std::vector<proxy::Bytes>& messages,
                          Layer layer);

}  // namespace ringside::firmware
