#include "harness/kinds/firmware/config/foreign/hoedur_script.h"
#include "tests/harness/kinds/firmware/config/fixture.h"

namespace ringside::firmware_config::test {
namespace {

using Action = Hook::Action;
using Rule = RegisterRule;

constexpr char kMaps[] = R"(board: {init_nsvtor: 0x8000000}
symbols: [app.elf]
memory_maps:
  - {name: io, address: 0x40000000, size: 0x20000000, type: mmio}
  - {name: ram, address: 0x20000000, size: 0x5000, type: ram}
  - {address: 0x8000000, size: 0x400, type: rom, file: {path: app.bin}}
)";

constexpr char kHoedurBehaviour[] = R"(cpu: cortex-m3
limits: {basic_blocks: 5000, interrupts: 0}
interrupt:
  mode: fuzzed
  trigger:
    interval: false
    custom: [{name: idle, symbol: main, offset: 4}]
  allowlist: [0x14, -21]
  blocklist: [22]
exit_hooks:
  - symbol: abort
  - {name: done, pc: 0x8000083}
mmio_models:
  - context: {pc: 0x8000082, mmio: 0x40000000}
    model: {constant: {value: 1}}
  - context: {mmio: 0x40000004}
    model: {passthrough: {initial_value: 7}}
  - context: {mmio: 0x40000008}
    model: !bit-extract {bits: 3, left_shift: 8}
  - context: {mmio: 0x4000000c}
    model: {set: {values: [0, 2]}}
  - context: {mmio: 0x40000010}
    model: ~
script: |
  pub fn main(api) {
    api.on_init(prepare);
  }

  fn prepare() {
    common::patch_function("delay", arm::WFI_RETURN)?;
    // common::patch_function("main", arm::RETURN);
    common::patch_function("check", arm::RETURN_1);
    common::patch_address(0x0800_00C0, [0x05, 0x20,
                                        0x70, 0x47]); // five
  }
)";

class HoedurConfig : public FirmwareFolder {
 protected:
  static std::string with(const std::string& more) { return kMaps + more; }
};

TEST_F(HoedurConfig, MapsMemoryAndTakesItsElf) {
  const Firmware firmware =
      load(with("  - {address: 0x10000000, size: 0x400, type: rom}\n"
                "  - {address: 0x20001000, size: 0x400, type: dma}\n"
                "  - {address: 0x30000000, size: 0x1000, type: ram,\n"
                "     permission: {executable: true},\n"
                "     alias: [{address: 0x38000000, offset: 0x400}]}"));
  EXPECT_EQ(what_is_at(firmware, 0x080003fc), "flash r-x");
  EXPECT_EQ(what_is_at(firmware, 0x08000400), "unmapped");
  EXPECT_EQ(what_is_at(firmware, 0x10000000), "ram r-x");
  EXPECT_EQ(what_is_at(firmware, 0x20001000), "peripheral rw-");
  EXPECT_EQ(what_is_at(firmware, 0x20001400), "ram rw-");
  EXPECT_EQ(what_is_at(firmware, 0x38000bfc), "alias rwx");
  EXPECT_EQ(what_is_at(firmware, 0x38000c00), "unmapped");
  EXPECT_EQ(firmware.config.entry, 0x08000000U + Program::kReset);
  EXPECT_TRUE(firmware.config.interrupts == (InterruptRules{1000, true}));
  EXPECT_THAT(firmware.image.elf_files,
              ElementsAre(folder_.path() / "app.elf"));
  EXPECT_THAT(firmware.warnings, ElementsAre());
  expect_to_survive_saving(firmware);
}

TEST_F(HoedurConfig, PlacesAPartOfAFileAndStartsThroughAnAlias) {
  Bytes file(0x10, 0xa5);
  put(file, Program(0x1400, 0x20001000).end().bytes());
  write("fw.img", file);
  const Firmware firmware = load(
      "memory_maps:\n  - {address: 0x20000000, size: 0x1000, type: ram}\n"
      "  - {address: 0x1000, size: 0x1000, type: rom,\n"
      "     file: {path: fw.img, seek: 0x10, offset: 0x400},\n"
      "     alias: [{address: 0, offset: 0x400, size: 0x400}]}");
  EXPECT_EQ(firmware.config.entry, 0x1400U + Program::kReset);
  expect_to_survive_saving(firmware);
}

TEST_F(HoedurConfig, BecomesHooksRulesAndLimits) {
  for (const std::string& text :
       {with(kHoedurBehaviour), as_on_windows(with(kHoedurBehaviour))}) {
    const Firmware firmware = load(text);
    const Config& config = firmware.config;
    EXPECT_EQ(config.core, Core::kM3);
    EXPECT_TRUE(config.hooks ==
                (std::vector<Hook>{
                    {"done", kMain + 2, Action::kExit},
                    {"delay", kDelay, Action::kReturn},
                    {"check", kCheck, Action::kReturn, 1},
                    {"abort", kAbort, Action::kExit},
                    {"patch_080000c0", 0x080000c0, Action::kReturn, 5}}));
    EXPECT_TRUE(config.interrupts ==
                (InterruptRules{
                    0, false, {20, 21, 15}, {22}, {{kMain + 4}, {kDelay}}}));
    EXPECT_TRUE(
        config.registers ==
        (std::vector<Rule>{{0x40000000, kMain + 2, Rule::Kind::kFixed, {1}},
                           {0x40000004, {}, Rule::Kind::kPassthrough, {7}},
                           {0x40000008, {}, Rule::Kind::kBits, {0x700}},
                           {0x4000000c, {}, Rule::Kind::kOneOf, {0, 2}}}));
    EXPECT_EQ(config.limits.blocks, 5000U);
    EXPECT_EQ(config.limits.interrupts, UINT32_MAX);
    EXPECT_THAT(firmware.warnings, ElementsAre());
    expect_to_survive_saving(firmware);
  }
}

TEST_F(HoedurConfig, ReadsTheFilesOfModelsBesideIt) {
  const auto model = [](int address, int value) {
    return fmt::format(
        "{{context: {{mmio: {}}}, model: {{constant: {{value: {}}}}}}}",
        0x40000000 + address, value);
  };
  // A zstd frame with one block that is not compressed (RFC 8878, 3.1.1).
  const std::string text = "[" + model(4, 2) + "," + model(8, 0) + "]";
  Bytes packed = {0x28, 0xb5, 0x2f, 0xfd, 0, 0};
  put(packed, text.size() << 3 | 1, 3);
  put(packed, from_text(text));
  write("models.yml.zst", packed);
  write("models/8000082_0.yml", from_text(model(0, 1)));
  write("models.yml", from_text("- " + model(8, 3)));
  std::vector<std::uint32_t> values;
  for (const Rule& rule : load(kMaps).config.registers) {
    values.push_back(rule.values.at(0));
  }
  EXPECT_THAT(values, ElementsAre(1, 2, 3));
  packed.pop_back();
  write("models.yml.zst", packed);
  EXPECT_THAT(refusal(kMaps), HasSubstr("models.yml.zst: this is not text"));
}

TEST_F(HoedurConfig, TakesOnlyTheSymbolsOfAnElfThatDiffers) {
  write("app.bin", Program().code({0x46c0}, 90).end().bytes());
  const Firmware firmware = load(with("exit_hooks: [{symbol: delay}]"));
  EXPECT_THAT(firmware.warnings,
              ElementsAre(HasSubstr("'app.elf' differs at 0x08000048")));
  EXPECT_THAT(firmware.image.elf_files, ElementsAre());
  EXPECT_EQ(firmware.config.hooks.at(0).address, kDelay);
  expect_to_survive_saving(firmware);
}

TEST_F(HoedurConfig, NamesWhatIsNotHonoured) {
  const Firmware firmware = load(with(R"(colour: blue
exit_hooks: [{symbol: absent}]
script: |
  pub fn main(api) {
    api.on_init(|| { common::patch_function("main", arm::NOP); });
    api.on_basic_block(None, |pc| {
      common::patch_function("delay", arm::RETURN);
    });
  }
  fn unused() { common::patch_function("check", arm::RETURN); }
)"));
  EXPECT_THAT(
      firmware.warnings,
      ElementsAre(HasSubstr("line 7: 'colour' is not honoured"),
                  HasSubstr("'exit_hooks.absent'"), HasSubstr("'script.main'"),
                  HasSubstr("api.on_basic_block(")));
  EXPECT_TRUE(firmware.config.hooks ==
              (std::vector<Hook>{{"abort", kAbort, Action::kFail}}));
}

TEST_F(HoedurConfig, GivesThePlaceAndCauseOfEachMistake) {
  EXPECT_THAT(refusal(with("  - {address: 0, size: 0x400, type: rum}")),
              HasSubstr("line 7: unknown value 'rum'"));
  EXPECT_THAT(refusal(with("cpu: cortex-a9")),
              HasSubstr("line 7: unknown value 'cortex-a9'"));
  EXPECT_THAT(refusal("memory_maps: [{address: 0, size: 0x400, type: ram}]"),
              HasSubstr("line 1: no region has a 'file'"));
}

TEST_F(HoedurConfig, WhenDamagedIsRefusedOrSurvivesSaving) {
  EXPECT_GT(refusals(from_text(with(kHoedurBehaviour)), 300,
                     [&](const Bytes& bytes) {
                       const Firmware firmware = load_file(bytes);
                       EXPECT_NO_THROW(expect_to_survive_saving(firmware));
                     }),
            0);
}

TEST(HoedurScript, OfAnyTextHasNoMorePatchesThanCalls) {
  const std::string_view whole = kHoedurBehaviour;
  const Bytes script = from_text(whole.substr(whole.find("pub fn")));
  refusals(script, 2000, [](const Bytes& bytes) {
    const std::string_view text = proxy::as_text(bytes);
    EXPECT_LE(std::ssize(parse_hoedur_script(text).patches),
              std::ranges::count(text, '('));
  });
}

}  // namespace
}  // namespace ringside::firmware_config::test
