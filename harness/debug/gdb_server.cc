#include "harness/debug/gdb_server.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "harness/debug/command_table.h"
#include "harness/debug/gdb_packets.h"
#include "harness/support/interrupt.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

using proxy::UserError;

/// In gdb's order. From msp on they are a second feature.
constexpr std::string_view kGdbRegisters[] = {
    "r0",   "r1",  "r2",  "r3",      "r4",      "r5",     "r6", "r7",
    "r8",   "r9",  "r10", "r11",     "r12",     "sp",     "lr", "pc",
    "xpsr", "msp", "psp", "primask", "basepri", "control"};

/// Only under this name does gdb use msp and psp to unwind from a handler.
constexpr std::string_view kSystemFeature =
    R"(</feature><feature name="org.gnu.gdb.arm.m-system">)";

/// gdb will not unwind an exception frame with floating-point registers unless
/// it can read FPCCR and FPCAR. They only tell where those registers are, and
/// gdb is shown none, so their reset values will do.
constexpr std::pair<std::uint64_t, std::uint32_t> kFloatingPointContext[] = {
    {0xe000'ef34, 0xc000'0000}, {0xe000'ef38, 0}};

/// By the type in a Z packet.
constexpr const char* kPointCommands[] = {"break", "break", "watch", "rwatch"};

std::string target_description() {
  std::string text =
      "<target><architecture>arm</architecture>"
      R"(<feature name="org.gnu.gdb.arm.m-profile">)";
  for (const std::string_view name : kGdbRegisters) {
    text += fmt::format(R"({}<reg name="{}" bitsize="32" type="{}"/>)",
                        name == "msp" ? kSystemFeature : "", name,
                        name == "pc"           ? "code_ptr"
                        : name.ends_with("sp") ? "data_ptr"
                                               : "uint32");
  }
  return text + "</feature></target>";
}

/// The hex numbers of a packet, which ',', ':' and '=' separate.
std::uint64_t take_number(std::string_view& text) {
  const std::size_t end = std::min(text.find_first_of(",:=;"), text.size());
  const auto number = proxy::parse_hex_number(text.substr(0, end));
  text.remove_prefix(std::min(end + 1, text.size()));
  return number ? *number : throw UserError("a bad packet");
}

/// One gdb. Each packet becomes commands of the debugger's own.
class Connection {
 public:
  Connection(Client& client, support::Fd socket)
      : client_(client), socket_(std::move(socket)) {}

  /// Whether it was a gdb, and not a connection that said nothing.
  bool run() {
    bool spoke = false;
    for (std::optional<Packet> packet; !leaving_ && (packet = next_packet());) {
      spoke = true;
      transmit(!acknowledging_ ? "" : packet->intact ? "+" : "-");
      try {
        if (packet->intact) {
          transmit(frame_packet(answer(packet->payload)));
        }
      } catch (const UserError&) {
        transmit(frame_packet("E01"));
      }
    }
    return spoke;
  }

 private:
  struct Point {
    std::uint64_t type;
    std::uint64_t address;
    std::uint64_t size;

    auto operator<=>(const Point&) const = default;
  };

  std::optional<Packet> next_packet() {
    for (char chunk[4096];;) {
      if (auto packet = take_packet(received_)) {
        return packet;
      }
      const ssize_t size = read(socket_.get(), chunk, sizeof chunk);
      if (support::interrupted()) {
        throw support::Interrupted();
      }
      if (size <= 0) {
        return std::nullopt;
      }
      received_.append(chunk, size);
    }
  }

  void transmit(std::string_view text) {
    support::write_all(socket_.get(), proxy::as_bytes(text));
  }

  /// On gdb's console.
  void show(std::string_view text) {
    const std::string safe = proxy::printable(text);
    for (std::size_t at = 0; at < safe.size(); at += kLargestPacket / 4) {
      transmit(frame_packet('O' + proxy::to_hex(proxy::as_bytes(
                                      safe.substr(at, kLargestPacket / 4)))));
    }
  }

  std::string read_registers() {
    const Answer answer = client_.ask("regs");
    std::string text;
    for (const std::string_view name : kGdbRegisters) {
      const auto value = static_cast<std::uint32_t>(
          address_in(answer.data.at("registers").at(std::string(name))));
      text += proxy::to_hex(proxy::bytes_of(value));
    }
    return text;
  }

  std::string write_register(std::string_view rest) {
    const std::uint64_t number = take_number(rest);
    const auto bytes = proxy::parse_hex_bytes(rest);
    if (number >= std::size(kGdbRegisters) || !bytes) {
      return "E01";
    }
    client_.ask(fmt::format("set ${} = {:#x}", kGdbRegisters[number],
                            proxy::load_le(*bytes)));
    return "OK";
  }

  std::string access_memory(bool writing, std::string_view rest) {
    const std::uint64_t address = take_number(rest);
    const std::uint64_t size = std::min(take_number(rest), kLargestPacket / 2);
    if (!writing) {
      for (const auto& [place, value] : kFloatingPointContext) {
        if (address == place && size == sizeof value) {
          return proxy::to_hex(proxy::bytes_of(value));
        }
      }
      return client_.ask(fmt::format("x {} {}", address, size))
          .data.at("bytes");
    }
    if (!proxy::parse_hex_bytes(rest)) {
      return "E01";
    }
    client_.ask(fmt::format("set/x {:#x} = {}", address, rest));
    return "OK";
  }

  std::string change_point(bool adding, std::string_view rest) {
    const Point point{take_number(rest), take_number(rest), take_number(rest)};
    if (point.type >= std::size(kPointCommands)) {
      return "";
    }
    if (adding && !points_.contains(point)) {
      const Answer added = client_.ask(
          fmt::format("{} {:#x} {}", kPointCommands[point.type], point.address,
                      point.type < 2 ? "" : std::to_string(point.size)));
      points_[point] = added.data.at("point");
    } else if (const auto gone =
                   points_.extract(adding ? Point{~0ULL} : point)) {
      client_.ask(fmt::format("delete {}", gone.mapped()));
    }
    return "OK";
  }

  std::string run(const std::string& command, bool backwards) {
    Answer answer;
    try {
      answer = client_.ask(command, socket_.get());
    } catch (const UserError& error) {
      show(std::string(error.what()) + '\n');
      return "S05";
    }
    const std::string reason = answer.data.value("reason", "");
    const auto fired = answer.data.value("points", std::vector<int>());
    show(reason == "end" || reason == "input"
             ? answer.text
             : answer.data.value("output", ""));
    for (const auto& [point, id] : points_) {
      if (point.type >= 2 && std::count(fired.begin(), fired.end(), id) != 0 &&
          reason == "point") {
        // On ARM, gdb expects to be stopped short of the access, and steps over
        // it by itself.
        client_.ask(backwards ? "step" : "back");
        return fmt::format("T05{}:{:x};", kPointCommands[point.type],
                           point.address);
      }
    }
    const std::string outcome = answer.data.value("outcome", "");
    return reason == "start"         ? "T05replaylog:begin;"
           : reason == "interrupted" ? "S02"
           : outcome == "crash"      ? "S0b"
           : outcome == "hang"       ? "S0e"
           : !outcome.empty()        ? "T05replaylog:end;"
                                     : "S05";
  }

  std::string monitor(std::string_view encoded) {
    const std::string line(proxy::as_text(
        proxy::parse_hex_bytes(encoded).value_or(proxy::Bytes())));
    try {
      if (line.find_first_of("\r\n") != line.npos) {
        throw UserError("a command is one line");
      }
      const CommandLine parsed = parse_command(line);
      // Any local program can reach the port, so it gives no way to files.
      show(parsed.command.name == "help" ? help(parsed.arguments)
                                         : client_.ask(line).text);
    } catch (const UserError& error) {
      show(std::string(error.what()) + '\n');
    }
    return "OK";
  }

  std::string answer_named(std::string_view packet) {
    const auto take = [&](std::string_view prefix) {
      const bool found = packet.starts_with(prefix);
      packet.remove_prefix(found ? prefix.size() : 0);
      return found;
    };
    if (take("qSupported")) {
      return fmt::format(
          "PacketSize={:x};qXfer:features:read+;QStartNoAckMode+;"
          "vContSupported+;ReverseStep+;ReverseContinue+",
          kLargestPacket);
    }
    if (take("qXfer:features:read:target.xml:")) {
      const std::string text = target_description();
      const std::size_t offset = std::min(take_number(packet), text.size());
      const std::string part = text.substr(offset, take_number(packet));
      return (offset + part.size() < text.size() ? 'm' : 'l') + part;
    }
    if (take("qRcmd,")) {
      return monitor(packet);
    }
    if (take("vCont;")) {
      return run(packet.starts_with('s') || packet.starts_with('S')
                     ? "step"
                     : "continue",
                 false);
    }
    acknowledging_ &= packet != "QStartNoAckMode";
    leaving_ = packet.starts_with("vKill");
    return packet == "vCont?"                        ? "vCont;c;C;s;S"
           : packet == "qAttached"                   ? "1"
           : leaving_ || packet == "QStartNoAckMode" ? "OK"
                                                     : "";
  }

  std::string answer(std::string_view packet) {
    const char kind = packet.empty() ? '\0' : packet[0];
    const std::string_view rest = packet.substr(packet.empty() ? 0 : 1);
    switch (kind) {
      case '?':
        return "S05";
      case 'g':
        return read_registers();
      case 'P':
        return write_register(rest);
      case 'm':
      case 'M':
        return access_memory(kind == 'M', rest);
      case 'Z':
      case 'z':
        return change_point(kind == 'Z', rest);
      case 'c':
      case 'C':
        return run("continue", false);
      case 's':
      case 'S':
        return run("step", false);
      case 'b':
        return run(rest == "s" ? "back" : "reverse-continue", true);
      case 'D':
      case 'k':
        leaving_ = true;
        return "OK";
      case 'H':
      case 'T':
        return "OK";
      default:
        return answer_named(packet);
    }
  }

  Client& client_;
  support::Fd socket_;
  std::string received_;
  std::map<Point, int> points_;
  bool acknowledging_ = true;
  bool leaving_ = false;
};

}  // namespace

GdbServer::GdbServer(std::uint16_t port)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), port_(port) {
  sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  setsockopt(listener_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(listener_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (bind(listener_.get(), generic, size) != 0 ||
      listen(listener_.get(), 1) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    throw UserError(
        fmt::format("127.0.0.1:{}: {}", port, std::strerror(errno)));
  }
  port_ = ntohs(address.sin_port);
}

void GdbServer::serve(Client& client) {
  for (bool served = false; !served;) {
    support::Fd socket(
        accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (support::interrupted()) {
      throw support::Interrupted();
    }
    if (!socket && errno != EINTR && errno != ECONNABORTED) {
      throw proxy::HarnessError::from_errno("waiting for gdb");
    }
    served = socket && Connection(client, std::move(socket)).run();
  }
}

}  // namespace ringside::debug
