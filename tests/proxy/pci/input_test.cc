#include <gmock/gmock.h>

#include <map>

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
  // And over the one that lets an answer go round used bytes.
  EXPECT_EQ(decode(*parse_hex_bytes("025250010ae803000000010040cc")),
            parse_script("ringside pci 1\nwait 1000\ndma cc"));
}

TEST(PciInput, VersionTwoKeepsItsBytes) {
  const std::string text =
      "ringside pci 2\nread bar1 0x2 2 times 256\nreceive aabb\nlink up\n"
      "host unplug 3\n  dma around cc\n";
  EXPECT_EQ(to_hex(stored(text)),
            "02525002"
            "150102000000ff0000"
            "1b0100aabb00"
            "1a0100"
            "1a0503010040cc");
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
      {"host dance", "line 2: expected one of pause, eject"},
      {"host key 256", "line 2: the number must be a number up to 0xff"},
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

TEST_F(Dma, AnAnswerCanGoAroundUsedBytes) {
  const Answer answers[] = {{true, {9}}, {true, {1, 2, 3}, true}};
  std::vector<Answerer::Read> reads;
  answerer_.begin_step(answers, &reads);
  use(0, 1, true);
  use(3, 2, true);
  use(0, 7);
  EXPECT_THAT(ram_, ElementsAre(0, 2, 3, 0, 0, 3, 1, 0));
  ASSERT_EQ(reads.size(), 1);
  ASSERT_EQ(reads[0].written.size(), 2);
  EXPECT_EQ(reads[0].written[1].address, 5);
  EXPECT_THAT(reads[0].written[1].bytes, ElementsAre(3, 1));
}

TEST_F(Dma, NoAnswerChangesAByteThatWasUsed) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<Answer> answers;
    for (std::uint8_t i = 1; i <= 6; ++i) {
      answers.push_back({true, {i}, random.one_in(2)});
    }
    answerer_.begin_step(answers, nullptr);
    std::map<std::size_t, std::uint8_t> used;
    for (int read = 0; read < 6; ++read) {
      const std::size_t start = random.below(ram_.size());
      const std::size_t size = 1 + random.below(ram_.size() - start);
      use(start, size, random.one_in(4));
      for (std::size_t at = start; at < start + size; ++at) {
        ASSERT_EQ(used.emplace(at, ram_[at]).first->second, ram_[at]);
      }
    }
  }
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
