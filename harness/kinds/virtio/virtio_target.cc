#include "harness/kinds/virtio/virtio_target.h"

#include <fmt/core.h>

#include "harness/kinds/qtest/hosted_script.h"
#include "proxy/qtest/recorder.h"
#include "proxy/text.h"
#include "proxy/virtio/binary.h"
#include "proxy/virtio/layout.h"
#include "proxy/virtio/script.h"

namespace ringside::virtio {

namespace virtio = proxy::virtio;

std::vector<std::string> machine_arguments(const virtio::Device& device) {
  std::vector<std::string> arguments = {
      "-display",
      "none",
      "-machine",
      fmt::format("{},accel=qtest", device.platform().machine),
      "-nodefaults",
      "-m",
      fmt::format("{}M", virtio::layout::kRamSize >> 20)};
  arguments.insert(arguments.end(), device.qemu_arguments.begin(),
                   device.qemu_arguments.end());
  return arguments;
}

VirtioTarget::VirtioTarget(const virtio::Device& device,
                           const std::string& flavour)
    : SteppedTarget(device.platform(), flavour, machine_arguments(device),
                    device.coverage),
      device_(device),
      backends_(machine_, device),
      driver_(bus_, device) {
  driver_.set_backends(&backends_);
  proxy::qtest::Recorder recorder(bus_, virtio::layout::kRamSize);
  virtio::Driver starter(recorder, device);
  starter.start();
  driver_.set_state(starter.state());
  setup_ = recorder.commands();
  take_snapshot();
}

target::Checkpoint VirtioTarget::save_driver() {
  return std::make_shared<virtio::Driver::State>(driver_.state());
}

void VirtioTarget::restore_driver(const target::Checkpoint& saved) {
  driver_.set_state(*static_cast<const virtio::Driver::State*>(saved.get()));
}

std::size_t VirtioTarget::decode(proxy::ByteView input,
                                 Boundaries* boundaries) {
  steps_ = virtio::decode(input,
                          boundaries != nullptr ? &boundaries->ends : nullptr);
  return steps_.size();
}

void VirtioTarget::apply(std::size_t step) {
  driver_.apply(steps_[step]);
  // A later step may reset the device, and mend it.
  progress_.rejected |= !machine_.fault() && broken();
}

std::string VirtioTarget::describe(std::size_t step, std::size_t number) const {
  const std::string text = format_step(steps_[step], device_);
  return fmt::format("in step {}: {}", number,
                     proxy::split_lines(text).front());
}

void VirtioTarget::transcribe_step(std::size_t step,
                                   proxy::qtest::Commands& commands) {
  if (std::holds_alternative<virtio::Host>(steps_[step])) {
    commands.push_back(qtest::kHostActs);
  }
  proxy::qtest::Recorder recorder(bus_, virtio::layout::kRamSize);
  virtio::Driver driver(recorder, device_);
  driver.set_state(driver_.state());
  driver.set_backends(&backends_);
  driver.apply(steps_[step]);
  driver_.set_state(driver.state());
  std::ranges::copy(recorder.commands(), std::back_inserter(commands));
}

void VirtioTarget::explain_step(std::size_t step,
                                target::Execution& execution) {
  const bool was_broken = broken();
  log_->begin_step(number_of(step));
  apply(step);
  if (machine_.fault() || !broken()) {
    return;
  }
  if (!was_broken) {
    log_->blame("rejected: " + last_words());
    if (execution.verdict == target::Verdict::kOk) {
      execution.verdict = target::Verdict::kRejected;
      execution.title = last_words();
    }
  }
  log_->close_all("ignored, since the device is broken");
}

target::Execution VirtioTarget::explain(proxy::ByteView input,
                                        target::Patience patience) {
  target::Execution execution;
  driver_.set_observer(&log_.emplace(bus_, device_, execution));
  explain_into(execution, input, patience);
  driver_.set_observer(nullptr);
  if (is_finding(execution.verdict)) {
    log_->blame(execution.verdict == target::Verdict::kHang
                    ? "it was feeding the device when QEMU hung"
                    : "the device had it when QEMU crashed");
    log_->close_all("not completed by then");
  }
  log_->close_all(machine_.fault() ? "not completed when the run was cut short"
                  : first_number_
                      ? "not completed yet"
                      : "never completed, though QEMU is idle and not hung");
  log_.reset();
  return execution;
}

}  // namespace ringside::virtio
