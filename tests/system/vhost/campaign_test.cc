#include <sys/shm.h>

#include <csignal>
#include <future>

#include "tests/system/vhost/fixture.h"

namespace ringside::system_test {
namespace {

using testing::HasSubstr;

class VhostCampaign : public RoutedTest {
 protected:
  Json find(const Words& target) {
    const Json result =
        fuzz(target + Words{"--until-finding"}, path("out"), 200'000);
    return result["findings"].at(0);
  }

  /// The exit code of the exported front end against a backend of the user's.
  int replay(const Words& input, const Words& switches) {
    succeed(Words{"export"} + input +
            Words{"--format", "c", "-o", path("replay.c")});
    const Result built = execute({kClang, "-Wall", "-Wextra", "-Werror",
                                  path("replay.c"), "-o", path("replay")});
    EXPECT_EQ(built.code, 0) << built.err;
    start_by_hand(switches);
    const int code = execute({path("replay"), socket()}).code;
    by_hand_.reset();
    return code;
  }
};
INSTANTIATE_TEST_SUITE_P(Vhost, VhostCampaign, kHostedAndLive, name_of_route);

using LiveCampaign = VhostCampaign;
INSTANTIATE_TEST_SUITE_P(Vhost, LiveCampaign, testing::Values(Words{"--live"}),
                         name_of_route);

TEST_P(VhostCampaign, AFindingIsConfirmedThroughQemuAndReplaysAlone) {
  const Json finding = find(ours("--read-only"));
  EXPECT_THAT(finding["title"], HasSubstr("wrote to a read-only buffer in "));
  EXPECT_EQ(finding["needs"], "guest");
  EXPECT_EQ(finding["through_qemu"], true);
  const std::string folder = finding["folder"];
  EXPECT_EQ(run_one({folder})["title"], finding["title"]);
  EXPECT_EQ(replay({folder}, {"--read-only"}), 1);
  EXPECT_EQ(replay({folder}, {}), 0);
}

TEST_P(VhostCampaign, AControlMessagesFindingNeedsAFrontEnd) {
  const Json finding = find(ours("--control") + Words{"--control"});
  EXPECT_EQ(finding["needs"], "front end");
  EXPECT_THAT(read(Path(finding["folder"]) / "report.txt"),
              HasSubstr("message set-vring-num"));
}

TEST_P(LiveCampaign, AHistoryIsCutToTheInputsThatMatter) {
  // The backend fails at its fourth flush, and this seed has one.
  write("seeds/flush.txt", "ringside virtio 1\n" + request(4));
  const Json finding = find(ours("--history") + Words{"-i", path("seeds")});
  EXPECT_THAT(finding["title"], HasSubstr("slots_taken < FLUSH_SLOTS"));
  EXPECT_EQ(finding["reproduced"], true);
  const std::string folder = finding["folder"];
  const std::string text = succeed({"show", folder}).out;
  EXPECT_THAT(text, HasSubstr("\nreset\n"));
  EXPECT_LE(std::count(text.begin(), text.end(), '\n'), 4 * 4) << text;
  EXPECT_EQ(replay({folder}, {"--history"}), 1);
}

TEST_P(VhostCampaign, APollersLibraryGivesCoverageAndAReport) {
  const Json result = fuzz(ours("--poll"), path("out"), 1000);
  EXPECT_THAT(result["findings"], testing::IsEmpty());
  const Json files = succeed({"cov", path("out"), "--json"}).json()["files"];
  const auto rings = std::find_if(
      files.items().begin(), files.items().end(),
      [](auto& file) { return file.key().ends_with("backend_rings.c"); });
  ASSERT_NE(rings, files.items().end()) << files;
  EXPECT_GT(rings.value()["branches"][0], 20);
  EXPECT_LT(rings.value()["branches"][0], rings.value()["branches"][1]);
  succeed({"report", path("out"), "-o", path("report.html")});
  EXPECT_THAT(read(path("report.html")), HasSubstr("backend_rings.c"));
}

TEST_P(LiveCampaign, RepliesGuideItWithoutInstrumentation) {
  create_directory(path("none"));
  const Json result =
      fuzz(ours("", "-plain") + Words{"-i", path("none")}, path("out"), 1000);
  EXPECT_THAT(result["note"], HasSubstr("only its replies"));
  EXPECT_GT(result["corpus"], 5);
}

TEST_P(LiveCampaign, BreakpointsCoverABackendWithNoInstrumentation) {
  const Json blind = fuzz(ours("", "-plain"), path("blind"), 1000);
  const Json result =
      fuzz(ours("", "-plain") + Words{"--breakpoints"}, path("out"), 1000);
  EXPECT_EQ(result["note"], "");
  EXPECT_THAT(result["findings"], testing::IsEmpty());
  EXPECT_GT(result["edges"], blind["edges"].get<int>() + 100);
}

TEST_P(LiveCampaign, ABackendOfTheUsersGivesCoverageAndItsEndIsAFinding) {
  const int segment = shmget(IPC_PRIVATE, 8 << 20, IPC_CREAT | 0600);
  const void* kept = shmat(segment, nullptr, 0);
  shmctl(segment, IPC_RMID, nullptr);
  const std::string id = std::to_string(segment);
  start_by_hand({"--length"}, {{"__AFL_SHM_ID", id}});
  const Json result =
      fuzz(attached() + Words{"--coverage-shm", id}, path("out"), 200'000);
  shmdt(kept);
  EXPECT_EQ(result["note"], "");
  EXPECT_THAT(each(result["findings"], "title"),
              testing::ElementsAre("the backend ended"));
}

TEST_P(VhostCampaign, ABackendThatIsKilledIsStartedAgain) {
  const Path pid = write("pid", "");
  auto campaign = std::async(std::launch::async, [&] {
    return fuzz(spawn("echo $$ >>" + pid.string() + "; exec " +
                      kBackend.string() + " " + socket()) +
                    Words{"--allow", pid},
                path("out"), 4000);
  });
  const auto last_pid = [&] {
    const std::string pids = "\n" + read(pid);
    return std::stoi(pids.substr(pids.rfind('\n', pids.size() - 2)));
  };
  while (!exists(path("out/afl/default/fuzzer_stats")) &&
         campaign.wait_for(std::chrono::milliseconds(2)) !=
             std::future_status::ready) {
  }
  const pid_t killed = last_pid();
  ASSERT_EQ(kill(killed, SIGKILL), 0);
  const Json result = campaign.get();
  EXPECT_GE(result["executions"], 4000);
  EXPECT_THAT(result["findings"], testing::IsEmpty());
  EXPECT_NE(last_pid(), killed);
}

TEST_P(VhostCampaign, AHangIsMinimisedAndExportedAsADump) {
  const Words target = ours("--cycle");
  const std::string input =
      script(request(8) +
             "chain queue=0\n readable length=0\n readable length=0 next=0\n");
  succeed(Words{"minimize"} + target + Words{input, "-o", path("small")});
  succeed(Words{"export"} + target +
          Words{path("small"), "--format", "dump", "-o", path("dump")});
  EXPECT_LE(file_size(path("dump")), 32);
  EXPECT_EQ(run_one(target + Words{path("dump"), "--format", "dump"})["title"],
            "still running in walk_chain");
}

}  // namespace
}  // namespace ringside::system_test
