// The checks of memory, on the programs in firmware/checks/.

#include "tests/system/firmware/samples.h"

namespace ringside::system_test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kWrite = "memory corrupted by a write in ";
const std::string kCopyName =
    "memory corrupted by a write outside name in memcpy < copy_name";
const std::string kNullInDispatch = "read through a null pointer in dispatch";
const std::string kFreedInFinish = "double free in net_buf_unref < finish";

/// The parameter is how the programs were built.
class MemoryChecks : public SystemTest,
                     public testing::WithParamInterface<std::string> {
 protected:
  [[nodiscard]] static std::string program(const std::string& name) {
    return sample("checks_" + name + "_" + GetParam());
  }

  /// One run for each string of bytes, all in one process.
  std::vector<Json> run(const std::string& image, const std::string& lines,
                        const Words& inputs) {
    Words command{"run", "--json", image};
    for (const std::string& bytes : inputs) {
      command.push_back(
          write(std::to_string(command.size()),
                fmt::format("ringside firmware 3\n{}\n0x40004400 then=0x20\n"
                            "0x40004404 {}\n",
                            lines, bytes)));
    }
    return succeed(command).json_lines();
  }

  Words titles(const Words& inputs, const std::string& checks = "bounds") {
    return each(run(program("bugs"), "checked " + checks, inputs), "title");
  }
};

TEST_P(MemoryChecks, CorrectCodeFailsNone) {
  for (const std::string start : {"", "\nfrom-reset"}) {
    const Json result = run(program("idioms"), "checked reads" + start,
                            {"0f 00 01 02 07 08 0e 0f"})[0];
    EXPECT_EQ(result.at("outcome"), "ok") << result;
    EXPECT_EQ(result.at("output"), "kkkkkkkk");
  }
}

TEST_P(MemoryChecks, AccessesUpToTheLastByteFailNone) {
  EXPECT_THAT(titles({R"("a" 10 41*16 "b" 10 "c" 00 "c" 07 "d" 10 "e" 01)"
                      R"( "f" 01 "g" 08 41*8 "h" 00 "i" 08 "j" 00 "l" 03)"
                      R"( "m" 03 "n" 00 "o" 04)"},
                     "reads"),
              ElementsAre(""));
}

TEST_P(MemoryChecks, AnOverflowOfAGlobalIsTitledByItsWrite) {
  EXPECT_THAT(titles({R"("a" 11 41*17)", R"("a" 14 70*20 "e" 01)", R"("b" 11)",
                      R"("c" 00 "c" 08)"}),
              ElementsAre(kWrite + "store_name", kWrite + "store_name",
                          kCopyName, kWrite + "set_level"));
  EXPECT_THAT(
      run(program("bugs"), "checked bounds", {R"("b" 11)"})[0].at("details"),
      Contains(HasSubstr("offset 16 of name, a global of 16 bytes")));
}

TEST_P(MemoryChecks, AWriteThroughAnOverwrittenPointerIsTracedBack) {
  // It points `port.slot` at `callback`, which `install` then spoils.
  const std::string input = R"("g" 0a 41*8 1400 "h" 00 "f" 00)";
  EXPECT_THAT(titles({input}), ElementsAre(kWrite + "store_label"));
  EXPECT_THAT(each(run(program("bugs"), "", {input}), "title"),
              ElementsAre("jump to an invalid address in notify"));
}

TEST_P(MemoryChecks, ErrorsOnTheStackNameItsOwner) {
  EXPECT_THAT(titles({R"("i" 40)", R"("j" 00 "k" 00)", R"("o" 40)"}),
              ElementsAre(kWrite + "fill < fill_local",
                          "dangling pointer to a local in leave_local",
                          "overflow of the stack small_stack"));
}

TEST_P(MemoryChecks, AHeapBlockIsKnownFromAnyDistanceAndAfterACopy) {
  EXPECT_THAT(titles({R"("m" 04)", R"("m" 50)", R"("n" 01)"}),
              ElementsAre("heap buffer overflow in poke_block",
                          "heap buffer overflow in poke_block",
                          "use after free in use_queued"));
}

TEST_P(MemoryChecks, AReadOutOfBoundsHidesNoWriteBehindIt) {
  const Words inputs{R"("d" 11 "b" 11)", R"("l" 04 "b" 11)"};
  EXPECT_THAT(titles(inputs, "reads"),
              ElementsAre("out-of-bounds read in send_name",
                          "heap buffer overflow in peek_block"));
  EXPECT_THAT(titles(inputs), testing::Each(kCopyName));
}

TEST_P(MemoryChecks, AnInputThatAsksOnlyForPointersPassesOverBounds) {
  EXPECT_THAT(titles({R"("a" 11 41*17)", R"("d" 11)", R"("m" 50)"}, ""),
              ElementsAre("", "", ""));
}

TEST_P(MemoryChecks, ANullPointerIsSeenThoughFlashLiesThere) {
  const Words inputs{R"(01 "k" 01 "k")", R"(01 "k" 00 "k")"};
  EXPECT_THAT(each(run(program("packets"), "checked nulls", inputs), "title"),
              ElementsAre("", kNullInDispatch));
  EXPECT_THAT(each(run(program("packets"), "checked reads", inputs), "title"),
              ElementsAre("", ""));
}

TEST_P(MemoryChecks, APacketThatIsLetGoTooOftenIsADoubleFree) {
  EXPECT_THAT(
      each(run(program("packets"), "checked bounds", {R"(01 "f")"}), "title"),
      ElementsAre(kFreedInFinish));
}

INSTANTIATE_TEST_SUITE_P(, MemoryChecks,
                         testing::Values("plain", "small", "fast"),
                         [](const auto& test) { return test.param; });

using CheckedCampaign = SystemTest;

TEST_F(CheckedCampaign, ListsNothingForCorrectCode) {
  EXPECT_THAT(fuzz({sample("checks_idioms_fast")}, path("campaign"), 1000)
                  .at("findings"),
              IsEmpty());
}

TEST_F(CheckedCampaign, ListsBugsWithPacketsThatNeverCrash) {
  EXPECT_THAT(
      each(fuzz({sample("checks_packets_fast")}, path("campaign"), 10'000)
               .at("findings"),
           "title"),
      testing::UnorderedElementsAre(kNullInDispatch, kFreedInFinish));
}

TEST_F(CheckedCampaign, GoesOnBehindAnOverflowThatEveryRunMakes) {
  constexpr unsigned kMostRounds = 10;
  const auto behind = Contains(HasSubstr("__assert_func < goal"));
  Words titles;
  for (unsigned round = 1;
       round <= kMostRounds && !testing::Matches(behind)(titles); ++round) {
    titles =
        each(fuzz({sample("checks_habit")}, path("campaign"), 10'000, round)
                 .at("findings"),
             "title");
  }
  EXPECT_THAT(titles, testing::AllOf(Contains(kWrite + "clear"), behind));
}

TEST_F(CheckedCampaign, TitlesAFunctionThatReadsAndWritesTooFarByItsWrite) {
  const auto titles_after = [&](const std::string& checks) {
    const Path seed =
        write(checks, "ringside firmware 3\nchecked " + checks +
                          "\n0x40004400 then=0x20\n0x40004404 \"m\" 1f\n");
    return each(fuzz({sample("checks_habit"), "-i", seed}, path("campaign"), 1)
                    .at("findings"),
                "title");
  };
  EXPECT_THAT(titles_after("reads"), Contains("out-of-bounds read in move"));
  EXPECT_THAT(
      titles_after("bounds"),
      testing::AllOf(Contains(kWrite + "move"),
                     testing::Not(Contains(HasSubstr("read in move")))));
}

TEST_F(CheckedCampaign, ListsCopiesIntoTwoGlobalsApart) {
  const auto titles_after = [&](const std::string& checks,
                                const std::string& lengths) {
    const Path seed =
        write(lengths, "ringside firmware 3\nchecked " + checks +
                           "\n0x40004400 then=0x20\n0x40004404 \"c\" " +
                           lengths + "\n");
    Words titles =
        each(fuzz({sample("checks_habit"), "-i", seed}, path("campaign"), 1)
                 .at("findings"),
             "title");
    std::erase_if(titles,
                  [](auto& title) { return !title.ends_with("unpack"); });
    return titles;
  };
  const std::string first =
      "memory corrupted by a write outside source in memcpy < unpack";
  const std::string second =
      "memory corrupted by a write outside copy in memcpy < unpack";
  EXPECT_THAT(titles_after("reads", "0010"),
              ElementsAre("out-of-bounds read in memcpy < unpack"));
  EXPECT_THAT(titles_after("bounds", "001f"), ElementsAre(second));
  EXPECT_THAT(titles_after("bounds", "1000"),
              testing::UnorderedElementsAre(first, second));
  EXPECT_THAT(titles_after("bounds", "1100"),
              testing::UnorderedElementsAre(first, second));
}

TEST_F(CheckedCampaign, ListsEachBugOfAGlobalOnce) {
  constexpr unsigned kMostRounds = 10;
  Json found;
  for (unsigned round = 1; round <= kMostRounds && found.size() < 2; ++round) {
    found = fuzz({sample("checks_global")}, path("campaign"), 10'000, round)
                .at("findings");
  }
  EXPECT_THAT(each(found, "title"),
              testing::UnorderedElementsAre(kWrite + "store_name",
                                            "out-of-bounds read in send_name"));
}

}  // namespace
}  // namespace ringside::system_test
