#include "tests/fixtures/guest_ram.h"
#include "tests/system/vhost/fixture.h"

namespace ringside::system_test {
namespace {

using testing::HasSubstr;
using testing::Not;

class GuestDumpTest : public BackendTest {
 protected:
  test_guest::Ram ram_;
};

TEST_F(GuestDumpTest, IsReplayedOnADeviceAndABackendAtItsIndex) {
  for (const bool packed : {false, true}) {
    test_guest::Ram ram;
    test_guest::Queue queue(ram, packed);
    queue.serve(84);
    queue.offer(16, queue.request(16, 1, 5));
    queue.offer(20, queue.request(20, 0, 5));
    const Path dump = ram.save_elf(path("dump"));
    for (const Words& target :
         {Words{"virtio-blk"}, ours(""), ours("") + Words{"--live"}}) {
      const Json chains = run_one(target + Words{dump})["chains"];
      ASSERT_EQ(chains.size(), 2U);
      EXPECT_THAT(each(chains, "status"), testing::Each("OK")) << chains;
    }
  }
}

TEST_F(GuestDumpTest, GetsOnlyThePayloadThatItsFailureNeeds) {
  test_guest::Queue queue(ram_, false);
  queue.serve(9);
  const auto pieces = queue.request(16, 1, 5);
  ram_.write(pieces[1].address + 100, proxy::as_bytes("ow"));
  queue.offer(16, pieces);
  const Words job = ours("--picky") + Words{ram_.save_raw(path("ram"))};
  EXPECT_THAT(succeed(Words{"show"} + job).out, Not(HasSubstr("6f77")));

  const Result made = succeed(Words{"export", "--format", "c"} + job);
  EXPECT_THAT(made.err, HasSubstr("since the failure needs them: 2"));
  EXPECT_THAT(made.out, HasSubstr("in await_sector"));
  EXPECT_THAT(made.out, HasSubstr(R"(\x6f\x77)"));
  EXPECT_THAT(made.out, Not(HasSubstr(R"(\x5a)")));
}

TEST_F(GuestDumpTest, LeadsASearchToAHangJustBeyondIt) {
  test_guest::Queue queue(ram_, false);
  queue.offered = queue.completed = 39'800;
  queue.serve(198);
  queue.offer(16, queue.request(16, 1, 5));
  const Path dump = ram_.save_elf(path("dump"));
  EXPECT_EQ(run_one(ours("--picky") + Words{dump})["outcome"], "ok");
  const Json found =
      fuzz(ours("--picky") + Words{"-i", dump, "--until-finding"}, path("out"),
           20'000);
  EXPECT_THAT(found["findings"].dump(), HasSubstr("in await_sector"));
}

TEST_F(GuestDumpTest, IsRefusedClearly) {
  const Path blank = ram_.save_raw(path("blank"));
  expect_error(ringside({"inspect", blank}), 2, "no virtqueue");
  expect_error(ringside({"run", "virtio-blk", blank}), 2, "no virtqueue");
  expect_error(ringside({"inspect", path("none")}), 2, "No such file");
  expect_error(
      ringside({"inspect", blank, "--rings", write("rings", "desc: 1")}), 2,
      "rings: line 1: this queue's status has no 'num'");
  expect_error(ringside({"inspect", write("kdump", "KDUMP   ")}), 2,
               "not a readable kdump file");

  test_guest::Queue queue(ram_, false);
  queue.serve(9);
  queue.offer(16, queue.request(16, 1, 5));
  const Path dump = ram_.save_elf(path("dump"));
  expect_error(ringside({"run", "virtio-net", dump}), 2,
               "no pending chain for virtio-net");
  EXPECT_EQ(ringside({"show", "virtio-blk", dump, "-o", dump}).code, 2);
  EXPECT_GT(file_size(dump), ram_.size);
}

}  // namespace
}  // namespace ringside::system_test
