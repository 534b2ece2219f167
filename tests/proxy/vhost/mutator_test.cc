#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>

#include "proxy/compare/log.h"
#include "proxy/vhost/exchanges.h"
#include "proxy/vhost/format.h"
#include "proxy/vhost/guest_mutator.h"
#include "proxy/vhost/negotiation.h"
#include "proxy/virtio/wire.h"

namespace ringside::proxy::vhost {
namespace {

using testing::ElementsAre;
using virtio::Chain;

const std::string kRead = R"(chain
readable length=16 type:u32=0 priority:u32=0 sector:u64=0x1234
writable length=512
writable
)";

Episode steps_of(const std::string& lines) {
  return parse_script("ringside vhost-user 2\n" + lines).back();
}

virtio::Device disk() {
  return grammar_for(*find_device_type("vhost-user-blk"), 2);
}

std::vector<Episode> children_of(const std::string& lines,
                                 const std::string& name, int count) {
  const auto format = make_format(name);
  const auto mutator = format->mutator({});
  const Bytes parent = encode({steps_of(lines)});
  Random random(1);
  std::vector<Episode> children;
  children.reserve(count);
  while (std::ssize(children) < count) {
    children.push_back(decode(mutator->mutate({parent, {}, random})).back());
  }
  return children;
}

bool has_wait(const Episode& episode) {
  return std::ranges::any_of(episode, guest_if<virtio::Clock>);
}

TEST(BackendMutator, TheNameCarriesBothSwitches) {
  const DeviceType type = *find_device_type("vhost-user-blk");
  for (const bool control : {false, true}) {
    for (const bool hosted : {false, true}) {
      const auto children = children_of(
          "preempt\n" + kRead + "clock ns=5000000\nmessage set-owner",
          format_name(type, 2, control, hosted), 50);
      EXPECT_EQ(has_messages(children), control);
      EXPECT_EQ(std::ranges::any_of(children, has_timing), hosted);
      EXPECT_EQ(std::ranges::any_of(children, has_wait), hosted);
    }
  }
}

TEST(BackendMutator, HostedMutantsSurviveText) {
  for (const char* name :
       {"vhost-user-blk 1 hosted", "vhost-user-net 4 control hosted",
        "vhost-user-scsi 3 control hosted", "vhost-user-fs 2 hosted",
        "vhost-user-77 1 control hosted"}) {
    const auto format = make_format(name);
    const auto mutator = format->mutator({});
    Random random(2);
    Bytes input;
    for (int round = 0; round < 150; ++round) {
      input = round % 10 == 0 ? format->empty_input() : input;
      input = mutator->mutate({input, input, random});
      ASSERT_EQ(format->read(as_bytes(format->to_text(input))), input) << name;
    }
  }
}

TEST(BackendMutator, TimesAboutOneMutantInSixteen) {
  const auto children = children_of(kRead, "vhost-user-blk 2 hosted", 2400);
  EXPECT_NEAR(std::ranges::count_if(children, has_timing), 150, 40);
}

TEST(BackendMutator, AimsChangesAtEachFieldOfADescriptorAndAtTheHeader) {
  std::set<std::pair<Change::Part, int>> aims;
  for (const Episode& child :
       children_of(kRead, "vhost-user-blk 2 hosted", 2400)) {
    for (std::size_t i = 0; i < child.size(); ++i) {
      if (const auto* change = std::get_if<Change>(&child[i])) {
        EXPECT_NE(guest_if<Chain>(child.at(i + 1)), nullptr);
        aims.emplace(change->part, change->offset);
      }
    }
  }
  for (const int offset : {0, 8, 12, 14}) {
    EXPECT_TRUE(aims.contains({Change::Part::kDescriptor, offset})) << offset;
  }
  EXPECT_TRUE(aims.contains({Change::Part::kData, 8}));
}

TEST(BackendMutator, GivesAPreemptedChainAStepToRaceWith) {
  std::set<std::string> rivals;
  int preempts = 0;
  int short_ones = 0;
  for (const Episode& child :
       children_of(kRead, "vhost-user-blk 2 control hosted", 7200)) {
    for (std::size_t i = 0; i < child.size(); ++i) {
      if (const auto* preempt = std::get_if<Preempt>(&child[i])) {
        ++preempts;
        short_ones += preempt->instructions < 300 ? 1 : 0;
        const auto* chain = guest_if<Chain>(child.at(i + 1));
        ASSERT_NE(chain, nullptr);
        const auto* guest = std::get_if<virtio::Step>(&child.at(i + 2));
        const auto* other = std::get_if<Chain>(guest);
        if (other == nullptr || other->queue != chain->queue) {
          rivals.emplace(guest == nullptr ? "message" : name_of(*guest));
        }
      }
    }
  }
  EXPECT_THAT(rivals, testing::IsSupersetOf(
                          {"chain", "message", "negotiate", "status"}));
  EXPECT_GT(short_ones, preempts * 3 / 4);
  EXPECT_LT(short_ones, preempts);
}

TEST(BackendMutator, KeepsAStepOfTimingBeforeItsChain) {
  const Episode parent = steps_of("kick\npreempt\n" + kRead + "kick queue=1");
  const virtio::Device device = disk();
  Random random(3);
  int moved = 0;
  for (int round = 0; round < 300; ++round) {
    Episode child = parent;
    mutate_guest(child, {}, device, true, random);
    if (std::ranges::count(child, parent[2]) != 0) {
      const auto preempt = std::ranges::find_if(child, is_timing);
      ASSERT_EQ(child.at(preempt - child.begin() + 1), parent[2]);
      moved += preempt == child.begin() + 1 ? 0 : 1;
    }
  }
  EXPECT_GT(moved, 30);
}

TEST(BackendMutator, NegotiatesMostlyFirstAndInAFewWays) {
  const virtio::Device device = disk();
  int usual = 0;
  int slow = 0;
  for (const Episode& child : children_of("negotiate ring=packed\n" + kRead,
                                          "vhost-user-blk 2 hosted", 1000)) {
    const bool leads =
        start_of(child) == 1 && is_usual(negotiation_at(child, 1), device);
    usual += leads ? 1 : 0;
    slow += std::any_of(child.begin() + (leads ? 1 : 0), child.end(),
                        guest_if<virtio::Negotiate>)
                ? 1
                : 0;
  }
  EXPECT_GT(usual, 900);
  EXPECT_LT(slow, 30);
}

TEST(BackendMutator, PutsInWhatAHostedBackendComparedWith) {
  const auto format = make_format("vhost-user-blk 2 hosted");
  const auto mutator = format->mutator(afl::Link::kToTarget);
  auto* log = afl::inherit_shared<compare::Log>();
  unsetenv(compare::Log::kVariable);
  ASSERT_NE(log, nullptr);
  const Bytes parent = encode({steps_of(kRead)});
  Random random(4);
  EXPECT_EQ(mutator->mutate({parent, {}, random}), parent);
  EXPECT_TRUE(log->wanted);
  log->add(1, 8, true, {0x1234, 0xfeedface});
  EXPECT_THAT(format->to_text(mutator->mutate({parent, {}, random})),
              testing::HasSubstr("sector:u64=0xfeedface"));
}

class Exchanges : public testing::Test {
 protected:
  /// The name of each step that is added to `lines`.
  std::vector<std::string> add(Exchange exchange,
                               const std::string& lines = "") {
    episode_ = steps_of(lines);
    const std::size_t before = episode_.size();
    add_exchange(exchange, episode_, disk(), random_);
    std::vector<std::string> names;
    for (const Step& step : std::span(episode_).subspan(before)) {
      const auto* message = std::get_if<Message>(&step);
      names.emplace_back(message != nullptr
                             ? type_of(message->request).name
                             : name_of(std::get<virtio::Step>(step)));
    }
    return names;
  }

  template <typename Payload = std::uint64_t>
  Payload payload(Request request) {
    Payload found{};
    for (const Step& step : episode_) {
      if (const auto* message = std::get_if<Message>(&step);
          message != nullptr && message->request == request) {
        EXPECT_EQ(message->payload.size(), sizeof found);
        std::memcpy(&found, message->payload.data(), sizeof found);
      }
    }
    return found;
  }

  bool agreed(std::uint64_t feature) {
    return (payload(Request::kSetProtocolFeatures) & feature) != 0;
  }

  Random random_{5};
  Episode episode_;
};

TEST_F(Exchanges, TrackRequestsInFlightOnStoppedRings) {
  EXPECT_THAT(add(Exchange::kInflight),
              ElementsAre("status", "set-protocol-features", "get-inflight-fd",
                          "set-inflight-fd", "status"));
  EXPECT_TRUE(agreed(kProtocolInflight));
  EXPECT_EQ(payload<InflightArea>(Request::kSetInflightFd).size, 2 * 4160);
}

TEST_F(Exchanges, RecoverAChainFromAnAreaInGuestRam) {
  EXPECT_THAT(add(Exchange::kRecovery, "negotiate ring=packed"),
              ElementsAre("status", "chain", "memory", "memory",
                          "set-protocol-features", "set-inflight-fd", "status",
                          "kick"));
  const Chain& chain = *guest_if<Chain>(episode_[2]);
  const auto& memory = *guest_if<virtio::Memory>(episode_[3 + chain.queue]);
  const auto area = payload<InflightArea>(Request::kSetInflightFd);
  EXPECT_EQ(memory.at.offset, area.offset + chain.queue * area.size / 2);
  // The first entry, after a header of 32 bytes.
  const ByteView entry = ByteView(memory.data).subspan(32, 32);
  EXPECT_EQ(entry[0], 1);
  EXPECT_EQ(load_le(entry.subspan(6, 2)), chain.buffers.size());
  EXPECT_EQ(load_le(entry.subspan(20, 4)), chain.buffers[0].length);
  EXPECT_EQ(load_le(entry.subspan(24)), chain.buffers[0].at->offset);
}

TEST_F(Exchanges, LogWritesWithoutChangingTheRingsLayout) {
  auto names = add(Exchange::kDirtyLog, "negotiate ring=packed");
  std::erase(names, "status");
  EXPECT_THAT(names,
              ElementsAre("set-protocol-features", "set-log-base",
                          "set-features", "set-vring-addr", "set-vring-addr"));
  EXPECT_TRUE(agreed(kProtocolLog));
  constexpr std::uint64_t kNeeded =
      kFeatureLogAll | kFeatureProtocol | virtio::kFeatureRingPacked;
  EXPECT_EQ(payload(Request::kSetFeatures) & kNeeded, kNeeded);
  EXPECT_EQ(payload<RingAddresses>(Request::kSetVringAddr).flags,
            kRingIsLogged);
}

TEST_F(Exchanges, AddAndRemoveMemory) {
  std::set<std::string> all;
  for (int round = 0; round < 8; ++round) {
    const auto names = add(Exchange::kMemorySlots);
    EXPECT_EQ(names.at(0), "set-protocol-features");
    EXPECT_TRUE(agreed(kProtocolMemorySlots));
    all.insert(names.begin() + 1, names.end());
  }
  all.erase("status");
  EXPECT_THAT(all,
              ElementsAre("add-mem-reg", "get-max-mem-slots", "rem-mem-reg"));
}

TEST_F(Exchanges, OpenTheBackendsChannel) {
  EXPECT_THAT(add(Exchange::kChannel),
              ElementsAre("set-protocol-features", "set-backend-req-fd"));
  EXPECT_TRUE(agreed(kProtocolChannel));
  EXPECT_EQ(std::get<Message>(episode_[1]).fds, 1);
}

}  // namespace
}  // namespace ringside::proxy::vhost
