// Accesses that do not lie within one region.

#include "harness/kinds/firmware/engine/dma.h"
#include "tests/system/firmware/samples.h"

namespace ringside::system_test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Banks : public SystemTest {
 protected:
  /// Flash in banks of 1 KiB, and 3 KiB of image that begin in the second.
  Path target() {
    write("table.bin", std::string(1024, 'a') + std::string(1024, 'b') +
                           std::string(1024, 'c'));
    std::string text = fmt::format(
        "ringside: 1\nkind: firmware\n"
        "image: [{}, {{file: table.bin, address: 0x08002000}}]\nregions:\n"
        "  - {{kind: ram, start: 0x20000000, size: 20K}}\n"
        "  - {{kind: peripheral, start: 0x40000000, size: 1M}}\n",
        sample("serial_parser"));
    for (unsigned bank = 0; bank < 11; ++bank) {
      text += fmt::format("  - {{kind: flash, start: {:#x}, size: 1K}}\n",
                          0x0800'0000 + 1024 * bank);
    }
    return write("banks.yml", text);
  }

  std::string debug(const std::string& commands) {
    const Result result =
        execute({"sh", "-c", R"("$0" debug "$1" "$2" < "$3" 2>&1)", kRingside,
                 target(), write("none", ""), write("commands", commands)});
    return result.out;
  }
};

TEST_F(Banks, AnImageIsLoadedAcrossThem) {
  EXPECT_THAT(debug("x 0x080023fe 4\n"), HasSubstr("61 61 62 62"));
  EXPECT_THAT(debug("x 0x08002bfc 4\n"), HasSubstr("63 63 63 63"));
}

TEST_F(Banks, TheDebuggerWritesAcrossThemButNotPastTheLast) {
  EXPECT_THAT(debug("set 0x080023fe = 0x04030201\nx 0x08002400 4\n"),
              HasSubstr("03 04 62 62"));
  EXPECT_THAT(debug("set 0x08002bfe = 0x04030201\nx 0x08002bfc 4\n"),
              HasSubstr("63 63 63 63"));
}

TEST_F(Banks, ABoardSaysWhichBytesItLeavesOut) {
  write("extra.bin", std::string(8, 'x'));
  const Path target =
      write("board.yml",
            fmt::format("ringside: 1\nkind: firmware\nboard: microbit\n"
                        "image: [{}, {{file: extra.bin, address: 0x3fffc}}]\n",
                        sample("board_echo_microbit")));
  EXPECT_THAT(run_one({target, write("none", "")}).at("details").get<Words>(),
              Contains(HasSubstr("0x00040000..0x00040003, where microbit")));
}

TEST(Dma, FillsABufferThatRunsIntoTheNextBank) {
  using proxy::firmware::Stream;
  constexpr std::uint32_t kRegister = 0x4000'0000;
  proxy::Bytes stored;
  const firmware::Dma dma(
      {.regions = {{.range = {0x2000'0000, 1024}},
                   {.range = {0x2000'0400, 1024}}}},
      [&](std::uint32_t /*address*/, proxy::ByteView bytes) {
        stored = proxy::to_bytes(bytes);
      });
  firmware::Feed feed;
  feed.load({.streams = {{kRegister, proxy::Bytes(8, 1), Stream::kDma}}});
  firmware::Written written;
  written.set(kRegister + 4, 8);
  firmware::Dma::State state;
  dma.note_write(state, written, {kRegister, 0x2000'03fc});
  dma.transfer(state, written, feed, false);
  EXPECT_EQ(stored.size(), 8);
}

}  // namespace
}  // namespace ringside::system_test
