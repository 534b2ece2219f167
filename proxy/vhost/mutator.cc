#include "proxy/vhost/mutator.h"

#include <algorithm>

#include "proxy/compare/input_to_state.h"
#include "proxy/vhost/cost.h"
#include "proxy/vhost/guest_mutator.h"
#include "proxy/vhost/message_mutator.h"
#include "proxy/vhost/timing_mutator.h"
#include "proxy/virtio/dump_seeds.h"
#include "proxy/virtio/repair.h"

namespace ringside::proxy::vhost {
namespace {

/// A step of timing makes an input 3 to 30 times as slow, and a restart of SPDK
/// fifty times. At their first odds each kind takes a third of the time. What
/// is easy to find that way is found in about a minute, so the odds lengthen by
/// as much with each such stretch, up to these multiples.
constexpr std::uint64_t kMutantsAStretch = 500'000;
constexpr std::uint64_t kMostForTiming = 16;
constexpr std::uint64_t kMostForSlowness = 4;
constexpr std::uint64_t kFirstTimingOdds = 16;

std::optional<virtio::Negotiate> first_negotiation(const Episode& episode) {
  const auto* first =
      episode.empty() ? nullptr : guest_if<virtio::Negotiate>(episode.front());
  return first != nullptr ? std::optional(*first) : std::nullopt;
}

class BackendMutator final : public Mutator {
 public:
  BackendMutator(const virtio::Device& device, bool control, bool hosted,
                 afl::Link link)
      : device_(device),
        control_(control),
        hosted_(hosted),
        costs_(hosted ? kHostedCosts : kLiveCosts),
        guide_(hosted ? afl::create_shared<compare::Log>(link) : nullptr) {}

  Bytes mutate(const Mutation& mutation) override {
    Random& random = mutation.random;
    ++mutants_;
    auto guided = guide_.mutate(mutation.input, random);
    if (guided && guide_.is_probing()) {
      return std::move(*guided);
    }
    const Episode parent =
        steps_of(guided ? mutation.input : dumps_.parent_for(mutation));
    Episodes result(1);
    Episode& mutant = result.back();
    if (guided) {
      // The guide writes over stored bytes, and so can make any step.
      mutant = steps_of(*guided);
    }
    if (guided && is_worth_its_time(mutant, parent, random)) {
      repair_changed(mutant, parent, random);
    } else {
      mutant = child_of(parent, mutation.other, random);
    }
    mutant.resize(std::min(mutant.size(), virtio::kMaxSteps));
    return encode(result);
  }

 private:
  /// Those of its last episode that a mutant may have.
  [[nodiscard]] Episode steps_of(ByteView input) const {
    Episode episode = std::move(decode(input).back());
    std::erase_if(episode, [&](const Step& step) {
      return !reaches_backend(step, hosted_) ||
             (!control_ && std::holds_alternative<Message>(step));
    });
    return episode;
  }

  [[nodiscard]] std::uint64_t lengthen(std::uint64_t odds,
                                       std::uint64_t most) const {
    return std::min(odds + odds * mutants_ / kMutantsAStretch, odds * most);
  }

  /// Most mutants that would take far longer than their parent are not worth
  /// the dozens of others that they displace.
  bool is_worth_its_time(const Episode& mutant, const Episode& parent,
                         Random& random) const {
    // Going to another checkpoint, and back, is a part of a restart.
    const std::size_t cost =
        cost_of(mutant, device_, costs_) +
        (hosted_ && first_negotiation(mutant) != first_negotiation(parent)
             ? costs_.restart / 3
             : 0);
    const std::size_t limit =
        std::min(cost_of(parent, device_, costs_), 4 * costs_.growth) +
        costs_.growth;
    return cost <= limit ||
           random.one_in(lengthen(cost / costs_.growth * 4, kMostForSlowness));
  }

  /// Without this, few changed requests would get past the first check of a
  /// length or a checksum. Some are left to meet those checks.
  void repair_changed(Episode& mutant, const Episode& parent,
                      Random& random) const {
    const std::uint64_t how = random.below(8);
    if (how == 0) {
      return;
    }
    for (Step& step : mutant) {
      auto* guest = std::get_if<virtio::Step>(&step);
      auto* chain = std::get_if<virtio::Chain>(guest);
      if (chain == nullptr || std::ranges::find(parent, step) != parent.end()) {
        continue;
      }
      if (const virtio::Request* request = device_.request_of(*guest)) {
        repair(*chain, *request,
               how == 1 ? virtio::Repair::kChecksums : virtio::Repair::kAll);
      }
    }
  }

  void mutate_steps(Episode& episode, ByteView other, Random& random) const {
    if (control_ && random.one_in(has_messages(episode) ? 2 : 3)) {
      do {
        mutate_messages(episode, device_, random);
      } while (random.one_in(3));
      return;
    }
    const Episode parent = episode;
    mutate_guest(episode, other, device_, hosted_, random);
    while (!is_worth_its_time(episode, parent, random)) {
      episode = parent;
      mutate_guest(episode, other, device_, hosted_, random);
    }
    repair_changed(episode, parent, random);
  }

  Episode child_of(Episode episode, ByteView other, Random& random) const {
    if (has_timing(episode)) {
      if (random.one_in(4)) {
        vary_timing(episode, device_, random);
        return episode;
      }
      // Most children go without, or slow inputs would take over the corpus.
      if (!random.one_in(4)) {
        std::erase_if(episode, is_timing);
      }
    }
    const bool timed =
        hosted_ && !has_timing(episode) &&
        random.one_in(lengthen(kFirstTimingOdds, kMostForTiming));
    // The parent's own requests are the likeliest to run deep.
    if (!timed || episode.empty() || random.one_in(2)) {
      mutate_steps(episode, other, random);
    }
    if (timed) {
      add_timing(episode, device_, control_, random);
    }
    return episode;
  }

  const virtio::Device& device_;
  bool control_;
  bool hosted_;
  const Costs& costs_;
  compare::InputToState guide_;
  virtio::DumpSeeds dumps_;
  std::uint64_t mutants_ = 0;
};

}  // namespace

std::unique_ptr<Mutator> make_mutator(const virtio::Device& device,
                                      bool control, bool hosted,
                                      afl::Link link) {
  return std::make_unique<BackendMutator>(device, control, hosted, link);
}

}  // namespace ringside::proxy::vhost
