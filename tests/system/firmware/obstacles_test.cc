#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

const std::string kGoal =
    "failure point reached in __assert_func < goal < main";

std::string program(const std::string& name) {
  return kBuild / "firmware" / ("obstacle_" + name + ".elf");
}

class Obstacles : public SystemTest {
 protected:
  /// afl-fuzz schedules by time, so a search goes on in rounds.
  Json search(const std::string& name, std::size_t findings) {
    // The hardest obstacle takes over 10 rounds for about a third of seeds.
    constexpr unsigned kMostRounds = 30;
    Json found;
    for (unsigned round = 1; round <= kMostRounds && found.size() < findings;
         ++round) {
      const Json result =
          fuzz({program(name)}, path("campaign"), 4000 * round, round);
      EXPECT_GE(result.at("stability"), 99);
      found = result.at("findings");
    }
    for (const Json& finding : found) {
      EXPECT_TRUE(finding.at("reproduced")) << finding;
    }
    return found;
  }

  Json run(const std::string& name, const std::string& script) {
    return run_one({program(name), write("input", script)});
  }
};

class Obstacle : public Obstacles,
                 public testing::WithParamInterface<std::string> {};

TEST_P(Obstacle, IsOvercomeFromAnEmptyCorpus) {
  EXPECT_THAT(each(search(GetParam(), 1), "title"),
              ElementsAre(HasSubstr("reached in __assert_func < goal < ")));
}

INSTANTIATE_TEST_SUITE_P(
    , Obstacle,
    testing::Values("long_input", "registers", "numbers", "strings",
                    "dictionary", "dma", "delays", "start_up", "counted",
                    "silence", "trickle", "pulse", "busy_ticks", "checksum",
                    "fields", "flag_bits", "shell", "radio", "chip_states",
                    "double_buffer", "packet_memory", "ring_synopsys",
                    "ring_qos", "ring_enet", "ring_gem", "ring_linked"),
    [](const auto& test) { return test.param; });

TEST_F(Obstacles, AnEarlyInterruptIsDoubtedAndRankedLast) {
  const Json found = search("interrupts", 2);
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].at("title"), kGoal);
  EXPECT_EQ(found[0].at("doubt"), "");
  EXPECT_THAT(found[1].at("doubt").get<std::string>(),
              HasSubstr("IRQ 1 used a null pointer"));
  EXPECT_THAT(succeed({"findings", path("campaign")}).out,
              HasSubstr("perhaps the emulator's fault"));
}

TEST_F(Obstacles, MissingMemoryIsDoubtedAndThenAdded) {
  const Json found = search("missing_memory", 2);
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].at("title"), kGoal);
  EXPECT_THAT(found[1].at("doubt").get<std::string>(), HasSubstr("0x7ffe7a10"));
}

TEST_F(Obstacles, ANumberRightAtItsBoundIsChecked) {
  const Json result = fuzz({program("last_index")}, path("campaign"), 1000);
  EXPECT_THAT(each(result.at("findings"), "title"),
              ElementsAre("memory corrupted by a write in set_entry"));
}

TEST_F(Obstacles, OneOverflowIsOneFinding) {
  search("overflow", 1);
  const Json found = fuzz({path("campaign")}, path("campaign"), 20'000);
  EXPECT_THAT(each(found.at("findings"), "title"),
              ElementsAre("memory corrupted by a write in read_name"));

  const std::string overflow =
      "0x40004400 then=0x20\n0x40004404 00 14 00*20 03\n";
  EXPECT_THAT(run("overflow", "ringside firmware 3\n" + overflow)
                  .at("title")
                  .get<std::string>(),
              HasSubstr("in show_third"));
  EXPECT_THAT(run("overflow", "ringside firmware 3\nchecked\n" + overflow)
                  .at("details"),
              Contains(HasSubstr("access to unmapped memory in show_third")));
}

TEST_F(Obstacles, AJumpThroughAnOverwrittenTablePointerIsBlamedOnTheWrite) {
  EXPECT_EQ(run("methods",
                "ringside firmware 3\nchecked\n0x40008004 width=1 05 40*5\n")
                .at("title"),
            "memory corrupted by a write in read_name");
}

TEST_F(Obstacles, AChangedFramePointerIsBlamedOnTheWrite) {
  const Json result = run(
      "frame", "ringside firmware 3\nchecked\n0x40008004 width=1 12 40*18\n");
  EXPECT_EQ(result.at("title"), "memory corrupted by a write in read_name");
  EXPECT_THAT(result.at("details"), Contains(HasSubstr("changed the pointer")));
}

TEST_F(Obstacles, AChangedExceptionFrameIsBlamedOnTheWrite) {
  const auto title = [&](const std::string& flip) {
    const std::string script =
        "ringside firmware 3\nchecked\nschedule 110300*2\n0x40006004 ";
    return run("stacked", script + flip + "00\n").at("title");
  };
  EXPECT_EQ(title("02"), "memory corrupted by a write in IRQ1_Handler");
  EXPECT_EQ(title("00"), "");
}

TEST_F(Obstacles, HeapErrorsAreFoundThoughNoneFaults) {
  EXPECT_THAT(each(search("heap", 3), "title"),
              UnorderedElementsAre("heap buffer overflow in write_past",
                                   "use after free in peek",
                                   "double free in free < release"));
}

TEST_F(Obstacles, APlainInputSkipsNoDelay) {
  const std::string typed = "0x40004400 20\n0x40004404 \"x\"\n";
  EXPECT_EQ(run("delays", "ringside firmware 3\n" + typed).at("title"), kGoal);
  EXPECT_THAT(
      run("delays", "ringside firmware 3\nplain\n" + typed).at("details"),
      Contains(HasSubstr("slow work, not a hang")));
}

TEST_F(Obstacles, APlainInputLosesNoTick) {
  const std::string key = "0x40008004 a7b0c471\n";
  EXPECT_EQ(run("busy_ticks", "ringside firmware 3\n" + key).at("title"),
            kGoal);
  EXPECT_EQ(
      run("busy_ticks", "ringside firmware 3\nplain\n" + key).at("outcome"),
      "hang");
}

TEST_F(Obstacles, WhereTasksAreSwitchedIsNoCoverage) {
  const auto coverage = [&](const std::string& event) {
    std::string script =
        "ringside firmware 3\nstop-after 40000\n0x40004400 20\n0x40004404 00\n";
    for (int i = 0; i < 8; ++i) {
      script += "schedule " + event + "\n";
    }
    return run("tasks", script).at("coverage_hash");
  };
  EXPECT_EQ(coverage("10037f"), coverage("10047f"));
  EXPECT_NE(coverage("10037f"), coverage("100f00"));
}

TEST_F(Obstacles, AStuckCampaignGivesTheLineThatGetsItFurther) {
  for (const auto& [name, cause] :
       {std::pair("blocked_driver", "start_sensor has never returned 0"),
        {"blocked_buffer", "nothing fills frame"}}) {
    const std::string note =
        fuzz({program(name)}, path(name), 60'000).at("note");
    ASSERT_THAT(note, HasSubstr(cause));
    const std::size_t start = note.find("try '") + 5;
    const Path target =
        write("target.yml",
              "ringside: 1\nkind: firmware\nimage: " + program(name) + "\n" +
                  note.substr(start, note.find('\'', start) - start));
    EXPECT_THAT(each(fuzz({target}, path(name) += "-further", 8000)["findings"],
                     "title"),
                ElementsAre(HasSubstr("< goal")));
  }
}

TEST_F(Obstacles, AnInputOfAVersionThatNoReleaseWroteIsRefused) {
  const std::string stream("\4\0\0\x40\1\0\0\0x", 9);
  for (const std::string& old :
       {std::string("ringside firmware 1\n0x40004404 00\n"),
        std::string("ringside firmware 2\nany 00\n"),
        "\2RF\1" + std::string(8, 0) + stream, "\2RF\2" + std::string(13, 0)}) {
    expect_error(
        ringside(
            {"run", kBuild / "firmware/serial_parser.elf", write("old", old)}),
        2,
        "this release reads version 3, and CHANGELOG.md has the upgrade step");
  }
}

}  // namespace
}  // namespace ringside::system_test
