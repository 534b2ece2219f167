#include <gmock/gmock.h>
#include <zlib.h>

#include "harness/kinds/firmware/dumps/chip_dump.h"
#include "proxy/text.h"
#include "tests/proxy/properties.h"

namespace ringside::chip_dump {
namespace {

using testing::HasSubstr;

constexpr const char* kFromGdb = R"((gdb) info registers
r0             0x7                 7
r12            0x0                 0
sp             0x2000fff0          0x2000fff0
lr             0xe3                227
pc             0x8000182           0x8000182 <r0_user+18>
xpsr           0x41000003          1090519043
psp            0x20000400          0x20000400 <stacks+512>
)";
constexpr const char* kFromOpenOcd = R"(> reg
===== arm v7m registers
(0) r0 (/32): 0x00000007
(1) r1 (/32)
(13) sp (/32): 0x2000FFF0
(14) lr (/32): 0x000000E3
(15) pc (/32): 0x08000182 (dirty)
(16) xPSR (/32): 0x41000003
(18) psp (/32): 0x20000400
)";
constexpr const char* kFromJLink = R"(J-Link>regs
PC = 08000182, CycleCnt = 0001E240
R0 = 00000007, R1 = 00000000, R2 = 00000000, R3 = 40004000
SP(R13)= 2000FFF0, MSP= 2000FFF0, PSP= 20000400, R14(LR) = 000000E3
XPSR = 41000003: APSR = nZcvq, EPSR = 01000000, IPSR = 003 (HardFault)
)";

TEST(RegisterText, IsReadAsEachDebuggerPrintsIt) {
  for (const char* text : {kFromGdb, kFromOpenOcd, kFromJLink}) {
    const Registers registers = parse_registers(text);
    EXPECT_EQ(registers[0], 7U) << text;
    EXPECT_EQ(registers[13], 0x2000fff0U);
    EXPECT_EQ(registers[14], 0xe3U);
    EXPECT_EQ(registers[15], 0x8000182U);
    EXPECT_EQ(registers[LIBQEMU_XPSR], 0x41000003U);
    EXPECT_EQ(registers[LIBQEMU_PSP], 0x20000400U);
    EXPECT_FALSE(registers[5]);
    proxy::expect_clean_refusals(text, parse_registers);
  }
  EXPECT_EQ(proxy::refusal_of([] { parse_registers("sp 0\npc 0x1g"); }),
            "line 2: '0x1g' is no value for pc");
}

const std::vector<std::string> kCoredump = {
    "5a4502000300050002000000", "4102004400",
    "01000000020000000300000004000000050000000b010000"
    "2002000000000001f0040020" +
        std::string(64, '0'),
    "4d01000004002008040020", "1122334455667788"};

std::string as_logged(const std::vector<std::string>& lines) {
  std::string log =
      "boot\r\nE: #CD:BEGIN#\r\nE: #CD:5a\r\nreset\r\n#CD:BEGIN#\r\n";
  for (const std::string& line : lines) {
    log += "\x1b[1;31m[00:00:01.000,000] <err> coredump: #CD:" + line +
           "\x1b[0m\r\n";
  }
  return log + "E: #CD:END#\r\nHalting system\r\n";
}

proxy::Bytes in_binary() {
  std::string hex;
  for (const std::string& line : kCoredump) {
    hex += line;
  }
  return proxy::parse_hex_bytes(hex).value();
}

TEST(ZephyrCoredump, IsTheSameInBinaryAndInALog) {
  const ChipDump dump = parse_zephyr_coredump(in_binary());
  EXPECT_EQ(dump.reason, "a stack overflow");
  EXPECT_EQ(dump.registers[12], 5U);
  EXPECT_EQ(dump.registers[15], 0x220U);
  EXPECT_EQ(dump.registers[13], 0x200004f0U);
  EXPECT_FALSE(dump.registers[4]);
  ASSERT_EQ(dump.memory.size(), 1U);
  EXPECT_EQ(dump.memory[0].address, 0x20000400U);
  EXPECT_EQ(proxy::to_hex(dump.memory[0].bytes), kCoredump.back());

  const std::string log = as_logged(kCoredump);
  EXPECT_EQ(parse_zephyr_coredump(proxy::as_bytes(log)).digest(),
            dump.digest());
  const auto parse = [](const std::string& text) {
    parse_zephyr_coredump(proxy::as_bytes(text));
  };
  proxy::expect_clean_refusals(log, parse);
  proxy::expect_clean_refusals(std::string(proxy::as_text(in_binary())), parse);
}

TEST(ZephyrCoredump, GivesWhatACutOneHas) {
  const std::string log = as_logged(kCoredump);
  const ChipDump dump =
      parse_zephyr_coredump(proxy::as_bytes(log).first(log.find("55667788")));
  EXPECT_TRUE(dump.is_cut);
  EXPECT_EQ(proxy::to_hex(dump.memory.at(0).bytes), "11223344");
}

TEST(ZephyrCoredump, IsRefusedIfItsChecksumIsWrong) {
  proxy::Bytes bytes = in_binary();
  const std::uint32_t sum = crc32(0, bytes.data(), bytes.size());
  bytes.insert(bytes.end(), {'C', 1, 0});
  std::ranges::copy(proxy::bytes_of(sum), std::back_inserter(bytes));
  EXPECT_FALSE(parse_zephyr_coredump(bytes).is_cut);
  ++bytes[20];
  EXPECT_THAT(proxy::refusal_of([&] { parse_zephyr_coredump(bytes); }),
              HasSubstr("the checksum is wrong"));
}

}  // namespace
}  // namespace ringside::chip_dump
