#include "harness/debug/gdb_packets.h"

#include <fmt/core.h>

#include <numeric>

#include "proxy/text.h"

namespace ringside::debug {
namespace {

constexpr char kEscape = '}';
constexpr char kEscapeBit = 0x20;

std::uint8_t checksum(std::string_view text) {
  return std::accumulate(text.begin(), text.end(), 0U);
}

}  // namespace

std::string frame_packet(std::string_view payload) {
  std::string body;
  for (const char c : payload) {
    body += std::string_view("$#}*").find(c) != std::string::npos
                ? std::string{kEscape, static_cast<char>(c ^ kEscapeBit)}
                : std::string{c};
  }
  return fmt::format("${}#{:02x}", body, checksum(body));
}

std::optional<Packet> take_packet(std::string& received) {
  received.erase(0, received.find('$'));
  const std::size_t end = std::min(received.find('#'), received.size());
  if (end > 2 * kLargestPacket) {
    received.erase(0, end);
    return Packet{"", false};
  }
  if (end + 3 > received.size()) {
    return std::nullopt;
  }
  const std::string body = received.substr(1, end - 1);
  Packet packet{"", proxy::parse_hex_number(received.substr(end + 1, 2)) ==
                        checksum(body)};
  for (std::size_t i = 0; i < body.size(); ++i) {
    packet.payload += body[i] == kEscape && i + 1 < body.size()
                          ? static_cast<char>(body[++i] ^ kEscapeBit)
                          : body[i];
  }
  received.erase(0, end + 3);
  return packet;
}

}  // namespace ringside::debug
