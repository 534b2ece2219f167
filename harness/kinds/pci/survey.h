#pragma once

#include <functional>

#include "proxy/pci/feedback.h"

namespace ringside::pci {

/// What came of reading a register and then writing to it.
struct RegisterResponse {
  std::uint32_t value;
  std::uint64_t coverage_hash;
  bool failed;
};

/// Tries each word of each BAR, in a small one with each size, and sorts them
/// into kinds by the code that they run. A device that looks its registers up
/// in a table compares no offset, and most of its BAR is empty; by kind, all
/// the empty words count as one choice.
void survey(const proxy::pci::Layout& layout,
            const std::function<RegisterResponse(
                proxy::pci::Register, std::uint8_t size)>& try_register,
            const std::function<void()>& reset, proxy::pci::Feedback& feedback);

/// Lists the host's events that make the device's code run.
void survey_events(const std::function<bool(proxy::pci::HostEvent)>& is_noticed,
                   proxy::pci::Feedback& feedback);

}  // namespace ringside::pci
