#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/kinds/firmware/engine/model.h"
#include "harness/kinds/firmware/engine/peripherals.h"
#include "proxy/error.h"
#include "proxy/firmware/format.h"
#include "proxy/firmware/message_mutation.h"
#include "proxy/firmware/messages.h"
#include "proxy/firmware/script.h"
#include "proxy/firmware/values.h"

namespace ringside::proxy::firmware {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Bytes random_stream(Random& random, std::size_t most) {
  Bytes bytes(1 + random.below(most));
  const bool text = random.one_in(2);
  for (std::uint8_t& byte : bytes) {
    byte =
        text && !random.one_in(8) ? 0x20 + random.below(0x5f) : random.next();
  }
  return bytes;
}

Streams random_streams(Random& random) {
  Streams streams{random.one_in(2) ? random.next() : 0};
  for (std::uint64_t n = random.below(5); n > 0; --n) {
    streams.at(random.one_in(4) ? Stream::kAny + random.below(2)
                                : random.next()) = random_stream(random, 100);
  }
  if (random.one_in(2)) {
    streams.plain = false;
    streams.from_reset = random.one_in(2);
    streams.faithful = random.one_in(2);
    streams.checks = static_cast<Checks>(random.below(5));
    streams.stop_after = random.below(3);
    streams.at(Stream::kSchedule) = random_stream(random, 20);
    for (std::uint64_t n = random.below(3); n > 0; --n) {
      append_message(streams.at(Stream::kMessages),
                     random.one_in(8) ? Bytes() : random_stream(random, 80));
    }
    for (std::uint64_t n = random.below(4); n > 0; --n) {
      Stream& stream = streams.stream(random.next(), random.below(12));
      stream.bytes = random.one_in(2) ? random_stream(random, 40) : Bytes();
      stream.width = random.below(5);
      stream.then = static_cast<Stream::Then>(random.below(3));
      stream.value = stream.then != Stream::Then::kEnd ? random.next() : 0;
    }
  }
  return streams;
}

TEST(FirmwareInput, OfAModelIsStoredAsItAlwaysHasBeen) {
  const Bytes stored = {2, 'R', 'F', 1, 7,    0, 0, 0, 0, 0,   0,
                        0, 4,   0,   0, 0x40, 2, 0, 0, 0, 'h', 'i'};
  const Streams streams{7, {{0x4000'0004, {'h', 'i'}}}};
  EXPECT_EQ(encode_for_model(streams), stored);
  EXPECT_EQ(decode(Format().read(stored)), streams);
  EXPECT_EQ(encode(streams)[kMagic.size()], kVersion);
}

TEST(FirmwareInput, OfBareBytesIsReadAsTheFirstReleaseShowedIt) {
  const std::string_view shown = "ringside firmware 1\nany \"hi\"\n";
  EXPECT_EQ(decode(Format().read(as_bytes(shown))), decode(as_bytes("hi")));
  EXPECT_EQ(as_text(SerialFormat().read(as_bytes(shown))), "hi");
}

TEST(FirmwareInput, SurvivesBothFormsAndWindowsLineEnds) {
  Random random(1);
  for (int round = 0; round < 500; ++round) {
    const Streams streams = random_streams(random);
    ASSERT_EQ(decode(encode(streams)), streams);
    std::string saved = "\xef\xbb\xbf";
    for (const char c : format_script(streams)) {
      saved += c == '\n' ? std::string(" \r\n\r\n") : std::string(1, c);
    }
    ASSERT_EQ(decode(Format().read(as_bytes(saved))), streams) << saved;
  }
}

TEST(FirmwareInput, DamageGivesAnInputOrAUserError) {
  Random random(2);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    const Streams streams = random_streams(random);
    Bytes file = round % 2 == 0 ? encode(streams)
                                : to_bytes(as_bytes(format_script(streams)));
    mutate_bytes(file, 1, {}, random);
    try {
      const Bytes canonical = encode(decode(Format().read(file)));
      ASSERT_EQ(encode(decode(canonical)), canonical);
    } catch (const UserError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(FirmwareMessages, StayWholeAndWithinTheirLimitUnderMutation) {
  Random random(3);
  Bytes stream = join_messages({frame_around(Bytes(20, 4), random), Bytes()});
  for (int round = 0; round < 2000; ++round) {
    const Bytes donor = stream;
    mutate_messages(stream, random.below(stream.size()), donor, {}, random);
    std::vector<Bytes> messages = split_messages(stream);
    ASSERT_EQ(join_messages(messages), stream);
    messages.resize(2);
    stream = join_messages(messages);
  }
}

TEST(FirmwareMessages, GrowWithTheLengthsThatEncloseThem) {
  const Bytes nested = {0x71, 0, 5, 0x4c, 3, 0xa0, 0xa0, 0xa0};
  Random random(4);
  int grown = 0;
  for (int round = 0; round < 2000; ++round) {
    Bytes message = nested;
    mutate_message(message, {}, {}, random);
    grown += message.size() > 32 && message[2] == message.size() - 3 &&
                     message[4] == message.size() - 5
                 ? 1
                 : 0;
  }
  EXPECT_GT(grown, 10);
}

TEST(FirmwareMessages, GrowAtAFieldThoughTheirTypesLookLikeLengths) {
  const Bytes nested = {7, 0, 7, 6, 0, 4, 3, 2, 0xa0, 0xa0, 0xcc, 0xcc};
  Random random(6);
  int grown = 0;
  for (int round = 0; round < 200; ++round) {
    Streams input = input_of_messages({nested});
    lengthen_field(input.streams[1], kMessageHeader + 7, random);
    const Bytes message = messages_in(input).at(0);
    const auto added =
        static_cast<std::uint8_t>(message.size() - nested.size());
    const Bytes head = {7,
                        0,
                        std::uint8_t(7 + added),
                        6,
                        0,
                        std::uint8_t(4 + added),
                        3,
                        std::uint8_t(2 + added)};
    grown += added > 16 && std::equal(head.begin(), head.end(), message.begin())
                 ? 1
                 : 0;
  }
  EXPECT_GT(grown, 50);
}

TEST(FirmwareMessages, LoseASurplusWhenTheyAreGivenALength) {
  Bytes oversized = {0x71, 0x01, 0xf4};
  oversized.resize(700, 0xa0);
  const Bytes exact = {0x71, 0, 2, 0xa0, 0xa0};
  Random random(5);
  int found = 0;
  for (int round = 0; round < 100; ++round) {
    Bytes message = oversized;
    resize_message(message, 0x1f4, 2, random);
    found += message == exact ? 1 : 0;
  }
  EXPECT_GT(found, 5);
}

TEST(FirmwareInput, NamesTheLineOfAMistake) {
  for (const auto& [line, cause] :
       std::initializer_list<std::pair<std::string, std::string>>{
           {"uart 00", "register's address"},
           {"4@8 00", "no place in a plain input"},
           {"any 0", "hex digits"},
           {"any \"a", "closing quote"},
           {R"(any "\q")", "expected \\n"},
           {"any 00*999999999", "too much data"}}) {
    const std::string text = "ringside firmware 3\nplain\n" + line;
    EXPECT_THAT([&] { parse_script(text); },
                ThrowsMessage<UserError>(
                    testing::AllOf(HasSubstr("line 3"), HasSubstr(cause))));
  }
  EXPECT_THAT([] { std::ignore = Format().read(as_bytes("\x02RF\x09")); },
              ThrowsMessage<UserError>(HasSubstr("format version 9")));
}

using firmware_config::RegisterRule;
using ringside::firmware::Peripherals;

TEST(Peripherals, AnswerEachRegisterFromItsOwnStreamAndThenFromAny) {
  const firmware_config::Config config;
  Peripherals peripherals(config, nullptr);
  peripherals.set_input({0, {{4, {1, 2}}, {8, {3}}, {Stream::kAny, {9}}}});
  EXPECT_EQ(peripherals.read(8, 1), 3);
  EXPECT_EQ(peripherals.read(4, 2), 0x201);
  EXPECT_EQ(peripherals.read(4, 1), 9);
  EXPECT_EQ(peripherals.read(8, 1), std::nullopt);
  EXPECT_EQ(peripherals.dry(), 8);
}

TEST(Peripherals, AnswerEachSiteFromItsOwnStreamAndThenAsItSays) {
  const firmware_config::Config config;
  std::uint32_t pc = 0x10;
  Peripherals peripherals(config, [&] { return pc; });
  peripherals.set_input(parse_script(
      "ringside firmware 3\n4@0x10 width=1 then=9 07\n4@0x20 written=3\n"));
  EXPECT_EQ(peripherals.read(4, 4), 7);
  EXPECT_EQ(peripherals.read(4, 4), 9);
  pc = 0x20;
  EXPECT_EQ(peripherals.read(4, 4), 3);
  peripherals.write({4, 5});
  EXPECT_EQ(peripherals.read(4, 4), 5);
  pc = 0x30;
  EXPECT_EQ(peripherals.read(4, 4), std::nullopt);
}

TEST(Peripherals, GiveAMovedSiteTheRegistersNextUnreadStream) {
  const firmware_config::Config config;
  std::uint32_t pc = 0x50;
  Peripherals peripherals(config, [&] { return pc; });
  peripherals.feed.sites_moved = true;
  peripherals.set_input(
      parse_script("ringside firmware 3\n4@0x10 0102\n4@0x20 03\n"));
  EXPECT_EQ(peripherals.read(4, 1), 1);
  pc = 0x60;
  EXPECT_EQ(peripherals.read(4, 1), 3);
  pc = 0x50;
  EXPECT_EQ(peripherals.read(4, 1), 2);
}

TEST(Peripherals, AnswerNearbyLoadsFromAMemoryInTheOrderOfTheReads) {
  const firmware_config::Config config;
  std::uint32_t pc = 0x1000;
  Peripherals peripherals(config, [&] { return pc; });
  peripherals.set_input(
      parse_script("ringside firmware 3\n0x4004@0x1000 0700\n"
                   "0x4000@memory:0x1000 width=2 0100 0200 0300 0400\n"));
  EXPECT_EQ(peripherals.read(0x4008, 4), 1);
  EXPECT_EQ(peripherals.read(0x4004, 2), 7);
  pc = 0x1040;
  EXPECT_EQ(peripherals.read(0x4000, 4), 2);
  const auto answers = [&](std::uint32_t address, std::uint32_t instruction) {
    Peripherals other(config, [&] { return instruction; });
    other.set_input(peripherals.feed.input());
    return other.read(address, 4).has_value();
  };
  EXPECT_TRUE(answers(0x47fc, 0xf80));
  EXPECT_FALSE(answers(0x4800, 0x1000));
  EXPECT_FALSE(answers(0x3ffc, 0x1000));
  EXPECT_FALSE(answers(0x4000, 0x1200));
  EXPECT_THROW(parse_script("ringside firmware 3\n0x4000@memory:x 00\n"),
               UserError);
}

TEST(Peripherals, FollowRulesAndTrustWhatIsNotUntrusted) {
  const firmware_config::Config config{
      .registers = {{0, {}, RegisterRule::Kind::kBits, {0x0f00'0001}},
                    {0, 0x100, RegisterRule::Kind::kFixed, {7}},
                    {4, {}, RegisterRule::Kind::kOneOf, {10, 20, 30}}},
      .untrusted = {{0, 8}},
      .reset_values = {{16, 5}}};
  std::uint32_t pc = 0x100;
  Peripherals peripherals(config, [&] { return pc; });
  peripherals.set_input({0, {{0, {0b10111}}, {4, {4}}}});
  EXPECT_EQ(peripherals.read(0, 4), 7);
  pc = 0x200;
  EXPECT_EQ(peripherals.read(0, 4), 0x0b00'0001);
  EXPECT_EQ(peripherals.read(4, 4), 20);
  EXPECT_EQ(peripherals.read(16, 4), 5);
  peripherals.write({16, 6});
  EXPECT_EQ(peripherals.read(16, 4), 6);
}

TEST(FirmwareModel, ReadsBackAndRefusesDamage) {
  using namespace ringside::firmware;
  Random random(4);
  const std::string text =
      format_model({9,
                    {.board = "microbit"},
                    random_streams(random),
                    random_streams(random),
                    {{Lesson::Kind::kOptions, 1, {{2, 3}}}},
                    {"a note"}});
  EXPECT_EQ(format_model(parse_model(text)), text);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    Bytes damaged = to_bytes(as_bytes(text));
    mutate_bytes(damaged, 1, {}, random);
    try {
      parse_model(std::string(as_text(damaged)));
    } catch (const UserError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 250);
}

}  // namespace
}  // namespace ringside::proxy::firmware
