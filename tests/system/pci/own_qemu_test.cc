#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

/// A maintainer's QEMU tree, and a second Ringside that is built from it. They
/// lie in one place, so that the cache does not grow with each run.
class OwnQemu : public SystemTest {
 protected:
  OwnQemu() {
    fs::remove_all(home_);
    fs::create_directories(build_);
    for (const char* name : {"ringside", "libringside-mutator.so"}) {
      fs::copy_file(kBuild / name, build_ / name);
    }
    fs::create_symlink("ringside", build_ / "ringside-sanitized");
    execute({"cp", "--recursive", "--symbolic-link",
             fs::canonical(kBuild / "qemu/source"), tree_});
  }
  ~OwnQemu() override { fs::remove_all(home_); }

  /// Takes the place of the link, and leaves the original alone.
  void put(const char* name, const std::string& text) {
    fs::remove(tree_ / name);
    support::write_file(tree_ / name, text);
  }
  void append(const char* name, const std::string& text) {
    put(name, read(tree_ / name) + text);
  }
  void replace(const char* name, const std::string& old,
               const std::string& with) {
    std::string text = read(tree_ / name);
    put(name, text.replace(text.find(old), old.size(), with));
  }

  Result build(const Words& more = {}) {
    return execute(Words{"/usr/bin/python3", "-B", "-m", "qemu_build", "--into",
                         build_ / "qemu", "--remember", build_ / "qemu-src",
                         "--qemu-src", tree_, "x86_64"} +
                       more,
                   {{"PYTHONPATH", kSource / "scripts"}});
  }

  Result own(const Words& arguments, const std::string& device) {
    return execute(Words{build_ / "ringside"} + arguments +
                   Words{"--json", "--qemu-args", "-device " + device});
  }

  const Path home_ = kBuild / "own-qemu-test";
  const Path build_ = home_ / "build";
  const Path tree_ = home_ / "qemu";
};

TEST_F(OwnQemu, ANewDeviceIsAddedFuzzedAndMended) {
  put("hw/watchdog/lockbox.c", read(kSource / "tests/system/pci/lockbox.c.in"));
  EXPECT_THAT(
      build({"--device=lockbox"}).err,
      HasSubstr("hw/watchdog/lockbox.c defines 'lockbox', but no meson"));
  append(
      "hw/watchdog/meson.build",
      "system_ss.add(when: 'CONFIG_LOCKBOX', if_true: files('lockbox.c'))\n");
  append("hw/watchdog/Kconfig", "config LOCKBOX\n    bool\n    default y\n");
  append("hw/watchdog/trace-events", "lockbox_open(uint32_t at) \"0x%x\"\n");
  const Result built = build({"--device=lockbox"});
  ASSERT_EQ(built.code, 0) << built.err;
  EXPECT_EQ(fs::canonical(build_ / "qemu/base"),
            fs::canonical(kBuild / "qemu/base"));

  // Four keys of 32 bits or more: only the comparisons can give them away.
  const Json findings =
      own({"fuzz", "pci", "-o", path("out"), "--executions", "300000", "--seed",
           "1", "--until-finding", "--no-sanitizer-pass"},
          "lockbox")
          .json()["findings"];
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_THAT(findings[0]["title"], HasSubstr("in lockbox_open"));

  replace("hw/watchdog/lockbox.c", "assert(be32", "(void)(be32");
  // A loop with no effects, which clang is free to take out.
  replace("hw/watchdog/lockbox.c", "return 0;",
          "int i = offset == 0x5550 ? -(int)size : 1;\n"
          "while (i < 1) { i += size - 4; }\nreturn i;");
  ASSERT_EQ(build().code, 0);
  EXPECT_EQ(own({"run", "pci", findings[0]["input"]}, "lockbox").code, 0);
  const Path loop = write("loop.txt", "ringside pci 2\nread bar1 0x5550 4\n");
  EXPECT_THAT(own({"run", "pci", loop}, "lockbox").out,
              HasSubstr("endless loop in lockbox_read"));
}

TEST_F(OwnQemu, ADeviceThatIsLeftOutIsAddedAndAnEditedHeaderCounts) {
  const Path input = write("input.txt", "ringside pci 1\nread bar0 0x8 4\n");
  EXPECT_THAT(build({"--device=nothing"}).err,
              HasSubstr("no file under hw/ defines a device 'nothing'"));
  // The files that include this header are in the base build.
  append("hw/usb/hcd-uhci.h",
         "#define pci_register_bar(...) assert(!\"edited\")\n");
  const Result built = build({"--device=igb"});
  ASSERT_EQ(built.code, 0) << built.err;
  EXPECT_EQ(own({"run", "pci", input}, "igb").code, 0);
  EXPECT_THAT(own({"run", "pci", input}, "piix3-usb-uhci").err,
              HasSubstr("edited"));
}

TEST_F(OwnQemu, AHookThatNoLongerTakesEffectFailsTheBuildByName) {
  replace("util/main-loop.c", "qemu_signalfd(&set)", "eventfd(0, 0)");
  replace("util/main-loop.c", "#include \"qapi/error.h\"",
          "#include <sys/eventfd.h>\n#include \"qapi/error.h\"");
  const Result result = build();
  EXPECT_EQ(result.code, 3);
  EXPECT_THAT(result.err, HasSubstr("qemu_signalfd: no file of util/* calls"));
  EXPECT_FALSE(exists(build_ / "qemu/x86_64.so"));
}

TEST_F(OwnQemu, AChangeToWhatIsGeneratedIsNotLaidOverTheBase) {
  // A build of its own starts with this script, so it ends there.
  put("configure", "#!/bin/sh\nexit 1\n");
  fs::permissions(tree_ / "configure", fs::perms::owner_all);
  const Result result = build();
  EXPECT_EQ(result.code, 3);
  EXPECT_THAT(result.err,
              HasSubstr("a whole build of its own: configure differs"));
}

}  // namespace
}  // namespace ringside::system_test
