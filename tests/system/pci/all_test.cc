#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::ElementsAre;

class AllDevices : public SystemTest {
 protected:
  /// A folder of `all` in which two devices start from one bug in virtio's
  /// core.
  Path with_a_shared_bug() {
    const Path seed = write("seed.txt",
                            "ringside virtio 1\nchain indirect=0 "
                            "table-length=0\nreadable\n");
    write("earlier/all.json", R"({"format": 1})");
    for (const char* device : {"virtio-blk", "virtio-balloon"}) {
      fuzz({device, "--known-bugs", "--no-sanitizer-pass", "-i", seed},
           path("earlier") / device, 1);
    }
    return path("earlier");
  }

  const Words two_ = {"--only",     "virtio-blk",   "--only",
                      "virtio-ba*", "--known-bugs", "--no-sanitizer-pass",
                      "--json"};
};

TEST_F(AllDevices, TakeTurnsResumeAndEndInOnePage) {
  const Json first = fuzz(
      {"all", "--only", "sdhci", "--only", "virtio-rng", "--no-sanitizer-pass"},
      path("out"), 2'000);
  ASSERT_EQ(first["devices"].size(), 2U);
  EXPECT_GT(first["devices"]["sdhci"]["branches"][0], 100);
  EXPECT_THAT(read(first["page"].get<std::string>()),
              testing::ContainsRegex("<code>sdhci</code>.*<code>virtio-rng"));

  const Json second = succeed({"fuzz", path("out"), "--executions", "2000",
                               "--json", "--no-sanitizer-pass"})
                          .json();
  ASSERT_EQ(second["devices"].size(), 2U);
  for (const char* device : {"sdhci", "virtio-rng"}) {
    EXPECT_GT(second["devices"][device]["executions"],
              first["devices"][device]["executions"]);
  }
  EXPECT_EQ(succeed({"status", path("out"), "--json"}).json(), second);
}

TEST_F(AllDevices, ABugInSharedCodeIsOneFindingAndNewOnlyOnce) {
  const Path earlier = with_a_shared_bug();
  const Json summary =
      fuzz(Words{"all", "--only", "virtio-blk", "--only", "virtio-ba*",
                 "--known-bugs", "--no-sanitizer-pass"},
           earlier, 2);
  ASSERT_EQ(summary["findings"].size(), 1U);
  EXPECT_THAT(summary["findings"][0]["devices"],
              ElementsAre("virtio-balloon", "virtio-blk"));

  const auto check = [&](const char* folder, const Words& more) {
    return succeed(Words{"ci", "all", "--executions", "200", "--seed", "1",
                         "-o", path(folder), "--junit", path("junit.xml")} +
                   two_ + more);
  };
  const Json again = check("again", {"--known", earlier}).json();
  EXPECT_EQ(again["known"][0]["title"], summary["findings"][0]["title"]);
  EXPECT_THAT(each(again["new"], "title"),
              testing::Not(testing::Contains(summary["findings"][0]["title"])));
  EXPECT_THAT(
      read(path("junit.xml")),
      testing::ContainsRegex("ringside virtio-blk.*ringside virtio-balloon"));
}

TEST_F(AllDevices, ATimedRunCanStopAtItsFirstFinding) {
  const Result result = ringside(
      {"fuzz", "all", "--only", "virtio-blk", "--known-bugs", "--time", "10m",
       "--until-finding", "--no-sanitizer-pass", "-o", path("out")});
  EXPECT_EQ(result.code, 1) << result.err;
  EXPECT_THAT(result.out, testing::HasSubstr("on virtio-blk"));
}

TEST_F(AllDevices, MistakesAreOneClearLine) {
  expect_error(ringside({"fuzz", "all", "--only", "virtio"}), 2,
               "no built-in device fits");
  expect_error(ringside({"fuzz", "nvme", "--only", "nvme"}), 2,
               "--only is for the target 'all'");
  write("mine/notes.txt", "mine");
  expect_error(ringside({"fuzz", "all", "-o", path("mine")}), 2,
               "neither empty nor");
}

}  // namespace
}  // namespace ringside::system_test
