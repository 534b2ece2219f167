#include <fcntl.h>
#include <fmt/core.h>

#include <regex>

#include "tests/system/debug/debugger.h"

namespace ringside::system_test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class DebugFirmware : public SystemTest {
 protected:
  /// All that gdb prints, and the exit code of `debug`.
  std::pair<std::string, int> with_gdb(const std::string& image,
                                       const Path& input,
                                       const Words& commands) {
    const support::Fd log(open(write("log", "").c_str(), O_WRONLY));
    support::Child server(
        {.arguments = {kRingside, "debug", image, input, "--gdb", "0"},
         .fds = {{2, log.get()}}});
    std::smatch address;
    std::string said;
    while (!std::regex_search(said = read(path("log")), address,
                              std::regex(R"((127\S+)\n)"))) {
      if (server.wait_for(std::chrono::milliseconds(20))) {
        throw std::runtime_error(said);
      }
    }
    Words gdb = {"gdb-multiarch", "-nx", "-batch", image};
    for (const std::string& command : Words{"target remote " + address.str(1)} +
                                          commands + Words{"detach"}) {
      gdb.insert(gdb.end(), {"-ex", command});
    }
    const Result result = execute(gdb);
    return {result.out + result.err, WEXITSTATUS(server.wait())};
  }
};

class Program : public SystemTest,
                public testing::WithParamInterface<std::string> {};

/// Interrupts and timers fall by the count of blocks, so a halt that changed it
/// would move them.
TEST_P(Program, EndsAsItDoesWithoutTheDebuggerHoweverItIsStepped) {
  std::string script =
      "ringside firmware 3\nplain\n0x40004400 20\n0x40004404 \"x\"\nany ";
  for (unsigned i = 0; i < 300; ++i) {
    script += fmt::format("{:02x}", i * 37 % 256);
  }
  const Words job = {sample(GetParam()), write("input", script)};
  const Json plain = run_one(job);
  Debugger debug(job);
  debug("fork stepped");
  debug("switch main");
  const Json end = debug("continue");
  EXPECT_EQ(end.at("outcome"), plain.at("outcome"));
  EXPECT_EQ(end.at("title"), plain.at("title"));
  if (end.at("ended")) {
    EXPECT_EQ(end.at("execution").at("details"), plain.at("details"));
  }

  debug("switch stepped");
  const std::uint64_t length = end.at("position");
  for (std::uint64_t i = 0, done = 0; i < 100 && done + 300 < length; ++i) {
    debug(fmt::format("step {}", 3 + i % 2 * length / 100));
    done = debug("back").at("position");
    if (done + length / 50 > length) {
      break;
    }
  }
  EXPECT_EQ(debug("continue").at("position"), length);
  const Json diff = debug("diff main");
  EXPECT_THAT(diff.at("memory"), IsEmpty());
  EXPECT_THAT(diff.at("registers"), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, Program,
                         testing::Values("scheduler", "sensor_node",
                                         "feature_systick", "feature_nvic",
                                         "feature_ram_code", "feature_m7_fpu",
                                         "fault_stack_overflow",
                                         "fault_lockup"),
                         [](const auto& test) { return test.param; });

TEST_F(DebugFirmware, StepsOverCallsAndOutOfThem) {
  Debugger debug({sample("serial_parser")});
  debug("feed " + typed("WR 2a\n"));
  debug("break parse_number");
  EXPECT_EQ(debug("continue").at("symbol"), "parse_number");
  EXPECT_THAT(each(debug("bt").at("backtrace"), "function"),
              Contains("run_command"));
  const Json returned = debug("finish");
  EXPECT_EQ(returned.at("result"), "0x1");
  EXPECT_THAT(returned.at("symbol"), StartsWith("run_command+"));
  debug("delete");
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT(debug("next").at("symbol"), StartsWith("run_command+"));
  }
  const Json end = debug("continue");
  EXPECT_EQ(end.at("reason"), "input");
  EXPECT_EQ(end.at("output"), "ok\n");
  EXPECT_EQ(debug.value("*log_pages"), 0x2a);
}

TEST_F(DebugFirmware, GoesOnWhenFedAndSavesAllThatItWasFed) {
  Debugger debug({sample("serial_parser")});
  debug("feed " + typed("ID ab"));
  EXPECT_THAT(debug("continue").at("note"), HasSubstr("0x40004400"));
  debug("feed " + typed("c\nST\nRD ffff\n"));
  debug("break print_status");
  debug("continue");
  EXPECT_THAT(debug("input").at("pending"),
              Contains(R"(0x40004404 "RD ffff\n")"));
  debug("unfeed");
  EXPECT_EQ(debug("continue").at("output"), "abc............. 000 ok\n");
  debug("save " + path("saved").string());
  const Json rerun = run_one({sample("serial_parser"), path("saved")});
  EXPECT_EQ(rerun.at("outcome"), "ok");
  EXPECT_THAT(rerun.at("output"), HasSubstr("abc............. 000 ok\n"));
}

TEST_F(DebugFirmware, ForksOnAnAddressAndOnAChange) {
  Debugger debug({sample("serial_parser")});
  debug("feed " + typed("WR 1\nWR 0\nWR 3\n"));
  debug("fork when append_log if $r0 == 3");
  debug("fork when changed log_pages 12");
  EXPECT_THAT(debug("continue").at("forked"),
              ElementsAre("auto1", "auto2", "auto3"));
  EXPECT_EQ(debug("switch auto2").at("symbol"), "append_log");
  EXPECT_THAT(each(debug("diff auto2 main").at("memory"), "symbol"),
              testing::IsSupersetOf({"log_pages+0x8", "log_length"}));
}

TEST_F(DebugFirmware, CallsAFunctionAndPatchesCode) {
  Debugger debug({sample("serial_parser")});
  const Json registers = debug("regs");
  EXPECT_EQ(debug(R"(call run_command("WR 7"))").at("result"), "0x1");
  EXPECT_EQ(debug("regs"), registers);
  EXPECT_EQ(debug.value("*log_pages"), 7);
  EXPECT_THAT(debug("find \"logger\"").at("matches"),
              Contains(debug("print device_name").at("value")));

  debug("fork patched");
  debug("set/x append_log = 2a20 7047");
  EXPECT_THAT(each(debug("disas append_log 2").at("instructions"), "text"),
              ElementsAre("movs r0, #0x2a", "bx lr"));
  EXPECT_EQ(debug("call append_log(1)").at("result"), "0x2a");
  debug("switch main");
  EXPECT_EQ(debug("call append_log(1)").at("result"), "0x1");
}

TEST_F(DebugFirmware, TracesRegistersAndInterruptsAndStopsOnThem) {
  Debugger debug({sample("sensor_node")});
  debug("feed any 11*200");
  debug("trace");
  debug("trace stop interrupt");
  const Json first = debug("continue 2");
  EXPECT_THAT(first.at("symbol"), testing::Not(HasSubstr("+")));
  EXPECT_THAT(each(first.at("trace"), "kind"),
              testing::IsSupersetOf({"read", "interrupt"}));
  debug("continue");
  debug("step 3");
  debug("reverse-continue");
  EXPECT_EQ(debug("reverse-continue").at("position"),
            first.at("position").get<int>() - 1);
}

TEST_F(DebugFirmware, ServesGdbBackwards) {
  const std::string image = sample("serial_parser");
  const Path input = write("input",
                           "ringside firmware 3\nplain\n0x40004400 20*40\n"
                           "0x40004404 \"WR 2a\\nID 0123456789abcdefg\\n\"\n");
  const auto [all, code] = with_gdb(
      image, input,
      {"break set_name", "continue", "x/s text", "monitor fork here", "delete",
       "watch device_name[0]", "continue", "delete", "continue",
       "watch log_length", "reverse-continue", "x/i $pc", "print log_length",
       "set var log_length = 9", "monitor print *log_length", "monitor tree",
       "monitor save " + path("refused").string()});
  EXPECT_THAT(all, ContainsRegex("Breakpoint 1, set_name"));
  EXPECT_THAT(all, HasSubstr("\"0123456789abcdefg\""));
  EXPECT_THAT(all, HasSubstr("Old value = 108 'l'\nNew value = 48 '0'"));
  EXPECT_THAT(all, HasSubstr("SIGSEGV"));
  EXPECT_THAT(all, HasSubstr("Old value = 1\nNew value = 0"));
  EXPECT_THAT(all, ContainsRegex("<append_log\\+[0-9]+>:\tstr"));
  EXPECT_THAT(all, HasSubstr("0x9 (9)"));
  EXPECT_THAT(all, HasSubstr("*   here @"));
  EXPECT_FALSE(exists(path("refused")));
  EXPECT_EQ(code, 1);
}

TEST_F(DebugFirmware, LetsGdbUnwindFromAHandlerToTheInterruptedTask) {
  const Path input =
      write("input", "ringside firmware 3\nplain\nany 01*4000\n");
  // Bit 4 of lr is clear if the frame has floating-point registers.
  for (const auto& [bit, task] : {std::pair("0x10", "echo_task"),
                                  std::pair("0", "(filter|monitor)_task")}) {
    const std::string all =
        with_gdb(sample("scheduler"), input,
                 {fmt::format("break *SVC_Handler if ($lr & 0x10) == {}", bit),
                  "continue", "backtrace"})
            .first;
    EXPECT_THAT(all,
                ContainsRegex(fmt::format(
                    "#0 +SVC_Handler.*<signal handler called>.*{}", task)));
  }
}

}  // namespace
}  // namespace ringside::system_test
