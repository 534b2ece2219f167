#include "harness/worker/messages.h"

#include <nlohmann/json.hpp>

#include "harness/support/fd.h"
#include "harness/target/execution_json.h"

namespace ringside::worker {
namespace {

using nlohmann::json;

/// A longer one comes from a worker whose memory the target has ruined.
constexpr std::uint32_t kLongestMessage = 256U << 20;

bool send_json(int fd, const json& message) {
  proxy::Bytes bytes(sizeof(std::uint32_t));
  json::to_msgpack(message, bytes);
  proxy::store_le(std::span(bytes).first(sizeof(std::uint32_t)),
                  bytes.size() - sizeof(std::uint32_t));
  return support::write_all(fd, bytes);
}

json receive_json(int fd) {
  proxy::Bytes bytes(sizeof(std::uint32_t));
  if (!support::read_all(fd, bytes) ||
      proxy::load_le(bytes) > kLongestMessage) {
    return {};
  }
  bytes.resize(proxy::load_le(bytes));
  return support::read_all(fd, bytes) ? json::from_msgpack(bytes, true, false)
                                      : json();
}

}  // namespace

bool send(int fd, const Request& request) {
  return send_json(fd, json::array({request.kind, json::binary(request.input),
                                    request.failure}));
}

bool send(int fd, const Reply& reply) {
  return send_json(
      fd,
      json::array({reply.status, reply.text, reply.qemu_version,
                   json::binary(reply.bytes), reply.execution, reply.is_so}));
}

bool receive(int fd, Request& request) {
  const json message = receive_json(fd);
  if (message.is_array()) {
    request = {message.at(0), message.at(1).get_binary(), message.at(2)};
  }
  return message.is_array();
}

bool receive(int fd, Reply& reply) {
  const json message = receive_json(fd);
  if (message.is_array()) {
    reply = {message.at(0), message.at(1),
             message.at(2), message.at(3).get_binary(),
             message.at(4), message.at(5)};
  }
  return message.is_array();
}

}  // namespace ringside::worker
