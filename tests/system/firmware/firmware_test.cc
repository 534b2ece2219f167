#include <fmt/core.h>

#include "harness/campaign/folder.h"
#include "tests/system/firmware/samples.h"
#include "tests/system/known_finding.h"

namespace ringside::system_test {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

/// afl-fuzz schedules by time, so a search goes on in rounds until it succeeds.
constexpr unsigned kMostRounds = 12;

template <typename Param>
class FirmwareCase : public SystemTest,
                     public testing::WithParamInterface<Param> {};
using Firmware = SystemTest;

using Feature = FirmwareCase<std::string>;

TEST_P(Feature, BehavesAsOnTheChipAfterEveryRestore) {
  const auto runs = succeed({"run", sample("feature_" + GetParam()),
                             write("none", ""), "--repeat", "3", "--json"})
                        .json_lines();
  ASSERT_EQ(runs.size(), 3);
  for (const Json& run : runs) {
    EXPECT_EQ(run.at("outcome"), "ok");
    EXPECT_EQ(run.at("output"), GetParam() + " ok\n");
    EXPECT_EQ(run.at("coverage_hash"), runs[0].at("coverage_hash"));
  }
}

INSTANTIATE_TEST_SUITE_P(, Feature,
                         testing::Values("m0", "m0plus", "m3", "m4_fpu",
                                         "m7_fpu", "m33", "mpu", "vtor",
                                         "bitband", "ram_code", "flash_alias",
                                         "systick", "nvic", "sleep",
                                         "idle_loop", "boot_poll",
                                         "escalated_call"),
                         [](const auto& test) { return test.param; });

struct Misdeed {
  const char* program;
  const char* outcome;
  const char* title;
  const char* detail;
};

using Fault = FirmwareCase<Misdeed>;

TEST_P(Fault, IsNamedAndLeavesNothingBehind) {
  const auto& [program, outcome, title, detail] = GetParam();
  const auto runs = succeed({"run", sample(std::string("fault_") + program),
                             write("bad", "x"), write("good", "y"), "--json"})
                        .json_lines();
  EXPECT_EQ(runs.at(0).at("outcome"), outcome);
  EXPECT_EQ(runs.at(0).at("title"), title);
  EXPECT_THAT(runs.at(0).at("details").get<Words>(),
              Contains(HasSubstr(detail)));
  EXPECT_EQ(runs.at(1).at("outcome"), "ok");
}

INSTANTIATE_TEST_SUITE_P(
    , Fault,
    testing::Values(
        Misdeed{"undefined_instruction", "crash",
                "undefined instruction in misbehave < handle_byte",
                "UNDEFINSTR"},
        Misdeed{"divide_by_zero", "crash",
                "division by zero in misbehave < handle_byte", "DIVBYZERO"},
        Misdeed{"unaligned", "crash",
                "unaligned access in misbehave < handle_byte", "UNALIGNED"},
        Misdeed{"mpu_violation", "crash",
                "access that the MPU forbids in misbehave < handle_byte",
                "MemManage"},
        Misdeed{"mpu_code", "crash", "jump to an invalid address in misbehave",
                "IACCVIOL"},
        Misdeed{"mpu_register", "crash",
                "access that the MPU forbids in misbehave < handle_byte",
                "at address 0x40003000"},
        Misdeed{"lockup", "crash", "lockup in misbehave < handle_byte",
                "pc  0800"},
        Misdeed{"unmapped_read", "crash",
                "access to unmapped memory in misbehave < handle_byte",
                "at address 0x70000000"},
        Misdeed{"flash_write", "crash",
                "write to flash in misbehave < handle_byte", "PRECISERR"},
        Misdeed{"execute_data", "crash", "execution of data in misbehave",
                "jumped to 0x20000000"},
        Misdeed{"even_jump", "crash", "jump to an invalid address in misbehave",
                "jumped to 0x08000040"},
        Misdeed{"stack_overflow", "crash", "stack overflow in descend", "msp "},
        Misdeed{
            "assertion", "crash",
            "failure point reached in __assert_func < misbehave < handle_byte",
            "pc  0800"},
        Misdeed{"endless_loop", "hang", "endless loop in misbehave",
                "endless_loop.c:"},
        Misdeed{"stuck_with_interrupts", "hang", "endless loop in misbehave",
                "stuck_with_interrupts.c:"},
        Misdeed{"slow_loop", "ok", "", "asked for a reset"}),
    [](const auto& test) { return test.param.program; });

TEST_F(Firmware, BacktraceReachesTheResetHandler) {
  const Json run = run_one({sample("fault_unmapped_read"), write("bad", "x")});
  EXPECT_EQ(each(run.at("backtrace"), "function"),
            (Words{"misbehave", "handle_byte", "main", "Reset_Handler"}));
}

TEST_F(Firmware, RunsAlikeInEveryImageFormat) {
  const Path input = write("input", typed(R"(ST\n)"));
  const Json elf = run_one({sample("serial_parser"), input});
  EXPECT_THAT(elf.at("output").get<std::string>(), HasSubstr("ok"));
  for (const char* type : {"hex", "srec", "bin"}) {
    const Json other =
        run_one({Path(sample("serial_parser")).replace_extension(type), input});
    EXPECT_EQ(other.at("output"), elf.at("output")) << type;
    EXPECT_EQ(other.at("coverage_hash"), elf.at("coverage_hash")) << type;
  }
}

class TargetFile : public SystemTest {
 protected:
  Json run_with(const std::string& settings, const std::string& input) {
    return run_one(
        {write("target.yml",
               fmt::format("ringside: 1\nkind: firmware\nimage: {}\n{}\n",
                           sample("serial_parser"), settings)),
         write("input", input)});
  }
};

TEST_F(TargetFile, StubsExitsAndFailsAtSymbols) {
  const std::string hang = typed(R"(HZ 0\n)");
  EXPECT_EQ(run_with("", hang).at("outcome"), "hang");
  EXPECT_THAT(run_with("stub: [{at: set_rate, returns: 1}]", hang)
                  .at("output")
                  .get<std::string>(),
              EndsWith("ok\n"));
  EXPECT_THAT(run_with("exit: [set_rate]", hang).at("details").get<Words>(),
              Contains(HasSubstr("exit point set_rate")));
  EXPECT_THAT(run_with("fail: [set_rate]", hang).at("title").get<std::string>(),
              StartsWith("failure point reached in set_rate"));
}

TEST_F(TargetFile, AnswersFromFixedValuesAndCaptures) {
  write("captured", "RD ff");
  EXPECT_THAT(run_with("registers:\n  - {at: 0x40004400, fixed: 0x20}\n"
                       "  - {at: 0x40004404, captured: captured}",
                       "ff\n")
                  .at("title")
                  .get<std::string>(),
              HasSubstr("in read_log"));
}

TEST_F(TargetFile, SnapshotsAtANamedSymbol) {
  // At main the clock has not been polled yet, so the input has to answer that.
  EXPECT_THAT(run_with("snapshot_at: main", "").at("details").get<Words>(),
              Contains(HasSubstr("0x40001004")));
  EXPECT_THAT(run_with("snapshot_at: read_line", "").at("details").get<Words>(),
              Contains(HasSubstr("0x40004400")));
}

using Board = FirmwareCase<std::string>;

TEST_P(Board, EchoesAndFaultsThroughItsSerialPort) {
  const auto runs =
      succeed({"run", sample("board_echo_" + GetParam()), "--board", GetParam(),
               write("bad", "boom\n"), write("good", "hi\n"), "--json"})
          .json_lines();
  EXPECT_THAT(runs.at(0).at("title").get<std::string>(),
              StartsWith("undefined instruction in explode"));
  EXPECT_EQ(runs.at(1).at("outcome"), "ok");
  EXPECT_EQ(runs.at(1).at("output"), "ready\nHI\n");
}

INSTANTIATE_TEST_SUITE_P(, Board,
                         testing::Values("microbit", "netduinoplus2",
                                         "mps2-an385", "mps2-an505"),
                         [](const auto& test) {
                           return test.param.substr(test.param.find('-') + 1);
                         });

TEST_F(Firmware, RefusesAnUnknownBoard) {
  expect_error(
      ringside({"run", kMicroPython, "--board", "nonesuch", write("none", "")}),
      2, "nonesuch");
}

TEST_F(Firmware, MicroPythonAnswersAsOnStockQemuAfterEachRestore) {
  const Path input = write("input", "print(6*7)\r");
  const auto runs = succeed({"run", kMicroPython, "--board", "microbit", input,
                             "--repeat", "1001", "--json"})
                        .json_lines();
  ASSERT_EQ(runs.size(), 1001);
  const std::string output = runs[0].at("output");
  EXPECT_THAT(output, EndsWith("print(6*7)\r\n42\r\n>>> "));
  for (const Json& run : runs) {
    ASSERT_EQ(run, runs[0]);
  }
  // It types when the prompt has come, and ends when the answer has.
  const char* session = R"sh(
    cd "$3" && mkfifo in && : > out || exit
    "$1" -M microbit -device "loader,file=$2" -display none -monitor none \
      -serial stdio < in > out &
    exec 3> in
    await() {
      for _ in $(seq 600); do
        [ "$(grep -ac '>>> ' out)" = "$1" ] && return
        sleep 0.1
      done
    }
    await 1; cat input >&3; await 2
    kill $!; cat out)sh";
  EXPECT_EQ(execute({"sh", "-c", session, "sh", "qemu-system-arm", kMicroPython,
                     path("")})
                .out,
            output);
}

struct Planted {
  const char* program;
  unsigned executions;
  Words titles;
};

using Campaign = FirmwareCase<Planted>;

TEST_P(Campaign, FindsEachPlantedBugOnceAndNoneWhenTheyAreFixed) {
  const auto& [program, executions, titles] = GetParam();
  Json found;
  for (unsigned round = 1; round <= kMostRounds && found.size() < titles.size();
       ++round) {
    found = fuzz({sample(program)}, path("buggy"), executions, round)
                .at("findings");
  }
  EXPECT_THAT(each(found, "title"), testing::UnorderedElementsAreArray(titles));
  const std::string fixed = sample(std::string(program) + "_fixed");
  for (const Json& finding : found) {
    EXPECT_EQ(run_one({finding.at("folder")}).at("title"), finding.at("title"));
    EXPECT_EQ(run_one({fixed, finding.at("input")}).at("outcome"), "ok");
    const KnownFinding known({sample(program)}, finding.at("input"));
    const auto rebuilt = catalog::open({fixed});
    EXPECT_TRUE(worker::Worker(*rebuilt).reaches(known.input, known.failure))
        << known.failure.title;
  }
  EXPECT_THAT(fuzz({fixed}, path("fixed"), executions / 4).at("findings"),
              IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(
    , Campaign,
    testing::Values(
        Planted{"serial_parser",
                200'000,
                {"endless loop in set_rate",
                 "memory corrupted by a write in copy_padded < set_name",
                 "access to unmapped memory in read_log < run_command"}},
        Planted{
            "sensor_node",
            8'000,
            {"access through a null pointer in finish_calibration < "
             "IRQ0_Handler",
             "failure point reached in __assert_func < send_report < main"}}),
    [](const auto& test) { return test.param.program; });

TEST_F(Firmware, TaskSwitchesKeepEveryTasksRegisters) {
  const Json result = fuzz({sample("scheduler")}, path("campaign"), 100);
  EXPECT_THAT(result.at("findings"), IsEmpty());
  EXPECT_GE(result.at("stability"), 99);
  const Json functions =
      succeed({"cov", path("campaign"), "--json"}).json().at("functions");
  for (const Json& function : functions) {
    if (function.at("name").get<std::string>().ends_with("PendSV_Handler")) {
      EXPECT_GT(function.at("bytes").at(0), 0);
      return;
    }
  }
  ADD_FAILURE() << "no PendSV_Handler in " << functions;
}

TEST_F(Firmware, AnInputKeepsItsMeaningAwayFromItsCampaign) {
  const std::string image = sample("serial_parser_fixed");
  succeed({"init", image, "-o", path("first.yml")});
  std::string settings = read(path("first.yml"));
  settings += "snapshot_at: main\n";
  fuzz({write("early.yml", settings)}, path("campaign"), 20'000);
  const Path input = campaign::Folder::open(path("campaign")).corpus().back();
  const Json original = run_one({path("campaign"), input});

  // The bare image would be given another model, with a later snapshot.
  const support::TemporaryFolder elsewhere;
  const Path text = elsewhere.path() / "input.txt";
  succeed({"show", image, input, "-o", text});
  EXPECT_EQ(run_one({image, input}).at("coverage_hash"),
            original.at("coverage_hash"));
  EXPECT_EQ(run_one({image, text}).at("coverage_hash"),
            original.at("coverage_hash"));
  copy_file(input, elsewhere.path() / "bare");
  expect_error(ringside({"run", image, elsewhere.path() / "bare"}), 2,
               "names model");
}

TEST_F(Firmware, ReportsBlocksLinesAndAPage) {
  fuzz({sample("serial_parser_fixed")}, path("campaign"), 20'000);
  const std::string blocks = succeed({"cov", path("campaign"), "--blocks"}).out;
  EXPECT_THAT(blocks, testing::MatchesRegex("(0x800[0-9a-f]{4}\n){40,}"));
  succeed({"cov", path("campaign"), "--lcov", path("lcov")});
  EXPECT_THAT(
      read(path("lcov")),
      testing::ContainsRegex(
          "SF:[^\n]*serial_parser.c\n(FN[^\n]*\n)+(DA:[0-9]+,[01]\n)+LF:"));
  succeed({"report", path("campaign"), "-o", path("page.html")});
  EXPECT_THAT(read(path("page.html")), HasSubstr("serial_parser.c"));
}

struct Packaged {
  const char* name;
  Path folder;
  /// The start of the file's name, which may go on with a version.
  const char* prefix;
};

using DebianImage = FirmwareCase<Packaged>;

TEST_P(DebianImage, FuzzesFromTheFileAlone) {
  const auto files = support::files_in(GetParam().folder);
  const auto image =
      std::find_if(files.begin(), files.end(), [](const Path& file) {
        return file.filename().string().starts_with(GetParam().prefix);
      });
  ASSERT_NE(image, files.end());
  const auto count_blocks = [&] {
    return succeed({"cov", path("campaign"), "--json"})
        .json()
        .at("blocks")
        .get<int>();
  };
  fuzz({*image}, path("campaign"), 100);
  const Json result = fuzz({path("campaign")}, path("campaign"), 3'000);
  EXPECT_GE(result.at("stability"), 99);
  EXPECT_THAT(each(result.at("findings"), "title"),
              Not(Contains(HasSubstr("did not reproduce"))));
  // afl-fuzz keeps an input only for coverage that no earlier one had.
  const auto folder = campaign::Folder::open(path("campaign"));
  EXPECT_GT(folder.corpus().size(),
            2 * support::files_in(folder.seeds()).size());
  const int with_corpus = count_blocks();
  remove_all(folder.corpus_folder());
  EXPECT_GT(with_corpus, count_blocks());
}

const Path kAltos = kBuild / "images/altos/usr/share/altos";

INSTANTIATE_TEST_SUITE_P(
    , DebianImage,
    testing::Values(
        Packaged{"micropython", kMicroPython.parent_path(), "firmware.hex"},
        Packaged{"tomu", kBuild / "images/firmware-tomu/usr/lib/firmware-tomu",
                 "toboot.elf"},
        Packaged{"telemega", kAltos, "telemega-v4.0-"},
        Packaged{"telegps", kAltos, "telegps-v1.0-"},
        Packaged{"telemetrum", kAltos, "telemetrum-v4.0-"}),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace ringside::system_test
