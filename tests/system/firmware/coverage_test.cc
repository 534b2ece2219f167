#include <ctime>

#include "harness/kinds/firmware/block_coverage.h"
#include "harness/kinds/firmware/image/load.h"
#include "tests/system/firmware/samples.h"

namespace ringside::system_test {
namespace {

using testing::HasSubstr;

class BlockCoverage : public SystemTest,
                      public testing::WithParamInterface<const char*> {
 protected:
  /// The least processor time of three, for an image of so many functions.
  std::clock_t time_for(std::size_t functions) {
    std::string source = ".syntax unified\n.thumb\n.global f0\n";
    for (std::size_t i = 0; i < functions; ++i) {
      source += fmt::format(
          ".section .text.f{0},\"ax\"\n.type f{0},%function\n"
          "f{0}: adds r0,#1\nbx lr\n.size f{0},.-f{0}\n",
          i);
    }
    EXPECT_EQ(execute({"arm-none-eabi-gcc", GetParam(), "-mcpu=cortex-m3",
                       "-nostdlib", "-Wl,-Ttext=0x08000000,-e,f0",
                       write("many.s", source), "-o", path("many.elf")})
                  .code,
              0);
    std::vector<image::ImageFile> files = {{path("many.elf")}};
    const image::Image image = image::load_images(files);
    const Path blocks = write("blocks", "8000000 4\n");
    std::clock_t least = std::numeric_limits<std::clock_t>::max();
    for (int round = 0; round < 3; ++round) {
      const std::clock_t start = std::clock();
      EXPECT_EQ(firmware::read_blocks(blocks, image).functions.size(),
                functions);
      least = std::min(least, std::clock() - start);
    }
    return least;
  }
};

TEST_P(BlockCoverage, TakesTimeInProportionToTheFunctions) {
  // A search of them all for each would take 64 times as long.
  EXPECT_LT(time_for(8000), 28 * time_for(1000));
}

INSTANTIATE_TEST_SUITE_P(, BlockCoverage, testing::Values("-g", "-g0"),
                         [](const auto& test) { return test.param + 1; });

class CampaignCoverage : public SystemTest {
 protected:
  /// Makes app.elf. The functions start on line 3.
  void build(const std::string& functions) {
    write("src/main.c", R"(
#define REGISTER(address) (*(volatile unsigned*)(address)))" +
                            functions + R"(
__attribute__((section(".init"))) void* const vectors[16] = {
    (void*)0x20001000, reset};
)");
    // DWARF then has the file's path from the compiler's folder.
    const Result built = execute(
        {"env", "-C", path(""), "arm-none-eabi-gcc", "-g", "-Os",
         "-mcpu=cortex-m3", "-nostdlib",
         "-Wl,-n,--section-start=.init=0x08000000,-Ttext=0x08000100,-e,reset",
         "src/main.c", "-o", "app.elf"});
    EXPECT_EQ(built.code, 0) << built.err;
  }

  std::string written(const std::string& flag, const Words& more = {}) {
    succeed(Words{"cov", path("out"), flag, path("file")} + more);
    return read(path("file"));
  }
};

TEST_F(CampaignCoverage, CountsFindingsAndWritesLcovAndDrcov) {
  build(R"(
__attribute__((noinline)) void planted(void) { __builtin_trap(); }
static inline int get(void) { return REGISTER(0x40004404) & 0xff; }
void never(void) { REGISTER(0x40004400) = 1; }
void reset(void) { for (;;) if (get() == '!') planted(); })");
  fuzz({path("app.elf")}, path("out"), 3000);
  const std::string lcov = written("--lcov");
  EXPECT_THAT(lcov, HasSubstr("SF:" + path("src/main.c").string() +
                              "\nFN:4,get\nFN:5,never\nFN:3,planted\n"
                              "FN:6,reset\nFNDA:1,get\nFNDA:0,never\n"
                              "FNDA:1,planted\nFNDA:1,reset\nFNF:4\nFNH:3\n"));
  EXPECT_THAT(written("--lcov", {"--corpus-only"}),
              HasSubstr("FNDA:0,planted"));

  const Json blocks =
      succeed({"cov", path("out"), "--blocks", "--json"}).json().at("blocks");
  for (const auto& [base, flags] :
       {std::pair(0x08000000U, Words()),
        std::pair(0U, Words{"--image-base", "0x0"})}) {
    const std::string drcov = written("--drcov", flags);
    const std::string heading =
        fmt::format(".elf\nBB Table: {} bbs\n", blocks.size());
    ASSERT_THAT(drcov, HasSubstr(heading));
    EXPECT_THAT(drcov, HasSubstr(fmt::format("\n0, {:#018x}, ", base)));
    const proxy::ByteView table =
        proxy::as_bytes(drcov).subspan(drcov.find(heading) + heading.size());
    ASSERT_EQ(table.size(), 8 * blocks.size());
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      EXPECT_EQ(base + proxy::load_le(table.subspan(8 * i, 4)), blocks[i]);
      EXPECT_GE(proxy::load_le(table.subspan(8 * i + 4, 2)), 2);
    }
  }
}

TEST_F(CampaignCoverage, LeavesOutTheTrialsThatADoubtComesFrom) {
  build(R"(
__attribute__((noinline)) void stored(void) { REGISTER(0x40004400) = 1; }
void reset(void) {
  REGISTER(0x40005c50) = 0x40; __asm__("isb");
  for (;;) {
    const unsigned byte = REGISTER(0x40004404);
    REGISTER(0x40006000 + REGISTER(0x40005c50) * 2) = byte;
    stored();
  }
})");
  fuzz({path("app.elf")}, path("out"), 1);
  for (const char* folder : {"out/corpus", "out/findings"}) {
    remove_all(path(folder));
  }
  // Only a trial in which the setting reads back gets past the store.
  const Path input =
      write("out/corpus/input",
            "ringside firmware 3\n0x40004404 01*8\n0x40005c50 00000030\n");
  EXPECT_THAT(ringside({"run", path("out"), input}).out,
              HasSubstr("0x40005c50"));
  EXPECT_THAT(written("--lcov"), HasSubstr("FNDA:1,reset\nFNDA:0,stored\n"));
  write("out/corpus/later",
        "ringside firmware 3\n0x40004404 01*8\n0x40005c50 40000000\n");
  EXPECT_THAT(written("--lcov"), HasSubstr("FNDA:1,stored\n"));
}

}  // namespace
}  // namespace ringside::system_test
