#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "proxy/text.h"
#include "proxy/virtio/binary.h"
#include "proxy/virtio/format.h"
#include "proxy/virtio/generator.h"
#include "proxy/virtio/script.h"
#include "tests/proxy/properties.h"

namespace ringside::proxy::virtio {
namespace {

using Numbers = std::vector<unsigned>;

std::vector<Request> all_of(const Device& device) {
  std::vector<Request> all = device.requests;
  all.insert(all.end(), device.events.begin(), device.events.end());
  return all;
}

std::string refusal_of_device(std::string_view name) {
  return refusal_of([&] { find_device(name); });
}

bool has_argument(std::string_view name, std::string_view part) {
  const auto& words = find_device(name)->qemu_arguments;
  return std::any_of(words.begin(), words.end(),
                     [&](auto& word) { return word.find(part) != word.npos; });
}

TEST(Grammar, HasARequestForEveryQueue) {
  for (const Device& device : built_in_devices()) {
    std::set<unsigned> queues;
    for (const Request& request : device.requests) {
      queues.insert(request.places.begin(), request.places.end());
    }
    EXPECT_EQ(queues.size(), device.queues) << device.name;
  }
}

TEST(Grammar, RecognisesWhatItGeneratesInBothForms) {
  Random random(1);
  for (const Device& device : built_in_devices()) {
    for (const Request& request : all_of(device)) {
      SCOPED_TRACE(device.name + ": " + request.name);
      for (const std::string& name : request.after) {
        EXPECT_NE(device.find_request(name), nullptr);
      }
      Steps steps;
      const std::size_t at =
          Generator(device, random).insert(request, steps, 0);
      EXPECT_TRUE(request.matches(steps.at(at), device.queues));
      EXPECT_TRUE(decode(encode(steps)) == steps);
      EXPECT_TRUE(parse_script(format_script(steps, device)) == steps);
    }
  }
}

TEST(Grammar, PreparesForARequestWithTheSameIds) {
  const Device& gpu = *find_device("virtio-gpu");
  Random random(2);
  int ready = 0;
  for (int round = 0; round < 200; ++round) {
    Steps steps;
    Generator(gpu, random).insert(*gpu.find_request("transfer"), steps, 0);
    const auto resource = [&](std::size_t step, std::size_t offset) {
      return data_of(steps[step], 0)->at(offset);
    };
    ready += steps.size() == 3 && resource(0, 24) == resource(1, 24) &&
             resource(0, 24) == resource(2, 48);
  }
  // By chance alone, one in sixteen.
  EXPECT_GT(ready, 100);
}

TEST(Grammar, StepsJustOutsideAFieldsValues) {
  const Device& scsi = *find_device("virtio-scsi");
  const Request& request = *scsi.find_request("set-block-size");
  const Field& size = request.buffers[1].fields.back();
  Random random(2);
  Generator generator(scsi, random);
  std::set<std::uint64_t> sizes;
  for (int round = 0; round < 1000; ++round) {
    Step step = generator.generate(request, {});
    generator.push_past_usual(step, request);
    ASSERT_TRUE(request.matches(step, scsi.queues));
    sizes.insert(size.load(ByteView(*data_of(step, 1)).last(size.size)));
  }
  for (const std::uint64_t odd : {0, 256, 511, 4097, 8192}) {
    EXPECT_TRUE(sizes.contains(odd)) << odd;
  }
}

TEST(Grammar, FillsInTheLengthOfAMessage) {
  const Device& vsock = *find_device("virtio-vsock");
  Random random(3);
  const auto chain = std::get<Chain>(
      Generator(vsock, random).generate(*vsock.find_request("send"), {}));
  EXPECT_EQ(load_le(ByteView(chain.buffers[0].data).subspan(24, 4)),
            chain.buffers[1].length);
}

TEST(Grammar, ReadsEachTypeOfField) {
  EXPECT_EQ(to_hex(parse_field("a u16 0x102").values[0]), "0201");
  EXPECT_EQ(to_hex(parse_field("a be32 0x102").values[0]), "00000102");
  EXPECT_EQ(to_hex(parse_field("a x3 /A ff").values[0]), "410000");
  EXPECT_EQ(refusal_of([] { parse_field("a u8 256"); }),
            "the field 'a u8 256' cannot hold '256'");
  expect_clean_refusals("type be16 key @id total-4 1 2", parse_field);
}

TEST(Mutator, ReachesEveryRequestOfEveryDeviceFromNothing) {
  Random random(4);
  for (const Device& device : built_in_devices()) {
    const Format format(device);
    std::set<std::string> reached;
    for (int lineage = 0; lineage < 150; ++lineage) {
      Bytes input = format.empty_input();
      for (int generation = 0; generation < 8; ++generation) {
        input = format.mutator({})->mutate({input, input, random});
      }
      ASSERT_EQ(format.read(as_bytes(format.to_text(input))), input);
      for (const Step& step : decode(input)) {
        if (const Request* request = device.request_of(step)) {
          reached.insert(request->name);
        }
      }
    }
    for (const Request& request : all_of(device)) {
      EXPECT_TRUE(reached.contains(request.name))
          << device.name << ": " << request.name;
    }
  }
}

TEST(StoredInput, KeepsTheBytesOfVersion2) {
  const Steps steps = parse_script(
      "ringside virtio 2\nvectors masked shared=1 at=used\n"
      "host action=stall index=1 value=300 a:be16=0x102 b:hex=ff");
  EXPECT_EQ(to_hex(encode(steps)),
            "02525602"
            "0affff01ff0500"
            "0b0201f02c010000030102ff");
}

TEST(StoredInput, ReadsTheNewKindsAsChainsInVersion1) {
  for (const std::uint8_t kind : {10, 11}) {
    EXPECT_EQ(name_of(decode(Bytes{2, 'R', 'V', 1, kind}).at(0)), "chain");
    EXPECT_EQ(name_of(decode(Bytes{9, 'R', 'V', 2, kind}).at(0)), "chain");
    EXPECT_NE(name_of(decode(Bytes{2, 'R', 'V', 2, kind}).at(0)), "chain");
  }
}

TEST(StoredInput, DecodesAnyBytesOfVersion2ToStepsThatSurviveBothForms) {
  Random random(5);
  for (int round = 0; round < 500; ++round) {
    Bytes input = random_bytes(random, 200);
    input.insert(input.begin(), {2, 'R', 'V', 2, 11});
    const Steps steps = decode(input);
    ASSERT_TRUE(decode(encode(steps)) == steps);
    ASSERT_TRUE(parse_script(
                    format_script(steps, *find_device("virtio-net"))) == steps);
  }
}

TEST(Variant, RepeatsTheQueuesThatCanRepeat) {
  const Device& net = *find_device("virtio-net,queues=3");
  EXPECT_EQ(net.queues, 7U);
  EXPECT_EQ(net.find_request("transmit")->places, (Numbers{1, 3, 5}));
  EXPECT_EQ(net.find_request("vlan")->places, Numbers{6});
  EXPECT_TRUE(has_argument("virtio-scsi,queues=4", "num_queues=4"));
}

TEST(Variant, GivesOtherPropertiesToTheDevice) {
  EXPECT_TRUE(has_argument("virtio-blk,discard=off", "ringside,discard=off"));
  EXPECT_TRUE(has_argument("virtio-rng,transport=mmio", "virtio-rng-device,"));
}

TEST(Variant, NamesTheCauseOfAMistake) {
  const std::pair<std::string_view, std::string_view> mistakes[] = {
      {"virtio-blk,", "expected KEY=VALUE"},
      {"virtio-blk,serial=/etc/passwd", "expected KEY=VALUE"},
      {"virtio-net,romfile=rom", "keeps its own place and backends"},
      {"virtio-blk,queues=0", "expected 1 to 62"},
      {"virtio-blk,queues=1,queues=2", "given twice"},
      {"virtio-net,queues=31", "63 virtqueues; the limit is 62"},
      {"virtio-gpu,queues=2", "a fixed number of queues"},
      {"virtio-gpu,transport=legacy", "only these transports: pci, mmio"},
      {"virtio-blk,transport=ccw", "expected one of pci, legacy, mmio"},
  };
  for (const auto& [name, cause] : mistakes) {
    EXPECT_NE(refusal_of_device(name).find(cause), std::string::npos)
        << refusal_of_device(name);
  }
  expect_clean_refusals("virtio-net,queues=2,transport=mmio,rss=off",
                        find_device);
}

}  // namespace
}  // namespace ringside::proxy::virtio
