#include "tests/system/inputs.h"
#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

/// A Ringside whose builds of QEMU are flavours that exist already. The one
/// named `old` has the known bugs, and the default does not.
class OtherBuilds : public SystemTest {
 protected:
  OtherBuilds() {
    create_directories(path("build"));
    for (const char* name : {"ringside", "libringside-mutator.so"}) {
      fs::copy_file(kBuild / name, path("build") / name);
    }
    fs::create_symlink("ringside", path("build/ringside-sanitized"));
    fs::create_symlink(kSource / "corpus", path("corpus"));
    add("", "x86_64.so");
    add("named/old", "x86_64+known-bugs.so");
    write("seeds/crash",
          script("chain indirect=0 table-length=0\n  readable\n"));
  }

  void add(const std::string& folder, const char* library) {
    const Path home =
        write("build/qemu/" + folder + "/origin", "/\n").parent_path();
    fs::create_symlink(kBuild / "qemu" / library, home / "x86_64.so");
    fs::create_symlink(kBuild / "qemu/source", home / "source");
  }

  Result own(const Words& arguments) {
    return execute(Words{path("build/ringside")} + arguments);
  }

  Json finding_of(const Words& target) {
    return own(Words{"fuzz", "-o", path("out"), "--executions", "1", "--json"} +
               target)
        .json()
        .at("findings")
        .at(0);
  }

  const Words on_old_ = {"virtio-blk", "--qemu", "old", "-i", path("seeds")};
};

TEST_F(OtherBuilds, AFindingKeepsItsBuildUnlessAnotherIsNamed) {
  const std::string folder = finding_of(on_old_).at("folder");
  EXPECT_THAT(read(path("out/target.yml")), HasSubstr("qemu_build: old"));
  EXPECT_EQ(own({"run", folder}).code, 1);
  EXPECT_EQ(own({"run", folder, "--qemu", "default"}).code, 0);
  expect_error(own({"fuzz", "virtio-blk", "-o", path("out")}), 2,
               "another target or other flags");
}

TEST_F(OtherBuilds, AFindingSaysWhereItStillFailsAndWhereItIsFixed) {
  const Json first = finding_of(on_old_);
  EXPECT_EQ(each(first.at("other_builds"), "fate"), Words{"fixed"});

  // A resumed campaign takes in a build that has come since.
  add("named/vendor", "x86_64+known-bugs.so");
  const Json later = finding_of({path("out")}).at("other_builds");
  EXPECT_EQ(each(later, "build"), (Words{"default", "vendor"}));
  EXPECT_EQ(each(later, "fate"), (Words{"fixed", "still fails"}));
  const auto tells = AllOf(HasSubstr("(default) it is fixed"),
                           HasSubstr("(vendor) it still fails"));
  EXPECT_THAT(own({"findings", path("out")}).out, tells);
  EXPECT_THAT(own({"export", first.at("folder"), "--format", "report"}).out,
              tells);
}

TEST_F(OtherBuilds, AFaultOfANewerVersionIsNotFixedInAnOlder) {
  fs::remove(path("build/qemu/named/old/source"));
  write("build/qemu/named/old/source/VERSION", "10.10.0\n");
  EXPECT_EQ(each(finding_of(on_old_).at("other_builds"), "fate"),
            Words{"not yet there"});
}

TEST_F(OtherBuilds, DoctorListsThemAndAnUnknownOneIsRefused) {
  EXPECT_THAT(own({"doctor"}).out, HasSubstr("--qemu old: 10.0."));
  const Words run = {"run", "virtio-blk", path("seeds/crash"), "--qemu"};
  expect_error(own(run + Words{"new"}), 2, "no QEMU here is named new");
  expect_error(own(run + Words{"../old"}), 2, "not a build's name");
  expect_error(own({"run",
                    write("target.yml",
                          "ringside: 1\nkind: device\ndevice: virtio-blk\n"
                          "qemu_build: ../old\n"),
                    path("seeds/crash")}),
               2, "cannot name a build");
}

TEST_F(OtherBuilds, TheSelfTestNeedsCoverageToCompare) {
  EXPECT_EQ(own({"self-test", "virtio-rng", "--qemu", "old"}).code, 0);
  fs::remove(path("corpus"));
  // With no start inputs, it makes some up.
  EXPECT_EQ(own({"self-test", "virtio-rng"}).code, 0);
  fs::create_directories(path("corpus/virtio-rng"));
  write("corpus/virtio-rng/nothing.txt", "ringside virtio 2\n");
  expect_error(own({"self-test", "virtio-rng"}), 3, "no start input covers");
}

}  // namespace
}  // namespace ringside::system_test
