#include "harness/kinds/firmware/capture.h"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>

#include "harness/support/note.h"
#include "proxy/error.h"
#include "proxy/firmware/messages.h"
#include "proxy/text.h"

namespace ringside::firmware {
namespace {

using proxy::ByteView;
using Pcap = std::unique_ptr<pcap_t, decltype(&pcap_close)>;

constexpr std::string_view kLayerNames[] = {"link", "ip", "payload"};
constexpr int kLinkTypes[] = {DLT_EN10MB, DLT_RAW, DLT_USER0};

/// Past the end, these give nothing.
ByteView after(ByteView bytes, std::size_t size) {
  return bytes.subspan(std::min(size, bytes.size()));
}
std::size_t big_endian_at(ByteView bytes, std::size_t at) {
  return at + 2 <= bytes.size() ? bytes[at] << 8 | bytes[at + 1] : 0;
}

/// What follows the link's header, if that is IP. Throws for a link that we
/// cannot look into.
ByteView behind_link(ByteView packet, int link) {
  const auto if_ip = [&](std::size_t type_at, std::size_t size) {
    const std::size_t type = big_endian_at(packet, type_at);
    return type == 0x0800 || type == 0x86dd ? after(packet, size) : ByteView();
  };
  switch (link) {
    case DLT_EN10MB:
      while (big_endian_at(packet, 12) == 0x8100 ||
             big_endian_at(packet, 12) == 0x88a8) {
        packet = after(packet, 4);
      }
      return if_ip(12, 14);
    case DLT_LINUX_SLL:
      return if_ip(14, 16);
    case DLT_LINUX_SLL2:
      return if_ip(0, 20);
    case DLT_NULL:
    case DLT_LOOP:
      return after(packet, 4);
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
      return packet;
    default:
      throw proxy::UserError(
          fmt::format("its link is {}, which only '--layer link' takes",
                      pcap_datalink_val_to_description_or_dlt(link)));
  }
}

/// Without the link's padding.
ByteView datagram_in(ByteView ip) {
  const unsigned version = ip.size() < 20 ? 0 : ip[0] >> 4;
  const std::size_t size = version == 4   ? big_endian_at(ip, 2)
                           : version == 6 ? 40 + big_endian_at(ip, 4)
                                          : 0;
  // A sender that leaves segmentation to its card records a length of 0.
  return version == 4 && size == 0 ? ip : ip.first(std::min(size, ip.size()));
}

ByteView payload_of(ByteView ip) {
  constexpr std::uint8_t kExtensions[] = {0, 43, 60};
  if (ip.size() < 20) {
    return {};
  }
  const bool is_ip4 = ip[0] >> 4 == 4;
  if (is_ip4 && (big_endian_at(ip, 6) & 0x1fff) != 0) {
    return {};  // A later fragment.
  }
  std::uint8_t protocol = ip[is_ip4 ? 9 : 6];
  ByteView rest = after(ip, is_ip4 ? (ip[0] & 0xf) * 4 : 40);
  while (!is_ip4 && std::ranges::count(kExtensions, protocol) != 0 &&
         rest.size() >= 2) {
    protocol = rest[0];
    rest = after(rest, (rest[1] + std::size_t{1}) * 8);
  }
  return protocol == IPPROTO_UDP ? after(rest, 8)
         : protocol == IPPROTO_TCP
             ? after(rest, (big_endian_at(rest, 12) >> 12) * 4)
             : ByteView();
}

}  // namespace

Layer layer_named(std::string_view name) {
  const auto* found = std::ranges::find(kLayerNames, name);
  if (found == std::end(kLayerNames)) {
    throw proxy::UserError(fmt::format(
        "--layer {}: expected link, ip or payload", proxy::excerpt(name)));
  }
  return static_cast<Layer>(found - kLayerNames);
}

bool is_capture(const support::Path& file) {
  // With microseconds and with nanoseconds in either order, and pcapng.
  constexpr std::uint32_t kMagics[] = {0xa1b2c3d4, 0xd4c3b2a1, 0xa1b23c4d,
                                       0x4d3cb2a1, 0x0a0d0d0a};
  std::array<char, 4> start{};
  std::error_code ignored;
  return is_regular_file(file, ignored) &&
         std::ifstream(file).read(start.data(), start.size()) &&
         std::ranges::count(kMagics, std::bit_cast<std::uint32_t>(start)) != 0;
}

std::vector<proxy::Bytes> read_capture(const support::Path& file,
                                       std::optional<Layer> layer,
                                       std::size_t most) {
  std::array<char, PCAP_ERRBUF_SIZE> problem{};
  const Pcap pcap(pcap_open_offline(absolute(file).c_str(), problem.data()),
                  pcap_close);
  if (!pcap) {
    throw proxy::UserError(file, "", problem.data());
  }
  const int link = pcap_datalink(pcap.get());
  if (!layer && link != DLT_USER0) {
    throw proxy::UserError(file, "",
                           "say which part of each packet the function takes: "
                           "--layer link, ip or payload");
  }
  std::vector<proxy::Bytes> messages;
  for (std::size_t number = 1; messages.size() < most; ++number) {
    pcap_pkthdr* header = nullptr;
    const std::uint8_t* data = nullptr;
    const int status = pcap_next_ex(pcap.get(), &header, &data);
    const std::string place = fmt::format("packet {}", number);
    if (status == PCAP_ERROR) {
      throw proxy::UserError(file, place, pcap_geterr(pcap.get()));
    }
    if (status != 1) {
      break;
    }
    ByteView bytes(data, header->caplen);
    if (link != DLT_USER0 && layer != Layer::kLink) {
      bytes = datagram_in(
          proxy::parsing(file, [&] { return behind_link(bytes, link); }));
      bytes = layer == Layer::kPayload ? payload_of(bytes) : bytes;
      if (bytes.empty()) {
        continue;
      }
    }
    if (bytes.size() > proxy::firmware::kMaxMessage) {
      support::note_once(fmt::format("{}: messages are cut to {} bytes",
                                     file.string(),
                                     proxy::firmware::kMaxMessage));
      bytes = bytes.first(proxy::firmware::kMaxMessage);
    }
    messages.push_back(proxy::to_bytes(bytes));
  }
  if (messages.empty()) {
    throw proxy::UserError(file, "", "no packet has anything at that layer");
  }
  return messages;
}

std::string write_capture(const std::vector<proxy::Bytes>& messages,
                          Layer layer) {
  const Pcap pcap(
      pcap_open_dead(kLinkTypes[static_cast<std::size_t>(layer)], UINT16_MAX),
      pcap_close);
  char* text = nullptr;
  std::size_t size = 0;
  pcap_dumper_t* dumper =
      pcap_dump_fopen(pcap.get(), open_memstream(&text, &size));
  if (dumper == nullptr) {
    throw proxy::HarnessError(pcap_geterr(pcap.get()));
  }
  pcap_pkthdr header{};
  for (const proxy::Bytes& message : messages) {
    ++header.ts.tv_sec;
    header.len = header.caplen = message.size();
    pcap_dump(reinterpret_cast<std::uint8_t*>(dumper), &header, message.data());
  }
  pcap_dump_close(dumper);
  const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
  return {text, size};
}

}  // namespace ringside::firmware
