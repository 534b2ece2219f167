#include <csignal>
#include <set>

#include "tests/system/known_finding.h"

namespace ringside::system_test {
namespace {

using testing::HasSubstr;

class Pci : public SystemTest {
 protected:
  /// Enables NVMe with its admin queue at `queue`, and submits `command`.
  Path submit(const std::string& queue, const std::string& command) {
    return write("input.txt",
                 "ringside pci 1\nwrite bar0 0x24 4 0x10001\n"
                 "write bar0 0x28 8 " +
                     queue +
                     "\nwrite bar0 0x14 4 1\n"
                     "write bar0 0x1000 4 1\ndma " +
                     command);
  }

  const std::string directive_ = "1a000000 01000000" + std::string(72, '0') +
                                 "01000000" + std::string(32, '0');
};

TEST_F(Pci, CasesThatShareTheirCodeCountApart) {
  const auto coverage = [&](int index) {
    return run_one({"pcnet",
                    write("input.txt", "ringside pci 2\nwrite bar0 0x12 2 " +
                                           std::to_string(index) +
                                           "\nwrite bar0 0x10 2 1\n")})
        .at("coverage_hash");
  };
  EXPECT_NE(coverage(24), coverage(25));
  // Neither has a case.
  EXPECT_EQ(coverage(126), coverage(127));
}

TEST_F(Pci, ADmaAnswerReachesTheKnownNvmeBug) {
  const Path input = submit("0x1000", directive_);
  EXPECT_THAT(run_one({"nvme", input, "--known-bugs"})["title"],
              HasSubstr("SIGSEGV in nvme_directive_receive"));
  EXPECT_EQ(run_one({"nvme", input})["outcome"], "ok");
}

TEST_F(Pci, OnlyTheCommandThatFailedStillReachesItsFix) {
  KnownFinding known({"nvme", {.known_bugs = true}},
                     submit("0x1000", directive_));
  known.expect_reach({"nvme"}, true);
  known.input = catalog::open({"nvme"})->load_input(
      submit("0x1000", "06" + directive_.substr(2)));
  known.expect_reach({"nvme"}, false);
}

TEST_F(Pci, AnExportFailsAPlainQemu) {
  const std::string flavour = "x86_64+known-bugs+stock";
  if (!exists(kBuild / "qemu" / flavour)) {
    ASSERT_EQ(execute({kSource / "scripts/build", "--flavour", flavour}).code,
              0);
  }
  const Result exported =
      succeed({"export", "nvme", submit("0x1000", directive_), "--known-bugs",
               "--format", "qtest", "-o", path("bug.sh")});
  EXPECT_EQ(exported.err, "");
  create_directory(path("bin"));
  create_symlink(kBuild / "qemu" / flavour, path("bin/qemu-system-x86_64"));
  EXPECT_EQ(
      execute({"prlimit", "--core=0", "timeout", "60", "sh", path("bug.sh")},
              {{"PATH", path("bin").string() + ":" + std::getenv("PATH")}})
          .code,
      128 + SIGSEGV);
}

TEST_F(Pci, ADeviceBehindBridgesIsFound) {
  const std::string machine =
      "-device pcie-root-port,id=a -device pci-bridge,id=b,bus=a,chassis_nr=2 "
      "-device nvme,bus=b,addr=3,serial=1,drive=d "
      "-drive if=none,id=d,file=null-co://,format=raw";
  EXPECT_THAT(run_one({"pci", submit("0x1000", directive_), "--known-bugs",
                       "--qemu-args", machine})["title"],
              HasSubstr("nvme_directive_receive"));
}

TEST_F(Pci, PortsAndBothPartsOfConfigSpaceAreExported) {
  const Path input = write("input.txt",
                           "ringside pci 1\nwrite bar2 0x24 4 0x5\n"
                           "write config 0x3c 1 0x7\nread config 0x100 4\n"
                           "read bar5 0 4\nwait 99\n");
  EXPECT_THAT(succeed({"export", "e1000e", input, "--format", "c"}).out,
              testing::ContainsRegex("outl.s, 0x6004, 0x5.*0x8000083c.*"
                                     "outb.s, 0xcfc, 0x7.*readl.s, 0xb0008100.*"
                                     "clock_step.s, (99|0x63)"));
}

TEST_F(Pci, DmaCanBeAimedBackAtTheDevice) {
  // A completion goes to RAM, to nowhere, or to the controller's own registers.
  std::set<Json> hashes;
  for (const char* queue : {"0x2000", "0xd0000000", "0xe0000000"}) {
    const Path input = write(
        "input.txt", std::string("ringside pci 1\nwrite bar0 0x30 8 ") + queue +
                         "\nwrite bar0 0x24 4 0x10001\n"
                         "write bar0 0x14 4 1\nwrite bar0 0x1000 4 1\n");
    const Json execution = run_one({"nvme", input});
    EXPECT_EQ(execution["output"].get<std::string>().find("re-entrant") !=
                  std::string::npos,
              queue[2] == 'e');
    hashes.insert(execution["coverage_hash"]);
  }
  EXPECT_GT(hashes.size(), 1U);
}

TEST_F(Pci, ACampaignNeedsOnlyADeviceAndKeepsItsTarget) {
  const Json status =
      fuzz({"pci", "--qemu-args", "-device rtl8139", "--no-sanitizer-pass"},
           path("out"), 40'000);
  EXPECT_GT(status["edges"], 100);
  EXPECT_GT(status["working_share"], 0);
  EXPECT_GE(
      fuzz({path("out"), "--no-sanitizer-pass"}, path("out"), 500)["corpus"],
      status["corpus"]);
}

TEST_F(Pci, ItsPageAndCoverageAreOfThatDeviceAlone) {
  fuzz({"pci", "--qemu-args", "-device rtl8139", "--no-sanitizer-pass"},
       path("out"), 500);
  const Json files = succeed({"cov", path("out"), "--json"}).json()["files"];
  EXPECT_TRUE(files.contains("hw/net/rtl8139.c"));
  EXPECT_FALSE(files.contains("hw/net/e1000.c"));
  succeed({"report", path("out"), "-o", path("page.html")});
  EXPECT_THAT(read(path("page.html")), HasSubstr("<h1>rtl8139</h1>"));
}

TEST_F(Pci, AnIsaDeviceIsReachedByItsOwnPorts) {
  const Path input = write("input.txt",
                           "ringside pci 2\nwrite bar0 4 1 0x10 times 2\n"
                           "read 1:bar0 8 1\nread config 0 4\n");
  EXPECT_THAT(succeed({"export", "fdc", input, "--format", "qtest"}).out,
              testing::ContainsRegex("outb 0x3f5 0x10[^\n]*\n"
                                     "outb 0x3f5 0x10[^\n]*\ninb 0x8[^\n]*\n"));
  expect_error(ringside({"run", "fdc", input, "--region", "sb16"}), 2,
               "no device has further registers that fit 'sb16'");
}

TEST_F(Pci, ACampaignKeepsTheRegionsThatWereChosen) {
  const Words target = {
      "pci",  "--qemu-args", "-device sb16", "--region",
      "sb16", "--region",    "i8257",        "--no-sanitizer-pass"};
  const Json status = fuzz(target, path("out"), 1'000);
  EXPECT_GE(
      fuzz({path("out"), "--no-sanitizer-pass"}, path("out"), 200)["corpus"],
      status["corpus"]);
  EXPECT_THAT(read(path("out/target.yml")), HasSubstr("i8257"));
}

TEST_F(Pci, TheShellsSanitizerOptionsStopNoCampaign) {
  const Result result = ringside({"fuzz", "sdhci", "-o", path("out"),
                                  "--executions", "200", "--no-sanitizer-pass"},
                                 {{"ASAN_OPTIONS", "detect_leaks=1"}});
  EXPECT_EQ(result.code, 0) << result.err;
}

TEST_F(Pci, AFrameFromTheHostIsReceivedAndExported) {
  const auto with = [&](const std::string& steps) {
    return write(
        "input.txt",
        "ringside pci 2\nwrite bar1 0x44 4 0xf\nwrite bar1 0x37 1 0xc\n" +
            steps + "receive ffffffffffff" + std::string(108, '1'));
  };
  EXPECT_NE(run_one({"rtl8139", with("")})["coverage_hash"],
            run_one({"rtl8139", with("link down\n")})["coverage_hash"]);
  EXPECT_THAT(succeed({"export", "rtl8139", with(""), "--format", "qtest"}).out,
              testing::ContainsRegex("socket,id=far,fd=@net@.*"
                                     "host receive 0 0 ffffffffffff1111"));
}

TEST_F(Pci, EachOfTheHostsEventsReachesADevice) {
  const auto coverage = [&](const char* device, const std::string& steps) {
    const Json execution =
        run_one({device, write("input.txt", "ringside pci 2\n" + steps)});
    EXPECT_EQ(execution["outcome"], "ok") << steps;
    return execution["coverage_hash"];
  };
  for (const auto& [device, event] : {std::pair("ehci", "pause"),
                                      {"sdhci", "eject"},
                                      {"sdhci", "insert"},
                                      {"xhci", "unplug 2"},
                                      {"xhci", "key 30"},
                                      {"xhci", "pointer 5"},
                                      {"vga", "refresh"},
                                      {"sb16", "reset"},
                                      {"sb16", "migrate"}}) {
    EXPECT_NE(coverage(device, std::string("host ") + event),
              coverage(device, ""))
        << event;
  }
  EXPECT_EQ(coverage("sdhci", "host eject 1\nhost unplug 9"),
            coverage("sdhci", ""));
}

/// AHCI reads a sector, after `event` has come upon its running port.
std::string read_after(const std::string& event) {
  return "ringside pci 2\n"
         "write bar5 0x100 4 0x1000\nwrite bar5 0x108 4 0x2000\n"
         "write bar5 0x118 4 0x11\n"
         "memory 0x1000 05000100 00000000 00300000 00000000\n"
         "memory 0x3000 27802500 00000040 00000000 01000000\n"
         "memory 0x3080 00400000 00000000 00000000 ff010000\n" +
         event + "\nwrite bar5 0x138 4 0x1\n";
}

TEST_F(Pci, ADeviceGoesOnAfterMigrationAndNotAfterAReset) {
  const auto request_matters = [&](const std::string& event) {
    std::string text = read_after(event);
    const Json with = run_one({"ahci", write("with.txt", text)});
    text.erase(text.rfind("write"));
    return with["coverage_hash"] !=
           run_one({"ahci", write("without.txt", text)})["coverage_hash"];
  };
  EXPECT_TRUE(request_matters("host migrate"));
  EXPECT_FALSE(request_matters("host reset"));
}

TEST_F(Pci, ADiskThatFailsReachesTheDevice) {
  const auto coverage = [&](const std::string& text) {
    return run_one({"ahci", write("input.txt", text)})["coverage_hash"];
  };
  EXPECT_NE(coverage(read_after("host fail")), coverage(read_after("")));
  EXPECT_EQ(coverage(read_after("") + "host fail"), coverage(read_after("")));
}

TEST_F(Pci, AnExportMigratesToASecondQemuWhoseDiskThenFails) {
  const Path input = write("input.txt", read_after("host migrate\nhost fail") +
                                            "read bar5 0x120 4  # PxTFD\n");
  succeed({"export", "ahci", input, "--format", "qtest", "-o", path("a.sh")});
  create_directory(path("bin"));
  // Without that option, the answers are logged to stderr.
  const Path qemu = write("bin/qemu-system-x86_64",
                          "#!/bin/bash\necho started >&2\nexec " +
                              (kBuild / "qemu/x86_64+stock").string() +
                              " \"${@/#-qtest-log/-name}\"\n");
  permissions(qemu, std::filesystem::perms::owner_all);
  const auto errors_of_script = [&] {
    const Result result =
        execute({"timeout", "60", "sh", path("a.sh")},
                {{"PATH", path("bin").string() + ":" + std::getenv("PATH")}});
    EXPECT_EQ(result.code, 0) << result.err;
    // The command was aborted.
    EXPECT_THAT(result.err, HasSubstr("OK 0x0000000000000441"));
    return result.err;
  };
  const auto twice = testing::ContainsRegex("started.*started");
  EXPECT_THAT(errors_of_script(), twice);
  // As the export has it, if only the QEMU that saved the state fails.
  execute(
      {"sed", "-i", "/^qmp/s/ringside-migrate/ringside-reload/", path("a.sh")});
  EXPECT_THAT(errors_of_script(), testing::Not(twice));
}

TEST_F(Pci, TheHostsEventsAreExportedForAPlainQemu) {
  const Path input = write(
      "input.txt", "ringside pci 2\nhost eject\nhost insert\nhost pause\n");
  succeed({"export", "sdhci", input, "--format", "qtest", "-o", path("a.sh")});
  EXPECT_THAT(read(path("a.sh")),
              HasSubstr(R"("eject", "arguments": {"device": "card")"));
  create_directory(path("bin"));
  create_symlink(kBuild / "qemu/x86_64+stock", path("bin/qemu-system-x86_64"));
  const Result result =
      execute({"timeout", "60", "sh", path("a.sh")},
              {{"PATH", path("bin").string() + ":" + std::getenv("PATH")}});
  EXPECT_EQ(result.code, 0) << result.err;
}

TEST_F(Pci, ATimerThatFiresThroughALongWaitIsNoHang) {
  const Path input = write(
      "input.txt", "ringside pci 2\nwrite bar4 0x0 2 1\nwait 1000000000000\n");
  const Json execution = run_one({"uhci", input});
  EXPECT_NE(execution["outcome"], "hang");
  EXPECT_THAT(execution["details"].dump(), HasSubstr("slow work"));
}

TEST_F(Pci, ALongTransferOverUnusedAddressesIsNoHang) {
  // fw_cfg is to fill 4 GiB with zeros.
  const Json execution =
      run_one({"pc-i440fx", write("input.txt",
                                  "ringside pci 2\nwrite 6:bar0 0x8 4 0x0\n"
                                  "  dma around ffffffff 02000000 00000000 "
                                  "00000000\n")});
  EXPECT_NE(execution["outcome"], "hang");
  EXPECT_THAT(execution["details"].dump(), HasSubstr("slow work"));
}

TEST_F(Pci, TheStartInputsOfAUsbDeviceGetACommandToIt) {
  // The first word of a command, which only the device itself looks at.
  for (const auto& [device, word] :
       {std::pair("usb-storage", "55534243"), {"usb-uas", "01000002"}}) {
    const Path seed = kSource / "corpus" / device / "read.txt";
    std::string spoilt = read(seed);
    spoilt.replace(spoilt.rfind(word), 2, "7f");
    EXPECT_NE(run_one({device, seed})["coverage_hash"],
              run_one({device, write("spoilt.txt", spoilt)})["coverage_hash"])
        << device;
  }
}

TEST_F(Pci, WhatCannotBeFuzzedIsRefusedWithTheRemedy) {
  const Path input = write("input.txt", "ringside pci 1\n");
  const auto refused = [&](const char* arguments, const char* cause) {
    expect_error(ringside({"run", "pci", input, "--qemu-args", arguments}), 2,
                 cause);
  };
  expect_error(ringside({"run", "pci", input}), 2, "pci needs a device");
  refused("-m 4M", "no PCI device");
  refused("-device rocker", "scripts/build --device rocker");
  refused("-device mine", "scripts/build --device mine");
  refused("-machine pc", "scripts/build --device NAME");
  refused("-device e1000 -readconfig x", "refused '-readconfig x'");
  expect_error(
      ringside({"run", write("t.yml", "ringside: 1\nkind: pci\nname: ../x\n"),
                input}),
      2, "line 3: name must be");
}

TEST_F(Pci, AHostDiskIsNeverOpened) {
  const Result result = succeed(
      {"run", "pci", write("input.txt", "ringside pci 1\n"), "--qemu-args",
       "-device ide-hd,drive=d -drive if=none,id=d,file=" +
           path("missing.img").string()});
  EXPECT_THAT(result.err, HasSubstr("reads as zeros and keeps nothing"));
}

}  // namespace
}  // namespace ringside::system_test
