#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "tests/system/inputs.h"
#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Running : public SystemTest {
 protected:
  Path input(const std::string& steps) { return write("input", script(steps)); }

  /// Every form that a dump is accepted in, in one folder.
  Path forms_of(const std::string& bytes) {
    const Path binary = write("forms/binary", bytes);
    const std::string canonical = execute({"hexdump", "-C", binary}).out;
    write("forms/hexdump", canonical);
    write("forms/xxd", execute({"xxd", binary}).out);
    std::string pasted = "user@host:~$ hexdump -C dump\r\n";
    for (const char c : canonical) {
      pasted += c == '\n' ? std::string("\r\n") : std::string(1, c);
    }
    write("forms/pasted", pasted);
    return binary.parent_path();
  }

  /// Runs each form, expects them to agree, and returns what they did.
  Json run_dump(const std::string& bytes, const Words& flags = {}) {
    const Json all =
        succeed(Words{"run", "virtio-blk", forms_of(bytes), "--json"} + flags)
            .json_lines();
    EXPECT_EQ(all.size(), 4);
    for (const Json& execution : all) {
      EXPECT_EQ(execution["chains"], all[0]["chains"]) << execution["input"];
      EXPECT_EQ(execution["coverage_hash"], all[0]["coverage_hash"]);
    }
    return all[0];
  }
};

TEST_F(Running, AnEmptyIndirectTableIsRejected) {
  const Json execution = run_dump(empty_indirect_table());
  EXPECT_EQ(execution["outcome"], "rejected");
  EXPECT_EQ(execution["chains"][0]["flaw"], "an indirect table of length 0");
}

TEST_F(Running, AnEmptyIndirectTableIsTheKnownBug) {
  const Json execution = run_dump(empty_indirect_table(), {"--known-bugs"});
  EXPECT_EQ(execution["outcome"], "crash");
  EXPECT_EQ(execution["title"], kKnownBug);
}

TEST_F(Running, AnOversizedReadIsRejected) {
  const Json execution = run_dump(oversized_read());
  EXPECT_THAT(read(path("forms/hexdump")), HasSubstr("\n*\n"));
  EXPECT_EQ(execution["outcome"], "rejected");
  EXPECT_EQ(execution["chains"][0]["descriptors"].size(), 3);
}

TEST_F(Running, ACycleOfEmptyBuffersIsRejected) {
  const Json execution = run_dump(cycle_of_empty_buffers());
  EXPECT_EQ(execution["outcome"], "rejected");
  EXPECT_EQ(execution["chains"][0]["flaw"], "descriptor 1 loops back to 0");
}

TEST_F(Running, TheExitCodeSaysWhetherItWasAFinding) {
  const Words run = {"run", "virtio-blk", "--format", "dump",
                     write("dump", empty_indirect_table())};
  EXPECT_EQ(ringside(run).code, 0);
  EXPECT_EQ(ringside(run + Words{"--known-bugs"}).code, 1);
}

TEST_F(Running, ShownTextRunsAsTheInputDoes) {
  Words inputs = {write("dump", oversized_read())};
  for (const Path& file : support::files_in(kSource / "corpus/virtio-blk")) {
    inputs.push_back(file);
  }
  Words shown;
  for (const std::string& file : inputs) {
    shown.push_back(write("shown-" + Path(file).filename().string(),
                          succeed({"show", "virtio-blk", file}).out));
  }
  const Words run = {"run", "virtio-blk", "--json"};
  const Json original = succeed(run + inputs).json_lines();
  EXPECT_GT(original.size(), 10);
  EXPECT_EQ(each(succeed(run + shown).json_lines(), "coverage_hash"),
            each(original, "coverage_hash"));
}

TEST_F(Running, TheDiskIsRestoredBetweenExecutions) {
  const Path file =
      input(read_sector(5) + write_sector(5, "c0ffee") + read_sector(5));
  const auto executions =
      succeed({"run", "virtio-blk", file, "--repeat", "3", "--json"})
          .json_lines();
  ASSERT_EQ(executions.size(), 3);
  for (const Json& execution : executions) {
    const Words fates = each(execution["chains"], "fate");
    EXPECT_THAT(fates.at(0), HasSubstr("data 000000"));
    EXPECT_THAT(fates.at(2), HasSubstr("data c0ffee"));
  }
}

TEST_F(Running, BadFilesAndNamesAreUsageErrors) {
  const Words run = {"run", "virtio-blk"};
  expect_error(ringside(run + Words{path("absent")}), 2, "absent");
  // Unlike a file's permissions, this stops root too.
  create_symlink(path("knot"), path("knot"));
  expect_error(ringside(run + Words{path("knot")}), 2, "knot");
  resize_file(write("huge", ""), std::uintmax_t{1} << 30);
  expect_error(ringside(run + Words{path("huge")}), 2, "huge");
  expect_error(ringside(run + Words{input("chain queue=x\n")}), 2, "line 2");
  expect_error(ringside({"run", "virtio-blk2", input("")}), 2,
               "unknown target 'virtio-blk2'");
  expect_error(ringside({"findings", path("")}), 2, "not a campaign");
  expect_error(ringside({"fuzz", "virtio-blk", "--time", "soon"}), 2, "soon");
  expect_error(ringside({"fizz"}), 2, "unknown command 'fizz'");
  expect_error(ringside(run + Words{input("")}, {{"RINGSIDE_TRACKING", "eye"}}),
               2, "RINGSIDE_TRACKING");
}

TEST_F(Running, AMissingAflFuzzIsTheEnvironmentsFailure) {
  const Environment bare = {{"PATH", path("")}};
  expect_error(ringside({"fuzz", "virtio-blk", "-o", path("out")}, bare), 3,
               "afl-fuzz");
  EXPECT_FALSE(exists(path("out")));
  EXPECT_EQ(ringside({"doctor"}, bare).code, 3);
}

TEST_F(Running, DoctorAndTargetsDescribeTheInstallation) {
  const Result doctor = ringside({"doctor", "--json"});
  EXPECT_EQ(doctor.code, 0) << doctor.out;
  EXPECT_THAT(doctor.json().dump(), HasSubstr("virtio-blk boots"));
  EXPECT_THAT(each(succeed({"targets", "--json"}).json(), "name"),
              testing::Contains("virtio-blk"));
}

struct Fault {
  const char* name;
  Planted bug;
  const char* outcome;
  const char* title;
  bool needs_sanitizer = false;
};

std::ostream& operator<<(std::ostream& out, const Fault& fault) {
  return out << fault.name;
}

const Fault kFaults[] = {
    {"Assertion", Planted::kFirstCaller, "crash",
     "assertion 'size < 32' failed in planted_check < planted_first_caller"},
    {"Signal", Planted::kNull, "crash", "SIGSEGV in planted_null"},
    {"PastRam", Planted::kPastRam, "crash", "SIGSEGV in planted_past_ram"},
    {"Exit", Planted::kExit, "crash", "exit(7) in planted_exit"},
    {"Loop", Planted::kLoop, "hang", "endless loop in planted_loop"},
    {"Deadlock", Planted::kDeadlock, "hang", "deadlock in planted_deadlock"},
    {"Overflow", Planted::kOverflow, "crash",
     "heap-buffer-overflow in planted_overflow", true},
    {"UseAfterFree", Planted::kUseAfterFree, "crash",
     "heap-use-after-free in planted_use_after_free", true},
    {"UndefinedShift", Planted::kShift, "crash",
     "invalid-shift-exponent in planted_shift", true},
};

class Faults : public Running, public testing::WithParamInterface<Fault> {};

TEST_P(Faults, AreNamedAndLeaveNoTrace) {
  const Fault& fault = GetParam();
  const Path bad = input(request(fault.bug));
  const Path good = write("good", script(read_sector(0)));
  Words titles;
  for (const bool sanitize : {true, false}) {
    if (fault.needs_sanitizer && !sanitize) {
      continue;
    }
    const Result result = succeed(Words{"run", "virtio-blk", "--planted-bugs",
                                        "--json", good, bad, good, bad} +
                                  (sanitize ? Words{"--sanitize"} : Words{}));
    const std::vector<Json> executions = result.json_lines();
    EXPECT_EQ(result.code, 1);
    ASSERT_EQ(executions.size(), 4);
    EXPECT_EQ(executions[1]["outcome"], fault.outcome);
    EXPECT_EQ(executions[2], executions[0]);
    EXPECT_EQ(executions[3], executions[1]);
    titles.push_back(executions[1]["title"]);
  }
  EXPECT_THAT(titles, Each(AllOf(StartsWith(fault.title), titles[0])));
}

INSTANTIATE_TEST_SUITE_P(, Faults, testing::ValuesIn(kFaults),
                         testing::PrintToStringParamName());

TEST_F(Running, AHeapErrorSaysWhoFreedTheBlockIfAnyoneHad) {
  const Words run = {"run", "virtio-blk", "--planted-bugs", "--sanitize"};
  EXPECT_THAT(succeed(run + Words{input(request(Planted::kOverflow))}).out,
              AllOf(HasSubstr("at offset 32 of a heap block of 32 bytes"),
                    Not(HasSubstr("freed by"))));
  EXPECT_THAT(succeed(run + Words{input(request(Planted::kUseAfterFree))}).out,
              HasSubstr("freed by:\n    #0  planted_use_after_free"));
}

TEST_F(Running, SlowWorkAndALostRequestAreNotHangs) {
  const Result result = succeed(
      {"run", "virtio-blk", "--planted-bugs",
       input(request(Planted::kSlowWork) + request(Planted::kNeverCompleted))});
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.out, HasSubstr("step 1: slow work, not a hang"));
  EXPECT_THAT(result.out, testing::ContainsRegex("step 2: [^\n]*never compl"));
}

TEST_F(Running, ManyThousandChainsAtOnceAreNotAHang) {
  // The device answers a request for its id at once, so its queue never fills.
  std::string chain = "chain jump=60000\n  readable length=16 type:u32=8\n";
  for (int buffer = 0; buffer < 200; ++buffer) {
    chain += "  readable length=16\n";
  }
  const Result result =
      succeed({"run", "virtio-blk", input(chain + "  writable length=1\n")});
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.out, HasSubstr("slow work, not a hang: the device was"));
}

TEST_F(Running, AWalkOfHugeIndirectTablesIsNotAHang) {
  const Result result =
      succeed({"run", "virtio-rng",
               input("negotiate ring=packed\n"
                     "chain indirect=0 table-at=0x100000 table-length=0xe00000 "
                     "repeat=7\n  readable length=0\n")});
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.out, HasSubstr("walking oversized indirect tables"));
}

TEST_F(Running, ALoopIsAHangEvenAmongManyChains) {
  std::string chain = request(Planted::kLoop);
  chain.insert(chain.find('\n'), " jump=60000");
  EXPECT_EQ(run_one({"virtio-blk", "--planted-bugs", input(chain)})["title"],
            "endless loop in planted_loop");
}

TEST_F(Running, ALongAccessOutsideRamIsNotAHang) {
  const Path report =
      write("report.txt",
            "echo 'read 0x300000000 0x1000000' | "
            "qemu-system-x86_64 -M q35 -nodefaults -qtest stdio\n");
  EXPECT_EQ(run_one({report})["outcome"], "ok");
}

TEST_F(Running, ADisplaysSurfaceIsRestoredAfterAResetFreesIt) {
  const Path report = write("report.txt", R"(
cat << EOF | qemu-system-x86_64 -M q35 -nodefaults -device virtio-gpu,addr=4 -qtest stdio
outl 0xcf8 0x80002020
outl 0xcfc 0xe0000000
outl 0xcf8 0x80002004
outw 0xcfc 7
writeb 0xe0000014 0
EOF
)");
  EXPECT_THAT(
      each(succeed({"run", report, "--repeat", "3", "--json"}).json_lines(),
           "outcome"),
      testing::ElementsAre("ok", "ok", "ok"));
}

TEST_F(Running, ADeviceChangesOnlyFilesThatItIsAllowed) {
  const Path canary = write("private/canary", "intact");
  const Environment environment = {{"RINGSIDE_TEST_CANARY", canary}};
  const Words run = {"virtio-blk", "--planted-bugs",
                     input(request(Planted::kTouch))};
  EXPECT_THAT(run_one(run, environment)["output"].get<std::string>(),
              HasSubstr("canary: Permission denied"));
  execute(Words{kRingside, "serve"} + run, environment);
  EXPECT_EQ(read(canary), "intact");

  run_one(run + Words{"--allow", canary.parent_path()}, environment);
  EXPECT_THAT(read(canary), StartsWith("intact!"));
}

TEST_F(Running, ADeviceCannotConnectToAListener) {
  const support::Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(listener.get(), generic, size), 0);
  ASSERT_EQ(listen(listener.get(), 4), 0);
  ASSERT_EQ(getsockname(listener.get(), generic, &size), 0);
  const Environment environment = {
      {"RINGSIDE_TEST_PORT", std::to_string(ntohs(address.sin_port))}};
  const Words run = {"virtio-blk", "--planted-bugs",
                     input(request(Planted::kConnect))};

  EXPECT_THAT(run_one(run, environment)["output"].get<std::string>(),
              testing::ContainsRegex(
                  "listener: (Permission denied|Operation not permitted)"));
  execute(Words{kRingside, "serve"} + run, environment);
  pollfd waiting{listener.get(), POLLIN, 0};
  EXPECT_EQ(poll(&waiting, 1, 0), 0);
}

/// A name, and the options of a report that has the device in slot 4.
using Machine = std::pair<std::string, std::string>;

const Machine kMachines[] = {
    {"ac97", "-device ac97,addr=4,audiodev=a -audiodev none,id=a"},
    {"ahci", "-device ahci,addr=4,id=a -device ide-hd,drive=d,bus=a.0"},
    {"e1000e", "-M q35 -device e1000e,addr=4"},
    {"nvme", "-M q35 -device nvme,addr=4,drive=d,serial=1"},
    {"sdhci", "-device sdhci-pci,addr=4 -device sd-card,drive=d"},
    {"virtio_gpu", "-M q35 -device virtio-gpu,addr=4"},
    {"virtio_net", "-M q35 -device virtio-net,addr=4"},
    {"xhci", "-device qemu-xhci,addr=4 -device usb-storage,drive=d"},
};

class Reports : public Running, public testing::WithParamInterface<Machine> {};

TEST_P(Reports, ReachTheirDeviceAndRunRepeatably) {
  std::string commands;
  for (unsigned bar = 0; bar < 6; ++bar) {
    commands += fmt::format(
        "outl 0xcf8 {:#x}\noutl 0xcfc {:#x}\n", 0x8000'2010 + 4 * bar,
        GetParam().first == "ac97"                   ? 0xc000 + bar * 0x400
        : bar % 2 == 0 || GetParam().first == "ahci" ? 0xe000'0000
                                                     : 0);
  }
  commands += "outl 0xcf8 0x80002004\noutw 0xcfc 7\n";
  const std::string accesses =
      "writel 0xe0000014 1\nreadl 0xe0000004\noutb 0xc41b 1\nclock_step 1000\n";
  const auto report = [&](const std::string& lines) {
    return write("report.txt",
                 "cat << EOF | qemu-system-x86_64 -nodefaults -qtest stdio "
                 "-drive if=none,id=d,file=null-co://,format=raw " +
                     GetParam().second + "\n" + lines + "EOF\n");
  };
  const Json untouched = run_one({report(commands)});
  const Json fresh = run_one({report(commands + accesses)});
  EXPECT_EQ(fresh["outcome"], "ok");
  EXPECT_NE(fresh["coverage_hash"], untouched["coverage_hash"]);
  EXPECT_THAT(succeed({"run", path("report.txt"), "--repeat", "3", "--json"})
                  .json_lines(),
              AllOf(testing::SizeIs(3), Each(fresh)));
}

INSTANTIATE_TEST_SUITE_P(, Reports, testing::ValuesIn(kMachines),
                         [](const auto& test) { return test.param.first; });

using ReportWithTwoScripts = SystemTest;

TEST_F(ReportWithTwoScripts, RunsEachAndOtherCommandsTakeOne) {
  const std::string start =
      "cat << EOF | qemu-system-x86_64 -M q35 -nodefaults -qtest stdio\n";
  const Path report =
      write("report.txt", start + "inb 1\nEOF\nOr:\n" + start + "inb 2\nEOF\n");
  EXPECT_THAT(each(succeed({"run", report, "--json"}).json_lines(), "input"),
              testing::ElementsAre(report.string() + ", script 1",
                                   report.string() + ", script 2"));
  EXPECT_EQ(succeed({"show", report, "--script", "2"}).out, "inb 0x2\n");
  expect_error(ringside({"show", report}), 2, "choose one with --script N");
}

}  // namespace
}  // namespace ringside::system_test
