#include "harness/kinds/firmware/search/survey.h"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace ringside::firmware {
namespace {

using proxy::firmware::Stream;
using proxy::firmware::Streams;

/// Enough for any start-up, and a bound on memory.
constexpr std::size_t kMostSurveyedReads = 1 << 20;

/// The first read by an instruction: in which slice, and after how many blocks.
struct FirstRead {
  Feed::Want want;
  std::size_t slice = 0;
  std::uint64_t blocks = 0;
};

bool is_shared(const Stream& stream) {
  return stream.site == 0 && stream.address != Stream::kSchedule &&
         stream.address != Stream::kInterrupts && !stream.has_messages();
}

/// A run can only be stopped between slices and still go on as it would have.
/// So each read is approached from the start of its slice.
void model(Player& player, const Streams& input, Engine::Plan plan,
           const std::vector<FirstRead>& firsts, Registers& registers) {
  Engine& engine = player.engine;
  std::size_t slices = 0;
  player.core.feed().load(input);
  player.rewind(nullptr);
  for (const FirstRead& first : firsts) {
    plan.between_slices = [&] {
      return slices + 1 == first.slice || ++slices == 0;
    };
    engine.resume(plan);
    const Engine::Saved start = engine.save();
    Engine::Plan approach = plan;
    approach.between_slices = nullptr;
    approach.until_block = first.blocks;
    approach.with_interrupt = true;
    engine.resume(approach);
    registers.learn(first.want, infer_access(player.core, engine, first.want,
                                             registers.accesses()));
    player.core.feed().load(input);
    engine.restore(start);
  }
}

const Stream* find(const Streams& input, std::uint32_t address,
                   std::uint32_t site) {
  const auto found = std::ranges::find(
      input.streams, Stream::key_of(address, site), &Stream::key);
  return found != input.streams.end() ? &*found : nullptr;
}

/// It ends at the player's snapshot.
Engine::Plan plan_for_boot(Player& player) {
  player.to_start();
  return {.patience = target::Patience::kBrief,
          .blocks = ~0ULL,
          .wakeups = ~0U,
          .until_block = player.core.qemu().progress().blocks};
}

Streams from_reset(Streams input) {
  input.from_reset = true;
  return input;
}

}  // namespace

std::vector<Read> survey(Player& player, const Streams& input,
                         Engine::Plan plan, Registers& registers) {
  Core& core = player.core;
  std::vector<Read> reads;
  std::vector<FirstRead> firsts;
  std::unordered_set<std::uint64_t> seen;
  std::size_t slices = 0;
  plan.between_slices = [&, stop = plan.between_slices] {
    ++slices;
    return reads.size() > kMostSurveyedReads || (stop && stop());
  };
  core.peripherals().on_read = [&](const Feed::Want& want,
                                   std::uint32_t value) {
    reads.push_back({want, value});
    if (registers.find(want.address, want.site) == nullptr &&
        seen.insert(Stream::key_of(want.address, want.site)).second) {
      firsts.push_back({want, slices, core.qemu().progress().blocks - 1});
    }
  };
  player.replay(input, plan);
  core.peripherals().on_read = nullptr;
  const Written written = core.peripherals().state.recent;
  model(player, input, plan, firsts, registers);
  registers.review(written);
  return reads;
}

Ending replay_leniently(Player& player, const Streams& input,
                        const Engine::Plan& plan, const Registers& registers) {
  Core& core = player.core;
  core.peripherals().set_fallback([&](std::uint32_t address, unsigned) {
    const std::uint32_t site = core.qemu().reading_instruction();
    const AccessModel* access = registers.find(address, site);
    return access != nullptr && access->exits != 0 ? access->values.front()
           : access != nullptr && access->reads_bytes()
               ? std::nullopt
               : std::optional(
                     core.peripherals().state.recent.at(address).value_or(0));
  });
  const Ending ending = player.replay(input, plan);
  core.peripherals().set_fallback(nullptr);
  return ending;
}

Registers survey_boot(Player& player, const Streams& boot) {
  Registers registers(player.core.config());
  survey(player, from_reset(boot), plan_for_boot(player), registers);
  return registers;
}

Streams without_guesses(Player& player, const Streams& boot) {
  Peripherals& peripherals = player.core.peripherals();
  Registers registers(player.core.config());
  const Engine::Plan plan = plan_for_boot(player);
  const std::vector<Read> reads =
      survey(player, from_reset(boot), plan, registers);
  Streams mended = boot;
  std::map<std::uint32_t, std::size_t> offsets;
  std::size_t next = 0;
  peripherals.set_fallback([&](std::uint32_t address, unsigned size) {
    if (next == reads.size() || reads[next].want.address != address ||
        offsets[address] + size > mended.at(address).size()) {
      return std::optional<std::uint32_t>();
    }
    auto [want, value] = reads[next++];
    if (const AccessModel& access = *registers.find(address, want.site);
        access.writes_back()) {
      Stream own{address};
      registers.read_back(own);
      const std::uint32_t tested =
          access.role == proxy::firmware::Role::kModified ? 0 : access.mask;
      value =
          (value & tested) |
          (peripherals.state.recent.at(address).value_or(own.value) & ~tested);
    }
    proxy::store_le(
        std::span(mended.at(address)).subspan(offsets[address], size), value);
    offsets[address] += size;
    return std::optional(value);
  });
  Streams rest = from_reset(boot);
  std::erase_if(rest.streams, is_shared);
  const Ending ending = player.replay(rest, plan);
  peripherals.set_fallback(nullptr);
  const std::uint32_t end = player.core.qemu().progress().last_block;
  player.to_start();
  return ending == Ending::kStopped && next == reads.size() &&
                 end == player.core.qemu().progress().last_block
             ? mended
             : boot;
}

bool has_shared_streams(const Streams& input) {
  return std::ranges::any_of(input.streams, is_shared);
}

void deal_out(Streams& input, const std::vector<Read>& reads,
              const std::function<Stream(const Feed::Want&)>& start) {
  const Streams old = input;
  /// Of a shared stream: how much was read, and who read last.
  struct Share {
    std::size_t taken = 0;
    std::size_t width = 0;
    std::uint64_t reader = 0;
  };
  std::map<std::uint32_t, Share> shares;
  std::map<std::uint64_t, proxy::Bytes> dealt;
  const auto own_stream = [&](const Feed::Want& want) -> Stream& {
    for (const std::uint32_t site : {want.site, Stream::kOthers}) {
      if (find(input, want.address, site) != nullptr) {
        return input.stream(want.address, site);
      }
    }
    // One stream of a peripheral's RAM serves many addresses.
    Stream fresh = start(want);
    return find(input, fresh.address, fresh.site) != nullptr &&
                   fresh.is_memory()
               ? input.stream(fresh.address, fresh.site)
               : input.streams.emplace_back(std::move(fresh));
  };
  const auto deal = [&](const Stream& from, Share& share, Stream& to) {
    const proxy::ByteView value =
        proxy::ByteView(from.bytes).subspan(share.taken, share.width);
    proxy::Bytes& bytes = dealt[to.key()];
    to.width = find(old, to.address, to.site) == nullptr && to.width == 0
                   ? from.width
                   : to.width;
    bytes.insert(bytes.end(), value.begin(), value.end());
    bytes.resize(bytes.size() - value.size() +
                 (to.width != 0 ? to.width : value.size()));
    share.taken += share.width;
  };
  for (const auto& [want, value] : reads) {
    if (input.streams.size() == proxy::firmware::kMaxStreams) {
      input = old;
      return;
    }
    for (const std::uint32_t address : {want.address, Stream::kAny}) {
      const Stream* from = find(old, address, 0);
      if (from == nullptr) {
        continue;
      }
      Stream& to = own_stream(want);
      Share& share = shares[address];
      share.width =
          std::min<unsigned>(from->width != 0 ? from->width : 4, want.size);
      share.reader = to.key();
      if (share.taken + share.width <= from->bytes.size()) {
        deal(*from, share, to);
        break;
      }
      if (from->then != Stream::Then::kEnd && to.then == Stream::Then::kEnd) {
        to.then = from->then;
        to.value = from->value;
      }
    }
  }
  for (auto& [address, share] : shares) {
    const Stream& from = *find(old, address, 0);
    while (share.taken + share.width <= from.bytes.size()) {
      deal(from, share, input.stream(share.reader, share.reader >> 32));
    }
  }
  std::erase_if(input.streams, [&](const Stream& stream) {
    return is_shared(stream) &&
           (shares.contains(stream.address) ||
            (stream.bytes.empty() && stream.then == Stream::Then::kEnd));
  });
  for (const auto& [key, first] : dealt) {
    proxy::Bytes& bytes = input.stream(key, key >> 32).bytes;
    bytes.insert(bytes.begin(), first.begin(), first.end());
  }
}

}  // namespace ringside::firmware
