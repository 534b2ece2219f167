#include "harness/kinds/firmware/image/load.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/kinds/firmware/image/vector_table.h"
#include "tests/harness/kinds/firmware/image/builders.h"

namespace ringside::image::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Image parse(ByteView contents) {
  Placement placement;
  return parse_image(contents, placement);
}

std::string refusal(ByteView contents) {
  return error_of([&] { parse(contents); });
}

Segments random_segments(std::mt19937& random) {
  Segments segments(1 + random() % 4);
  std::uint32_t address = random() % 0xf0000000;
  for (Segment& segment : segments) {
    segment = {address, Bytes(1 + random() % 600)};
    std::generate(segment.bytes.begin(), segment.bytes.end(), std::ref(random));
    address = segment.end() + 1 + random() % 0x20000;
  }
  return segments;
}

struct Writer {
  const char* name;
  Format format;
  Bytes (*write)(const Segments&);
};

class EveryImageFormat : public ::testing::TestWithParam<Writer> {
 protected:
  const Segments sample_ = {Program().code({0xbf00}, 200).end().segment()};
  const Bytes file_ = GetParam().write(sample_);
};

INSTANTIATE_TEST_SUITE_P(
    , EveryImageFormat,
    ::testing::Values(Writer{"Elf", Format::kElf, as_elf},
                      Writer{"IntelHex", Format::kIntelHex, as_hex},
                      Writer{"SRecord", Format::kSRecord, as_srecords},
                      Writer{"Uf2", Format::kUf2, as_uf2},
                      Writer{"DfuSe", Format::kDfuSe, as_dfuse}),
    [](const auto& test) { return test.param.name; });

TEST_P(EveryImageFormat, IsRecognisedByContent) {
  EXPECT_EQ(recognise(file_), GetParam().format);
}

TEST_P(EveryImageFormat, GivesBackSegmentsWrittenInAnyOrder) {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    const Segments segments = random_segments(random);
    Segments shuffled = segments;
    std::shuffle(shuffled.begin(), shuffled.end(), random);
    ASSERT_TRUE(parse(GetParam().write(shuffled)).segments == segments);
  }
}

TEST_P(EveryImageFormat, HasTheDigestOfTheRawBinary) {
  EXPECT_EQ(parse(file_).digest(), parse(sample_[0].bytes).digest());
}

TEST_P(EveryImageFormat, RefusesEveryTruncation) {
  for (std::size_t size = 0; size + 1 < file_.size(); size += 7) {
    ASSERT_NE(refusal(ByteView(file_).first(size)), "") << size;
  }
}

TEST_P(EveryImageFormat, AnswersDamageOnlyWithUserErrors) {
  EXPECT_GT(refusals(file_, 500, parse), 0);
}

TEST_P(EveryImageFormat, RefusesALoadAddress) {
  Placement placement{0x1000};
  EXPECT_THAT(error_of([&] { parse_image(file_, placement); }),
              HasSubstr("carries its own addresses"));
}

TEST(ImageDigest, ChangesWithAnAddressOrAByte) {
  const auto digest = [](Segment segment) {
    return Image{.segments = {std::move(segment)}}.digest();
  };
  EXPECT_NE(digest({0, {1, 2}}), digest({4, {1, 2}}));
  EXPECT_NE(digest({0, {1, 2}}), digest({0, {1, 3}}));
}

TEST(TextImage, IgnoresCaseLineEndsBomAndBlankLines) {
  const Segments segments = {Program().end().segment()};
  for (const Bytes& file : {as_hex(segments), as_srecords(segments)}) {
    const std::string saved =
        as_on_windows(proxy::to_lower(proxy::as_text(file)));
    EXPECT_TRUE(parse(from_text(saved)).segments == segments);
  }
}

TEST(TextImage, NamesTheLineOfABadChecksum) {
  EXPECT_EQ(refusal(from_text(":0100000041BE\n\n:0100010042BD\n:00000001FF\n")),
            "line 3: bad checksum: it is BD, and should be BC");
  EXPECT_EQ(refusal(from_text("S0030000FC\nS104000041BB\nS9030000FC\n")),
            "line 2: bad checksum: it is BB, and should be BA");
}

TEST(IntelHex, UsesSegmentAddressesAndTheStartAddress) {
  const Image image = parse(from_text(
      ":020000021000EC\n:0100040041BA\n:0400000500010005F1\n:00000001FF\n"));
  EXPECT_TRUE(image.segments == (Segments{{0x10004, {0x41}}}));
  EXPECT_EQ(image.entry, 0x10004U);
}

TEST(IntelHex, NamesTheLineThatContradictsAnother) {
  EXPECT_THAT(refusal(from_text(":0100000041BE\n:0100000042BD\n:00000001FF")),
              HasSubstr("line 2: overlaps earlier data with different bytes"));
}

TEST(IntelHex, ReadsAltosSymbolsAndTellsCodeFromData) {
  Bytes file = as_hex({{0x08001000, Bytes(0x100, 1)}});
  for (const auto& [name, value] :
       std::vector<NamedValue>{{"main.c", 0},
                               {"$t", 0x08001010},
                               {"$d", 0x08001080},
                               {"first", 0x08001011},
                               {"second", 0x08001041},
                               {"text", 0x08001081},
                               {"flag", 0x20000003}}) {
    put(file, from_text(hex_records(0xfe, value, proxy::as_bytes(name))));
  }
  const SymbolTable symbols = parse(file).symbols;
  EXPECT_EQ(symbols.all().size(), 4U);
  EXPECT_TRUE(symbols.functions()[0] ==
              (Symbol{"first", 0x08001010, 0x30, Symbol::Kind::kFunction}));
  EXPECT_EQ(symbols.address_of("text"), 0x08001081U);
  EXPECT_EQ(symbols.address_of("flag"), 0x20000003U);
}

TEST(SRecord, NoticesAMissingRecordByTheCount) {
  EXPECT_THAT(refusal(from_text("S104000041BA\nS5030002FA\n")),
              HasSubstr("line 2: this counts 2 data records, but 1"));
}

TEST(Uf2, PassesOverBlocksThatAreNotForFlash) {
  Bytes file = as_uf2({{0x1000, {1}}, {0x2000, {2}}});
  file[8] = 1;
  EXPECT_TRUE(parse(file).segments == (Segments{{0x2000, {2}}}));
}

TEST(Dfu, LoadsWhatPrecedesTheSuffixAndChecksIt) {
  const Segment segment = Program(0x4000).end().segment();
  Bytes file = with_dfu_suffix(segment.bytes);
  EXPECT_TRUE(parse(file).segments == Segments{segment});
  file[70] ^= 1;
  EXPECT_THAT(refusal(file), HasSubstr("DFU suffix: bad checksum"));
}

TEST(Dfu, AnswersDamageUnderAGoodChecksumOnlyWithUserErrors) {
  Bytes body = as_dfuse({{0x1000, Bytes(8)}, {0x2000, Bytes(8)}});
  body.resize(body.size() - 16);
  EXPECT_GT(refusals(body, 300,
                     [](const Bytes& bytes) { parse(with_dfu_suffix(bytes)); }),
            0);
}

TEST(ElfImage, LoadsByPhysicalAddress) {
  const ElfFile elf{{{0x08000000, 0x08000000, {1, 2, 3, 4}},
                     {0x20000000, 0x08000004, {5, 6}, SHF_WRITE},
                     {0x20000004, 0x20000004, {}, SHF_WRITE, 64}}};
  const Segments expected = {{0x08000000, {1, 2, 3, 4, 5, 6}}};
  Bytes file = elf.bytes();
  const Image image = parse(file);
  EXPECT_TRUE(image.segments == expected);
  ASSERT_EQ(image.sections.size(), 3U);
  EXPECT_EQ(image.sections[1].stored_at, 0x08000004U);
  EXPECT_EQ(image.sections[2].size, 64U);

  // Without section headers, as sstrip leaves it.
  std::fill_n(&file[offsetof(Elf32_Ehdr, e_shoff)], 4, 0);
  std::fill_n(&file[offsetof(Elf32_Ehdr, e_shnum)], 4, 0);
  EXPECT_TRUE(parse(file).segments == expected);
}

TEST(ElfImage, LooksUpSymbolsBothWays) {
  ElfFile elf = elf_of({{0x1000, Bytes(0x100)}});
  elf.names = {{"UART_Handler", 0x1011, 8, STT_FUNC, STB_WEAK},
               {"Default_Handler", 0x1011, 8},
               {"in_assembly", 0x1021},
               {"inner_label", 0x1024, 0, STT_NOTYPE},
               {"twice", 0x1041, 2},
               {"twice", 0x1051, 2},
               {"$d", 0x1060, 0, STT_NOTYPE}};
  const SymbolTable symbols = parse(elf.bytes()).symbols;
  EXPECT_EQ(symbols.address_of("UART_Handler"), 0x1010U);
  EXPECT_EQ(symbols.address_of("twice"), std::nullopt);
  EXPECT_EQ(symbols.locate(0x1010)->text(), "Default_Handler");
  EXPECT_EQ(symbols.locate(0x103e)->text(), "in_assembly+0x1e");
  EXPECT_FALSE(symbols.locate(0x1018));
  EXPECT_EQ(symbols.functions().size(), 4U);
}

TEST(ElfImage, SaysWhereItIsTruncated) {
  const Bytes file = as_elf({{0, Bytes(400)}});
  EXPECT_THAT(refusal(ByteView(file).first(300)),
              HasSubstr("section headers: truncated"));
}

TEST(ElfImage, NamesAnotherArchitecture) {
  ElfFile elf = elf_of({{0, Bytes(4)}});
  elf.attributes = {6, 10, 7, 'A'};
  EXPECT_THAT(refusal(elf.bytes()), HasSubstr("Cortex-A, not Cortex-M"));
  elf.machine = EM_RISCV;
  EXPECT_THAT(refusal(elf.bytes()),
              HasSubstr("ELF header: built for another architecture: RISC-V"));
}

/// Long enough that only the pointers to its functions show where it lies.
Program program_with_callbacks(std::uint32_t base) {
  Program program(base);
  std::vector<std::uint32_t> callbacks;
  for (int i = 0; i < 12; ++i) {
    program.end().code({0x3001, 0x3101}, 40 + i * 7);
    callbacks.push_back(program.here() + 1);
    program.code({0xb510, 0x2001});
  }
  program.end();
  for (const std::uint32_t callback : callbacks) {
    program.word(callback);
  }
  return program;
}

TEST(RawImage, IsPlacedWhereItsPointersMeetItsFunctions) {
  for (const std::uint32_t base :
       {0x0U, 0x1000U, 0x80000U, 0x08000000U, 0x08004200U, 0x10000100U}) {
    Bytes bytes = program_with_callbacks(base).bytes();
    // A reset handler far from the table leaves many places to choose from.
    std::copy_n(bytes.end() - 4, 4, bytes.begin() + 4);
    EXPECT_EQ(parse(bytes).segments[0].address, base);
  }
}

TEST(RawImage, KeepsAHeaderThatFitsInFlash) {
  Bytes file(0x200, 0xa5);
  put(file, program_with_callbacks(0x08010200).bytes());
  const Image image = parse(file);
  EXPECT_EQ(image.segments[0].address, 0x08010000U);
  EXPECT_THAT(find_vector_tables(image), ElementsAre(0x08010200));
}

TEST(RawImage, DropsAHeaderThatWouldLieBeforeFlash) {
  const Program program = program_with_callbacks(0x08000000);
  Bytes file(44, 0xa5);
  put(file, program.bytes());
  Placement placement;
  EXPECT_TRUE(parse_image(file, placement).segments ==
              Segments{program.segment()});
  EXPECT_TRUE(placement == (Placement{0x08000000, 44}));
}

TEST(RawImage, NeedsAVectorTableOrAnAddress) {
  const Bytes data(300, 0x11);
  EXPECT_THAT(refusal(data), HasSubstr("no Cortex-M vector table"));
  Placement placement{0x3000, 100, 50};
  EXPECT_TRUE(parse_image(data, placement).segments ==
              (Segments{{0x3000, Bytes(50, 0x11)}}));
}

TEST(RawImage, AnswersDamageOnlyWithUserErrors) {
  EXPECT_GT(refusals(Program().end().bytes(), 500, parse), 0);
}

TEST(RawImage, RefusesToPassTheLimits) {
  Placement at_the_top{0xfffffffe};
  EXPECT_THAT(error_of([&] { parse_image(Bytes(4), at_the_top); }),
              HasSubstr("pass the end of the address space"));
  Placement at_zero{0};
  EXPECT_THAT(
      error_of([&] { parse_image(Bytes(kMaxLoadedBytes + 1), at_zero); }),
      HasSubstr("the limit is 32 MiB"));
}

class SeveralImages : public ::testing::Test {
 protected:
  Image merge(const Bytes& boot, const Bytes& app) {
    std::vector<ImageFile> files = {{folder_.path() / "boot"},
                                    {folder_.path() / "app"}};
    support::write_file(files[0].path, boot);
    support::write_file(files[1].path, app);
    return load_images(files);
  }

  support::TemporaryFolder folder_;
};

TEST_F(SeveralImages, JoinABootloaderAndAnApplication) {
  ElfFile app = elf_of({Program(0x08001000).end().segment()});
  app.names = {{"main", 0x08001045, 8}};
  const Image image = merge(Program().end().bytes(), app.bytes());
  EXPECT_THAT(find_vector_tables(image), ElementsAre(0x08000000, 0x08001000));
  EXPECT_EQ(image.symbols.address_of("main"), 0x08001044U);
  EXPECT_EQ(image.elf_files, std::vector{folder_.path() / "app"});
}

TEST_F(SeveralImages, MayOverlapOnlyWhereTheyAgree) {
  const Bytes first = as_hex({{11, {2, 3}}});
  EXPECT_TRUE(merge(first, as_hex({{10, {1, 2, 3, 4}}})).segments ==
              (Segments{{10, {1, 2, 3, 4}}}));
  EXPECT_THAT(error_of([&] { merge(first, as_hex({{10, {1, 2, 9}}})); }),
              HasSubstr("app: overlaps earlier data with different bytes: "
                        "0x0000000c was 0x03"));
}

}  // namespace
}  // namespace ringside::image::test
