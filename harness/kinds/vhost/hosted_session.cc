#include "harness/kinds/vhost/hosted_session.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/virtio/script.h"

namespace ringside::vhost {
namespace {

namespace virtio = proxy::virtio;
namespace wire = proxy::vhost;
using hosted::Goal;
using proxy::GuestAddress;
using Op = hosted::Host::Op;

// In virtual ns.
/// Past the period of SPDK's slowest poller of a queue, which is 5 ms.
constexpr std::uint64_t kChainPatience = 5'400'000;
constexpr std::uint64_t kLongPatience = 1'000'000'000;
constexpr std::uint64_t kSettling = 20'000'000;

/// The queue that a step kicks, if it does.
std::optional<unsigned> kicked_by(const virtio::Step& step) {
  if (const auto* chain = std::get_if<virtio::Chain>(&step)) {
    return chain->hold ? std::nullopt : std::optional<unsigned>(chain->queue);
  }
  if (const auto* kick = std::get_if<virtio::Kick>(&step)) {
    return kick->queue;
  }
  const auto* offer = std::get_if<virtio::Offer>(&step);
  return offer != nullptr ? std::optional<unsigned>(offer->queue)
                          : std::nullopt;
}

}  // namespace

struct HostedSession::Saved {
  unsigned generation;
  std::uint64_t number;
  HostedLink::State link;
  FrontEnd::State front_end;
  virtio::Driver::State driver;
  GuestMemory::Saved memory;
  EdgeMap::Saved edges;
  std::optional<wire::Change> change;
};

HostedSession::HostedSession(const Settings& settings, Journal* journal)
    : settings_(settings),
      journal_(journal),
      edges_(std::nullopt),
      backend_(settings, edges_.segment()) {
  memory_.defer_writes(
      [this](GuestAddress address, proxy::ByteView bytes) {
        host_->add(Op::kWrite, value_of(address), 0, 0, bytes);
      },
      [this] { host_->flush(); });
  start();
}

void HostedSession::require_well(const char* otherwise) {
  host_->require_well(otherwise);
  if (front_end_->lost()) {
    throw hosted::CannotHost(otherwise);
  }
}

void HostedSession::shut_down() {
  backend_.stop();
  snapshot_.reset();
}

void HostedSession::launch() {
  shut_down();
  if (!backend_.turn().take(kLongestTurn)) {
    backend_.fail("another ringside is using this backend");
  }
  host_.emplace(settings_.memory_limit, [this] { return backend_.alive(); });
  link_.emplace(*host_);
  socket_name_ = backend_.start_hosted(*host_, memory_.fd());
  connect();
}

void HostedSession::connect() {
  host_->add(Op::kConnect, socket_name_);
  front_end_.emplace(*link_, memory_, journal_);
  front_end_->limit_rings(largest_ring_);
  driver_.emplace(memory_, front_end_->transport(), device_);
}

void HostedSession::learn_limits() {
  require_well("it does not answer a greeting");
  device_ = choose_device(settings_, front_end_->offer());
  largest_ring_ = front_end_->find_largest_ring();
  front_end_->limit_rings(largest_ring_);
  if (front_end_->lost()) {
    launch();
  }
  probe_ = virtio::parse_script(
      fmt::format("ringside virtio 1\n{}", settings_.type.probe));
}

void HostedSession::start() {
  launch();
  const bool is_first = generation_++ == 0;
  if (is_first) {
    learn_limits();
  }
  start_rings(false);
  link_->run({.patience = kSettling});
  require_well("its rings do not start");
  // What it does only for its first request is then not done for each input.
  if (!probe_.empty()) {
    probe();
    if (std::exchange(link_->state.unanswered, false)) {
      probe_.clear();
    }
    stop_rings();
    start_rings(false);
    link_->run({.patience = kSettling});
    require_well("it fails at its first request");
  }
  host_->take_snapshot();
  if (is_first) {
    edges_.measure(host_->process());
  }
  edges_.clear();
  snapshot_ = describe(0);
  // How often an idle poller goes round says nothing about an input.
  link_->run({.patience = kChainPatience});
  require_well("it does not come to rest");
  edges_.ignore_reached();
  restore(nullptr);
}

HostedSession::Checkpoint HostedSession::describe(std::uint64_t number) {
  return std::make_shared<Saved>(Saved{generation_, number, link_->state,
                                       front_end_->state(), driver_->state(),
                                       memory_.save(), edges_.save(), change_});
}

HostedSession::Checkpoint HostedSession::save() {
  const auto number = host_->save();
  return number ? describe(*number) : nullptr;
}

bool HostedSession::restore(const Checkpoint& checkpoint) {
  if (is_spent()) {
    start();
  }
  const bool is_valid = !checkpoint || checkpoint->generation == generation_;
  const Saved& saved = checkpoint && is_valid ? *checkpoint : *snapshot_;
  host_->restore(saved.number);
  link_->state = saved.link;
  front_end_->set_state(saved.front_end);
  driver_->set_state(saved.driver);
  memory_.restore(saved.memory);
  edges_.restore(saved.edges);
  change_ = saved.change;
  return is_valid;
}

Goal HostedSession::goal_for(unsigned queue, std::uint32_t position) {
  const virtio::Ring::Setup& ring = driver_->state().rings[queue].setup();
  if (!ring.packed) {
    return {Goal::Kind::kEqual,
            memory_.written_at(ring.available + virtio::kRingIndex),
            value_of(ring.used + virtio::kRingIndex), kChainPatience};
  }
  const GuestAddress flags =
      ring.descriptors +
      (position % std::max<unsigned>(ring.size, 1) * virtio::kDescriptorSize +
       offsetof(virtio::PackedDescriptor, flags));
  return {Goal::Kind::kUnequal, memory_.written_at(flags), value_of(flags),
          kChainPatience};
}

void HostedSession::arm_change(unsigned queue, std::uint32_t position) {
  const wire::Change change = *std::exchange(change_, std::nullopt);
  const virtio::Ring& ring = driver_->state().rings[queue];
  const auto chain =
      ring.walk(memory_, position % std::max<unsigned>(ring.setup().size, 1));
  if (chain.empty()) {
    return;
  }
  const auto found = chain.begin() + change.buffer % chain.size();
  const GuestAddress table =
      found->in_indirect_table
          ? std::find_if(std::reverse_iterator(found), chain.rend(),
                         [](auto& each) { return !each.in_indirect_table; })
                ->descriptor.address
          : ring.setup().descriptors;
  const GuestAddress watched =
      change.part == wire::Change::Part::kData
          ? found->descriptor.address
          : table + found->index * virtio::kDescriptorSize;
  proxy::Bytes bytes = change.data;
  bytes.insert(bytes.begin(), change.offset);
  host_->add(Op::kChange, value_of(watched), change.watched(), change.after,
             bytes);
}

void HostedSession::play_guest(const virtio::Step& step) {
  const auto* chain = std::get_if<virtio::Chain>(&step);
  const std::optional<unsigned> kicked = kicked_by(step);
  const unsigned queue =
      (chain != nullptr ? chain->queue : kicked.value_or(0)) % device_.queues;
  const std::uint32_t position =
      driver_->state().rings[queue].next_descriptor();
  driver_->apply_ahead(step);
  if (std::holds_alternative<virtio::Negotiate>(step) ||
      std::holds_alternative<virtio::Queue>(step)) {
    memory_.set_rings(driver_->state().rings);
  } else if (const auto* clock = std::get_if<virtio::Clock>(&step)) {
    host_->add(Op::kAdvance, clock->nanoseconds);
  } else if (chain != nullptr && change_) {
    arm_change(queue, position);
  }
  if (watched_) {
    host_->add(Op::kWatch, value_of(*watched_));
  }
  link_->run(kicked ? goal_for(queue, position) : Goal{});
}

void HostedSession::play(const wire::Step& step) {
  if (const auto* guest = std::get_if<virtio::Step>(&step)) {
    play_guest(*guest);
  } else if (const auto* message = std::get_if<wire::Message>(&step)) {
    front_end_->send(*message);
  } else if (const auto* change = std::get_if<wire::Change>(&step)) {
    change_ = *change;
  } else {
    link_->state.preempt = std::get<wire::Preempt>(step);
  }
}

void HostedSession::play_history(std::span<const wire::Episode> history) {
  for (const wire::Episode& episode : history) {
    for (const wire::Step& step : episode) {
      play(step);
    }
    finish();
    stop_rings();
    if (!start_rings(wire::has_messages(episode))) {
      restore(nullptr);
    }
  }
}

void HostedSession::finish() {
  change_.reset();
  link_->state.preempt.reset();
  if (link_->state.holds_thread) {
    link_->run();
  }
}

bool HostedSession::catch_up() {
  const bool is_well = host_->flush();
  driver_->collect();
  return is_well;
}

bool HostedSession::has_outstanding() const {
  return std::ranges::any_of(driver_->state().rings,
                             &virtio::Ring::outstanding);
}

void HostedSession::await_outstanding() {
  for (unsigned queue = 0; queue < device_.queues && catch_up(); ++queue) {
    if (driver_->outstanding(queue)) {
      Goal goal = goal_for(queue, driver_->state().rings[queue].next_used());
      goal.patience = kLongPatience;
      link_->run(goal);
    }
  }
  catch_up();
}

void HostedSession::stop_rings() {
  if (!front_end_->lost()) {
    front_end_->transport().set_status(0);
  }
}

bool HostedSession::start_rings(bool reconnect) {
  if (!host_->flush() || is_stuck()) {
    return true;
  }
  if (reconnect || front_end_->lost()) {
    host_->add(Op::kHangUp);
    link_->run({.patience = kSettling});
    connect();
    // One that serves a single connection has done no wrong.
    if (host_->stop().kind == hosted::Stop::Kind::kExited ||
        (!host_->failed() && !host_->is_connected())) {
      driver_->start();
      return false;
    }
  }
  memory_.clear();
  driver_->start();
  memory_.set_rings(driver_->state().rings);
  return true;
}

void HostedSession::probe() {
  if (probe_.empty() || front_end_->lost()) {
    return;
  }
  for (const virtio::Step& step : probe_) {
    play_guest(step);
  }
  await_outstanding();
  link_->state.unanswered |= has_outstanding() && !front_end_->lost();
}

}  // namespace ringside::vhost
