#include <csignal>

#include "tests/system/inputs.h"
#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kEmptyTable =
    " indirect=0 table-length=0\n  writable length=64\n";

class PlainExport : public SystemTest {
 protected:
  Result exported(const std::string& target, const std::string& steps,
                  const std::string& format = "qtest") {
    return succeed({"export", target, "--known-bugs", "--format", format,
                    write("input", "ringside virtio 2\n" + steps)});
  }

  Result on_plain_qemu(const std::string& script) {
    create_directory(path("bin"));
    remove(path("bin/qemu-system-x86_64"));
    create_symlink(kBuild / "qemu/x86_64+known-bugs+stock",
                   path("bin/qemu-system-x86_64"));
    return execute({"prlimit", "--core=0", "timeout", "120", "sh",
                    write("bug.sh", script)},
                   {{"PATH", path("bin").string() + ":/usr/bin:/bin"}});
  }
};

// Each device looks at its table only once the host has something for it.
TEST_F(PlainExport, PlaysTheHostsPart) {
  const std::string table = kEmptyTable;
  const std::pair<const char*, std::string> cases[] = {
      {"virtio-net", "chain queue=0" + table +
                         "host action=receive data=ffffffffffff52540000000208"
                         "0045000000\n"},
      {"virtio-input",
       "chain queue=0" + table + "host action=monitor index=0 value=30\n"},
  };
  for (const auto& [target, steps] : cases) {
    const Result script = exported(target, steps);
    EXPECT_EQ(script.err, "") << target;
    EXPECT_THAT(script.out, HasSubstr("python3")) << target;
    const Result result = on_plain_qemu(script.out);
    EXPECT_EQ(result.code, 128 + SIGABRT) << target << result.err;
    EXPECT_THAT(result.err, HasSubstr("len > 0")) << target;
  }
}

TEST_F(PlainExport, ItsDiskKeepsDataAndFailsWhenTold) {
  std::string script =
      exported("virtio-blk", write_sector(1, "aabb") +
                                 "host action=fail value=28\n" +
                                 write_sector(1, "ccdd") + read_sector(1))
          .out;
  // Has the program show its disk at the end.
  script.insert(script.rfind("end(0, "),
                "print(qemu.backends[0].data[512:514].hex(), flush=True)\n");
  const Result result = on_plain_qemu(script);
  EXPECT_EQ(result.out, "aabb\n");
  EXPECT_THAT(result.err, HasSubstr("QEMU survived"));
}

TEST_F(PlainExport, AReportHasAllThatTheTrackerAsksForAndNoPathOfOurs) {
  const std::string report =
      exported("virtio-blk", std::string("chain") + kEmptyTable, "report").out;
  EXPECT_THAT(report, AllOf(HasSubstr(" - QEMU version: 10.0."),
                            HasSubstr("## Steps to reproduce"),
                            HasSubstr("and fails there"),
                            HasSubstr("hw/virtio/virtio.c:"),
                            HasSubstr("Assertion `len > 0' failed")));
  for (const Path& ours :
       {kSource, path(""), canonical(kBuild / "qemu/base").parent_path()}) {
    EXPECT_THAT(report, Not(HasSubstr(ours.string())));
  }
  EXPECT_THAT(report, Not(HasSubstr("source-")));
  EXPECT_EQ(run_one({write("report.md", report), "--known-bugs"})["title"],
            kKnownBug);
}

TEST_F(PlainExport, ThereIsNoReportOfWhatDoesNotFail) {
  expect_error(ringside({"export", "virtio-blk", "--format", "report",
                         write("input", script(read_sector(1)))}),
               2, "nothing to report");
}

using VsockExport = SystemTest;

TEST_F(VsockExport, HoldsItsOwnBackend) {
  succeed({"export", "virtio-vsock",
           write("input.txt",
                 "ringside virtio 1\nchain queue=1\nreadable length=44\n"),
           "--format", "qtest", "-o", path("script")});
  create_directory(path("bin"));
  create_symlink(kBuild / "qemu/x86_64+stock", path("bin/qemu-system-x86_64"));
  const Result result =
      execute({"timeout", "60", "sh", path("script")},
              {{"PATH", path("bin").string() + ":/usr/bin:/bin"}});
  EXPECT_THAT(result.err, testing::EndsWith("QEMU survived\n"));
}

}  // namespace
}  // namespace ringside::system_test
