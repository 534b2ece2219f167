#include "harness/kinds/firmware/search/replayer.h"

namespace ringside::firmware {
namespace {

using proxy::firmware::Stream;
using proxy::firmware::Streams;

constexpr std::size_t kBudget = std::size_t{32} << 20;
/// An estimate of the machine's changes.
constexpr std::size_t kBytesAMachine = 16384;

}  // namespace

struct Replayer::Saved {
  Saved(Replayer& owner, Engine::Saved state)
      : engine(std::move(state)),
        timeline(owner.timeline_),
        total(owner.bytes_),
        bytes(kBytesAMachine + timeline.size() * sizeof timeline[0] +
              (engine.checker ? (*engine.checker)->bytes() : 0)) {
    for (const Stream& stream : owner.player_.core.feed().input().streams) {
      keys.push_back(stream.key());
    }
    total += bytes;
  }
  Saved(const Saved&) = delete;
  Saved& operator=(const Saved&) = delete;
  ~Saved() { total -= bytes; }

  Engine::Saved engine;
  std::vector<Feed::Taken> timeline;
  std::vector<std::uint64_t> keys;  ///< Of the streams that it numbers.
  std::size_t& total;
  std::size_t bytes;
};

void Replayer::share_prefixes() {
  if (!tree_) {
    tree_.emplace(static_cast<Prefixes&>(*this), player_.map,
                  prefix::Tree::Settings{kBudget});
  }
}

Ending Replayer::replay(Streams input, const Engine::Plan& plan, Kind kind) {
  Feed& feed = player_.core.feed();
  timeline_.clear();
  effort_shared_ = 0;
  feed.timeline = &timeline_;
  if (tree_ && kind != Kind::kWhole) {
    plan_ = &plan;
    player_.clear_map();
    feed.load(std::move(input));
    tree_->start(proxy::bytes_of(kind));
    tree_->finish();
  } else {
    ending_ = player_.replay(std::move(input), plan);
  }
  feed.timeline = nullptr;
  effort_ += player_.effort() - effort_shared_;
  return ending_;
}

std::span<const target::Stream> Replayer::load(proxy::ByteView kind) {
  return player_.core.feed().prefix_streams(kind.front());
}

void Replayer::rewind(const target::Checkpoint& checkpoint) {
  const auto* saved = static_cast<const Saved*>(checkpoint.get());
  player_.rewind(saved != nullptr ? &saved->engine : nullptr);
  if (saved != nullptr) {
    effort_shared_ = player_.effort();
    timeline_ = saved->timeline;
    for (Feed::Taken& taken : timeline_) {
      taken.stream = player_.core.feed().index_of(saved->keys[taken.stream]);
    }
  }
}

target::Outcome Replayer::resume(Listener& listener) {
  Engine::Plan plan = *plan_;
  plan.between_slices = [&, steps = Player::Steps(player_)]() mutable {
    if (steps.take() && player_.can_share_prefix()) {
      listener.at_step();
    }
    return plan_->between_slices && plan_->between_slices();
  };
  ending_ = player_.engine.resume(plan);
  return target::Finished{};
}

void Replayer::position(std::vector<target::Cursor>& cursors) const {
  player_.core.feed().prefix_cursors(player_.engine.counts().blocks(), cursors);
}

target::Checkpoint Replayer::save() {
  return std::make_shared<Saved>(*this, player_.engine.save());
}

}  // namespace ringside::firmware
