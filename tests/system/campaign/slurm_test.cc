#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <list>

#include "tests/system/campaign/fixture.h"

namespace ringside::system_test {
namespace {

using testing::Contains;
using testing::Each;
using testing::HasSubstr;

/// Its network is a namespace with only loopback, so it needs no keys.
constexpr std::string_view kConfiguration = R"(ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/controller.log
SlurmdLogFile={folder}/%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
AuthInfo=cred_expire=5
NodeName=node1 NodeHostname={host} NodeAddr=127.0.0.1 Port=6821 CPUs=1
NodeName=node2 NodeHostname={host} NodeAddr=127.0.0.1 Port=6822 CPUs=1
PartitionName=all Nodes=ALL Default=YES
)";

/// Debian's slurmctld, and a slurmd for each of two nodes.
class Slurm : public CampaignTest {
 protected:
  void SetUp() override {
    own_network_ = support::Fd(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
    ASSERT_NO_FATAL_FAILURE(enter_namespaces(CLONE_NEWNET | CLONE_NEWUTS));
    ifreq loopback{.ifr_ifrn = {"lo"}, .ifr_ifru = {.ifru_flags = IFF_UP}};
    const support::Fd control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ASSERT_EQ(ioctl(control.get(), SIOCSIFFLAGS, &loopback), 0);
    // With addresses on loopback alone, the resolver takes IPv4 to be absent
    // unless one of them is not 127.0.0.1.
    ifreq second{.ifr_ifrn = {"lo:1"},
                 .ifr_ifru = {.ifru_addr = {AF_INET, {0, 0, 127, 0, 0, 2}}}};
    ASSERT_EQ(ioctl(control.get(), SIOCSIFADDR, &second), 0);
    const std::string host = "localhost";
    ASSERT_EQ(sethostname(host.c_str(), host.size()), 0);

    create_directories(path("slurm/state"));
    setenv("SLURM_CONF",
           write("slurm/slurm.conf",
                 fmt::format(kConfiguration, fmt::arg("host", host),
                             fmt::arg("folder", path("slurm").string())))
               .c_str(),
           1);
    const support::Fd log(open(write("slurm/output", "").c_str(),
                               O_WRONLY | O_APPEND | O_CLOEXEC));
    for (const Words& daemon :
         {Words{"/usr/sbin/slurmctld", "-D"},
          Words{"/usr/sbin/slurmd", "-D", "-N", "node1"},
          Words{"/usr/sbin/slurmd", "-D", "-N", "node2"}}) {
      daemons_.emplace_back(
          support::Command{daemon, {}, {{1, log.get()}, {2, log.get()}}});
    }
    ASSERT_TRUE(eventually([&] {
      return execute({"sinfo", "--noheader", "--format=%D %T"}).out ==
             "2 idle\n";
    })) << read(path("slurm/output"));
  }

  void TearDown() override {
    daemons_.clear();
    unsetenv("SLURM_CONF");
    setns(own_network_.get(), CLONE_NEWNET);
  }

  static void slurm(const Words& command) {
    const Result result = execute(command);
    EXPECT_EQ(result.code, 0) << result.err;
  }

  /// Waits until a task is in its `runs`th run, and has fuzzed in it.
  Json await_run(const Path& folder, const std::string& name, int runs) {
    Json found;
    EXPECT_TRUE(eventually(
        [&] {
          const Json status = succeed({"status", folder, "--json"}).json();
          for (const Json& runner : status["runners"]) {
            found = runner["name"] == name ? runner : found;
          }
          return found["runs"] == runs && found["execs_per_second"] > 0;
        },
        std::chrono::milliseconds(200)))
        << found << read(path("slurm/output"));
    return found;
  }

  support::Fd own_network_;
  std::list<support::Child> daemons_;
};

TEST_F(Slurm, TasksShareOutAllDevices) {
  const Json status =
      succeed({"fuzz", "all", "--only", "virtio-rng", "--only", "virtio-input",
               "-o", path("out"), "--executions", "1000", "--slurm", "2",
               "--no-sanitizer-pass", "--wait", "--json"})
          .json();
  for (const char* device : {"virtio-rng", "virtio-input"}) {
    EXPECT_GE(status["devices"][device]["executions"], 500) << status;
    EXPECT_GT(status["devices"][device]["branches"][0], 0);
  }
  EXPECT_TRUE(exists(path("out/report.html")));
}

TEST_F(Slurm, TheUsersOptionsOverrideOurs) {
  const Json submitted =
      succeed({"fuzz", "virtio-blk", "--json", "-o", path("a \"b\" #c"),
               "--slurm", "2", "--sbatch=--array=0-4%1 --no-requeue --hold"})
          .json();
  const std::string job = submitted["slurm_job"];
  EXPECT_THAT(
      execute({"scontrol", "show", "job", job}).out,
      testing::AllOf(HasSubstr("ArrayTaskId=0-4%1"), HasSubstr("Requeue=0"),
                     HasSubstr("a \"b\" #c/slurm/task")));
  slurm({"scancel", job});
}

TEST_F(Slurm, TasksThatAreCancelledAndRequeuedMakeOneCampaign) {
  const Path folder = path("it's 100%j out");
  const Words command =
      Words{"fuzz", "--json", "-o", folder, "--slurm", "2"} + kBuggyDevice;
  expect_error(ringside(command + Words{"--sbatch=-p none"}), 2,
               "nvalid partition");
  expect_error(ringside(command + Words{"--sbatch=-p all\ntouch x"}), 2,
               "one line");

  const Json submitted =
      succeed(command + Words{"--sbatch=--comment='two words'"}).json();
  const std::string job = submitted["slurm_job"];
  EXPECT_EQ(submitted["active"], true);
  EXPECT_THAT(execute({"squeue", "--noheader", "--format=%k"}).out,
              HasSubstr("two words"));
  expect_error(ringside(command), 2, "Slurm job " + job);
  const Json first = await_run(folder, "task0", 1);
  await_run(folder, "task1", 1);
  EXPECT_THAT(execute({"sinfo", "--noheader", "--format=%D %T"}).out,
              "2 allocated\n");

  // Each job's queue is on its node, and names what it has from the other.
  const auto has_imported = [&] {
    for (const pid_t afl : with_word(descendants_of(getpid()), "afl-fuzz")) {
      const std::string words = about(afl, "cmdline");
      const Path own = words.c_str() + words.find(std::string("\0-o\0", 4)) + 4;
      for (const std::string& name : names_in(own / "default/queue")) {
        if (name.find("sync:shared") != std::string::npos) {
          return true;
        }
      }
    }
    return false;
  };
  EXPECT_TRUE(eventually(has_imported));
  EXPECT_TRUE(eventually(
      [&] { return !support::folders_in(folder / "findings").empty(); }));

  const std::set<std::string> before = names_in(folder / "corpus");
  slurm({"scancel", job + "_1"});
  slurm({"scontrol", "requeue", job + "_0"});
  // Slurm would hold it back for a while.
  EXPECT_TRUE(eventually([&] {
    return execute(
               {"scontrol", "update", "JobId=" + job + "_0", "StartTime=now"})
               .code == 0;
  }));
  EXPECT_GT(await_run(folder, "task0", 2)["executions"], first["executions"]);
  slurm({"scancel", job});

  const Result result = succeed({"status", folder, "--wait", "--json"});
  const Json status = result.json();
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(status["active"], false);
  EXPECT_THAT(each(status["runners"], "state"), Each("ended"));
  EXPECT_EQ(status["executions"],
            status["runners"][0]["executions"].get<int>() +
                status["runners"][1]["executions"].get<int>());
  EXPECT_THAT(names_in(folder / "corpus"), testing::IsSupersetOf(before));
  EXPECT_THAT(read(folder / "slurm/task0.log"), HasSubstr("REQUEUE"));

  // Another submission takes up what these left, and ends by its limit.
  const Json last =
      succeed(command + Words{"--executions", "1", "--wait"}).json();
  EXPECT_EQ(last["runs"], 5);
  EXPECT_EQ(last["waiting"], 0);
  EXPECT_THAT(each(last["findings"], "title"), Contains(kKnownBug));
  expect_sound(folder);
  EXPECT_THAT(with_word(descendants_of(getpid()), kRingside),
              testing::IsEmpty());
}

using Tasks = CampaignTest;

TEST_F(Tasks, OneThatIsStartedAgainGoesOnWithWhatIsLeft) {
  const auto total_after = [&](const std::string& job) {
    succeed({"fuzz", out(), "--as-task=0", "--executions", "3000"},
            {{"SLURM_ARRAY_JOB_ID", job},
             {"SLURM_ARRAY_TASK_ID", "7"},
             {"SLURM_ARRAY_TASK_COUNT", "8"}});
    const Json task = succeed({"status", out(), "--json"}).json()["runners"][1];
    EXPECT_EQ(task["name"], "task7");
    return task["executions"].get<int>();
  };
  fuzz({kBuild / "firmware/serial_parser_fixed.elf"}, out(), 1);
  const int first = total_after("1");
  EXPECT_GE(first, 3000);
  const int again = total_after("1");
  EXPECT_LT(again, first + 1500);
  EXPECT_GE(total_after("2"), again + 3000);
}

}  // namespace
}  // namespace ringside::system_test
