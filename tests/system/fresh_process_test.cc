// The oracle for snapshots: whatever ran before it, an input does what it does
// in a process that has run nothing.

#include <algorithm>
#include <random>
#include <set>

#include "harness/campaign/folder.h"
#include "tests/system/ringside.h"
#include "tests/system/tracking.h"

namespace ringside::system_test {
namespace {

struct Subject {
  std::string name;
  /// The target, as `ringside fuzz` takes it.
  Words target;
  /// Enough for a corpus of `inputs`.
  unsigned executions = 0;
  std::size_t inputs = 0;
  /// How many of them the sanitized build gets, which starts more slowly.
  std::size_t sanitized_inputs = 0;
  /// Whether its campaign finds crashes.
  bool crashes = false;
};

const Subject kSubjects[] = {
    {"virtio_blk", {"virtio-blk", "--known-bugs"}, 60'000, 250, 50, true},
    {"firmware", {kMicroPython}, 15'000, 100, 0},
    {"board", {kMicroPython, "--board", "microbit"}, 1'000, 20, 0},
};

struct Case {
  const Subject* subject;
  std::string tracking;
  bool sanitized;
};

std::string name_of(const Case& test) {
  return test_name(test.subject->name + "_" + test.tracking +
                   (test.sanitized ? "_sanitized" : ""));
}

std::ostream& operator<<(std::ostream& out, const Case& test) {
  return out << name_of(test);
}

std::vector<Case> cases() {
  std::vector<Case> all;
  for (const Subject& subject : kSubjects) {
    for (const std::string& tracking : tracking_methods()) {
      all.push_back({&subject, tracking, false});
      if (subject.sanitized_inputs != 0) {
        all.push_back({&subject, tracking, true});
      }
    }
  }
  return all;
}

/// A subject's cases share one campaign.
campaign::Folder campaign_of(const Subject& subject) {
  static const support::TemporaryFolder parent;
  const Path folder = parent.path() / subject.name;
  if (!exists(folder)) {
    fuzz(subject.target + Words{"--no-sanitizer-pass"}, folder,
         subject.executions);
  }
  return campaign::Folder::open(folder);
}

/// Some that failed, since they leave the most behind, and then the corpus.
Words choose_inputs(const campaign::Folder& folder, std::size_t count,
                    bool crashes) {
  std::vector<Path> files = support::files_in(folder.failures());
  // A hang takes a long time to prove.
  std::erase_if(files,
                [](const Path& file) { return file.extension() != ".crash"; });
  files.resize(std::min(files.size(), count / 10));
  EXPECT_TRUE(!crashes || !files.empty()) << "the campaign kept no crash";
  const std::vector<Path> corpus = folder.corpus();
  files.insert(files.end(), corpus.rbegin(), corpus.rend());
  files.resize(std::min(files.size(), count));
  return {files.begin(), files.end()};
}

Json essence(const Json& execution) {
  return {execution.at("outcome"), execution.at("title"),
          execution.at("coverage_hash")};
}

class FreshProcess : public testing::TestWithParam<Case> {};

TEST_P(FreshProcess, AgreesWithShuffledRunsInOneProcess) {
  const auto& [subject, tracking, sanitized] = GetParam();
  const campaign::Folder folder = campaign_of(*subject);
  const std::size_t count =
      sanitized ? subject->sanitized_inputs : subject->inputs;
  const Words inputs = choose_inputs(folder, count, subject->crashes);
  ASSERT_EQ(inputs.size(), count);
  const Words target =
      sanitized ? Words{folder.path(), "--sanitize"} : Words{folder.path()};
  const Environment environment = {{"RINGSIDE_TRACKING", tracking}};

  std::map<std::string, Json> fresh;
  std::set<Json> distinct;
  for (const std::string& input : inputs) {
    fresh[input] = essence(run_one(target + Words{input}, environment));
    distinct.insert(fresh[input]);
  }
  EXPECT_GT(distinct.size(), count / 2);

  Words shuffled = inputs + inputs + inputs;
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));
  const std::vector<Json> executions =
      succeed(Words{"run", "--json"} + target + shuffled, environment)
          .json_lines();
  ASSERT_EQ(executions.size(), shuffled.size());
  for (const Json& execution : executions) {
    EXPECT_EQ(essence(execution), fresh.at(execution.at("input")))
        << execution.at("input");
  }
}

INSTANTIATE_TEST_SUITE_P(, FreshProcess, testing::ValuesIn(cases()),
                         [](const auto& test) { return name_of(test.param); });

}  // namespace
}  // namespace ringside::system_test
