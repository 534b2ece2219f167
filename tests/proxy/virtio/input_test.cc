#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "harness/support/files.h"
#include "proxy/hex_dump.h"
#include "proxy/text.h"
#include "proxy/virtio/binary.h"
#include "proxy/virtio/format.h"
#include "proxy/virtio/layout.h"
#include "proxy/virtio/script.h"
#include "proxy/virtio/wire.h"
#include "tests/proxy/properties.h"

namespace ringside::proxy::virtio {
namespace {

using Names = std::set<std::string_view>;

const Device& block() { return *find_device("virtio-blk"); }

std::string script(std::string_view steps) {
  return "ringside virtio 1\n" + std::string(steps);
}

Bytes stored(std::string_view hex) {
  std::string digits = "02525601" + std::string(hex);
  std::erase(digits, ' ');
  return parse_hex_bytes(digits).value();
}

Bytes read(std::string_view file) {
  return Format(block()).read(as_bytes(file));
}

std::string refusal(std::string_view file) {
  return refusal_of([&] { read(file); });
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) {
    all += text;
  }
  return all;
}

/// Rich in the high bytes that bring out optional fields and wide numbers.
Bytes unusual_bytes(Random& random) {
  Bytes bytes = random_bytes(random, random.below(300));
  for (std::uint8_t& byte : bytes) {
    byte |= random.one_in(4) ? 0xf0 : 0;
  }
  return bytes;
}

void add_address_faults(const Address& at, std::uint32_t length, Names& found) {
  using enum Address::Base;
  if (at.base == kOutside) {
    found.insert("outside RAM");
  } else if (at.base == kEnd && at.offset > 0 && at.offset < length) {
    found.insert("across the end of RAM");
  } else if (at.base >= kDescriptors && at.base <= kUsed) {
    found.insert("on a ring");
  } else if (at.base >= kCommon) {
    found.insert("in a BAR");
  }
}

Names malformations_of(const Chain& chain) {
  Names found;
  const auto note = [&](bool holds, std::string_view name) {
    if (holds) {
      found.insert(name);
    }
  };
  const std::uint16_t size = block().queue_size;
  note(chain.head >= size, "head out of range");
  note(chain.jump > size, "jumping index");
  note(chain.indirect && chain.table_length == 0U, "empty table");
  for (std::size_t i = 0; i < chain.buffers.size(); ++i) {
    const Buffer& buffer = chain.buffers[i];
    note(buffer.next && *buffer.next <= i, "loop");
    note(buffer.next >= size, "next out of range");
    note(buffer.length == 0, "zero length");
    note(buffer.length > layout::kRamSize, "huge length");
    note(i > 0 && chain.buffers[i - 1].writable && !buffer.writable,
         "wrong order");
    note(chain.indirect == 0 && (buffer.flip.value_or(0) & kIndirect) != 0,
         "nested table");
    if (buffer.at) {
      add_address_faults(*buffer.at, buffer.length, found);
    }
  }
  return found;
}

struct Golden {
  std::string_view text;
  std::string_view hex;
};

// Saved inputs rely on these. A change here needs a new format version.
constexpr Golden kVersion1[] = {
    {"chain queue=1 hold indirect=1 table-at=buffers+16 table-length=48 "
     "table-flip=2 head=3 jump=4 repeat=2\n"
     "  readable length=16 data=0102\n"
     "  writable length=512 at=0x30 flip=4 next=0\n"
     "  writable length=100\n",
     "00 01 ff ff01 ff0610 ff30 ff02 ff03 ff04 ff02 01 00"
     "00 0f 00 00 00 020102"
     "00 40 ff0030 ff04 ff00 00"
     "00 f064000000 00 00 00 00"},
    {"kick queue=1\n", "01 01"},
    {"offer queue=0 head=300\n", "02 00 f02c01"},
    {"memory queue=1 at=end-8 data=aabb\n", "03 01 0108 02aabb"},
    {"negotiate ring=packed flip=0x20000000 queue-size=8\n",
     "04 01 ff0000002000000000 ff08"},
    {"queue queue=1 reset size=256 descriptors=buffers+256 used=outside\n",
     "05 01 ff fff00001 ff06f00001000000000000 00 ff0200"},
    {"status value=128\n", "06 f080"},
    {"read space=config offset=32 size=1\n", "07 01 20 00"},
    {"write space=pci offset=4 size=2 value=7\n", "08 06 04 01 07"},
    {"clock ns=1000\n", "09 e8030000"},
};
static_assert(std::size(kVersion1) == kKindsInVersion1);

TEST(StoredInput, KeepsTheBytesOfVersion1) {
  for (const auto& [text, hex] : kVersion1) {
    EXPECT_EQ(to_hex(read(script(text))), to_hex(stored(hex))) << text;
    EXPECT_EQ(Format(block()).to_text(stored(hex)), script(text));
  }
}

// AFL++ saves bytes that the encoder would never write, and they count too.
TEST(StoredInput, KeepsWhatArbitraryBytesMeanInVersion1) {
  const Device without_labels;
  Random random(1);
  std::uint64_t digest = 0;
  for (int round = 0; round < 500; ++round) {
    const std::string text =
        format_script(decode(unusual_bytes(random)), without_labels);
    for (const std::uint8_t byte : as_bytes(text)) {
      digest = digest * 1'000'003 + byte;
    }
  }
  EXPECT_EQ(digest, 5781929214008799475U);
}

TEST(StoredInput, DecodesAnyBytesToStepsThatSurviveBothForms) {
  Random random(2);
  for (int round = 0; round < 1000; ++round) {
    const Steps steps = decode(unusual_bytes(random));
    const std::string text = format_script(steps, block());
    ASSERT_TRUE(decode(encode(steps)) == steps) << text;
    ASSERT_TRUE(decode(read(text)) == steps) << text;
  }
}

TEST(StoredInput, CountsMissingBytesAsZero) {
  EXPECT_TRUE(decode(stored("09 e8")) == Steps{Clock{0xe8}});
  EXPECT_TRUE(decode({}).empty());
}

TEST(StoredInput, StopsAtTheMostSteps) {
  EXPECT_EQ(decode(Bytes(4096, 1)).size(), kMaxSteps);
}

TEST(StoredInput, MakesMostlyWellFormedChainsOfRandomBytes) {
  Random random(3);
  std::size_t steps = 0;
  std::size_t chains = 0;
  std::size_t well_formed = 0;
  for (int round = 0; round < 500; ++round) {
    for (const Step& step : decode(random_bytes(random, 256))) {
      const auto* chain = std::get_if<Chain>(&step);
      ++steps;
      chains += chain != nullptr;
      well_formed += chain != nullptr && malformations_of(*chain).empty();
    }
  }
  EXPECT_GT(chains, steps * 2 / 3);
  EXPECT_GT(well_formed, chains * 3 / 5);
}

TEST(Script, IgnoresCommentsCaseFencesAndLineEndings) {
  EXPECT_EQ(read("```\r\n# Why.\r\nRingside Virtio 1\r\n\r\n"
                 "\tKICK Queue=0X1 # Go.\r\n```\r\n"),
            stored("01 01"));
}

TEST(Script, AppendsTypedFieldsAndHexInOrder) {
  EXPECT_EQ(read(script("memory a:u16=0x102 data=ff b:u8=3 data=04")),
            read(script("memory data=0201ff0304")));
}

TEST(Script, LabelsTheFieldsOfAKnownRequest) {
  const Bytes input = read(script(
      "chain\nreadable length=16 data=04000000000000000900000000000000"));
  EXPECT_EQ(Format(block()).to_text(input),
            script("chain queue=0  # flush\n"
                   "  readable length=16 type:u32=4 priority:u32=0 "
                   "sector:u64=9\n"));
}

TEST(Script, NamesTheLineAndTheCauseOfAMistake) {
  const std::pair<std::string, std::string_view> mistakes[] = {
      {"jump", "line 2: unknown step 'jump'"},
      {"\nkick q=1", "line 3: 'q=1': expected one of queue"},
      {"kick queue=256",
       "line 2: 'queue=256': expected a number from 0 to 255"},
      {"kick queue=0 queue=1", "line 2: 'queue=1': given twice"},
      {"queue reset=1", "line 2: 'reset=1': it takes no value"},
      {"read size=3", "line 2: 'size=3': expected one of 1, 2, 4"},
      {"memory data=abc", "line 2: 'data=abc': expected pairs of hex digits"},
      {"memory a:u8=256", "line 2: 'a:u8=256': expected a number from 0 to"},
      {"memory at=end+1", "line 2: 'at=end+1': offsets go back from 'end'"},
      {"kick\nreadable", "line 3: a buffer must follow a 'chain' line"},
      {"chain\nkick", "line 2: the chain has no buffers"},
      {"kick\nchain", "line 3: the chain has no buffers"},
      {repeated("kick\n", 257), "line 258: too many steps: the limit is 256"},
      {"chain\n" + repeated("readable\n", 256), "line 258: too many buffers"},
  };
  for (const auto& [text, start] : mistakes) {
    EXPECT_EQ(refusal(script(text)).substr(0, start.size()), start);
  }
}

TEST(Script, NeedsItsHeader) {
  EXPECT_EQ(refusal("kick queue=0\n"),
            "line 1: expected the header 'ringside virtio 1'");
  EXPECT_EQ(refusal("chain\n  readable length=16\n  writable length=1\n"),
            "line 1: expected the header 'ringside virtio 1'");
  EXPECT_EQ(refusal("ringside virtio\nkick\n"),
            "line 1: expected the header 'ringside virtio 1'");
}

TEST(Script, IsRefusedCleanlyWhenDamaged) {
  std::string text = script("");
  for (const Golden& step : kVersion1) {
    text += step.text;
  }
  expect_clean_refusals(text, parse_script);
}

TEST(VirtioFile, IsADumpWhetherBinaryOrHex) {
  const SplitDescriptor descriptor{0x40, 16, kNext | kWrite, 1};
  const Bytes table = to_bytes(bytes_of(descriptor));
  const Bytes expected =
      read(script("memory at=descriptors data=" + to_hex(table) + "\noffer"));
  EXPECT_EQ(read(as_text(table)), expected);
  EXPECT_EQ(read("$ hexdump -C crash\n" + format_hex_dump(table)), expected);
}

TEST(VirtioFile, IsStepsWhenNothingElseFitsUnlessADumpIsForced) {
  const Bytes file(32, 0x11);
  EXPECT_EQ(read(as_text(file)), file);
  EXPECT_EQ(Format(block()).read_dump(file), encode(dump_steps(file)));
}

TEST(VirtioFile, IsStoredStepsAfterTheMagicWhateverFollows) {
  const Bytes file = stored(repeated("00", 20));
  EXPECT_EQ(read(as_text(file)), file);
}

TEST(VirtioFile, HasNoStepsWhenEmpty) { EXPECT_TRUE(decode(read("")).empty()); }

TEST(VirtioFile, IsRefusedWhenAControlCharacterSpoilsItsText) {
  EXPECT_EQ(refusal(script("kick") + '\0'),
            "line 2: a control character in 'kick\\x00'");
  EXPECT_EQ(refusal("00000000  01 02\n\a\n"),
            "line 2: a control character in '\\x07'");
}

TEST(VirtioFile, IsRefusedInAnotherVersion) {
  EXPECT_EQ(refusal("\x02RV\x04"),
            "byte 3: format version 4; this release reads versions 1 to 3");
  EXPECT_EQ(refusal("ringside virtio 4\n"),
            "line 1: format version 4; this release reads versions 1 to 3");
}

TEST(VirtioFile, IsToldApartFromQtestCommands) {
  EXPECT_TRUE(refusal("outl 0xcf8 0x80002010\noutl 0xcfc 0xc000\n")
                  .starts_with("these are qtest commands"));
}

TEST(VirtioFile, IsRefusedOneBytePastItsLimit) {
  std::string dump(kMaxDataSize, '\0');
  EXPECT_EQ(refusal(dump), "");
  EXPECT_EQ(refusal(dump + '\0'),
            "too large: the limit for a descriptor dump is 65536 bytes");
  std::string input(as_text(stored("")));
  input.resize(kMaxInputSize);
  EXPECT_EQ(refusal(input), "");
  EXPECT_EQ(refusal(input + '\0'),
            "too large: the limit for an input in binary is 262144 bytes");
}

TEST(VirtioFile, IsRefusedWhenItsTextStoresTooMuch) {
  const std::string full = "memory data=" + std::string(2 * kMaxDataSize, '0');
  EXPECT_EQ(refusal(script(full)), "");
  EXPECT_TRUE(refusal(script(full + "00")).ends_with("is 65536 bytes"));
  EXPECT_TRUE(
      refusal(script(repeated(full + '\n', 4))).ends_with("is 262144 bytes"));
}

TEST(VirtioMutator, WritesValidInputsWhateverItIsGiven) {
  const Format format(block());
  Random random(4);
  for (int round = 0; round < 2000; ++round) {
    const Bytes input = unusual_bytes(random);
    const Bytes other = unusual_bytes(random);
    const Bytes result = format.mutator({})->mutate({input, other, random});
    ASSERT_EQ(encode(decode(result)), result);
    ASSERT_EQ(format.read(result), result);
  }
}

TEST(VirtioMutator, RepeatsItselfGivenTheSameSeed) {
  const Format format(block());
  const auto grow = [&](std::uint64_t seed) {
    Random random(seed);
    Bytes input = format.empty_input();
    for (int round = 0; round < 50; ++round) {
      input = format.mutator({})->mutate({input, input, random});
    }
    return input;
  };
  EXPECT_EQ(grow(1), grow(1));
  EXPECT_NE(grow(1), grow(2));
}

TEST(VirtioMutator, ReachesEveryStepRequestAndMalformationFromNothing) {
  const Format format(block());
  Random random(5);
  Names reached;
  for (int lineage = 0; lineage < 1500; ++lineage) {
    Bytes input = format.empty_input();
    for (int generation = 0; generation < 12; ++generation) {
      input = format.mutator({})->mutate({input, {}, random});
    }
    for (const Step& step : decode(input)) {
      reached.insert(name_of(step));
      if (const auto* chain = std::get_if<Chain>(&step)) {
        reached.merge(malformations_of(*chain));
        const Request* request = block().request_of(*chain);
        reached.insert({request != nullptr ? request->name.c_str() : "unknown",
                        chain->hold ? "held" : "kicked",
                        chain->indirect ? "indirect" : "direct",
                        chain->queue % 2 == 0 ? "queue 0" : "queue 1"});
      } else if (const auto* negotiate = std::get_if<Negotiate>(&step)) {
        reached.insert(
            Negotiate::kRingNames[static_cast<int>(negotiate->ring)]);
      } else if (const auto* write = std::get_if<Write>(&step)) {
        reached.insert(kSpaceNames[static_cast<int>(write->space)]);
      }
    }
  }
  Names wanted = {"held", "indirect", "queue 1", "packed", "unknown"};
  wanted.insert({"loop", "head out of range", "next out of range"});
  wanted.insert({"zero length", "huge length", "wrong order", "jumping index"});
  wanted.insert({"empty table", "nested table", "outside RAM"});
  wanted.insert({"across the end of RAM", "on a ring", "in a BAR"});
  wanted.insert(kSpaceNames.begin(), kSpaceNames.end());
  for (std::size_t kind = 0; kind < std::variant_size_v<Step>; ++kind) {
    wanted.insert(name_of(make_step(kind)));
  }
  for (const Request& request : block().requests) {
    wanted.insert(request.name);
  }
  for (const std::string_view name : wanted) {
    EXPECT_TRUE(reached.contains(name)) << name;
  }
}

TEST(VirtioMutator, SplicesStepsFromTheOtherInput) {
  const Step mark = Clock{123'456'789};
  const Bytes input = stored("01 00");
  Random random(6);
  std::size_t spliced = 0;
  for (int round = 0; round < 200; ++round) {
    const Steps steps = decode(
        Format(block()).mutator({})->mutate({input, encode({mark}), random}));
    spliced += std::count(steps.begin(), steps.end(), mark);
  }
  EXPECT_GT(spliced, 0U);
}

/// Takes every simplification that `keeps` accepts, until there is none.
Bytes simplest(Bytes input, Effort effort, auto keeps) {
  constexpr int kEndless = 100'000;
  std::size_t index = 0;
  for (int tries = 0; tries < kEndless; ++tries) {
    const auto simpler = Format(block()).simpler(input, index++, effort);
    if (!simpler) {
      return input;
    }
    if (keeps(decode(*simpler))) {
      input = *simpler;
      index = 0;
    }
  }
  ADD_FAILURE() << "no end to simplifying " << to_hex(input);
  return input;
}

TEST(VirtioSimplifier, ComesToAnEndWhenNoStepMayGo) {
  Random random(7);
  for (int round = 0; round < 40; ++round) {
    const Bytes input = encode(decode(random_bytes(random, 80)));
    const std::size_t count = decode(input).size();
    for (const Effort effort : {Effort::kTrim, Effort::kMinimize}) {
      const Bytes result = simplest(input, effort, [&](const Steps& steps) {
        return steps.size() == count;
      });
      ASSERT_EQ(decode(result).size(), count);
    }
  }
}

TEST(VirtioSimplifier, LeavesOnlyWhatMatters) {
  const Bytes input = read(script(
      "kick\nchain queue=1 hold indirect=1 table-length=0 jump=9\n"
      "readable length=16 data=0102\nwritable length=512 at=end-4\nclock"));
  const auto has_empty_table = [](const Steps& steps) {
    return std::any_of(steps.begin(), steps.end(), [](const Step& step) {
      const auto* chain = std::get_if<Chain>(&step);
      return chain != nullptr && chain->indirect && chain->table_length == 0U;
    });
  };
  EXPECT_EQ(simplest(input, Effort::kMinimize, has_empty_table),
            read(script("chain indirect=0 table-length=0\nreadable")));
  EXPECT_EQ(simplest(input, Effort::kTrim, has_empty_table),
            read(script("chain queue=1 indirect=1 table-length=0\n"
                        "readable length=16 data=0102\nwritable length=512")));
}

TEST(Corpus, HasAWellFormedChainForEveryRequest) {
  for (const Device& device : built_in_devices()) {
    std::set<const Request*> found;
    const auto folder = support::Path(RINGSIDE_SOURCE_DIR) / "corpus";
    for (const auto& file : support::files_in(folder / device.name)) {
      for (const Step& step :
           parse_script(support::read_text_file(file, kMaxInputFileSize))) {
        const auto* chain = std::get_if<Chain>(&step);
        if (chain != nullptr && malformations_of(*chain).empty()) {
          found.insert(device.request_of(*chain));
        }
      }
    }
    for (const Request& request : device.requests) {
      EXPECT_TRUE(found.contains(&request))
          << device.name << ": " << request.name;
    }
  }
}

}  // namespace
}  // namespace ringside::proxy::virtio
