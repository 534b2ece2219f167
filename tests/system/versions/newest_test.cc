#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

Words devices() {
  Words names;
  for (const Path& folder :
       {kSource / "proxy/devices", kSource / "harness/kinds/pci/devices"}) {
    for (const Path& file : support::files_in(folder)) {
      if (file.extension() == ".yml") {
        names.push_back(file.stem());
      }
    }
  }
  return names;
}

class OnTheNewestQemu : public SystemTest,
                        public testing::WithParamInterface<std::string> {};

TEST_P(OnTheNewestQemu, ADeviceIsStableAndAgreesWithFreshProcesses) {
  const Words target = {GetParam(), "--qemu", "newest"};
  const Result tested = ringside(Words{"self-test"} + target);
  EXPECT_EQ(tested.code, 0) << tested.err;

  const Json summary =
      fuzz(target + Words{"--no-sanitizer-pass"}, path("out"), 20'000);
  EXPECT_GE(summary.at("stability"), 99);
  const std::vector<Path> corpus = support::files_in(path("out/corpus"));
  const std::vector<Json> in_one = succeed(Words{"run", "--json", path("out")} +
                                           Words(corpus.begin(), corpus.end()))
                                       .json_lines();
  ASSERT_GT(in_one.size(), 10);
  for (std::size_t i = 0; i < in_one.size(); i += in_one.size() / 10) {
    EXPECT_EQ(run_one({path("out"), in_one[i].at("input")}), in_one[i]);
  }
}

INSTANTIATE_TEST_SUITE_P(, OnTheNewestQemu, testing::ValuesIn(devices()),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace ringside::system_test
