#include "tests/system/inputs.h"
#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

namespace fs = std::filesystem;

/// A second checkout of Ringside, and a QEMU with a history. They lie in one
/// place, so that the cache does not grow with each run.
class Bisect : public SystemTest {
 protected:
  Bisect() {
    fs::remove_all(home_);
    fs::create_directories(home_ / "build");
    for (const char* name : {"scripts", "qemu-patches"}) {
      fs::copy(kSource / name, home_ / name, fs::copy_options::recursive);
    }
    fs::copy_file(kRingside, home_ / "build/ringside");
    fs::create_symlink("ringside", home_ / "build/ringside-sanitized");
    execute({"cp", "--recursive", "--symbolic-link",
             fs::canonical(kBuild / "qemu/source"), tree_});
    fs::remove(tree_ / kFile);
    fs::copy_file(kBuild / "qemu/source" / kFile, tree_ / kFile);
    git({"init"});
  }
  ~Bisect() override { fs::remove_all(home_); }

  Result git(const Words& arguments) {
    return execute(Words{"git", "-C", tree_, "-c", "user.name=Ringside", "-c",
                         "user.email=ringside@localhost"} +
                   arguments);
  }

  void commit(const std::string& message, const std::string& text) {
    support::write_file(tree_ / kFile, text + "/* " + message + " */\n");
    git({"add", kFile});
    git({"commit", "-m", message});
  }

  static constexpr const char* kFile = "hw/virtio/virtio.c";
  const Path home_ = kBuild / "bisect-test";
  const Path tree_ = home_ / "qemu";
};

TEST_F(Bisect, RunFindsTheCommitPastOneThatDoesNotCompile) {
  const std::string good = read(tree_ / kFile);
  execute(
      {"patch", "-p1", "-d", tree_, "-i",
       kSource /
           "qemu-patches/known-bugs/0001-virtio-zero-length-indirect.patch"});
  const std::string bad = read(tree_ / kFile);
  commit("release", good);
  commit("harmless", good);
  commit("the cause", bad);
  commit("broken", bad + "#error\n");
  commit("later", bad);
  commit("latest", bad);
  const Result built = execute({home_ / "scripts/build", "--qemu", "mine",
                                "--qemu-src", tree_, "--flavour", "x86_64"});
  ASSERT_EQ(built.code, 0) << built.err;

  const Words run = {
      home_ / "build/ringside",
      "run",
      "virtio-blk",
      "--qemu",
      "mine",
      write("crash", script("chain indirect=0 table-length=0\n  readable\n"))};
  git({"bisect", "start", "HEAD", "HEAD~5"});
  const std::string branch = git({"rev-parse", "refs/bisect/bad"}).out;
  git({"checkout", branch.substr(0, 12) + "~2"});
  EXPECT_EQ(execute(run).code, 125);
  const Result bisected = git(Words{"bisect", "run"} + run);
  EXPECT_EQ(git({"log", "-1", "--format=%s", "refs/bisect/bad"}).out,
            "the cause\n")
      << bisected.out << bisected.err;
}

}  // namespace
}  // namespace ringside::system_test
