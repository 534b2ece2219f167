#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;

const Path kNode = kBuild / "firmware/packet_node.elf";
const Words kAimed = {kNode, "--function", "parse_packet(buffer, length)"};
const std::string kPastTheEnd =
    "access past the end of the message in parse_packet";

class Messages : public SystemTest {
 protected:
  /// The option that peeks, at `offset`, under its CRC.
  static std::string peek(std::uint8_t offset) {
    std::string packet("\x5a\x17\x00\x03\x50\x01", 6);
    packet += static_cast<char>(offset);
    std::uint16_t crc = 0xffff;
    for (const unsigned char byte : packet) {
      crc ^= byte << 8;
      for (int bit = 0; bit < 8; ++bit) {
        crc = crc << 1 ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
      }
    }
    return packet + static_cast<char>(crc >> 8) + static_cast<char>(crc);
  }

  /// afl-fuzz schedules by time, so a search goes on in rounds.
  Json search(const Words& target, const Words& titles) {
    Json found;
    for (unsigned round = 1;
         round <= 20 &&
         !testing::Value(each(found, "title"), IsSupersetOf(titles));
         ++round) {
      found = fuzz(target, path("campaign"), 8000 * round, round)["findings"];
    }
    EXPECT_THAT(each(found, "title"), IsSupersetOf(titles));
    return found;
  }
};

TEST_F(Messages, AFunctionIsCalledAfterStartUpWithAPlainFileInAGuardedBuffer) {
  EXPECT_EQ(run_one(kAimed + Words{write("near", peek(4))})["outcome"], "ok");
  EXPECT_EQ(run_one(kAimed + Words{write("far", peek(8))})["title"],
            kPastTheEnd);
  expect_error(ringside(Words{"run"} + kAimed +
                        Words{write("long", std::string(4097, 'x'))}),
               2, "the limit of a message is 4096 bytes");
}

TEST_F(Messages, BugsBehindACrcAreFoundAndExportedAsACapture) {
  for (const Json& finding : search(
           kAimed, {kPastTheEnd, "memory corrupted by a write in set_name"})) {
    EXPECT_TRUE(finding["reproduced"]) << finding;
    if (finding["title"] == kPastTheEnd) {
      const Path folder = Path(finding["input"]).parent_path();
      succeed({"export", folder, "--format", "pcap", "-o", path("out.pcap")});
      EXPECT_EQ(run_one(kAimed + Words{path("out.pcap")})["title"],
                kPastTheEnd);
    }
  }
}

TEST_F(Messages, ACrcIsRecognisedFromABareHeaderThatPassesIt) {
  write("seeds/empty", std::string("\x5a\x17\x00\x00\x5f\xa3", 6));
  search(kAimed + Words{"-i", path("seeds")}, {kPastTheEnd});
}

TEST_F(Messages, GetAMagicWordWithoutMovingTheFieldsBehindIt) {
  search({kBuild / "firmware/obstacle_magic.elf", "--function",
          "parse_hello(buffer, length)"},
         {"failure point reached in __assert_func < goal < parse_hello"});
}

TEST_F(Messages, AnswerTheFirmwaresOwnCallsOfAReceiveFunction) {
  const Path target = write(
      "target.yml", "ringside: 1\nkind: firmware\nimage: " + kNode.string() +
                        "\ninject: radio_receive(_, buffer, length)\n");
  const auto coverage = [&](const std::string& lines) {
    return run_one({target, write("input", "ringside firmware 3\n" + lines)})
        .at("coverage_hash");
  };
  EXPECT_NE(coverage("message 00\nmessage 5a17 00*4\n"),
            coverage("message 00\nmessage 0000 00*4\n"));
  search({target}, {"memory corrupted by a write in set_name"});
}

TEST_F(Messages, ACaptureSeedsARingThatTheTargetFileStates) {
  const Path target = write(
      "target.yml",
      "ringside: 1\nkind: firmware\nimage: " +
          (kBuild / "firmware/obstacle_ring_stated.elf").string() +
          "\nring: {at: 0x40029040, next: 0, buffer: 4, size: 128, length: 8, "
          "owner: 12, owner_mask: 4}\n");
  const std::string arp = "message ff*12 0806 00*46\n";
  succeed({"export", target,
           write("three", "ringside firmware 3\n" + arp + arp + arp),
           "--format", "pcap", "-o", path("arp.pcap")});
  EXPECT_THAT(each(fuzz({target, "-i", path("arp.pcap")}, path("campaign"),
                        2000)["findings"],
                   "title"),
              Contains(HasSubstr("< goal")));
}

TEST_F(Messages, InitSuggestsTheParser) {
  EXPECT_THAT(succeed({"init", kNode, "-o", path("target.yml")}).err,
              HasSubstr("--function 'parse_packet(buffer, length)'"));
}

}  // namespace
}  // namespace ringside::system_test
