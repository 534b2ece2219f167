// Files that other tools write: CMSIS-SVD, and Fuzzware's config.yml.

#include "harness/kinds/firmware/config/svd.h"
#include "tests/harness/kinds/firmware/config/fixture.h"

namespace ringside::firmware_config::test {
namespace {

using Action = Hook::Action;
using Rule = RegisterRule;

constexpr char kSvd[] = R"(<?xml version="1.0" encoding="utf-8"?>
<device>
  <cpu><name>CM3</name></cpu>
  <resetValue>0x11</resetValue>
  <peripherals>
    <peripheral derivedFrom="UART0">
      <name>UART1</name><baseAddress>0x70000000</baseAddress>
      <interrupt><name>UART1_RX</name><value>5</value></interrupt>
    </peripheral>
    <peripheral>
      <name>UART0</name><baseAddress>0x40001000</baseAddress>
      <addressBlock><offset>0</offset><size>0x100</size></addressBlock>
      <registers>
        <register><name>SR</name><addressOffset>0</addressOffset>
          <resetValue>#11000000</resetValue></register>
        <register derivedFrom="SR">
          <name>DR</name><addressOffset>4</addressOffset></register>
      </registers>
    </peripheral>
    <peripheral>
      <name>DMA</name><baseAddress>0x40002000</baseAddress>
      <registers>
        <cluster><dim>2</dim><dimIncrement>0x10</dimIncrement>
          <name>CH[%s]</name><addressOffset>0x20</addressOffset>
          <register><dim>2</dim><dimIncrement>4</dimIncrement>
            <dimIndex>SRC,DST</dimIndex>
            <name>%s</name><addressOffset>0</addressOffset></register>
        </cluster>
        <register derivedFrom="UART0.SR">
          <dim>2</dim><dimIncrement>1</dimIncrement><dimIndex>A-B</dimIndex>
          <name>FLAG%s</name><addressOffset>0</addressOffset>
          <size>8</size></register>
      </registers>
    </peripheral>
  </peripherals>
</device>
)";

std::vector<std::string> registers_in(const std::string& text) {
  std::vector<std::string> lines;
  const Svd svd = parse_svd(proxy::as_bytes(text));
  lines.reserve(svd.registers.size());
  for (const auto& [name, range, reset] : svd.registers) {
    lines.push_back(
        fmt::format("{} {:x}+{} ={:x}", name, range.start, range.size, reset));
  }
  return lines;
}

std::string replaced(std::string text, const std::string& old,
                     const std::string& with) {
  return text.replace(text.find(old), old.size(), with);
}

using SvdFile = FirmwareFolder;

TEST_F(SvdFile, ExpandsDerivationsArraysAndClusters) {
  const std::vector<std::string> expected = {
      "UART1.SR 70000000+4 =c0",      "UART1.DR 70000004+4 =c0",
      "UART0.SR 40001000+4 =c0",      "UART0.DR 40001004+4 =c0",
      "DMA.CH[0].SRC 40002020+4 =11", "DMA.CH[0].DST 40002024+4 =11",
      "DMA.CH[1].SRC 40002030+4 =11", "DMA.CH[1].DST 40002034+4 =11",
      "DMA.FLAGA 40002000+1 =c0",     "DMA.FLAGB 40002001+1 =c0"};
  EXPECT_EQ(registers_in(kSvd), expected);
  EXPECT_EQ(registers_in(as_on_windows(kSvd)), expected);
}

TEST_F(SvdFile, SuppliesATargetsNamesRangesAndResetValues) {
  write("chip.svd", from_text(kSvd));
  const Firmware firmware =
      load(target("svd: chip.svd\nuntrusted: [UART1, UART0.DR]\n"
                  "console: UART0+4\nreset_values: {UART0.SR: 0}\n"
                  "interrupts: {only: UART1_RX}"));
  const Config& config = firmware.config;
  EXPECT_EQ(config.core, Core::kM3);
  EXPECT_EQ(what_is_at(firmware, 0x70000000), "peripheral rw-");
  EXPECT_EQ(firmware.register_names.at(0x40002034), "DMA.CH[1].DST");
  EXPECT_TRUE(config.untrusted ==
              (std::vector<Range>{{0x70000000, 0x100}, {0x40001004, 4}}));
  EXPECT_EQ(config.console, 0x40001004U);
  EXPECT_EQ(config.reset_values.at(0x40001000), 0U);
  EXPECT_EQ(config.reset_values.at(0x40001004), 0xc0U);
  EXPECT_THAT(config.interrupts.only, ElementsAre(21));
  expect_to_survive_saving(firmware);
}

TEST_F(SvdFile, DerivesFromAnArraysElementAndFromWhatIsInherited) {
  const std::string more = R"(<peripheral>
    <name>X</name><baseAddress>0x40003000</baseAddress><registers>
    <register derivedFrom="DMA.FLAGB">
      <name>A</name><addressOffset>0</addressOffset></register>
    <register derivedFrom="DMA.CH[1].DST"><name>B</name></register>
    <register derivedFrom="UART1.DR"><name>C</name></register>
    </registers></peripheral></peripherals>)";
  const std::string text = replaced(kSvd, "</peripherals>", more);
  EXPECT_THAT(registers_in(text),
              testing::IsSupersetOf({"X.A 40003000+1 =c0", "X.B 40003000+4 =11",
                                     "X.C 40003004+4 =c0"}));
  EXPECT_THAT(error_of([&] { registers_in(replaced(text, "FLAGB", "FLAGC")); }),
              HasSubstr("derivedFrom names 'DMA.FLAGC'"));
}

TEST_F(SvdFile, PassesOverReservedBlocks) {
  const Svd svd = parse_svd(from_text(replaced(
      kSvd, "</addressBlock>",
      "</addressBlock><addressBlock><offset>0x100</offset>"
      "<size>0xffffff00</size><usage>reserved</usage></addressBlock>")));
  EXPECT_TRUE(svd.peripherals.at(1).blocks ==
              (std::vector<Range>{{0x40001000, 0x100}}));
}

TEST_F(SvdFile, GivesThePriorityBitsAndMpuThatCanBeTrue) {
  const auto facts = [](const std::string& device, const std::string& core,
                        int bits) {
    const Svd svd = parse_svd(
        from_text(replaced(kSvd, "<cpu><name>CM3</name>",
                           fmt::format("<name>{}</name><cpu><name>{}</name>"
                                       "<nvicPrioBits>{}</nvicPrioBits>"
                                       "<mpuPresent>false</mpuPresent>",
                                       device, core, bits))));
    return std::pair<int, int>(svd.priority_bits.value_or(99),
                               svd.mpu_regions.value_or(99));
  };
  EXPECT_EQ(facts("TOY", "CM4", 3), std::pair(3, 0));
  EXPECT_EQ(facts("TOY", "CM4", 0), std::pair(99, 0));
  EXPECT_EQ(facts("TOY", "CM0PLUS", 4), std::pair(2, 0));
  EXPECT_EQ(facts("STM32F407", "CM4", 3), std::pair(99, 99));
}

TEST_F(SvdFile, GivesThePlaceAndCauseOfEachMistake) {
  const std::array<const char*, 3> cases[] = {
      {"</cpu>", "</cup>", "line 3: not valid XML"},
      {"\"UART0\"", "\"UART9\"", "line 6: derivedFrom names 'UART9'"},
      {"\"UART0\"", "\"UART1\"", "line 6: derivedFrom goes round in a circle"},
      {"0x70000000", "seven", "line 7: <baseAddress> should be a number"},
      {"<dim>2", "<dim>2000000", "line 23: too many registers"},
  };
  for (const auto& [old, with, message] : cases) {
    write("chip.svd", from_text(replaced(kSvd, old, with)));
    EXPECT_THAT(refusal(target("svd: chip.svd")),
                HasSubstr(fmt::format("chip.svd: {}", message)));
  }
}

TEST_F(SvdFile, AnswersDamageOnlyWithUserErrors) {
  EXPECT_GT(refusals(from_text(kSvd), 1000, parse_svd), 0);
}

constexpr char kMemoryMap[] = R"(memory_map:
  mmio: {base_addr: 0x40000000, size: 0x20000000, permissions: rw-}
  nvic: {base_addr: 0xe0000000, size: 0x10000000, permissions: rw-}
  irq_ret: {base_addr: 0xfffff000, size: 0x1000, permissions: --x}
  ram: {base_addr: 0x20000000, size: 0x4a70, permissions: rw-}
  text: {base_addr: 0x8000000, size: 0x100, permissions: r-x, file: '*.bin'}
symbols:
  0x8000081: main
  0x8000091: delay
  0x80000a0: check
  0x80000b1: abort
  0x80000c1: puts
)";

constexpr char kBehaviour[] = R"(exit_at: {done: main+2, abort: }
handlers:
  delay:
  ok: {addr: check, handler: native.return_0x1}
interrupt_triggers:
  tick: {every_nth_tick: 0x1f4, fuzz_mode: round_robin}
  wake: {addr: main, irq: 20}
nvic: {disabled_irqs: [3]}
limits: {translation_blocks: 5000}
boot: {target: main}
mmio_models:
  constant: {a: {addr: 0x40000000, pc: 0x8000082, val: 1}}
  passthrough: {b: {addr: 0x40000004, pc: 0xffffffff}}
  bitextract: {c: {addr: 0x40000008, size: 1, left_shift: 8}}
  set: {d: {addr: 0x4000000c, vals: [0, 2]}}
  unmodeled: {e: {addr: 0x40000010}}
)";

class FuzzwareConfig : public FirmwareFolder {
 protected:
  static std::string with(const std::string& more) { return kMemoryMap + more; }
};

TEST_F(FuzzwareConfig, MapsMemoryInWholePages) {
  const Firmware firmware = load(kMemoryMap);
  EXPECT_EQ(what_is_at(firmware, 0x08000ffc), "flash r-x");
  EXPECT_EQ(what_is_at(firmware, 0x20004ffc), "ram rw-");
  EXPECT_EQ(what_is_at(firmware, 0x20005000), "unmapped");
  EXPECT_EQ(what_is_at(firmware, 0x40000000), "peripheral rw-");
  EXPECT_EQ(what_is_at(firmware, 0xe0001004), "peripheral rw-");
  EXPECT_EQ(what_is_at(firmware, 0xe000e100), "unmapped");
  EXPECT_EQ(what_is_at(firmware, 0xfffffff8), "unmapped");
  EXPECT_EQ(firmware.config.entry, 0x08000000U + Program::kReset);
  EXPECT_THAT(firmware.warnings, ElementsAre());
}

TEST_F(FuzzwareConfig, WarnsOfAFileThatIsLongerThanItsRegion) {
  write("long.raw", Bytes(0x1004));
  write("more.yml",
        from_text("memory_map: {more: {base_addr: 0x10000000, "
                  "size: 0x1000, file: long.raw, is_entry: false}}"));
  EXPECT_THAT(
      load(with("include: [more.yml]")).warnings,
      ElementsAre(testing::HasSubstr("long.raw' from offset 0x1000 on")));
}

TEST_F(FuzzwareConfig, BecomesHooksRulesAndLimits) {
  const Firmware firmware = load(with(kBehaviour));
  const Config& config = firmware.config;
  EXPECT_TRUE(config.hooks ==
              (std::vector<Hook>{{"done", kMain + 2, Action::kExit},
                                 {"delay", kDelay, Action::kReturn},
                                 {"ok", kCheck, Action::kReturn, 1},
                                 {"abort", kAbort, Action::kExit}}));
  EXPECT_TRUE(config.interrupts ==
              (InterruptRules{500, true, {}, {19}, {{kMain, 20}}}));
  EXPECT_TRUE(
      config.registers ==
      (std::vector<Rule>{{0x40000000, kMain + 2, Rule::Kind::kFixed, {1}},
                         {0x40000004, {}, Rule::Kind::kPassthrough, {0}},
                         {0x40000008, {}, Rule::Kind::kBits, {0xff00}},
                         {0x4000000c, {}, Rule::Kind::kOneOf, {0, 2}}}));
  EXPECT_EQ(config.limits.blocks, 5000U);
  EXPECT_EQ(config.snapshot_at, kMain);
  EXPECT_THAT(firmware.warnings, ElementsAre());
  expect_to_survive_saving(firmware);
}

TEST_F(FuzzwareConfig, LetsTheInputChooseOrKeepsToFixedInterrupts) {
  const auto rules = [&](const std::string& choice) {
    return load(with("interrupt_triggers: {t: {every_nth_tick: 9, " + choice +
                     "}}"))
        .config.interrupts;
  };
  EXPECT_TRUE(rules("fuzz_mode: fuzzed") == (InterruptRules{9, false}));
  EXPECT_TRUE(rules("fuzzed: true") == (InterruptRules{9, false}));
  EXPECT_TRUE(rules("") == (InterruptRules{9, true}));
  EXPECT_TRUE(rules("irq: 24") == (InterruptRules{9, true, {24}}));
}

TEST_F(FuzzwareConfig, MergesIncludesUnderItsOwnKeys) {
  write("shared/map.yml", from_text(kMemoryMap));
  write("shared/all.yml", from_text("include: [map.yml]"));
  const Firmware firmware =
      load("include: [shared/all.yml]\nmemory_map: {ram: {size: 0x8000}}");
  EXPECT_EQ(what_is_at(firmware, 0x20007ffc), "ram rw-");
  EXPECT_EQ(firmware.image.symbols.address_of("main"), kMain);
}

TEST_F(FuzzwareConfig, SkipsAHeaderAndFindsTheTableAtItsOffset) {
  Bytes file(0x10 + 0x100, 0xa5);
  put(file, Program(0x1100, 0x20001000).end().bytes());
  write("fw.img", file);
  const Firmware firmware = load(
      "memory_map:\n  ram: {base_addr: 0x20000000, size: 0x1000}\n"
      "  rom: {base_addr: 0x1000, size: 0x1000, file: fw.img,\n"
      "        file_offset: 0x10, ivt_offset: 0x100}");
  EXPECT_EQ(firmware.config.entry, 0x1100U + Program::kReset);
  expect_to_survive_saving(firmware);
}

TEST_F(FuzzwareConfig, PlacesAFileAsFuzzwareDoes) {
  for (const std::string rom :
       {"base_addr: 0x7ff0000, size: 0x20000, load_offset: 0x10000, "
        "ivt_offset: 0x10000",
        "base_addr: 0x0800_0000", "base_addr: flash, size: 0x1000"}) {
    const Firmware firmware = load(
        "symbols: {0x8000000: flash}\nmemory_map:\n"
        "  ram: {base_addr: 0x20000000, size: 0x5000}\n"
        "  rom: {file: app.bin, " +
        rom + "}");
    EXPECT_EQ(firmware.image.segments.at(0).address, 0x08000000U) << rom;
    EXPECT_EQ(firmware.config.entry, 0x08000000U + Program::kReset);
    expect_to_survive_saving(firmware);
  }
}

TEST_F(FuzzwareConfig, StartsInTheLowestRegionWithAFile) {
  write("more.yml", from_text("memory_map: {more: {base_addr: 0x10000000, "
                              "size: 0x1000, file: app.bin}}"));
  EXPECT_EQ(load(with("include: [more.yml]")).config.vector_table, 0x08000000U);
}

TEST_F(FuzzwareConfig, ReadsWhatANativeHandlerReturnsAsHex) {
  const auto value = [&](const std::string& handler) {
    return load(with("handlers: {delay: native." + handler + "}"))
        .config.hooks.at(0)
        .value;
  };
  EXPECT_EQ(value("return_10"), 16U);
  EXPECT_EQ(value("ret_0xff"), 255U);
  EXPECT_EQ(value("inline_asm_2a207047"), 42U);
  EXPECT_EQ(value("inline_asm_7047"), std::nullopt);
  EXPECT_THAT(refusal(with("handlers: {delay: native.return_x}")),
              HasSubstr("line 13: 'native.return_x' should end in a 32-bit"));
}

TEST_F(FuzzwareConfig, TakesNamesFromTheElfBesideItAndChangesNothingElse) {
  const std::string text = kMemoryMap;
  const std::string bare = text.substr(0, text.find("symbols:"));
  const Firmware named = load(bare);
  EXPECT_EQ(named.image.symbols.address_of("delay"), kDelay);
  expect_to_survive_saving(named);
  // The config's own list gives no sizes.
  EXPECT_EQ(load(text).image.symbols.named("check").at(0).size, 16U);

  rename(folder_.path() / "app.elf", folder_.path() / "other.axf");
  EXPECT_THAT(load(bare).image.elf_files,
              ElementsAre(folder_.path() / "other.axf"));
  remove(folder_.path() / "other.axf");
  const Firmware alone = load(bare);
  EXPECT_TRUE(alone.config == named.config);
  EXPECT_EQ(alone.image.digest(), named.image.digest());
}

TEST_F(FuzzwareConfig, PassesOverAnElfOfAnotherBuildOrADamagedOne) {
  write("app.bin", Program().code({0x46c0}, 90).end().bytes());
  write("broken.elf", from_text("\177ELF"));
  const Firmware firmware = load(kMemoryMap);
  EXPECT_THAT(firmware.image.elf_files, ElementsAre());
  EXPECT_THAT(firmware.warnings,
              ElementsAre(HasSubstr("'app.elf' differs at 0x08000048")));
}

TEST_F(FuzzwareConfig, NamesEveryKeyThatIsNotHonoured) {
  EXPECT_THAT(
      load(with("timers: {}\n"
                "handlers: {puts: {handler: hooks.puts}, absent: }\n"
                "interrupt_triggers: {t: {addr: main, irq: 16, num_skips: 1}}\n"
                "mmio_models: {linear: {a: {addr: 1}}}\n"
                "boot: {avoid: [main]}"))
          .warnings,
      ElementsAre(HasSubstr("line 13: 'timers' is not honoured"),
                  HasSubstr("'handlers.puts.handler'"),
                  HasSubstr("'handlers.absent'"), HasSubstr("'boot.avoid'"),
                  HasSubstr("'interrupt_triggers.*.num_skips'"),
                  HasSubstr("'mmio_models.linear'")));
}

TEST_F(FuzzwareConfig, GivesThePlaceAndCauseOfEachMistake) {
  EXPECT_THAT(
      refusal(replaced(kMemoryMap, "0x20000000, size", "0x40000000, size")),
      HasSubstr("line 5: region 'ram' (0x40000000..0x40004a6f) "
                "overlaps region 'mmio'"));
  EXPECT_THAT(refusal(replaced(kMemoryMap, "*.bin", "app.*")),
              HasSubstr("line 6: 'app.*' matches 2 files"));
  EXPECT_THAT(refusal("include: [given]"),
              HasSubstr("line 1: too many includes"));
}

TEST_F(FuzzwareConfig, WhenDamagedIsRefusedOrSurvivesSaving) {
  EXPECT_GT(refusals(from_text(with(kBehaviour)), 300,
                     [&](const Bytes& bytes) {
                       const Firmware firmware = load_file(bytes);
                       EXPECT_NO_THROW(expect_to_survive_saving(firmware));
                     }),
            0);
}

}  // namespace
}  // namespace ringside::firmware_config::test
