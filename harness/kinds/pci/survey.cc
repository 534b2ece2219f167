#include "harness/kinds/pci/survey.h"

#include <map>

namespace ringside::pci {
namespace {

using proxy::pci::Feedback;

/// Of each BAR. A word takes about 2 us.
constexpr std::uint64_t kMostBytes = std::uint64_t{256} * 1024;
/// Devices with few registers tend to pack them tightly.
constexpr std::uint64_t kMostPackedBytes = 0x400;
constexpr unsigned kMostRunsAKind = 256;

struct Kind {
  std::uint32_t number;
  unsigned runs = 0;
};

}  // namespace

void survey(const proxy::pci::Layout& layout,
            const std::function<RegisterResponse(proxy::pci::Register,
                                                 std::uint8_t)>& try_register,
            const std::function<void()>& reset, Feedback& feedback) {
  std::map<std::uint64_t, Kind> kinds;
  feedback.run_count = 0;
  const auto survey_bar = [&](proxy::pci::Register at, std::uint8_t size) {
    const std::uint64_t end = std::min(layout.size_of(at), kMostBytes);
    Feedback::Run ignored{};
    Feedback::Run* run = nullptr;
    for (std::uint64_t last_hash = 0; at.offset + size <= end;
         at.offset += size) {
      const RegisterResponse found = try_register(at, size);
      if (run != nullptr && found.coverage_hash == last_hash && !found.failed) {
        ++run->words;
        continue;
      }
      // Within a run there is no reset, which would take most of the time.
      reset();
      last_hash = found.coverage_hash;
      Kind& kind = kinds
                       .emplace(last_hash,
                                Kind{static_cast<std::uint32_t>(kinds.size())})
                       .first->second;
      const bool room = ++kind.runs <= kMostRunsAKind &&
                        feedback.run_count < feedback.runs.size();
      run = room ? &feedback.runs[feedback.run_count++] : &ignored;
      *run = {at, 1, found.value, kind.number, size};
    }
    reset();
  };
  for (std::uint8_t function = 0; function != layout.count; ++function) {
    for (std::uint8_t bar = 0; bar < proxy::pci::kBarCount; ++bar) {
      survey_bar({function, bar}, 4);
      if (layout.size_of({function, bar}) <= kMostPackedBytes) {
        survey_bar({function, bar}, 2);
        survey_bar({function, bar}, 1);
      }
    }
  }
  feedback.layout = layout;
}

void survey_events(const std::function<bool(proxy::pci::HostEvent)>& is_noticed,
                   Feedback& feedback) {
  using enum proxy::pci::HostEvent::Kind;
  constexpr std::uint8_t kMostOfAKind = 8;
  constexpr std::uint8_t kKeyA = 30;
  const auto try_event = [&](proxy::pci::HostEvent event) {
    if (is_noticed(event)) {
      feedback.events.at(feedback.event_count++) = event;
    }
  };
  feedback.event_count = 0;
  for (const auto kind :
       {kPause, kRefresh, kPointer, kReset, kMigrate, kFail}) {
    try_event({kind});
  }
  try_event({kKey, kKeyA});
  for (const auto kind : {kEject, kInsert, kUnplug}) {
    for (std::uint8_t number = 0; number < kMostOfAKind; ++number) {
      try_event({kind, number});
    }
  }
}

}  // namespace ringside::pci
