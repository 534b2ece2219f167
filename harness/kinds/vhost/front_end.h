#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "harness/kinds/vhost/connection.h"
#include "harness/kinds/vhost/guest_memory.h"
#include "harness/kinds/vhost/offer.h"
#include "harness/kinds/vhost/route.h"

namespace ringside::vhost {

/// The direct route. Apart from what goes to `send`, it says only what a front
/// end in good order would say for some guest.
class FrontEnd final : public Route, private proxy::virtio::Transport {
 public:
  using Offer = vhost::Offer;

  /// The most entries that QEMU lets a guest have in a ring.
  static constexpr std::uint16_t kLargestRing = 1024;

  struct Queue {
    std::optional<proxy::virtio::Ring::Setup> ring;
    /// Where the backend goes on from.
    std::uint32_t base = 0;
  };

  /// All that it remembers. It is saved and restored with the link.
  struct State {
    Connection::State connection;
    Offer offer;
    /// Questions of the greeting that are still open, with the answer expected.
    std::vector<std::pair<proxy::vhost::Request, std::uint64_t>> unheard;
    std::vector<Queue> queues;
    /// The most entries that the backend allows in a ring.
    std::uint16_t largest_ring = kLargestRing;
    std::uint64_t features = 0;
    std::optional<std::uint64_t> sent_features;
    bool started = false;
    /// After a message of the input's, replies may come that we do not expect.
    bool disturbed = false;
  };

  /// Greets the backend; see `lost` for whether that worked. `journal` may be
  /// null. With `expected`, the greeting waits for no answer, and another
  /// answer loses the connection when it comes.
  FrontEnd(Link& link, GuestMemory& memory, Journal* journal,
           const std::optional<Offer>& expected = {});
  FrontEnd(const FrontEnd&) = delete;
  FrontEnd& operator=(const FrontEnd&) = delete;

  [[nodiscard]] const Offer& offer() const { return state_.offer; }
  [[nodiscard]] const State& state() const { return state_; }
  void set_state(const State& state) { state_ = state; }

  /// The protocol has no question for this, so it sets ever larger sizes, up to
  /// `most`, before any ring has started. A backend refuses one by hanging up
  /// or exiting. So if `lost` holds afterwards, get another connection or go
  /// back to a checkpoint, and give the result to `limit_rings`. It is
  /// kLargestRing if no limit has shown.
  std::uint16_t find_largest_ring(std::uint16_t most = kLargestRing);
  /// From now on a driver that asks for more entries gets so many.
  void limit_rings(std::uint16_t entries) { state_.largest_ring = entries; }

  proxy::virtio::Transport& transport() override { return *this; }
  void deliver() override {}
  void send(const proxy::vhost::Message& message) override;
  bool lost() override { return state_.connection.lost || link_.is_closed(); }
  [[nodiscard]] std::string complaint() const override {
    return state_.connection.complaint;
  }

 private:
  void plug() override {}
  std::uint32_t read(proxy::virtio::Space space, std::uint16_t offset,
                     unsigned size) override;
  void write(proxy::virtio::Space /*space*/, std::uint16_t /*offset*/,
             unsigned /*size*/, std::uint32_t /*value*/) override {}
  void set_status(std::uint8_t status) override;
  std::uint64_t set_features(std::uint64_t features) override;
  void reset_queue(unsigned /*queue*/) override {}
  proxy::virtio::Ring::Setup fit(
      unsigned queue, const proxy::virtio::Ring::Setup& wanted) override;
  [[nodiscard]] bool can_resume() const override { return true; }
  void enable_queue(unsigned queue,
                    const proxy::virtio::Ring::Setup& setup) override;
  void kick(unsigned queue) override;

  void start();
  void stop();
  void tell(const proxy::vhost::Message& message);
  /// Empty if the connection is lost.
  proxy::Bytes hear(proxy::vhost::Request request, std::size_t size);
  proxy::Bytes hear_next(proxy::vhost::Request request, std::size_t size);
  std::uint64_t ask_number(proxy::vhost::Request request);

  Link& link_;
  GuestMemory& memory_;
  Journal* journal_;
  State state_;
  Connection connection_{link_, state_.connection};
};

}  // namespace ringside::vhost
