#include "tests/harness/kinds/firmware/config/fixture.h"

namespace ringside::firmware_config::test {
namespace {

class Inference : public FirmwareFolder {
 protected:
  Firmware infer(Program program) {
    return load_file(as_hex({program.end().segment()}));
  }
};

TEST_F(Inference, StartsAsTheVectorTableSays) {
  const Config config = infer(Program()).config;
  EXPECT_EQ(config.vector_table, 0x08000000U);
  EXPECT_EQ(config.entry, 0x08000000U + Program::kReset);
  EXPECT_EQ(config.initial_sp, 0x20005000U);
}

TEST_F(Inference, AcceptsAnUnalignedStackPointer) {
  EXPECT_EQ(load_file(Program(0x08000000, 0x2001ffff).end().bytes())
                .config.vector_table,
            0x08000000U);
}

TEST_F(Inference, MapsAnApplicationWhoseBootloaderIsAbsent) {
  const Firmware firmware = infer(Program(0x08001000));
  EXPECT_EQ(firmware.config.vector_table, 0x08001000U);
  EXPECT_EQ(what_is_at(firmware, 0x08000000), "flash r-x");
  EXPECT_EQ(what_is_at(firmware, 0x08080000), "flash r-x");
  EXPECT_EQ(what_is_at(firmware, 0), "alias r-x");
  EXPECT_EQ(firmware.config.regions[0].alias_of, 0x08000000U);
}

TEST_F(Inference, RunsCodeThatIsLinkedForTheAliasAtZero) {
  const Firmware firmware =
      load_file(as_hex({{0x08000000, Program(0).end().bytes()}}));
  EXPECT_EQ(firmware.config.vector_table, 0x08000000U);
  EXPECT_EQ(what_is_at(firmware, firmware.config.entry), "alias r-x");
}

TEST_F(Inference, MapsPeripheralsAroundTheCpusOwnRegisters) {
  const Firmware firmware = infer(Program());
  for (const std::uint32_t at :
       {0x40000000U, 0x5fffffffU, 0xe0001004U, 0xe0042000U}) {
    EXPECT_EQ(what_is_at(firmware, at), "peripheral rw-");
  }
  for (const std::uint32_t at :
       {0x10000000U, 0x60000000U, 0xa0000000U, 0xe000ed00U, 0xf0000000U}) {
    EXPECT_EQ(what_is_at(firmware, at), "unmapped");
  }
}

TEST_F(Inference, MapsVendorAreasThatTheCodeReads) {
  for (const std::uint32_t at : {0x00806020U, 0x0fe081f0U, 0x10000010U,
                                 0x1ffff7e0U, 0xa0000000U, 0xf00fffe0U}) {
    EXPECT_EQ(what_is_at(infer(Program(0).load(at)), at), "peripheral rw-");
  }
}

TEST_F(Inference, LeavesAWildAddressUnmapped) {
  for (const std::uint32_t at : {0x30000000U, 0x60000000U, 0xdeadbeefU}) {
    EXPECT_EQ(what_is_at(infer(Program().store(at)), at), "unmapped");
  }
}

TEST_F(Inference, FollowsAddressesThatTheCodeComputes) {
  // movs r3, #0x80; lsls r3, #21; ldr r0, [r3, #16]
  const Program shifted = Program(0).code({0x2380, 0x055b, 0x6918, 0xbf00});
  EXPECT_EQ(what_is_at(infer(shifted), 0x10000010), "peripheral rw-");
  // movw r0, #0x81f0; movt r0, #0x0fe0
  const Program halves = Program(0).code({0xf248, 0x10f0, 0xf6c0, 0x70e0});
  EXPECT_EQ(what_is_at(infer(halves), 0x0fe081f0), "peripheral rw-");
}

TEST_F(Inference, KeepsTheImagesOwnBytesInAnInformationPage) {
  const Firmware firmware = load_file(as_hex(
      {Program(0).load(0x10000010).end().segment(), {0x100010c0, {1, 2}}}));
  EXPECT_EQ(what_is_at(firmware, 0x10000010), "peripheral rw-");
  EXPECT_EQ(what_is_at(firmware, 0x100010c0), "flash r-x");
}

TEST_F(Inference, LeavesAGapBelowRamEvenBesideOptionBytes) {
  const Firmware firmware =
      infer(Program().load(0x1ffff7e0).store(0x1ffff800).store(0x1ffff802));
  EXPECT_EQ(what_is_at(firmware, 0x1ffff800), "peripheral rw-");
  EXPECT_EQ(what_is_at(firmware, 0x1ffffffc), "unmapped");
  EXPECT_EQ(what_is_at(firmware, 0x20000000), "ram rw-");
}

TEST_F(Inference, FindsFurtherBanksOfRam) {
  EXPECT_EQ(what_is_at(infer(Program().constant(0x10000400)), 0x10000000),
            "ram rw-");
  const Firmware lpc = infer(Program(0, 0x10001000));
  EXPECT_EQ(what_is_at(lpc, 0x10000000), "ram rw-");
  EXPECT_EQ(what_is_at(lpc, 0x20004000), "ram rw-");
  const Firmware kinetis = infer(Program(0).store(0x1fff0000).load(0x1fff0400));
  EXPECT_EQ(what_is_at(kinetis, 0x1ffffffc), "ram rw-");
  EXPECT_EQ(what_is_at(kinetis, 0x1ffefffc), "unmapped");
}

TEST_F(Inference, JoinsDataToADistantStack) {
  EXPECT_EQ(what_is_at(infer(Program(0, 0x20400000)), 0x200c0000), "ram rw-");
}

TEST_F(Inference, TakesRamAndItsPermissionsFromElfSections) {
  ElfFile elf = elf_of({Program().end().segment()});
  elf.parts.push_back({0xc0000000, 0xc0000000, {}, SHF_WRITE, 0x20000});
  elf.parts.push_back({0x0801f000, 0x0801f000, {}, SHF_WRITE, 0x400});
  elf.parts.push_back({0x20000000, 0x08000100, {0x70, 0x47}});
  const Firmware firmware = load_file(elf.bytes());
  EXPECT_EQ(what_is_at(firmware, 0xc001fffc), "ram rw-");
  EXPECT_EQ(what_is_at(firmware, 0x0801f000), "flash r-x");
  EXPECT_EQ(what_is_at(firmware, 0x20000000), "ram rwx");
}

TEST_F(Inference, MakesRamExecutableOnlyForAPointerToCopiedCode) {
  const auto copying = [&](const Bytes& data) {
    Program program(0);
    program.constant(program.here() + 36)
        .constant(0x20000000)
        .constant(0x20000000 + data.size())
        .constant(0x20000001);
    image::Segment segment = program.end().segment();
    put(segment.bytes, data);
    return load_file(as_hex({segment}));
  };
  const Bytes function = Program().load(0x0fe081f0).end().bytes();
  const Firmware code =
      copying({function.begin() + Program::kReset, function.end()});
  EXPECT_EQ(what_is_at(code, 0x20000000), "ram rwx");
  EXPECT_EQ(what_is_at(code, 0x0fe081f0), "peripheral rw-");
  EXPECT_EQ(what_is_at(copying(from_text("a string")), 0x20000000), "ram rw-");
}

TEST_F(Inference, RunsAnImageThatIsLinkedForRam) {
  const Firmware firmware = infer(Program(0x20000000));
  EXPECT_EQ(what_is_at(firmware, firmware.config.entry), "ram rwx");
  EXPECT_EQ(what_is_at(firmware, 0), "unmapped");
}

TEST_F(Inference, TakesTheCoreFromElfAttributes) {
  const std::pair<Bytes, Core> cases[] = {
      {{5, '6', 'S', '-', 'M', 0, 6, 12, 7, 'M'}, Core::kM0Plus},
      {{6, 10, 7, 'M'}, Core::kM3},
      {{6, 13, 10, 6}, Core::kM4},
      {{6, 13, 10, 8}, Core::kM7},
      {{6, 17}, Core::kM33}};
  for (const auto& [attributes, core] : cases) {
    ElfFile elf = elf_of({Program().end().segment()});
    elf.attributes = attributes;
    EXPECT_EQ(load_file(elf.bytes()).config.core, core);
  }
}

TEST_F(Inference, TakesTheCoreFromInstructionsOtherwise) {
  const auto core_with = [&](std::initializer_list<std::uint16_t> code) {
    return infer(Program().code({0x3001}, 300).code(code, 4)).config.core;
  };
  EXPECT_EQ(core_with({0xf3bf, 0x8f4f}), Core::kM0Plus);  // dsb
  EXPECT_EQ(core_with({0xfbb0, 0xf0f1}), Core::kM4);      // udiv
  EXPECT_EQ(core_with({0xee30, 0x0b01}), Core::kM7);      // vadd.f64
  EXPECT_EQ(core_with({0xf380, 0x880a}), Core::kM33);     // msr msplim
  EXPECT_EQ(infer(Program()).config.core, Core::kM4);     // too little to tell
}

TEST_F(Inference, MakesAbortACrashButNotErrorHandler) {
  EXPECT_TRUE(load_firmware(folder_.path() / "app.elf", {}).config.hooks ==
              (std::vector<Hook>{{"abort", kAbort, Hook::Action::kFail}}));
}

TEST_F(Inference, LimitsTheStackOnlyWhereItWouldDoHarm) {
  const auto limit_with = [&](std::uint32_t named) {
    ElfFile elf = elf_of({Program().end().segment()});
    elf.parts.push_back({0x20000000, 0x20000000, {}, SHF_WRITE, 0x1000});
    elf.names = {{"__StackLimit", named, 0, STT_NOTYPE}};
    return load_file(elf.bytes()).config.stack_limit;
  };
  EXPECT_EQ(limit_with(0x20000800), 0x20000800U);
  EXPECT_EQ(limit_with(0x20004c00), 0x20001000U);
  EXPECT_EQ(limit_with(0x20005000), std::nullopt);
}

TEST_F(Inference, ExplainsAnImageWithNoVectorTable) {
  EXPECT_THAT(error_of([&] { load_file(as_hex({{0, Bytes(256, 0x94)}})); }),
              HasSubstr("given: address 0x00000000: no Cortex-M vector table"));
}

TEST_F(Inference, GivesAMapThatSurvivesSavingOrRefusesWhateverTheImage) {
  const Program program =
      Program().load(0x1ffff7e0).store(0x10000000).constant(0x20000101).end();
  ElfFile elf = elf_of({program.segment()});
  elf.parts.push_back({0x20000000, 0x08000100, {0x70, 0x47}});
  elf.names = {{"abort", 0x08000045, 4},
               {"_sstack", 0x20004000, 0, STT_NOTYPE}};
  for (const Bytes& sample : {program.bytes(), elf.bytes()}) {
    EXPECT_GT(refusals(sample, 120,
                       [&](const Bytes& bytes) {
                         const Firmware firmware = load_file(bytes);
                         EXPECT_NO_THROW(expect_to_survive_saving(firmware));
                       }),
              0);
  }
}

}  // namespace
}  // namespace ringside::firmware_config::test
