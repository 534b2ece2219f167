#pragma once

#include <algorithm>
#include <random>
#include <set>

#include "harness/campaign/folder.h"
#include "tests/system/ringside.h"
#include "tests/system/tracking.h"

namespace ringside::system_test {

/// Its parameter is a built-in device.
class BuiltInDevice : public SystemTest,
                      public testing::WithParamInterface<std::string> {
 public:
  static std::string test_name(
      const testing::TestParamInfo<std::string>& test) {
    std::string name = test.param;
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return name;
  }

 protected:
  /// Fuzzes it, and runs the corpus shuffled in one process, and some of it in
  /// fresh ones.
  void expect_exact_snapshots(const Words& flags = {}) {
    constexpr std::size_t kInputs = 10;
    const Json status = fuzz(Words{GetParam(), "--no-sanitizer-pass"} + flags,
                             path("out"), 4'000);
    EXPECT_GE(status["stability"], 99);
    const std::vector<Path> corpus =
        campaign::Folder::open(path("out")).corpus();
    ASSERT_GE(corpus.size(), kInputs);

    std::map<std::string, Json> fresh;
    std::set<Json> hashes;
    for (const Path& input : std::span(corpus).last(kInputs)) {
      fresh[input] = run_one({path("out"), input});
      hashes.insert(fresh[input]["coverage_hash"]);
    }
    EXPECT_GT(hashes.size(), kInputs / 2);
    Words shuffled(corpus.begin(), corpus.end());
    std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));
    for (const std::string& tracking : tracking_methods()) {
      std::size_t compared = 0;
      for (const Json& execution :
           succeed(Words{"run", "--json", path("out")} + shuffled,
                   {{"RINGSIDE_TRACKING", tracking}})
               .json_lines()) {
        if (const auto found = fresh.find(execution["input"]);
            found != fresh.end()) {
          EXPECT_EQ(execution, found->second);
          ++compared;
        }
      }
      EXPECT_EQ(compared, kInputs);
    }
  }
};

}  // namespace ringside::system_test
