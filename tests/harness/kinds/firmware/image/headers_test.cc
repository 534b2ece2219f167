#include "harness/kinds/firmware/image/headers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/kinds/firmware/image/load.h"
#include "harness/kinds/firmware/image/vector_table.h"
#include "tests/harness/kinds/firmware/image/builders.h"

namespace ringside::image::test {
namespace {

using ::testing::ElementsAre;

Image parse_headed(const Bytes& file) {
  Placement placement;
  return parse_image(file, placement);
}

Bytes words_at(std::size_t offset, std::initializer_list<std::uint32_t> words) {
  Bytes bytes(offset);
  for (const std::uint32_t word : words) {
    put(bytes, word, 4);
  }
  return bytes;
}

Bytes before(Bytes header, std::size_t size, Program program) {
  header.resize(size);
  put(header, program.end().bytes());
  return header;
}

Bytes behind_mcuboot() {
  return before(words_at(0, {0x96f3b83d, 0, 0x400}), 0x400,
                Program(0x60020400, 0x80010000));
}

Bytes behind_imx_rt(std::uint32_t entry) {
  return before(words_at(0x1000, {0x432000d1, entry, 0, 0, 0, 0x60001000}),
                0x2000, Program(0x60002000));
}

TEST(BootHeader, OfMcubootLeadsToATableWithItsStackAnywhere) {
  const Image image = parse_headed(behind_mcuboot());
  EXPECT_EQ(image.segments[0].address, 0x60020000U);
  EXPECT_THAT(find_vector_tables(image), ElementsAre(0x60020400));
}

TEST(BootHeader, OfAnImxRtNamesATableOrElseCode) {
  const auto table = find_boot_header(behind_imx_rt(0x60002000)).value();
  EXPECT_EQ(table.address, 0x60000000U);
  EXPECT_EQ(table.table_offset, 0x2000U);
  const auto code = find_boot_header(behind_imx_rt(0x60002045)).value();
  EXPECT_EQ(code.entry, 0x60002044U);
  EXPECT_FALSE(code.table_offset);
}

TEST(BootHeader, ThatPointsOutsideTheFileIsNone) {
  EXPECT_FALSE(find_boot_header(behind_imx_rt(0x60100000)));
  EXPECT_FALSE(find_boot_header(words_at(0, {0x96f3b83d, 0, 0x400})));
}

TEST(BootHeader, AnswersDamageOnlyWithUserErrors) {
  const Bytes short_imx_rt =
      before(words_at(0, {0x432000d1, 0x60001040, 0, 0, 0, 0x60001000}), 0x40,
             Program(0x60001040));
  const Bytes short_mcuboot =
      before(words_at(0, {0x96f3b83d, 0, 32}), 32, Program(0x8020));
  for (const Bytes& file : {short_imx_rt, short_mcuboot}) {
    EXPECT_GT(refusals(file, 300, parse_headed), 0);
  }
}

TEST(BootHeader, BeforeADfuFileIsLeftOutOfItsChecksum) {
  const Segment segment = Program(0x4000).end().segment();
  Bytes file(44, 0xa5);
  put(file, with_dfu_suffix(segment.bytes));
  EXPECT_TRUE(parse_headed(file).segments == Segments{segment});
  file[100] ^= 1;
  EXPECT_THAT(error_of([&] { parse_headed(file); }),
              ::testing::HasSubstr("bad checksum"));
}

TEST(LoadAddress, IsNotDrawnAwayByHandlersThatAreMereStubs) {
  constexpr std::uint32_t kVectors = 78;
  constexpr std::uint32_t kFunctions = 36;
  constexpr std::uint32_t kReset = 4 * (2 + kVectors + kFunctions) + 0x80;
  Bytes file = words_at(0, {0x20033000, kReset + 1});
  for (std::uint32_t i = 0; i < kVectors; ++i) {
    put(file, kReset + 4 * (i + 1) + 1, 4);
  }
  for (std::uint32_t i = 0; i < kFunctions; ++i) {
    put(file, 0xbd10'b510, 4);  // push {r4, lr}; pop {r4, pc}
  }
  file.resize(kReset);
  for (std::uint32_t i = 0; i <= kVectors; ++i) {
    put(file, 0x4700'4800, 4);  // ldr r0, [pc]; bx r0
  }
  EXPECT_EQ(parse_headed(file).segments[0].address, 0U);
}

}  // namespace
}  // namespace ringside::image::test
