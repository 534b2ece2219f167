#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string program(const std::string& name) {
  return kBuild / "firmware" / ("hardware_" + name + ".elf");
}

class Hardware : public SystemTest {
 protected:
  /// Goes on well past the goal, which is harder to find than any false crash.
  Json search(const std::string& target) {
    Json found;
    for (unsigned round = 1; round <= 10 && found.empty(); ++round) {
      found = fuzz({target}, path("campaign"), 12'000, round).at("findings");
    }
    return found;
  }

  Path script(const std::string& lines) {
    return write("input", "ringside firmware 3\n" + lines);
  }

  std::string doubt(const std::string& name, const std::string& lines) {
    const Json result = run_one({program(name), script(lines)});
    EXPECT_NE(result.at("outcome"), "ok");
    return result.value("doubt", "");
  }
};

class Faithful : public Hardware,
                 public testing::WithParamInterface<std::string> {};

TEST_P(Faithful, ASearchListsOnlyWhatARealDeviceCanDo) {
  const Json found = search(program(GetParam()));
  ASSERT_EQ(found.size(), 1) << found;
  EXPECT_THAT(found[0].at("title").get<std::string>(), HasSubstr("goal"));
  EXPECT_EQ(found[0].at("doubt"), "");
}

INSTANTIATE_TEST_SUITE_P(, Faithful,
                         testing::Values("setting", "no_dma", "remaining",
                                         "enables"),
                         [](const auto& test) { return test.param; });

const std::string kWildSetting =
    "0x40004400 then=0x20\n0x40004404 00\n0x40008008 00000070\n";

TEST_F(Hardware, ACrashThatNeedsASettingToChangeNamesTheRegister) {
  EXPECT_THAT(doubt("setting", kWildSetting),
              HasSubstr("needs the register 0x40008008"));
}

TEST_F(Hardware, ACrashThatCanDoWithoutItsFreedomsHasNoDoubt) {
  EXPECT_EQ(doubt("setting",
                  "0x40004400 then=0x20\n0x40004404 \"go\"\n"
                  "0x40008008 01000000 02000000\n"),
            "");
}

TEST_F(Hardware, InventedDmaStillReplaysAndIsDoubted) {
  EXPECT_THAT(doubt("no_dma",
                    "0x40009004 00000020*3\n0x40009004@dma 41*64\n"
                    "0x40004404 61*3\nschedule 000000\n"),
              HasSubstr("0x40009004"));
}

TEST_F(Hardware, ATargetFileSaysWhichRegistersDoDma) {
  const auto title = [&](const std::string& dma) {
    const Path target =
        write("target.yml", "ringside: 1\nkind: firmware\ndma: " + dma +
                                "\nimage: " + program("remaining"));
    return run_one(
               {target,
                script("faithful\n0x4000901c@dma \"go\" 00*14 \"go\" 00*14\n"
                       "0x40009014 00000000\n"
                       "schedule 000000 110000\n")})
        .at("title")
        .get<std::string>();
  };
  EXPECT_THAT(title("[0x4000901c]"), HasSubstr("goal"));
  EXPECT_EQ(title("[0x40009020]"), "");
  EXPECT_EQ(title("none"), "");
}

TEST_F(Hardware, AnInterruptFromASourceThatWasNotStartedIsNamed) {
  const std::string rest =
      "faithful\n0x40004400 then=0x20\n0x4000a010 then=1\n"
      "schedule 100200 100f00\n0x40004404 ";
  EXPECT_THAT(doubt("idle_source", rest + "00*64\n"), HasSubstr("IRQ 0"));
  EXPECT_EQ(doubt("idle_source", rest + "\"s\" 00*64 \"go\"\n"), "");
}

TEST_F(Hardware, AFailureThatNeedsOnlyAnEventIsDoubtedButAFloodIsNot) {
  EXPECT_THAT(
      doubt("event", "faithful\n0x4000a010 04000000\nschedule 100000\n"),
      HasSubstr("only events that IRQ 0 reports"));
  EXPECT_EQ(doubt("event",
                  "faithful\n0x40006000 then=2\n0x40006004@others 41*40\n"
                  "schedule 110000*40\n"),
            "");
}

TEST_F(Hardware, AWildAddressFromARegisterThatHoldsZeroIsDoubted) {
  const Json found = search(program("offset"));
  ASSERT_FALSE(found.empty());
  for (const Json& finding : found) {
    const std::string title = finding.at("title");
    EXPECT_EQ(finding.at("doubt") == "", title.find("goal") != title.npos)
        << finding;
  }
}

TEST_F(Hardware, ARecursionThroughTheGlobalsIsAStackOverflow) {
  const Path target = write(
      "target.yml", "ringside: 1\nkind: firmware\nstack_limit: none\nimage: " +
                        program("recursion"));
  EXPECT_EQ(run_one({target, script("faithful\n0x40004400 then=0x20\n"
                                    "0x40004404 \"r\"\n")})
                .at("title"),
            "stack overflow in descend");
}

TEST_F(Hardware, APointerFromTheInputIsNotTakenForMissingMemory) {
  EXPECT_EQ(doubt("steered", "0x40004400 then=0x20\n0x40004404 70000000\n"),
            "");
}

TEST_F(Hardware, AHaltIsListedOnlyIfSoundHardwareLeadsToIt) {
  const std::string ready = "faithful\n0x40004400 then=0x20\n";
  EXPECT_THAT(doubt("gives_up", ready + "0x40004404 00\n0x40006000 01*4\n"),
              HasSubstr("flags of the register 0x40006000"));
  EXPECT_EQ(doubt("gives_up", ready + "0x40004404 \"h\"\n0x40006000 00\n"), "");

  const Json found = search(program("gives_up"));
  ASSERT_EQ(found.size(), 1) << found;
  EXPECT_EQ(found[0].at("doubt"), "");
  EXPECT_THAT(read(Path(found[0].at("folder")) / "backtrace.txt"),
              testing::Not(HasSubstr("send")));
}

TEST_F(Hardware, ALoopThatDrivesItsOutputsIsNoHang) {
  EXPECT_THAT(fuzz({program("blinky")}, path("campaign"), 50).at("findings"),
              IsEmpty());
  EXPECT_EQ(run_one({program("watchdog"),
                     script("0x40001004 then=2\n0x40004400 then=0x20\n"
                            "0x40004404 00\n")})
                .at("outcome"),
            "hang");
}

TEST_F(Hardware, ADoubtedFindingFailsNothingUnlessAsked) {
  const Path seed = script(kWildSetting);
  const Words ci = {"ci", program("setting"), "-i", seed, "--executions", "1"};
  const Result lenient =
      ringside(ci + Words{"-o", path("ci"), "--junit", path("junit.xml")});
  EXPECT_EQ(lenient.code, 0) << lenient.out << lenient.err;
  EXPECT_THAT(read(path("junit.xml")), HasSubstr("<skipped"));
  EXPECT_EQ(ringside(ci + Words{"-o", path("strict"), "--with-doubted"}).code,
            1);

  const Result listed = ringside({"findings", path("ci")});
  EXPECT_EQ(listed.code, 0);
  EXPECT_THAT(listed.out, HasSubstr("1 doubted"));
  EXPECT_EQ(ringside({"findings", path("ci"), "--with-doubted"}).code, 1);
  EXPECT_EQ(ringside({"status", path("ci")}).code, 0);
  EXPECT_THAT(
      each(ringside({"findings", path("ci"), "--json"}).json(), "doubt"),
      ElementsAre(HasSubstr("0x40008008")));
}

}  // namespace
}  // namespace ringside::system_test
