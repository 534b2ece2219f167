#include <set>

#include "harness/support/mapping.h"
#include "harness/worker/counters.h"
#include "proxy/text.h"
#include "tests/system/process/fixture.h"

namespace ringside::system_test {
namespace {

constexpr unsigned kInputs = 10'000;

struct Subject {
  const char* name;
  Words target;
  Words command;
  /// Room for a few checkpoints.
  const char* budget;
  const char* seed = nullptr;
};

class PrefixCacheTest : public SystemTest,
                        public testing::WithParamInterface<Subject> {
 protected:
  /// A line for each input of the campaign: its status and its coverage.
  std::string replay(const Words& flags) {
    Words command = {kBuild / "bench/process_tools/replay",
                     path("inputs"),
                     std::to_string(kInputs),
                     "each",
                     kRingside,
                     "serve",
                     path("out")};
    if (exists(path("out/model.json"))) {
      command.push_back("--model=" + path("out/model.json").string());
    }
    const Result result = execute(
        command + flags,
        {{"RINGSIDE_EAGER_CHECKPOINTS", "1"}, {"RINGSIDE_FORMAT", "any"}});
    EXPECT_EQ(result.code, 0) << result.err;
    return result.out;
  }
};

TEST_P(PrefixCacheTest, ChangesNoOutcomeAndNoCoverageOfACampaign) {
  const Subject& subject = GetParam();
  const Words seeds = subject.seed != nullptr
                          ? Words{"-i", write("seed", subject.seed)}
                          : Words();
  succeed(Words{"fuzz", "-o", path("out"), "--seed", "1", "--no-sanitizer-pass",
                "--executions", std::to_string(kInputs)} +
              subject.target + seeds + subject.command,
          {{"RINGSIDE_INPUT_LOG", path("inputs")}});
  const std::string off = replay({"--no-prefix-cache"});
  const std::string on = replay(
      {"--snapshot-memory", subject.budget, "--counters", path("counters")});
  const auto expected = proxy::split_lines(off);
  const auto found = proxy::split_lines(on);
  ASSERT_EQ(expected.size(), kInputs);
  ASSERT_EQ(found.size(), kInputs);
  for (std::size_t i = 0; i < kInputs; ++i) {
    ASSERT_EQ(found[i], expected[i]) << "input " << i;
  }
  EXPECT_GT(std::set(found.begin(), found.end()).size(), 2);
  const auto memory =
      support::Mapping::file(path("counters"), sizeof(worker::Counters));
  const auto& counters = *memory.as<worker::Counters>();
  EXPECT_GT(counters.evictions.get(), 3);
  EXPECT_GT(counters.saved.get(), 0);
}

INSTANTIATE_TEST_SUITE_P(
    Each, PrefixCacheTest,
    testing::Values(Subject{"Device", {"virtio-blk"}, {}, "128K"},
                    Subject{"Report",
                            {kSource / "tests/fixtures/qtest/report.txt"},
                            {},
                            "128K"},
                    Subject{"Firmware",
                            {kBuild / "firmware/scheduler_slow.elf"},
                            {},
                            "24K"},
                    Subject{"Instrumented",
                            {"process"},
                            {"--", kUnrulyAfl, "smb", "quiet"},
                            "2M",
                            "sm\nbo\nr\nik\nu\nBn\nc\nmd\n"},
                    Subject{"Socket",
                            {"process"},
                            {"--", kPlanted, "epoll"},
                            "2M",
                            "a--next--\nb--next--\nc--next--\nd"}),
    [](const auto& row) { return row.param.name; });

using PrefixCache = SystemTest;

/// With an interval of its own, the search drops an input's schedule and starts
/// it again, behind the tree's back.
TEST_F(PrefixCache, FollowsNoRunThatTheSearchStartsAgain) {
  const Path target =
      write("target.yml",
            "ringside: 1\nkind: firmware\ninterrupts: {interval: 500}\n"
            "image: " +
                (kBuild / "firmware/scheduler_slow.elf").string());
  const Json result = succeed({"fuzz", target, "-o", path("out"), "--seed", "1",
                               "--executions", "600", "--json"},
                              {{"RINGSIDE_EAGER_CHECKPOINTS", "1"}})
                          .json();
  EXPECT_GT(result.at("prefix_cache").at("checkpoints"), 0);
  EXPECT_THAT(result.at("findings"), testing::IsEmpty());
}

}  // namespace
}  // namespace ringside::system_test
