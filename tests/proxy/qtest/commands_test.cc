#include <fmt/core.h>

#include "proxy/qtest/format.h"
#include "proxy/qtest/recorder.h"
#include "tests/proxy/qtest/samples.h"

namespace ringside::proxy::qtest {
namespace {

using testing::ElementsAre;

TEST(QtestCommand, ReadsAsQemuDoesAndWritesOneSpelling) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"inb 96", "inb 0x60"},
      {"outb 010 0X1FF", "outb 0x8 0xff"},
      {"outl 0xcfc -1", "outl 0xcfc 0xffffffff"},
      {"  writew\t+16  0x12345 # note", "writew 0x10 0x2345"},
      {"writeq -8 0x8000000000000001",
       "writeq 0xfffffffffffffff8 0x8000000000000001"},
      {"write 0x10 0x4 0x0102", "writel 0x10 0x201"},
      {"write 0x10 0x3 0x0102030405", "write 0x10 0x3 0x010203"},
      {"write 0x10 0x3 0x01f", "write 0x10 0x3 0x01"},
      {"write 0x10 0x100 0x0000", "write 0x10 0x100 0x00"},
      {"b64write 0x10 5 AQID/w==", "write 0x10 0x5 0x010203ff"},
      {"read 0x10 2", "readw 0x10"},
      {"b64read 0x10 3", "read 0x10 0x3"},
      {"b64read 0x10 0", "b64read 0x10 0x0"},
      {"memset 0 16 0x1ab", "memset 0x0 0x10 0xab"},
      {"clock_step 0x10", "clock_step 16"},
      {"clock_step -5", "clock_step 0"},
      {"module_load block- curl", "module_load block- curl"},
      {"irq_intercept_out /machine/a  b", "irq_intercept_out /machine/a b"},
      {"endianness", "endianness"},
  };
  for (const auto& [line, canonical] : kCases) {
    EXPECT_EQ(format_command(parse_command(line)), canonical);
    EXPECT_EQ(parse_command(line), parse_command(canonical)) << line;
  }
}

TEST(QtestCommand, RefusesMalformedLines) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"", "not a qtest command"},
      {"outq 1 2", "not a qtest command"},
      {"inb", "expected 'inb PORT'"},
      {"endianness big", "expected 'endianness'"},
      {"inb 0x10000", "port '0x10000' is over the limit"},
      {"readb 09", "'09' is not a 64-bit number"},
      {"readb 0x", "'0x' is not a 64-bit number"},
      {"readb 0x10000000000000000", "is not a 64-bit number"},
      {"read 0 0", "at least 1"},
      {"read 0 0x1000001", "over the limit"},
      {"write 0 2 abcd", "not 0x and hex digits"},
      {"write 0 2 0x", "not 0x and hex digits"},
      {"write 0 2 0xabg", "not 0x and hex digits"},
      {"b64write 0 2 AQ=", "not base64"},
      {"clock_set 0x7fffffffffffffff", "over the limit"},
      {"set_irq_in a b 0 0x100000000", "not a 32-bit number"},
      {"set_irq_in $(id) b 0 0", "not a name"},
      {"module_load ../ x", "not a name"},
      {"csr get_csr 0 0x300 0", "another architecture"},
  };
  for (const auto& [line, message] : kCases) {
    EXPECT_THAT([text = line] { parse_command(text); }, refuses_with(message))
        << line;
  }
}

TEST(QtestCommand, ADamagedLineIsRefusedOrHasASpelling) {
  Random random(1);
  const Commands commands = every_command();
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    Command command;
    try {
      command =
          parse_command(mangled(format_command(random.pick(commands)), random));
    } catch (const UserError&) {
      continue;
    }
    ++accepted;
    ASSERT_EQ(parse_command(format_command(command)), command);
  }
  EXPECT_GT(accepted, 100);
}

class LoggingMachine final : public Machine {
 public:
  std::vector<std::string> log;
  std::optional<std::int64_t> timer;

  void read(GuestAddress address, std::span<std::uint8_t> into) override {
    std::fill(into.begin(), into.end(), 7);
    log.push_back(fmt::format("read {:x} {}", value_of(address), into.size()));
  }
  void write(GuestAddress address, ByteView data) override {
    log.push_back(
        fmt::format("write {:x} {}", value_of(address), to_hex(data)));
  }
  std::uint32_t port_in(std::uint16_t port, unsigned size) override {
    log.push_back(fmt::format("in {:x} {}", port, size));
    return 9;
  }
  void port_out(std::uint16_t port, unsigned size,
                std::uint32_t value) override {
    log.push_back(fmt::format("out {:x} {} {:x}", port, size, value));
  }
  void advance_clock(std::int64_t nanoseconds) override {
    now_ += nanoseconds;
    log.push_back(fmt::format("at {}", now_));
  }
  void settle() override { log.emplace_back("settle"); }
  std::int64_t clock() override { return now_; }
  std::optional<std::int64_t> next_timer() override { return timer; }
  void set_irq(const SetIrq& irq) override { log.push_back("irq " + irq.path); }

 private:
  std::int64_t now_ = 0;
};

void play_lines(std::string_view text, auto& bus) {
  for (const std::string_view line : split_lines(text)) {
    play(parse_command(line), bus);
  }
}

TEST(QtestPlay, MakesOneAccessForEachCommand) {
  LoggingMachine machine;
  play_lines(
      "outw 0x70 5\ninl 0x71\nread 0x10 3\nwritel 0x20 0x102\n"
      "write 0x30 3 0xaa\nmemset 0x40 2 0xcc\nendianness\nset_irq_in p n 0 1",
      machine);
  EXPECT_THAT(machine.log, ElementsAre("out 70 2 5", "in 71 4", "read 10 3",
                                       "write 20 02010000", "write 30 aa0000",
                                       "write 40 cccc", "irq p"));
}

TEST(QtestPlay, MovesTheClockOnlyForward) {
  LoggingMachine machine;
  play_lines("clock_step\nclock_step 10\nclock_set 50\nclock_set 20", machine);
  machine.timer = 7;
  play_lines("clock_step", machine);
  EXPECT_THAT(machine.log, ElementsAre("at 10", "at 50", "at 57"));
}

TEST(QtestPlay, APlainBusGetsOnlyWhatItCanDo) {
  LoggingMachine machine;
  machine.timer = 7;
  play_lines("clock_step\nclock_set 50\nset_irq_in p n 0 1\nclock_step 3",
             static_cast<Bus&>(machine));
  EXPECT_THAT(machine.log, ElementsAre("at 3"));
}

TEST(QtestRecorder, ForwardsEverythingAndKeepsWhatMatters) {
  LoggingMachine machine;
  Recorder recorder(machine, 0x200000);
  recorder.store<std::uint16_t>(GuestAddress{0x1000}, 1);
  EXPECT_EQ(recorder.load<std::uint8_t>(GuestAddress{0x1000}), 7);
  recorder.store<std::uint32_t>(GuestAddress{0x1002}, 2);
  recorder.store<std::uint32_t>(GuestAddress{0x200000}, 3);
  recorder.store<std::uint32_t>(GuestAddress{0x200004}, 4);
  recorder.load<std::uint64_t>(GuestAddress{0xa0000});
  EXPECT_EQ(recorder.port_in(0x60, 1), 9U);
  recorder.port_out(0x60, 1, 0x1ff);
  recorder.settle();
  recorder.advance_clock(5);
  EXPECT_EQ(machine.log.size(), 10U);
  EXPECT_EQ(
      format_commands(recorder.commands()),
      "write 0x1000 0x6 0x010002\nwritel 0x200000 0x3\nwritel 0x200004 0x4\n"
      "readq 0xa0000\ninb 0x60\noutb 0x60 0xff\nclock_step 5\n");
}

TEST(QtestFormat, StoresEveryCommand) {
  EXPECT_EQ(decode(encode(every_command())), every_command());
}

TEST(QtestFormat, VersionOneKeepsItsLayout) {
  EXPECT_EQ(to_hex(Format().read(as_bytes(
                "outw 0xcfc 7\nwrite 0x80 0x1000000 0xab\nclock_step"))),
            "02525101"
            "01fc0c010700"
            "0380018080800801ab"
            "06");
}

TEST(QtestFormat, AnyBytesDecodeWithinTheLimitsAndSurviveAsText) {
  Random random(2);
  const Format format;
  for (int round = 0; round < 200; ++round) {
    const Bytes input = bytes_up_to(random, 300);
    const Commands commands = decode(input);
    ASSERT_EQ(decode(encode(commands)), commands);
    ASSERT_EQ(decode(format.read(as_bytes(format.to_text(input)))), commands);
  }
  std::uint64_t total = 0;
  for (const Command& command :
       decode(encode(Commands(9, Fill{{}, kMaxAccessSize})))) {
    total += access_size(command);
  }
  EXPECT_EQ(total, kMaxTotalSize);
  EXPECT_EQ(decode(Bytes(kMaxInputSize)).size(), kMaxCommands);
}

TEST(QtestFormat, ReadsAReportWhateverItsOptions) {
  const Bytes input =
      Format().read(as_bytes("cat << EOF | qemu-system-i386 $ARGS -qtest "
                             "stdio\r\ninb 0x60\r\nEOF\r\n"));
  EXPECT_EQ(Format().to_text(input), "inb 0x60\n");
  EXPECT_EQ(Format().read(input), input);
  EXPECT_EQ(Format().read(as_bytes("# nothing\n")), Format().empty_input());
}

TEST(QtestFormat, RefusesOtherFiles) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"\x02RQ\x02", "format version 2"},
      {"\x02RV\x01", "for a virtio target"},
      {"\x1f\x8b\x08", "gzip"},
      {"inb 0x60\n\a\n", "control characters"},
      {" \n", "the file is empty"},
      {"Dear maintainers", "found no qtest commands"},
  };
  for (const auto& [file, message] : kCases) {
    EXPECT_THAT([text = file] { return Format().read(as_bytes(text)); },
                refuses_with(message));
  }
}

TEST(QtestFormat, MutantsDifferAndStayWellFormed) {
  Random random(3);
  const Format format;
  const Bytes seed = encode(every_command());
  Bytes input;
  int changed = 0;
  for (int round = 0; round < 1000; ++round) {
    if (round % 20 == 0) {
      input = round % 40 == 0 ? seed : format.empty_input();
    }
    const Bytes mutant = format.mutator({})->mutate(
        {input, random.one_in(2) ? seed : Bytes{}, random});
    ASSERT_EQ(encode(decode(mutant)), mutant);
    changed += mutant != input;
    input = mutant;
  }
  EXPECT_GT(changed, 900);
}

/// Takes each simplification that `still_fails`, until none is left.
std::string minimized(std::string_view text, Effort effort, auto still_fails) {
  const Format format;
  Bytes input = format.read(as_bytes(text));
  for (std::size_t index = 0;
       auto candidate = format.simpler(input, index++, effort);) {
    if (still_fails(decode(*candidate))) {
      input = *candidate;
      index = 0;
    }
  }
  return format.to_text(input);
}

TEST(QtestFormat, MinimisingMergesAndTrimsWhereTrimmingOnlyDrops) {
  const auto sets_both_bytes = [](const Commands& commands) {
    Bytes ram(0x200);
    for (const Command& command : commands) {
      if (const auto* write = std::get_if<Write>(&command)) {
        std::copy_n(write->padded().begin(), write->size,
                    &ram[value_of(write->address)]);
      }
    }
    return ram[0x102] == 3 && ram[0x110] == 9;
  };
  constexpr std::string_view kText =
      "inb 0x60\nwrite 0x100 0x40 0x01020304\nclock_step\nwritew 0x110 0x809\n";
  EXPECT_EQ(minimized(kText, Effort::kTrim, sets_both_bytes),
            "write 0x100 0x40 0x01020304\nwritew 0x110 0x809\n");
  EXPECT_EQ(minimized(kText, Effort::kMinimize, sets_both_bytes),
            "write 0x102 0xf 0x030000000000000000000000000009\n");
}

TEST(QtestFormat, SimplifyingComesToAnEnd) {
  const Commands commands = every_command();
  const std::string text =
      minimized(format_commands(commands), Effort::kMinimize,
                [&](const Commands& candidate) {
                  return candidate.size() == commands.size();
                });
  EXPECT_THAT(text, testing::HasSubstr("outl 0xcf8 0x0\n"));
  EXPECT_THAT(text,
              testing::HasSubstr("memset 0x2000 0x8 0x0\nclock_step 1\n"));
}

}  // namespace
}  // namespace ringside::proxy::qtest
