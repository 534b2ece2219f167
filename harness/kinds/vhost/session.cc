#include "harness/kinds/vhost/session.h"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>

#include "harness/kinds/vhost/diagnosis.h"
#include "harness/kinds/vhost/qemu_route.h"
#include "harness/sandbox/process_status.h"
#include "proxy/error.h"
#include "proxy/virtio/script.h"

namespace ringside::vhost {
namespace {

using namespace std::chrono_literals;
namespace virtio = proxy::virtio;

constexpr int kMostStarts = 4;
/// The work that a polling backend gets to answer in. Nothing else tells that
/// it has looked at a request and let it lie.
constexpr auto kGrace = 1ms;
constexpr auto kPatientGrace = 20ms;
/// A backend that is dying closes its socket first.
constexpr auto kTimeToDie = 200ms;

bool maps_guest_ram(pid_t process) {
  const std::string name = fmt::format("/memfd:{} ", kGuestRamName);
  return std::ranges::any_of(native::regions_of(process),
                             [&](const native::Region& region) {
                               return region.name.starts_with(name);
                             });
}

}  // namespace

Session::Session(const Settings& settings)
    : settings_(settings),
      edges_(settings.coverage_shm),
      backend_(settings, edges_.segment()) {
  // Waits here are shorter than the usual slack of 50 us.
  prctl(PR_SET_TIMERSLACK, 1000);
  ensure_started();
}

void Session::give_up(const Route* route) {
  const std::string complaint = route != nullptr ? route->complaint() : "";
  const auto& fault = watchdog_.fault();
  const std::string what =
      !complaint.empty() ? "the backend breaks the protocol: " + complaint
      : !fault           ? "the backend hung up before its first request"
      : fault->verdict == target::Verdict::kHang
          ? fmt::format("the backend does not answer ({})", fault->title)
          : fmt::format("the backend failed before its first request ({})",
                        fault->title);
  close_route();
  if (!complaint.empty()) {
    backend_.fail(what);
  }
  // Whether a backend that cannot start is seen to listen first is a race.
  backend_.fail_to_start(what);
}

FrontEnd& Session::greet(support::Fd socket) {
  close_route();
  link_.emplace(std::move(socket), watchdog_, memory_.fd());
  auto front_end =
      std::make_unique<FrontEnd>(*link_, memory_, journal_, offer_);
  FrontEnd& greeter = *front_end;
  route_ = std::move(front_end);
  greeter.limit_rings(largest_ring_);
  return greeter;
}

void Session::learn_limits(support::Fd socket) {
  FrontEnd& greeter = greet(std::move(socket));
  if (greeter.lost()) {
    watchdog_.linger([] { return false; }, kTimeToDie);
    give_up(&greeter);
  }
  const virtio::Device device = choose_device(settings_, greeter.offer());
  // A refusal may be the end of a backend that we cannot start again.
  largest_ring_ = greeter.find_largest_ring(
      backend_.spawned() ? FrontEnd::kLargestRing : device.queue_size);
  if (greeter.lost()) {
    watchdog_.linger([] { return false; }, kTimeToDie);
    // To fail on a size that only an input asks for is a bug to be found.
    if (const auto& fault = watchdog_.fault();
        fault && is_finding(fault->verdict) &&
        largest_ring_ >= device.queue_size) {
      largest_ring_ = FrontEnd::kLargestRing;
    }
    greet(start_again());
  }
  if (backend_.spawned()) {
    learn_whether_it_serves_once();
  }
  device_ = device;
}

void Session::learn_whether_it_serves_once() {
  close_route();
  if (support::Fd socket = backend_.connect();
      socket && !greet(std::move(socket)).lost()) {
    return;
  }
  close_route();
  watchdog_.await([] { return false; });
  if (!has_left(*backend_.program())) {
    give_up(nullptr);
  }
  serves_once_ = true;
  greet(start_again());
}

support::Fd Session::start_again() {
  shut_down();
  watchdog_.clear_fault();
  offer_.reset();
  return backend_.start();
}

/// A backend that sandboxes itself may listen in one process, and leave the
/// work to a child.
void Session::follow_server() {
  std::vector<pid_t> family = {backend_.threads().process()};
  for (std::size_t i = 0; i < family.size(); ++i) {
    const std::vector<pid_t> children = sandbox::children_of(family[i]);
    family.insert(family.end(), children.begin(), children.end());
  }
  if (family.size() == 1) {
    return;
  }
  const auto server = std::ranges::find_if(family, maps_guest_ram);
  if (server != family.end()) {
    backend_.threads() = Threads(*server);
  }
}

void Session::ensure_started() {
  if (backend_.started()) {
    return;
  }
  if (!backend_.turn().take(kLongestTurn)) {
    backend_.fail("another ringside is using this backend");
  }
  for (int tries = 1;; ++tries) {
    try {
      start();
      if (!calibrated_) {
        calibrate();
        calibrated_ = true;
      }
      return;
    } catch (const proxy::HarnessError&) {
      if (!backend_.was_killed() || tries == kMostStarts) {
        throw;
      }
      shut_down();
    }
  }
}

void Session::start() {
  support::Fd socket = start_again();
  if (!device_.requests.empty()) {
    open_route(std::move(socket));
  } else {
    learn_limits(std::move(socket));
    if (settings_.via_qemu) {
      close_route();
      open_route(serves_once_ ? start_again() : backend_.connect());
    } else {
      driver_.emplace(memory_, route_->transport(), device_);
    }
  }
  if (route_) {
    start_rings(false);
  }
  if (!route_ || route_->lost()) {
    watchdog_.check_alive();
    give_up(route_.get());
  }
  follow_server();
  watchdog_.note_idle_places();
}

void Session::close_route() {
  driver_.reset();
  route_.reset();
  link_.reset();
}

void Session::shut_down() {
  close_route();
  backend_.stop();
}

void Session::set_journal(Journal* journal) {
  journal_ = journal;
  memory_.set_journal(journal);
  if (journal != nullptr) {
    journal->serves_once = serves_once_;
  }
}

void Session::open_route(support::Fd socket) {
  if (!socket) {
    // It has died, or is on its way there, or has closed its socket for good.
    watchdog_.await([] { return false; });
    return;
  }
  if (settings_.via_qemu) {
    route_ =
        std::make_unique<QemuRoute>(std::move(socket), backend_, watchdog_,
                                    memory_, settings_.type, device_.queues);
  } else {
    offer_ = greet(std::move(socket)).offer();
  }
  driver_.emplace(memory_, route_->transport(), device_);
}

void Session::stop_rings() {
  if (!route_->lost()) {
    route_->transport().set_status(0);
  }
}

void Session::start_rings(bool reconnect) {
  // It is we who give up a connection that there is a complaint about.
  const bool hangs_up =
      !watchdog_.fault() &&
      (route_->lost() ? !route_->complaint().empty() : reconnect);
  if (hangs_up && serves_once_ && calibrated_) {
    close_route();
    watchdog_.await([] { return false; });
    if (has_left(*backend_.program())) {
      shut_down();
      ensure_started();
    }
    return;
  }
  bring_up(reconnect);
  // A crash would have left the socket behind.
  if (hangs_up && !backend_.spawned() && watchdog_.fault() &&
      !backend_.alive() && !std::filesystem::exists(backend_.socket())) {
    watchdog_.clear_fault();
    watchdog_.report({.verdict = target::Verdict::kRejected,
                      .title = "the backend exited when Ringside hung up",
                      .details = {"with --spawn, it is started again"}});
  }
}

void Session::bring_up(bool reconnect) {
  // A backend that is dying still takes a connection or two.
  constexpr int kMostTries = 20;
  reconnect = reconnect || route_->lost();
  for (int tries = 0; !watchdog_.fault(); ++tries, reconnect = true) {
    if (reconnect) {
      close_route();
      open_route(backend_.connect());
    }
    if (route_) {
      memory_.clear();
      driver_->start();
      memory_.set_rings(driver_->state().rings);
      route_->deliver();
      if (!route_->lost()) {
        return;
      }
    }
    offer_.reset();
    watchdog_.linger([] { return false; }, tries * 1ms);
    if (tries == kMostTries) {
      watchdog_.report(
          {target::Verdict::kHang, "the backend drops every new connection"});
    }
  }
}

bool Session::has_outstanding() {
  driver_->collect();
  for (unsigned queue = 0; queue < device_.queues; ++queue) {
    if (driver_->outstanding(queue)) {
      return true;
    }
  }
  return false;
}

void Session::await_replies(bool patiently) {
  Threads& threads = backend_.threads();
  std::uint64_t completed = 0;
  const auto progress = [&] {
    return !has_outstanding() || driver_->state().completed != completed;
  };
  // One thread can wake another and sleep between two looks at them.
  const auto idle = [&] { return threads.asleep() && threads.asleep(); };
  do {
    completed = driver_->state().completed;
    if (!watchdog_.polls()) {
      watchdog_.await([&] { return progress() || idle(); });
    }
    if (!progress() && (watchdog_.polls() || patiently) && !route_->lost()) {
      watchdog_.linger(progress, patiently ? kPatientGrace : kGrace);
    }
  } while (has_outstanding() && progress() && !watchdog_.fault());
}

void Session::play(const proxy::vhost::Step& step, bool patiently) {
  if (const auto* guest = std::get_if<virtio::Step>(&step)) {
    const bool moves_rings =
        std::holds_alternative<virtio::Negotiate>(*guest) ||
        std::holds_alternative<virtio::Queue>(*guest);
    driver_->apply(*guest);
    if (moves_rings) {
      memory_.set_rings(driver_->state().rings);
    }
    route_->deliver();
  } else if (const auto* message = std::get_if<proxy::vhost::Message>(&step)) {
    route_->send(*message);
  }
  if (has_outstanding()) {
    await_replies(patiently);
  }
  if (journal_ != nullptr) {
    journal_->actions.emplace_back(Journal::Settle{});
  }
}

void Session::let_rest() {
  Threads& threads = backend_.threads();
  if (!watchdog_.polls() && !threads.asleep()) {
    watchdog_.linger([&] { return threads.asleep(); }, 20ms);
  }
}

void Session::send_probe() {
  for (const virtio::Step& step : probe_) {
    driver_->apply(step);
  }
  route_->deliver();
}

void Session::probe() {
  if (probe_.empty() || watchdog_.fault()) {
    return;
  }
  send_probe();
  if (journal_ != nullptr) {
    journal_->actions.emplace_back(Journal::AwaitUsed{
        virtio::layout::used(std::get<virtio::Chain>(probe_.front()).queue) +
        virtio::kRingIndex});
  }
  watchdog_.await([&] { return !has_outstanding() || route_->lost(); });
  stop_rings();
  start_rings(false);
}

void Session::calibrate() {
  probe_ = virtio::parse_script(
      fmt::format("ringside virtio 1\n{}", settings_.type.probe));
  send_probe();
  if (!watchdog_.linger([&] { return !has_outstanding(); }, 1s)) {
    probe_.clear();
  }
  watchdog_.learn_idleness();
  edges_.measure(backend_.threads().process());

  // What runs with no input at all would drown what inputs do.
  edges_.clear();
  watchdog_.linger([] { return false; }, watchdog_.polls() ? 50ms : 5ms);
  edges_.ignore_reached();
  stop_rings();
  start_rings(false);
  // A poller may finish starting its rings after it has answered.
  if (watchdog_.polls()) {
    watchdog_.linger([] { return false; }, 10ms);
    edges_.ignore_reached();
  }
  if (watchdog_.fault()) {
    give_up(nullptr);
  }
}

}  // namespace ringside::vhost
