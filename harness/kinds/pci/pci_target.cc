#include "harness/kinds/pci/pci_target.h"

#include <fmt/core.h>

#include <utility>

#include "harness/kinds/pci/host_events.h"
#include "harness/kinds/pci/stock_machine.h"
#include "harness/kinds/pci/survey.h"
#include "harness/support/hash.h"
#include "harness/support/installation.h"
#include "libqemu_backends.h"
#include "proxy/compare/log.h"
#include "proxy/error.h"
#include "proxy/pci/regions.h"
#include "proxy/qtest/options.h"
#include "proxy/qtest/recorder.h"

namespace ringside::pci {

using proxy::pci::Action;
using proxy::pci::Step;
using target::Patience;

constexpr std::size_t kReadCounters = 512;

PciTarget::PciTarget(const proxy::Platform& platform,
                     const std::string& flavour,
                     const std::vector<std::string>& arguments,
                     const std::vector<std::string>& selectors,
                     const std::vector<std::string>& coverage)
    : SteppedTarget(platform, flavour, arguments,
                    // A board's own devices are not made by -device.
                    coverage.empty() && !selectors.empty()
                        ? std::vector<std::string>{"*"}
                        : coverage),
      arguments_(arguments),
      ram_size_(proxy::qtest::ram_size(arguments)) {
  find_registers(selectors);
  layout_.far_end = far_end_in(arguments);
  if (coverage.empty() && selectors.empty()) {
    check_instrumented();
  }
  add_details();
  survey_map_.resize(PciTarget::map_size());
  SteppedTarget::set_map(survey_map_);
  machine_.library().device->watch_dma(
      [](void* self, std::uint64_t offset, std::uint8_t* bytes,
         std::size_t size, bool only_writes) {
        return static_cast<PciTarget*>(self)->on_dma(offset, {bytes, size},
                                                     only_writes);
      },
      this);
  take_snapshot();

  if (feedback_ != nullptr && feedback_->layout.count == 0) {
    survey_events();
    survey_registers();
  }
}

std::size_t PciTarget::map_size() const {
  return SteppedTarget::map_size() + kReadCounters;
}

void PciTarget::find_registers(const std::vector<std::string>& selectors) {
  std::vector<std::uint16_t> functions;
  for (const std::string& selector : selectors) {
    if (const auto id = proxy::pci::function_in(selector)) {
      functions.push_back(*id);
    }
  }
  layout_ = proxy::pci::set_up(bus_, setup_, functions);
  layout_.ram = ram_start();
  bus_.settle();
  std::vector<proxy::pci::Region> regions;
  visit_regions([&](const LibqemuMapping& region) {
    if (!region.is_ram) {
      regions.push_back({{region.start, region.size, region.is_ports},
                         region.type,
                         region.path});
    }
  });
  add_regions(layout_, regions, selectors);
  std::uint64_t largest = 0;
  for (const proxy::pci::Function& function : layout_.functions) {
    largest = std::max(
        largest,
        std::ranges::max(function.bars, {}, &proxy::pci::Bar::size).size);
  }
  machine_.allow_for_memory(largest);
  if (layout_.count == 0) {
    throw proxy::UserError(
        "the machine has no PCI device, and no other was chosen; add one with "
        "-device, or name one of its own with --region");
  }
}

void PciTarget::act_as_host(const Step& step) {
  const LibqemuBackends& backends = *machine_.library().backends;
  machine_.call([&] {
    if (step.action == Action::kReceive) {
      backends.receive(0, 0, step.data.data(), step.data.size());
    } else {
      backends.link(0, step.value);
    }
  });
}

void PciTarget::cause(proxy::pci::HostEvent event) {
  run_in(machine_, commands_for(event, arguments_));
}

/// Any register can be written any number of times, and AFL++ would keep an
/// input for each count of each edge.
void PciTarget::after_run() {
  for (std::uint8_t& count : map_) {
    count = std::min<std::uint8_t>(count, 1);
  }
  if (feedback_ != nullptr &&
      std::exchange(feedback_->edges.is_wanted, false)) {
    auto& [is_wanted, work, count, ran] = feedback_->edges;
    work = machine_.work_done();
    count = std::min(map_.size(), ran.size());
    std::copy_n(map_.begin(), count, ran.begin());
  }
}

void PciTarget::check_instrumented() const {
  const auto file = machine_.library().device->device_file;
  for (std::size_t i = 0; file(i) != nullptr; ++i) {
    if (!std::string_view(file(i)).starts_with("hw/pci/")) {
      return;
    }
  }
  throw proxy::UserError("no device that -device names is instrumented; " +
                         support::how_to_build("--device NAME"));
}

void PciTarget::survey_events() {
  const auto is_noticed = [&](proxy::pci::HostEvent event) {
    std::fill(survey_map_.begin(), survey_map_.end(), 0);
    machine_.begin_run(Patience::kBrief);
    cause(event);
    const bool noticed =
        !machine_.fault() && is_of_use(event, arguments_, survey_map_);
    reset();
    return noticed;
  };
  pci::survey_events(is_noticed, *feedback_);
}

void PciTarget::survey_registers() {
  const auto try_register = [&](proxy::pci::Register at, std::uint8_t size) {
    std::fill(survey_map_.begin(), survey_map_.end(), 0);
    machine_.begin_run(Patience::kBrief);
    const auto value = static_cast<std::uint32_t>(
        proxy::pci::apply({Action::kRead, at, size}, layout_, bus_));
    proxy::pci::apply(
        {.at = at, .size = size, .value = UINT32_MAX >> (32 - 8 * size)},
        layout_, bus_);
    return RegisterResponse{
        value, support::hash(proxy::ByteView(survey_map_).subspan(1)),
        machine_.fault().has_value()};
  };
  survey(layout_, try_register, [this] { reset(); }, *feedback_);
}

bool PciTarget::on_dma(std::uint64_t offset, std::span<std::uint8_t> ram,
                       bool only_writes) {
  // Its work is to read from RAM.
  progress_.did_work |= !only_writes;
  // Elsewhere, an export could not write the answer where the device sees it.
  if (bus_.platform().is_pc() &&
      !proxy::qtest::is_ram(proxy::GuestAddress{offset},
                            std::min(ram.size(), proxy::pci::kMaxDataSize),
                            ram_size_)) {
    return false;
  }
  using Fresh = proxy::pci::Answerer::Fresh;
  const Fresh fresh =
      answerer_.on_dma(value_of(layout_.ram + offset), ram, only_writes);
  if (fresh == Fresh::kNothing) {
    return false;
  }
  // A pointer that has come to aim at fresh RAM runs no new edge until the read
  // has the right answer too, so it gets a counter of its own. The depth of the
  // stack tells the callers of a shared helper apart.
  const auto depth =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) % 4096;
  const std::size_t size = fresh == Fresh::kPart ? 17
                           : ram.size() > 64     ? 18
                           : ram.size() % 4 == 0 ? ram.size() / 4
                                                 : 0;
  std::size_t counter = (depth / 16 * 19 + size) % kReadCounters;
  // So does a read that follows one just like it, as through a pointer.
  if (std::exchange(last_read_, counter) == counter) {
    counter = (counter + kReadCounters / 2) % kReadCounters;
  }
  map_.last(kReadCounters)[counter] = 1;
  return fresh == Fresh::kAnswered;
}

void PciTarget::carry_out(const Step& step, proxy::Bus& bus, Reads* reads) {
  last_read_.reset();
  answerer_.begin_step(step.answers, reads);
  if (step.action == Action::kWait && step.value == 0) {
    const std::int64_t wait = std::min<std::int64_t>(
        bus_.next_timer().value_or(0), proxy::pci::kMaxWait);
    bus.advance_clock(std::max<std::int64_t>(wait, 1));
  } else if (step.action == Action::kEvent) {
    cause(step.event);
  } else if (step.is_the_hosts()) {
    act_as_host(step);
  } else {
    for (unsigned left = step.times; left > 1 && !machine_.fault(); --left) {
      proxy::pci::apply(step, layout_, bus);
      bus.settle();
      // Each access has the whole limit on work to itself.
      machine_.begin_step();
    }
    proxy::pci::apply(step, layout_, bus);
  }
  bus.settle();
  answerer_.begin_step({}, nullptr);
}

std::size_t PciTarget::decode(proxy::ByteView input, Boundaries* boundaries) {
  steps_ = proxy::pci::decode(input);
  if (boundaries != nullptr) {
    stored_ = encode(steps_, &boundaries->ends);
    boundaries->stream.bytes = stored_;
    boundaries->is_padded = false;
  }
  is_logged_ = feedback_ != nullptr && proxy::compare::Log::is_wanted();
  if (is_logged_) {
    feedback_->read_count = 0;
  }
  return steps_.size();
}

void PciTarget::apply(std::size_t step) {
  Reads reads;
  carry_out(steps_[step], bus_, is_logged_ ? &reads : nullptr);
  for (const auto& read : reads) {
    feedback_->add({static_cast<std::uint16_t>(step),
                    static_cast<std::int16_t>(read.answer.value_or(-1)),
                    static_cast<std::uint32_t>(read.size)});
  }
}

std::string PciTarget::describe(std::size_t step, std::size_t number) const {
  return fmt::format("in step {}: {:.100}", number, format_step(steps_[step]));
}

void PciTarget::transcribe_step(std::size_t step,
                                proxy::qtest::Commands& commands) {
  proxy::qtest::Recorder recorder(bus_, ram_size_);
  Reads reads;
  carry_out(steps_[step], recorder, &reads);
  for (const auto& read : reads) {
    for (const auto& [address, bytes] : read.written) {
      commands.emplace_back(proxy::qtest::Write::of(
          proxy::GuestAddress{address}, bytes.size(), bytes));
    }
  }
  if (steps_[step].is_the_hosts()) {
    commands.push_back(ringside::qtest::kHostActs);
  }
  std::ranges::copy(recorder.commands(), std::back_inserter(commands));
}

}  // namespace ringside::pci
