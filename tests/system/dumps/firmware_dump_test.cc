#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class FirmwareDumpTest : public SystemTest {
 protected:
  static Path image(const std::string& trouble = "") {
    return kBuild / "firmware" / ("field_unit" + trouble + ".elf");
  }

  /// With gdb, from Debian's QEMU, once `commands` have run.
  Path dump(const Path& elf, const Words& commands) {
    Words words = {"gdb-multiarch", "-batch", "-nx", elf};
    for (const std::string& command :
         Words{"target remote | qemu-system-arm -M mps2-an385 -display none "
               "-serial null -monitor none -icount 3 -gdb stdio -S -kernel " +
               elf.string()} +
             commands +
             // With more frames, gdb takes half a GiB for a handler's stack.
             Words{"set backtrace limit 2", "gcore " + path("core").string(),
                   "dump binary memory " + path("ram").string() +
                       " 0x20000000 0x20010000",
                   "info registers", "kill"}) {
      words = words + Words{"-ex", command};
    }
    const Result gdb = execute(words);
    EXPECT_TRUE(exists(path("core"))) << gdb.out << gdb.err;
    write("registers", gdb.out.substr(gdb.out.find("\nr0 ")));
    return path("core");
  }

  Path dump_in_sensor(const Path& elf) {
    return dump(elf, {"tbreak read_sensor", "continue", "stepi 9"});
  }

  Path dump_when_idle(const Path& elf) {
    return dump(elf, {"break SysTick_Handler", "ignore 1 20", "continue"});
  }
};

TEST_F(FirmwareDumpTest, ExplainsADeadlock) {
  const Path elf = image("_deadlocked");
  const Path core = dump_when_idle(elf);
  const Json seen = succeed({"inspect", core, "--image", elf, "--json"}).json();
  EXPECT_EQ(seen["other_build"], "");
  EXPECT_THAT(each(seen["levels"], "name"),
              ElementsAre("SysTick", "thread mode"));
  EXPECT_THAT(each(seen["tasks"], "name"),
              ElementsAre("IDLE", "console", "logger", "sensor"));
  EXPECT_THAT(each(seen["tasks"], "waits_for"),
              ElementsAre("", "an item from the queue received",
                          "the mutex bus_lock", "the mutex log_lock"));
  EXPECT_THAT(seen["tasks"][3]["backtrace"].dump(),
              ContainsRegex("mutex_take.*sensor_task"));

  for (const Words& form :
       {Words{core}, Words{path("ram"), "--registers", path("registers")}}) {
    const Json run = run_one(Words{elf} + form);
    EXPECT_EQ(run["outcome"], "hang");
    EXPECT_EQ(run["title"], "deadlock of logger and sensor");
  }
}

TEST_F(FirmwareDumpTest, NamesWhatALoopWaitsFor) {
  for (const auto& [trouble, title, detail] :
       {std::tuple("_stalled", "wait for register 0x40005004 in read_sensor",
                   "bit 1 to be set"),
        {"_deaf", "wait for IRQ 0 (IRQ0_Handler) in read_sensor",
         "task sensor"},
        {"_looping", "endless loop in read_sensor", "nothing can end it"}}) {
    const Json run = run_one({image(trouble), dump_in_sensor(image(trouble))});
    EXPECT_EQ(run["outcome"], "hang");
    EXPECT_EQ(run["title"], title);
    EXPECT_THAT(run["details"].dump(), HasSubstr(detail));
    EXPECT_THAT(run["details"].dump(), HasSubstr("turned on as a guess"));
  }
}

TEST_F(FirmwareDumpTest, GoesOnOnABoardAndInTheDebugger) {
  const Path elf = image("_stalled");
  const Path core = dump_in_sensor(elf);
  const Json run = run_one({elf, core, "--board", "mps2-an385"});
  EXPECT_EQ(run["title"], "wait for register 0x40005004 in read_sensor");
  EXPECT_THAT(run["details"].dump(), HasSubstr("since no dump has them"));
  const Result session =
      execute({"sh", "-c", R"(echo backtrace | "$0" debug "$@")", kRingside,
               elf, core});
  EXPECT_THAT(session.err, HasSubstr("hang: wait for register"));
  EXPECT_THAT(session.out, HasSubstr("sensor_task"));
}

TEST_F(FirmwareDumpTest, UnwindsThroughAFaultAndRepeatsIt) {
  const Path elf = image("_faulting");
  const Path core = dump(elf, {"tbreak Default_Handler", "continue"});
  EXPECT_THAT(succeed({"inspect", core, "--image", elf}).out,
              ContainsRegex("fault: HardFault at 0x[0-9a-f]+, in read_sensor"));
  EXPECT_EQ(run_one({elf, core})["title"],
            "access to unmapped memory in read_sensor < sensor_task");
}

TEST_F(FirmwareDumpTest, NoticesAnotherBuild) {
  const Path core = dump_when_idle(image("_deadlocked"));
  EXPECT_THAT(succeed({"inspect", core, "--image", image("_deaf")}).out,
              HasSubstr("is of another build"));
  expect_error(ringside({"run", image("_deaf"), core}), 2, "another build");
  const Words raw = {"inspect", path("ram"), "--registers", path("registers"),
                     "--image"};
  EXPECT_THAT(succeed(raw + Words{image("_deaf")}).out,
              HasSubstr("another build"));
  EXPECT_THAT(succeed(raw + Words{image("_deadlocked")}).out,
              testing::Not(HasSubstr("another build")));
  expect_error(ringside({"inspect", core}), 2, "needs --image");
}

TEST_F(FirmwareDumpTest, FuzzesBehindAStartUpThatNoSearchPasses) {
  EXPECT_THAT(fuzz({image()}, path("plain"), 3000)["findings"],
              testing::IsEmpty());

  const Path core = dump_when_idle(image());
  const Json healthy = run_one({image(), core});
  EXPECT_EQ(healthy["outcome"], "ok");
  EXPECT_EQ(healthy["title"], "wait for IRQ 0 (IRQ0_Handler)");
  const Json found =
      fuzz({image(), "-i", core, "--until-finding"}, path("out"), 100'000);
  ASSERT_THAT(found["findings"].dump(), HasSubstr("set_name"));

  remove(core);
  const Path finding = support::folders_in(path("out/findings")).at(0);
  EXPECT_EQ(run_one({finding})["outcome"], "crash");
  expect_error(ringside({"run", image(), finding}), 2, "starts from a dump");
}

}  // namespace
}  // namespace ringside::system_test
