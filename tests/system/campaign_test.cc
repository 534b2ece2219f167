#include <algorithm>
#include <set>

#include "harness/campaign/afl_files.h"
#include "harness/campaign/afl_job.h"
#include "harness/campaign/history.h"
#include "tests/system/inputs.h"
#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::Contains;
using testing::HasSubstr;

const Words kPlain = {"virtio-blk", "--no-sanitizer-pass"};
const Words kKnownBugs = kPlain + Words{"--known-bugs"};

class Campaigns : public SystemTest {
 protected:
  [[nodiscard]] Path out() const { return path("out"); }
};

TEST_F(Campaigns, MostExecutionsNeedNoRoundTripThroughAfl) {
  const Json status = fuzz(kPlain, out(), 200'000);
  EXPECT_GE(status["executions"], 200'000);
  // afl-fuzz goes on to calibrate what the last batch found.
  EXPECT_LT(status["executions"], 200'100);
  EXPECT_LT(campaign::read_stats(out() / "afl/default").executions, 60'000);
  EXPECT_GT(status["working_share"], 0.5);
}

TEST_F(Campaigns, FromNothingOneIsStableAndGetsDeep) {
  create_directory(path("none"));
  const Json status = fuzz(kPlain + Words{"-i", path("none")}, out(), 40'000);
  EXPECT_GE(status["executions"], 40'000);
  EXPECT_GT(status["execs_per_second"], 0);
  EXPECT_GE(status["stability"], 99);
  EXPECT_GT(status["corpus"], 50);
  EXPECT_LT(status["resident_mib"], 300);

  const Json file = succeed({"cov", out(), "--json", "--lcov", path("lcov")})
                        .json()["files"]["hw/block/virtio-blk.c"];
  // QEMU's own fuzzer reaches about a hundred in five minutes.
  EXPECT_GT(file["branches"][0], 150);
  EXPECT_LT(file["branches"][0], file["branches"][1]);
  const std::string lcov = read(path("lcov"));
  const std::size_t start = lcov.find("hw/block/virtio-blk.c\n");
  ASSERT_NE(start, std::string::npos);
  EXPECT_THAT(lcov.substr(start, lcov.find("end_of_record", start) - start),
              HasSubstr("\nLH:" + file["lines"][0].dump() + "\n"));
  EXPECT_THAT(succeed({"cov", out()}).out, HasSubstr("hw/virtio/virtio.c"));
  expect_error(ringside({"cov", out(), "--blocks"}), 2, "firmware");
}

class Seeds : public Campaigns, public testing::WithParamInterface<unsigned> {};

TEST_P(Seeds, EachFindsTheKnownBug) {
  // Another finding may come first, and a resumed campaign goes on to the next.
  Words titles;
  for (int round = 0;
       round < 5 && std::count(titles.begin(), titles.end(), kKnownBug) == 0;
       ++round) {
    titles = each(fuzz(kKnownBugs + Words{"--until-finding"}, out(), 100'000,
                       GetParam())["findings"],
                  "title");
  }
  EXPECT_THAT(titles, Contains(kKnownBug));
}

INSTANTIATE_TEST_SUITE_P(, Seeds, testing::Range(1U, 6U));

TEST_F(Campaigns, OneGoesOnPastCrashesAndListsEachCauseOnce) {
  const Json status = fuzz(kKnownBugs, out(), 50'000);
  EXPECT_GE(status["executions"], 50'000);
  EXPECT_GT(status["failing_share"].get<double>() * 50'000, 10);
  const Result listed = succeed({"findings", out(), "--json"});
  EXPECT_EQ(listed.code, 1);
  EXPECT_EQ(listed.json(), status["findings"]);
  const Words titles = each(status["findings"], "title");
  EXPECT_EQ(std::set(titles.begin(), titles.end()).size(), titles.size());
  const auto known = std::find(titles.begin(), titles.end(), kKnownBug);
  ASSERT_NE(known, titles.end());
  EXPECT_GT(status["findings"][known - titles.begin()]["hits"], 1);
}

TEST_F(Campaigns, OneResumesWhereverItsFolderIsMoved) {
  write("seeds/crash", empty_indirect_table());
  write("seeds/read", script(read_sector(0)));
  const Json first =
      fuzz(kKnownBugs + Words{"-i", path("seeds")}, path("old"), 3'000);
  rename(path("old"), out());
  const Json second =
      fuzz({out(), "--no-sanitizer-pass"}, out(), 12'000, /*seed=*/2);
  EXPECT_GT(second["corpus"], first["corpus"]);
  const auto history = campaign::History::read(campaign::Folder::open(out()));
  ASSERT_FALSE(history.empty());
  EXPECT_GT(history.back().edges, 100);
  EXPECT_TRUE(std::is_sorted(
      history.begin(), history.end(),
      [](const auto& a, const auto& b) { return a.seconds < b.seconds; }));
  EXPECT_THAT(each(second["findings"], "title"), Contains(kKnownBug).Times(1));
  expect_error(ringside({"fuzz", "virtio-blk", "-o", out()}), 2,
               "another target");
}

TEST_F(Campaigns, AResumedOneRunsAsManyExecutionsAsItIsAskedFor) {
  fuzz(kPlain, out(), 5'000);
  EXPECT_GE(fuzz(kPlain, out(), 4'000)["executions"], 4'000);
}

TEST_F(Campaigns, AFolderWithOtherFilesIsLeftAlone) {
  write("out/thesis.txt", "");
  expect_error(ringside({"fuzz", "virtio-blk", "-o", out()}), 2, "not empty");
  EXPECT_EQ(support::files_in(out()).size(), 1);
}

class AflTools : public SystemTest {
 protected:
  /// Runs a tool against `ringside serve virtio-blk --known-bugs`.
  static void use(const Words& tool, const Words& serve_arguments,
                  Environment environment = {}) {
    environment.merge(campaign::afl_environment());
    // afl-cmin otherwise refuses to work under /tmp.
    environment["AFL_ALLOW_TMP"] = "1";
    const Result result = execute(
        tool + Words{"--", kRingside, "serve", "virtio-blk", "--known-bugs"} +
            serve_arguments,
        environment);
    EXPECT_EQ(result.code, 0) << result.out << result.err;
  }
};

TEST_F(AflTools, FuzzRunsWithTheMutator) {
  use({"afl-fuzz", "-i", kSource / "corpus/virtio-blk", "-o", path("out"), "-s",
       "1", "-E", "8000"},
      {},
      {{"AFL_CUSTOM_MUTATOR_LIBRARY", kBuild / "libringside-mutator.so"},
       {"RINGSIDE_FORMAT", "virtio-blk"}});
  const Path queue = path("out/default/queue");
  EXPECT_GT(support::files_in(queue).size(), 50);
  EXPECT_EQ(ringside({"run", "virtio-blk", queue}).code, 0);
}

TEST_F(AflTools, FuzzCountsEachExecutionWhenItIsRunByHand) {
  const Result result = execute(
      {"afl-fuzz", "-i", kSource / "corpus/virtio-blk", "-o", path("out"), "-E",
       "5000", "--", kRingside, "serve", "virtio-blk"},
      {{"AFL_CUSTOM_MUTATOR_LIBRARY", kBuild / "libringside-mutator.so"},
       {"AFL_CUSTOM_MUTATOR_ONLY", "1"},
       {"AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES", "1"},
       {"AFL_NO_AFFINITY", "1"},
       {"AFL_SKIP_CPUFREQ", "1"},
       {"RINGSIDE_FORMAT", "virtio-blk"},
       {"RINGSIDE_INPUT_LOG", path("inputs")}});
  ASSERT_EQ(result.code, 0) << result.out << result.err;
  const std::string log = read(path("inputs"));
  double ran = 0;
  for (std::size_t at = 0; at < log.size(); ++ran) {
    at += 4 + proxy::load_le(proxy::as_bytes(log).subspan(at, 4));
  }
  const auto counted = campaign::read_stats(path("out/default")).executions;
  EXPECT_NEAR(ran / counted, 1, 0.1);
}

TEST_F(AflTools, ShowmapGivesOneMapForOneInputAndForAFolder) {
  const Path file = write("in/read", script(read_sector(0)));
  write("in/write", script(write_sector(0, "ff")));
  use({"afl-showmap", "-o", path("map")}, {file});
  use({"afl-showmap", "-i", path("in"), "-o", path("maps")}, {"@@"});
  EXPECT_GT(read(path("map")).size(), 200);
  EXPECT_EQ(read(path("maps/read")), read(path("map")));
  EXPECT_NE(read(path("maps/write")), read(path("map")));
}

TEST_F(AflTools, CminDropsWhatAddsNothing) {
  write("in/read", script(read_sector(0)));
  write("in/empty", "");
  write("in/no-steps", script(""));
  write("in/read-again", script("# The same.\n" + read_sector(0)));
  write("in/write", script(write_sector(0, "ff")));
  use({"afl-cmin", "-i", path("in"), "-o", path("by-file")}, {"@@"});
  use({"afl-cmin", "-i", path("in"), "-o", path("by-stdin")}, {});
  EXPECT_EQ(support::files_in(path("by-file")).size(), 2);
  EXPECT_EQ(support::files_in(path("by-stdin")).size(), 2);
}

TEST_F(AflTools, TminKeepsACrash) {
  const Path file =
      write("crash", empty_indirect_table() + std::string(200, '\x01'));
  use({"afl-tmin", "-i", file, "-o", path("small")}, {"@@"});
  EXPECT_LT(file_size(path("small")), file_size(file));
  EXPECT_EQ(run_one({"virtio-blk", "--known-bugs", path("small")})["outcome"],
            "crash");
}

}  // namespace
}  // namespace ringside::system_test
