#include <seccomp.h>
#include <sys/personality.h>

#include <thread>

#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::HasSubstr;

/// Docker's default profile, as far as it concerns these two calls.
class InAContainer : public SystemTest {
 protected:
  static Result run(const Words& arguments) {
    Result result;
    // A filter binds only the thread that loads it, and its children.
    std::thread([&] {
      const std::unique_ptr<void, decltype(&seccomp_release)> filter(
          seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
      const scmp_arg_cmp fixes_addresses{0, SCMP_CMP_MASKED_EQ,
                                         ADDR_NO_RANDOMIZE | 1U << 31,
                                         ADDR_NO_RANDOMIZE};
      seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(EPERM),
                             SCMP_SYS(personality), 1, &fixes_addresses);
      seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(EPERM),
                             SCMP_SYS(userfaultfd), 0, nullptr);
      ASSERT_EQ(seccomp_load(filter.get()), 0);
      result = ringside(arguments);
    }).join();
    return result;
  }

  void expect_to_fuzz(const Words& target) {
    const Result result = run(Words{"fuzz", "--json", "--executions", "500",
                                    "--no-sanitizer-pass", "-o", path("out")} +
                              target);
    ASSERT_LE(result.code, 1) << result.err;
    EXPECT_GT(result.json().at("edges"), 10);
    EXPECT_GE(result.json().at("stability"), 99);
  }
};

TEST_F(InAContainer, ADeviceIsFuzzed) { expect_to_fuzz({"virtio-rng"}); }

TEST_F(InAContainer, FirmwareIsFuzzed) {
  expect_to_fuzz({kBuild / "firmware/serial_parser_fixed.elf"});
}

TEST_F(InAContainer, ABackendIsFuzzed) {
  expect_to_fuzz({"vhost-user-blk", "--socket", "{dir}/s", "--spawn",
                  (kBuild / "tests/vhost/backend").string() + " {dir}/s"});
}

TEST_F(InAContainer, AProgramSaysWhatToChangeAndSoDoesDoctor) {
  const Result result =
      run({"run", "process", write("input", "x"), "--", "cat"});
  EXPECT_EQ(result.code, 3);
  EXPECT_THAT(result.err, HasSubstr("--security-opt seccomp="));
  const Result doctor = run({"doctor"});
  EXPECT_EQ(doctor.code, 3);
  EXPECT_THAT(doctor.out, HasSubstr("--security-opt seccomp="));
}

}  // namespace
}  // namespace ringside::system_test
