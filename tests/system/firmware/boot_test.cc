#include "proxy/bytes.h"
#include "tests/system/firmware/samples.h"

namespace ringside::system_test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

std::string words(std::initializer_list<std::uint32_t> values) {
  std::string bytes;
  for (const std::uint32_t value : values) {
    bytes += proxy::as_text(proxy::bytes_of(value));
  }
  return bytes;
}

std::string padded(std::string bytes, std::size_t size) {
  bytes.resize(size);
  return bytes;
}

class Boot : public SystemTest {
 protected:
  static std::string elf(const std::string& name) {
    return sample("boot_" + name);
  }

  /// With no symbols, no attributes and no address.
  Path raw(const std::string& name, const std::string& header = "") {
    const Path file = path(name + ".bin");
    EXPECT_EQ(
        execute({"arm-none-eabi-objcopy", "-O", "binary", elf(name), file})
            .code,
        0);
    return write(file.filename(), header + read(file));
  }

  Path target(const std::string& image, const std::string& keys) {
    return write("given.yml",
                 fmt::format("ringside: 1\nkind: firmware\nimage: {}\n{}\n",
                             image, keys));
  }

  /// Expects the snapshot to lie in the program's main loop, which the UART's
  /// bytes alone then drive to its failure. Gives that run.
  Json expect_to_serve(const std::string& image) {
    const std::vector<Json> runs =
        succeed({"run", image, write("harmless", typed("ab")),
                 write("fatal", typed("ab!")), "--json"})
            .json_lines();
    EXPECT_EQ(runs.at(0).at("outcome"), "ok") << runs.at(0);
    EXPECT_THAT(runs.at(0).at("output").get<std::string>(),
                HasSubstr("serving"));
    EXPECT_EQ(runs.at(1).at("outcome"), "crash") << runs.at(1);
    return runs.at(1);
  }

  static Words details(const Json& run) { return run.at("details"); }
};

struct Case {
  const char* program;
  bool is_raw;
  /// Part of what `init` writes.
  const char* setting;
};

class EachStart : public Boot, public testing::WithParamInterface<Case> {};

TEST_P(EachStart, ReachesItsMainLoopAsItIsAndAsInitDescribesIt) {
  const auto& [program, is_raw, setting] = GetParam();
  const std::string image = is_raw ? raw(program).string() : elf(program);
  expect_to_serve(image);
  EXPECT_THAT(succeed({"init", image, "-o", path("init.yml")}).err,
              HasSubstr("start-up reaches a main loop"));
  EXPECT_THAT(read(path("init.yml")), HasSubstr(setting));
  expect_to_serve(path("init.yml"));
}

INSTANTIATE_TEST_SUITE_P(
    Programs, EachStart,
    testing::Values(Case{"after_header", true, "address: 0x00008020"},
                    Case{"external", false, "\ninitial_sp: 0x80008000"},
                    Case{"low_ram", true, "address: 0x10000000"},
                    Case{"m23", false, "\ncore: cortex-m23"},
                    Case{"m55", false, "\ncore: cortex-m55"},
                    Case{"priority_bits", false, "\npriority_bits: 3"},
                    Case{"mpu_regions", false, "\nmpu_regions: 16"},
                    Case{"lpc", true, "\nfamily: lpc17"},
                    Case{"nrf52", true, "\nfamily: nrf52"},
                    Case{"rp2040", true, "\nfamily: rp2040"},
                    Case{"rp2350", true, "\nfamily: rp2350"},
                    Case{"missing_bank", false, "kind: ram, start: 0xc0000000"},
                    Case{"self_copy", false, "\nsame_value_stores: true"},
                    Case{"alarm", false, "never: [irq0]"},
                    Case{"handshake", false, "never: [irq1]"},
                    Case{"timeouts", true, "address: 0x08000000"},
                    Case{"error_loop", true, "address: 0x08000000"}),
    [](const auto& test) { return test.param.program; });

TEST_F(Boot, FindsTheCoreOfARawBinaryByRunningIt) {
  expect_to_serve(raw("m55"));
}

TEST_F(Boot, PassesOverAnMcubootHeader) {
  const Path image =
      raw("after_header", padded(words({0x96f3b83d, 0, 32}), 32));
  expect_to_serve(image);
  EXPECT_THAT(succeed({"init", image}).out,
              AllOf(HasSubstr("address: 0x00008000"), HasSubstr("MCUboot")));
}

TEST_F(Boot, FollowsAnImxRtHeaderToAStackInExternalRam) {
  const std::string table =
      words({0x412000d1, 0x60002000, 0, 0, 0x60001020, 0x60001000});
  expect_to_serve(
      raw("external", padded(padded("FCFB", 0x1000) + table, 0x2000)));
}

TEST_F(Boot, LoadsAnImageAcrossTwoBanksOfFlash) {
  expect_to_serve(target(elf("two_banks"), R"(regions:
  - {kind: flash, start: 0x08000000, size: 4K}
  - {kind: flash, start: 0x08001000, size: 60K}
  - {kind: ram, start: 0x20000000, size: 20K}
  - {kind: peripheral, start: 0x40000000, size: 1M})"));
}

TEST_F(Boot, AnswersSemihostingWithoutTheHost) {
  const Json run = run_one({elf("semihosting"), write("fatal", typed("!"))});
  EXPECT_EQ(run.at("outcome"), "crash");
  EXPECT_THAT(run.at("output").get<std::string>(),
              HasSubstr("the debugger opened no file"));
}

TEST_F(Boot, SaysThatAnUnknownRomCallReturned) {
  const auto says_so = HasSubstr("calls the chip's ROM at 0x0b000200");
  EXPECT_THAT(details(expect_to_serve(elf("unknown_rom"))), Contains(says_so));
  EXPECT_THAT(fuzz({elf("unknown_rom")}, path("out"), 200)
                  .at("note")
                  .get<std::string>(),
              says_so);
}

TEST_F(Boot, StillFindsAStoreThatChangesFlash) {
  EXPECT_THAT(run_one({elf("self_copy"), write("store", typed("w"))})
                  .at("title")
                  .get<std::string>(),
              HasSubstr("write to flash"));
}

TEST_F(Boot, TriesTheOtherWayWhereAProbeFailed) {
  expect_to_serve(raw("probe"));
}

TEST_F(Boot, ChangesNothingThatATargetFileSettles) {
  const Path none = write("none", "");
  expect_error(
      ringside({"run", target(elf("priority_bits"), "priority_bits: 8"), none}),
      2, "cannot boot");
  expect_error(
      ringside({"run", target(elf("unknown_rom"), "adjustable: []"), none}), 2,
      "cannot boot");
}

TEST_F(Boot, KeepsItsLessonsForARebuiltImage) {
  const Path image = raw("priority_bits");
  succeed({"fuzz", image, "-i", write("fatal", typed("!")), "-o", path("out"),
           "--executions", "1"});
  const Path finding =
      *std::filesystem::directory_iterator(path("out") / "corpus");
  const Path rebuilt = write("rebuilt.bin", read(image) + "more");
  EXPECT_THAT(run_one({rebuilt, finding}).at("output").get<std::string>(),
              HasSubstr("serving"));
}

TEST_F(Boot, NamesTheRegisterThatStartUpWaitsForAndThatAdviceWorks) {
  const Result stuck = succeed({"init", elf("stuck")});
  EXPECT_THAT(stuck.err, AllOf(HasSubstr("reads 0x40001004"),
                               HasSubstr("under 'registers'"),
                               Not(HasSubstr("reaches a main loop"))));
  expect_to_serve(
      target(elf("stuck"), "registers: [{at: 0x40001004, fixed: 0x12345678}]"));
}

TEST_F(Boot, SaysWhyAnImageCannotBootAndThatAdviceWorks) {
  const Path none = write("none", "");
  const Result failed = ringside({"run", sample("no_boot"), none});
  expect_error(failed, 2, "undefined instruction in check_board");
  EXPECT_THAT(failed.err, AllOf(HasSubstr("at instruction 0x0800"),
                                HasSubstr("skip the function")));
  EXPECT_EQ(run_one({target(sample("no_boot"), "skip: check_board"), none})
                .at("outcome"),
            "ok");
}

TEST_F(Boot, DebugOpensAnImageThatCannotBootAtReset) {
  const Result session = execute({"sh", "-c", R"(exec "$@" <"$0")",
                                  write("commands", "backtrace\ncontinue\n"),
                                  kRingside, "debug", sample("no_boot")});
  EXPECT_THAT(session.out,
              AllOf(HasSubstr("Reset_Handler"),
                    HasSubstr("undefined instruction in check_board")));
}

}  // namespace
}  // namespace ringside::system_test
