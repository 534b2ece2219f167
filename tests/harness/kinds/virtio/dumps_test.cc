#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/kinds/virtio/dumps/inspect.h"
#include "harness/kinds/virtio/dumps/replay.h"
#include "harness/kinds/virtio/dumps/rings_file.h"
#include "proxy/virtio/binary.h"
#include "proxy/virtio/script.h"
#include "tests/fixtures/guest_ram.h"
#include "tests/proxy/properties.h"

namespace ringside::virtio_dump {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class GuestDump : public testing::Test {
 protected:
  explicit GuestDump(bool packed = false) : queue_(ram_, packed) {}

  [[nodiscard]] support::Path file() const { return folder_.path() / "dump"; }

  static json queues_in(const target::DumpFiles& files) {
    const json report = json::parse(inspect(files, {}).value().json);
    json queues = json::array();
    for (const json& device : report["devices"]) {
      queues.insert(queues.end(), device["queues"].begin(),
                    device["queues"].end());
    }
    return queues;
  }

  json only_queue() {
    const json queues = queues_in({ram_.save_elf(file())});
    EXPECT_EQ(queues.size(), 1U) << queues;
    return queues.at(0);
  }

  wire::Steps steps() {
    return wire::decode(
        replay({ram_.save_elf(file())}, 2, *wire::find_device("virtio-blk"))
            .input_with({})
            .bytes);
  }

  wire::Chain only_chain() {
    const wire::Steps all = steps();
    EXPECT_EQ(all.size(), 4U);
    return std::get<wire::Chain>(all.at(2));
  }

  support::TemporaryFolder folder_;
  test_guest::Ram ram_;
  test_guest::Queue queue_;
};

class EitherRing : public GuestDump, public testing::WithParamInterface<bool> {
 protected:
  EitherRing() : GuestDump(GetParam()) {}
};

TEST_P(EitherRing, ShowsWhatIsPendingAfterAnyPast) {
  for (const unsigned past : {5, 37, 1, 100, 200}) {
    queue_.serve(past);
    EXPECT_EQ(only_queue()["verdict"], "idle");
    queue_.offer(16, queue_.request(16, 1, 77));
    queue_.offer(20, queue_.request(20, 0, 78));
    const json queue = only_queue();
    EXPECT_EQ(queue["packed"], GetParam());
    EXPECT_EQ(queue["sureness"], "likely");
    ASSERT_EQ(queue["chains"].size(), 2U) << queue;
    EXPECT_EQ(queue["chains"][0]["request"],
              "write: type=1 priority=0 sector=77");
    EXPECT_EQ(queue["chains"][1]["request"],
              "read: type=0 priority=0 sector=78");
    queue_.complete(16);
    queue_.complete(20);
  }
}

TEST_P(EitherRing, NamesFlawsAndKeepsThem) {
  queue_.serve(9);
  auto pieces = queue_.request(16, 1, 5);
  pieces[1].address = 0x7000'0123;
  queue_.offer(16, pieces);
  EXPECT_THAT(only_queue()["explanation"].dump(), HasSubstr("are not all RAM"));
  EXPECT_EQ(only_chain().buffers[1].at,
            (wire::Address{wire::Address::Base::kOutside, 0x123}));
  queue_.complete(16);
  pieces[1] = {pieces[0].address, 0};
  queue_.offer(16, pieces);
  EXPECT_THAT(only_queue()["explanation"].dump(), HasSubstr("of length 0"));
  EXPECT_EQ(only_chain().buffers[1].length, 0U);
}

TEST_P(EitherRing, IsFoundWhereTheMonitorSaysWithNoPast) {
  const support::Path rings = folder_.path() / "rings";
  support::write_file(rings, queue_.status());
  queue_.offer(16, queue_.request(16, 1, 5));
  const json queues = queues_in({ram_.save_raw(file()), rings});
  EXPECT_EQ(queues.at(0)["sureness"], "given");
  EXPECT_EQ(queues.at(0)["packed"], GetParam());
  EXPECT_EQ(queues.at(0)["chains"].size(), 1U);
}

TEST_P(EitherRing, SurvivesDamageToItsRings) {
  queue_.serve(50);
  queue_.offer(16, queue_.request(16, 1, 5));
  const support::Path rings = folder_.path() / "rings";
  support::write_file(rings, queue_.status());
  proxy::Random random(3);
  for (int round = 0; round < 40; ++round) {
    ram_.write(queue_.table + random.below(3400), random_bytes(random, 2));
    const target::DumpFiles files{ram_.save_elf(file()), rings};
    EXPECT_EQ(queues_in(files).size(), 1U);
    proxy::refusal_of([&] {
      const auto made = replay(files, 2, *wire::find_device("virtio-blk"));
      const proxy::Bytes input = made.input_with(made.payload).bytes;
      EXPECT_EQ(wire::encode(wire::decode(input)), input);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, EitherRing, testing::Bool());

TEST_F(GuestDump, FindsAChainThatOthersHaveOvertaken) {
  queue_.serve(150);
  queue_.offer(16, queue_.request(16, 1, 77));
  queue_.serve(40);
  const json chains = only_queue()["chains"];
  ASSERT_EQ(chains.size(), 1U);
  EXPECT_EQ(chains[0]["head"], 16);
}

TEST_F(GuestDump, KeepsALoopAndAJump) {
  queue_.serve(9);
  queue_.offer(16, queue_.request(16, 1, 5));
  ram_.put(queue_.slot(18) + 12, std::array<std::uint16_t, 2>{3, 17});
  EXPECT_THAT(only_queue()["explanation"].dump(),
              HasSubstr("loops back to 17"));
  EXPECT_EQ(only_chain().buffers[2].next, 1);
  ram_.put(queue_.available + 2, std::uint16_t{1009});
  EXPECT_THAT(only_queue()["explanation"].dump(),
              HasSubstr("has jumped: 1000"));
  EXPECT_EQ(only_chain().jump, 999);
}

TEST_F(GuestDump, TellsALostNotificationFromAStuckDevice) {
  queue_.serve(9);
  queue_.offer(16, queue_.request(16, 1, 5));
  EXPECT_EQ(only_queue()["verdict"], "pending");
  const std::uint64_t event = queue_.used + 4 + 8ULL * queue_.kSize;
  ram_.put(event, queue_.completed);
  EXPECT_EQ(only_queue()["verdict"], "not-notified");
  ram_.put(event, queue_.offered);
  EXPECT_EQ(only_queue()["verdict"], "not-completed");
}

TEST_F(GuestDump, KeepsOverlapsTheEndOfRamAndTheIndex) {
  using Base = wire::Address::Base;
  queue_.serve(9);
  auto pieces = queue_.request(16, 0, 5);
  pieces[1].address = ram_.size - 520;
  pieces[2].address = pieces[0].address + 3;
  queue_.offer(16, pieces);
  const auto buffers = only_chain().buffers;
  EXPECT_EQ(buffers[1].at, (wire::Address{Base::kEnd, 520}));
  EXPECT_EQ(buffers[0].at.value().offset - buffers[2].at.value().offset, 3U);
  EXPECT_EQ(std::get<wire::Queue>(steps()[1]).index, 9);
}

TEST_F(GuestDump, CopiesOnlyHeaders) {
  queue_.serve(9);
  queue_.offer(16, queue_.request(16, 1, 5));
  const std::string text =
      format_script(steps(), *wire::find_device("virtio-blk"));
  EXPECT_THAT(text, HasSubstr("sector:u64=5"));
  EXPECT_THAT(text, Not(HasSubstr("5a")));
  EXPECT_EQ(wire::parse_script(text), steps());
}

TEST_F(GuestDump, GivesWhatACutFileStillHas) {
  queue_.serve(9);
  queue_.offer(16, queue_.request(16, 1, 5));
  resize_file(ram_.save_elf(file()), queue_.table + (1 << 20));
  const json report = json::parse(inspect({file()}, {}).value().json);
  EXPECT_EQ(report["truncated"], true);
  EXPECT_EQ(report["devices"][0]["queues"][0]["chains"][0]["flaw"], "");
}

TEST_F(GuestDump, FindsRawMemoryAboveThePciHole) {
  constexpr std::uint64_t kGib = 1 << 30;
  test_guest::Ram large(4 * kGib);
  test_guest::Queue queue(large, false, 5 * kGib);
  queue.buffers = 5 * kGib + kGib / 2;
  queue.serve(9);
  queue.offer(16, queue.request(16, 1, 5));
  const json found = queues_in({large.save_raw(file(), 2 * kGib)}).at(0);
  EXPECT_EQ(found["descriptors"], 5 * kGib);
  EXPECT_THAT(found["chains"][0]["request"].dump(), HasSubstr("sector=5"));
}

TEST_F(GuestDump, InventsNoQueueInNoise) {
  proxy::Random random(5);
  for (std::uint64_t at = 0; at < 1 << 19; at += 8) {
    ram_.put(at, random.one_in(2) ? 0 : random.next() >> random.below(64));
  }
  EXPECT_THAT(queues_in({ram_.save_elf(file())}), testing::IsEmpty());
}

TEST(RingsFile, IsTheSameInEitherForm) {
  test_guest::Ram ram;
  for (const std::string& text :
       {"(qemu) info virtio-queue-status /machine/x 0\r\n" +
            test_guest::Queue(ram, false).status() + "(qemu) ",
        std::string(R"(<- {"return": {"vring-avail": 3147776, "vring-num": 128,
          "name": "virtio-blk", "queue-index": 0, "vring-used": 3148096,
          "vring-desc": 3145728, "vring-num-default": 256}})")}) {
    const std::vector<DumpedDevice> devices = parse_rings(text);
    ASSERT_EQ(devices.size(), 1U);
    EXPECT_EQ(devices[0].type, 2U);
    const wire::Ring::Setup ring = devices[0].queues.at(0).ring;
    EXPECT_EQ(ring.size, 128);
    EXPECT_EQ(value_of(ring.used), 3148096U);
    proxy::expect_clean_refusals(text, parse_rings);
  }
  EXPECT_EQ(proxy::refusal_of([] { parse_rings("\ndesc: 1\nnum: x\n"); }),
            "line 3: 'num' must be a number up to 32768, not 'x'");
}

}  // namespace
}  // namespace ringside::virtio_dump
