#include <gmock/gmock.h>

#include <memory>

#include "proxy/pci/dma.h"
#include "proxy/pci/format.h"
#include "proxy/qtest/shell.h"
#include "proxy/text.h"
#include "tests/proxy/properties.h"

namespace ringside::proxy::pci {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kSample = R"(ringside pci 1
write bar0 0x14 4 0x460001
  dma 01020304 05
  dma-any ff
read 1:config 0x40 2
wait 1000
wait timer
memory 0x1000 aabb
)";

Bytes stored(const std::string& text) { return Format().read(as_bytes(text)); }

TEST(PciInput, VersionOneKeepsItsMeaning) {
  const Bytes old = *parse_hex_bytes(
      "02525001"
      "08001400000001004600020400010203040500"
      "80ff"
      "050e4000000000"
      "0ae80300000000"
      "0a000000000000"
      "0b001000000100aabb00");
  EXPECT_EQ(decode(Format().read(old)), parse_script(kSample));
  // It passed over the bit that now marks the other kinds of step.
  EXPECT_EQ(decode(*parse_hex_bytes("025250011ae80300000000")),
            parse_script("ringside pci 1\nwait 1000"));
}

TEST(PciInput, VersionTwoKeepsItsBytes) {
  const std::string text =
      "ringside pci 2\nread bar1 0x2 2 times 256\nreceive aabb\nlink up\n";
  EXPECT_EQ(to_hex(stored(text)),
            "02525002"
            "150102000000ff0000"
            "1b0100aabb00"
            "1a0100");
  EXPECT_EQ(Format().to_text(stored(text)), text);
}

TEST(PciInput, TextAsPeopleSaveItMeansTheSame) {
  EXPECT_EQ(stored("\xef\xbb\xbf# Mine\r\nringside pci 1\r\n\r\n"
                   "\tWRITE  BAR0 20 4 0X1F # CC\r\ndma AA bb"),
            stored("ringside pci 1\nwrite bar0 0x14 4 0x1f\n  dma aabb\n"));
}

TEST(PciInput, AnyBytesSurviveTheirText) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const Steps steps = decode(random_bytes(random, random.below(200)));
    ASSERT_EQ(decode(encode(steps)), steps);
    ASSERT_EQ(parse_script(format_script(steps)), steps);
  }
}

TEST(PciInput, MistakesAreNamedWithTheirLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"write bar6 0 4 0", "line 2: expected bar0 to bar5"},
      {"write bar0 0 3 0", "line 2: the size must be 1, 2, 4 or 8"},
      {"write bar0 0 1 256", "line 2: the value must be a number up to 0xff"},
      {"read bar0 0 4 5", "line 2: '5' is one word too many"},
      {"read bar0 0 4 times 0", "line 2: the count must be 1 or more"},
      {"link sideways", "line 2: expected up or down"},
      {"dma 00", "line 2: an answer comes after the step"},
      {"wait 1\ndma 0", "line 3: '0' is not pairs of hex digits"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(refusal_of([&] {
                  stored(std::string("ringside pci 1\n") + entry.first);
                }),
                HasSubstr(entry.second));
  }
  EXPECT_THAT(refusal_of([] { stored("ringside pci 3"); }),
              HasSubstr("format version 3"));
  EXPECT_THAT(refusal_of([] { stored("\x02RP\x03"); }), HasSubstr("version 3"));
  expect_clean_refusals(kSample, stored);
}

TEST(PciInput, SimplifyingComesToAnEnd) {
  Bytes input = stored(kSample);
  const Format format;
  // Takes every offer that keeps the first answer.
  for (std::size_t index = 0;
       const auto simpler = format.simpler(input, index, Effort::kMinimize);
       ++index) {
    if (format.to_text(*simpler).find("01020304") != std::string::npos) {
      input = *simpler;
      index = -1;
    }
  }
  EXPECT_EQ(format.to_text(input),
            "ringside pci 2\nwrite bar0 0x14 4 0x0\n  dma 01020304 00\n");
}

TEST(PciInput, AMutantKeepsTheStepsThatItIsToldTo) {
  const Format format;
  const Bytes input = stored(kSample);
  const Steps steps = decode(input);
  Random random(1);
  int changed = 0;
  for (int round = 0; round < 500; ++round) {
    const Steps mutant =
        decode(format.mutator({})->mutate({input, input, random, 0.6}));
    ASSERT_GE(mutant.size(), 3U);
    ASSERT_TRUE(std::equal(steps.begin(), steps.begin() + 3, mutant.begin()));
    changed += mutant != steps ? 1 : 0;
  }
  EXPECT_GT(changed, 400);
}

class Dma : public testing::Test {
 protected:
  void use(std::size_t address, std::size_t size, bool writes = false) {
    answerer_.on_dma(address, std::span(ram_).subspan(address, size), writes);
  }

  Answerer answerer_;
  Bytes ram_ = Bytes(8);
};

TEST_F(Dma, AReadTakesAnAnswerOfItsOwnLengthFirst) {
  const Answer answers[] = {{true, {7, 8}}, {false, {1}}, {false, {2, 3}}};
  answerer_.begin_step(answers, nullptr);
  use(0, 2);
  use(2, 3);
  use(5, 2);
  use(7, 1);
  EXPECT_THAT(ram_, ElementsAre(2, 3, 7, 8, 7, 0, 0, 1));
}

TEST_F(Dma, BytesThatTheStepHasUsedStayAsTheyAre) {
  const Answer answers[] = {{true, {1}}, {true, {2}}, {true, {3}}};
  answerer_.begin_step(answers, nullptr);
  use(2, 2, true);
  use(2, 2);
  use(0, 6);
  use(4, 2);
  use(6, 1);
  EXPECT_THAT(ram_, ElementsAre(1, 1, 0, 0, 0, 0, 2, 0));
}

/// Whether the guide makes `wanted` of `input`, given one logged comparison.
bool guided_to(const Bytes& input, compare::Log::Operands operands,
               const Bytes& wanted) {
  const auto log = std::make_unique<compare::Log>();
  compare::InputToState guide(log.get());
  Random random(1);
  EXPECT_EQ(guide.mutate(input, random), input);
  EXPECT_TRUE(log->wanted);
  log->add(1, 4, true, operands);
  bool found = false;
  for (int round = 0; round < 1000; ++round) {
    found |= guide.mutate(input, random) == wanted;
  }
  EXPECT_FALSE(log->wanted);
  return found;
}

TEST(CompareGuide, PutsTheOtherOperandWhereOneStands) {
  const compare::Log::Operands operands{0x0102, 0xbeef};
  EXPECT_TRUE(guided_to({9, 9, 9, 9, 9, 2, 1, 9}, operands,
                        {9, 9, 9, 9, 9, 0xef, 0xbe, 9}));
  EXPECT_TRUE(guided_to({9, 9, 9, 9, 0, 0, 1, 2}, operands,
                        {9, 9, 9, 9, 0, 0, 0xbe, 0xef}));
  EXPECT_TRUE(guided_to({9, 9, 9, 9, 0x2f, 0x10, 0, 0}, operands,
                        {9, 9, 9, 9, 0xff, 0xee, 0x0b, 0}));
  EXPECT_FALSE(guided_to({2, 1, 9, 9, 9, 9, 9, 9}, operands,
                         {0xef, 0xbe, 9, 9, 9, 9, 9, 9}));
}

TEST(QemuArguments, AreSplitAsAShellWould) {
  EXPECT_THAT(qtest::split_arguments(
                  "qemu-system-x86_64 -device 'nvme,serial=a b' \\\r\n  -m 4M"),
              ElementsAre("-device", "nvme,serial=a b", "-m", "4M"));
  for (const char* text : {"-m 4M; reboot", "-device 'e1000", "-m $(id)"}) {
    EXPECT_NE(refusal_of([&] { qtest::split_arguments(text); }), "") << text;
  }
}

}  // namespace
}  // namespace ringside::proxy::pci
