#pragma once

#include "harness/debug/client.h"

namespace ringside::debug {

/// Serves firmware to gdb, on the loopback address alone.
class GdbServer {
 public:
  /// Port 0 is any free one. Throws UserError.
  explicit GdbServer(std::uint16_t port);

  [[nodiscard]] std::uint16_t port() const { return port_; }

  /// Returns when a gdb has come and gone.
  void serve(Client& client);

 private:
  support::Fd listener_;
  std::uint16_t port_;
};

}  // namespace ringside::debug
