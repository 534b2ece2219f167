#include <nlohmann/json.hpp>

#include "harness/kinds/firmware/config/config_json.h"
#include "tests/harness/kinds/firmware/config/fixture.h"

namespace ringside::firmware_config::test {
namespace {

using Action = Hook::Action;
using Rule = RegisterRule;

constexpr char kEveryKey[] = R"(core: Cortex-M3
symbols: {idle: 0x080000D1, "odd, name": [0x20000010, 0x20000020]}
regions:
  - {name: "rom: 1", kind: flash, start: 0x08000000, size: 64K}
  - {kind: ram, start: 0x2000_0000, size: 20 KiB, executable: yes}
  - {kind: peripheral, start: 0x40000000, size: 1M}
  - {kind: alias, start: 0, size: 0x400, of: 0x20000000, writable: true}
entry: main
initial_sp: 0x20004000
stack_limit: 0x20003000
snapshot_at: main + 4
skip: delay
stub: [{at: check, returns: -1}]
exit: [idle]
fail: [main+0xa]
registers:
  - {at: 0x40000000, fixed: 3}
  - {at: 0x40000000, pc: main+2, one_of: [1, 2]}
  - {at: 0x40000004, passthrough: 5}
  - {at: 0x40000008, bits: 0xf0}
  - {at: 0x4000000c, captured: data/uart.bin}
untrusted: [0x4000000c, {start: 0x40001000, size: 1K}]
reset_values: {0x40000010: 7}
console: 0x4000000c
interrupts:
  interval: 0
  round_robin: true
  only: [SysTick, irq3, 20]
  never: [pendsv]
  triggers: [{at: idle}, {at: main, interrupt: IRQ 3}]
limits: {blocks: 10, interrupts: 20, boot_blocks: 30})";

constexpr char kMessageKeys[] = R"(function: check(&main, buffer, length, -1)
dma: [0x40000020, {at: 0x40000030, size: 24}]
ring: {at: 0x4000000c, buffer: 8, next: 12, size: 1536, length_shift: 16})";

class TargetFile : public FirmwareFolder {
 protected:
  TargetFile() { write("data/uart.bin", from_text("hi\r\n")); }

  Firmware full() { return load(target(kEveryKey)); }
};

TEST_F(TargetFile, SetsEveryPartOfTheConfig) {
  const Config expected{
      .core = Core::kM3,
      .regions =
          {{"alias", Region::Kind::kAlias, {0, 0x400}, true, true, 0x20000000},
           {"rom: 1", Region::Kind::kFlash, {0x08000000, 0x10000}, false, true},
           {"ram", Region::Kind::kRam, {0x20000000, 0x5000}, true, true},
           {"peripheral", Region::Kind::kPeripheral, {0x40000000, kMiB}}},
      .vector_table = 0x08000000,
      .entry = kMain,
      .initial_sp = 0x20004000,
      .stack_limit = 0x20003000,
      .snapshot_at = kMain + 4,
      .hooks = {{"main+0xa", kMain + 10, Action::kFail},
                {"delay", kDelay, Action::kReturn},
                {"check", kCheck, Action::kReturn, 0xffffffff},
                {"abort", kAbort, Action::kFail},
                {"idle", 0x080000d0, Action::kExit}},
      .registers =
          {{0x40000000, {}, Rule::Kind::kFixed, {3}},
           {0x40000000, kMain + 2, Rule::Kind::kOneOf, {1, 2}},
           {0x40000004, {}, Rule::Kind::kPassthrough, {5}},
           {0x40000008, {}, Rule::Kind::kBits, {0xf0}},
           {0x4000000c, {}, Rule::Kind::kCaptured, {}, from_text("hi\r\n")}},
      .untrusted = {{0x4000000c, 4}, {0x40001000, 0x400}},
      .reset_values = {{0x40000010, 7}},
      .console = 0x4000000c,
      .interrupts = {0, true, {15, 19, 20}, {14}, {{0x080000d0}, {kMain, 19}}},
      .limits = {10, 20, 30}};
  const Firmware firmware = full();
  EXPECT_EQ(config_to_json(firmware.config).dump(1),
            config_to_json(expected).dump(1));
  EXPECT_THAT(firmware.warnings, ElementsAre());
}

TEST_F(TargetFile, SaysHowMessagesArrive) {
  using enum Signature::Argument::Kind;
  const Firmware firmware = load(target(kMessageKeys));
  const Config& config = firmware.config;
  EXPECT_TRUE(
      config.function ==
      Signature(
          {"check(&main, buffer, length, -1)",
           kCheck,
           {{kNumber, kMain + 1}, {kBuffer}, {kLength}, {kNumber, ~0U}}}));
  EXPECT_TRUE(config.ring == Ring({.address = 0x4000000c,
                                   .buffer = 8,
                                   .size = 1536,
                                   .next = 12,
                                   .length_shift = 16}));
  EXPECT_THAT(config.dma_sizes, ElementsAre(std::pair(0x40000030U, 24U)));
  expect_to_survive_saving(firmware);
  EXPECT_TRUE(config_from_json(nlohmann::json::parse(
                  config_to_json(config).dump())) == config);
}

TEST_F(TargetFile, WithOnlyAnImageIsTheBareImage) {
  EXPECT_TRUE(load(target("")).config ==
              load_firmware(folder_.path() / "app.elf", {}).config);
}

TEST_F(TargetFile, IgnoresLineEndsBomAndBlankLines) {
  EXPECT_TRUE(load(as_on_windows(target(kEveryKey))).config == full().config);
}

TEST_F(TargetFile, SurvivesSaving) { expect_to_survive_saving(full()); }

TEST_F(TargetFile, SavedInPlaceNeedsNoOtherFolderAndDoesNotChange) {
  const support::TemporaryFolder saved;
  const Path path = saved.path() / "target.yml";
  const Firmware firmware = full();
  save_portable(firmware, saved.path());
  remove_all(folder_.path());
  save_portable(load_firmware(path, {}), saved.path());
  EXPECT_TRUE(load_firmware(path, {}).config == firmware.config);
  EXPECT_EQ(support::files_in(saved.path()).size(), 3U);
}

TEST_F(TargetFile, FromInitSaysWhyAndHasExamplesThatLoad) {
  const Path path = folder_.path() / "given";
  std::string text =
      init_text(load_firmware(folder_.path() / "app.bin", {}), path);
  EXPECT_THAT(text, HasSubstr("{file: app.bin, address: 0x08000000}"));
  EXPECT_THAT(text, HasSubstr("# The initial stack pointer leads here."));
  for (const std::string example : {"#untrusted:", "#  - {start", "#console"}) {
    text.erase(text.find(example), 1);
  }
  const Config config = load(text).config;
  EXPECT_EQ(config.untrusted.size(), 1U);
  EXPECT_TRUE(config.console);
}

TEST_F(TargetFile, FitsInferredRegionsAroundExtraOnes) {
  const Firmware firmware = load(
      target("extra_regions: [{kind: ram, start: 0x40006000, size: 1K},\n"
             "  {kind: alias, start: 0x00800000, size: 64K, of: 0x20000000}]"));
  EXPECT_EQ(what_is_at(firmware, 0x40005ffc), "peripheral rw-");
  EXPECT_EQ(what_is_at(firmware, 0x40006000), "ram rw-");
  EXPECT_EQ(what_is_at(firmware, 0x40006400), "peripheral rw-");
  EXPECT_EQ(what_is_at(firmware, 0x00800000), "alias r-x");
}

TEST_F(TargetFile, JoinsImagesAndCanStartAtTheSecond) {
  write("second.bin", Program(0x08004000).end().bytes());
  const Firmware firmware = load(
      "ringside: 1\nkind: firmware\nvector_table: 0x08004000\n"
      "image: [app.elf, {file: second.bin, address: 0x08004000}]");
  EXPECT_EQ(firmware.config.entry, 0x08004000U + Program::kReset);
  expect_to_survive_saving(firmware);
}

TEST_F(TargetFile, OverridesOrDropsDefaultFailures) {
  EXPECT_TRUE(load(target("exit: abort")).config.hooks ==
              (std::vector<Hook>{{"abort", kAbort, Action::kExit}}));
  EXPECT_TRUE(load(target("default_failures: false")).config.hooks.empty());
}

TEST_F(TargetFile, NamesAnInterruptByItsHandler) {
  Bytes bytes = Program().code({0xbf00}, 90).end().bytes();
  proxy::store_le({&bytes[11 * 4], 4}, kCheck + 1);
  write("app.elf", as_elf({{0x08000000, bytes}}));
  EXPECT_THAT(
      load(target("symbols: {svc: 0x080000a1}\ninterrupts: {never: svc}"))
          .config.interrupts.never,
      ElementsAre(11));
}

TEST_F(TargetFile, WithABoardKeepsHooksAndWarnsOfTheRest) {
  const Path path =
      write("t.yml", from_text(target("board: microbit\ncore: cortex-m0")));
  EXPECT_EQ(load_firmware(path, {}).config.board, "microbit");
  const Firmware firmware = load_firmware(path, "mps2-an385");
  EXPECT_EQ(firmware.config.board, "mps2-an385");
  EXPECT_TRUE(firmware.config.regions.empty());
  EXPECT_EQ(firmware.config.hooks.size(), 1U);
  EXPECT_THAT(firmware.warnings,
              ElementsAre(HasSubstr("line 5: 'core' has no effect")));
  expect_to_survive_saving(firmware);
}

TEST_F(TargetFile, WarnsOfRulesThatCanNeverApply) {
  EXPECT_THAT(
      load(target("skip: 0x20000000\nconsole: 0x20000000")).warnings,
      ElementsAre(HasSubstr("line 4: 0x20000000 is in no executable region"),
                  HasSubstr("line 5: 0x20000000 is in no peripheral region")));
}

TEST_F(TargetFile, GivesThePlaceAndCauseOfEachMistake) {
  const std::pair<const char*, const char*> cases[] = {
      {"regoins: []", "line 4: unknown key 'regoins'; did you mean 'regions'?"},
      {"limits:\n  block: 1", "line 5: unknown key 'block'; did you mean"},
      {"skip: main\nskip: delay", "line 5: duplicate key 'skip'"},
      {"skip: dealy",
       "line 4: 'dealy' is no number, symbol or SVD name; did "
       "you mean 'delay'?"},
      {"skip: main\nexit: main",
       "line 5: 'main' and 'main' are the same place"},
      {"core: cortex-m5", "line 4: unknown value 'cortex-m5'"},
      {"entry: [1, 2]", "line 4: expected a single value, but found a list"},
      {"entry: 08000080", "line 4: expected a number"},
      {"entry: 0x100000000", "line 4: '0x100000000' is out of range"},
      {"limits: 5", "line 4: expected 'key: value' pairs, but found '5'"},
      {"default_failures: maybe", "line 4: expected true or false"},
      {"stub: [{at: main}]", "line 4: 'returns' is missing"},
      {"symbols: {x: [1, 2]}\nentry: x", "line 5: 'x' is ambiguous"},
      {"registers: [{at: 0x40000000}]", "line 4: a register needs exactly one"},
      {"interrupts: {only: uart}", "line 4: 'uart' is no interrupt"},
      {"regions:\n- {name: a, kind: ram, start: 0, size: 2K}\n"
       "- {name: b, kind: ram, start: 1K, size: 1K}",
       "line 6: region 'b' (0x00000400..0x000007ff) overlaps region 'a'"},
      {"regions: [{kind: ram, start: 4, size: 1K}]",
       "line 4: region 'ram' (0x00000004..0x00000403) must start and end on"},
      {"regions: [{kind: ram, start: 0xe0000000, size: 1M}]",
       "line 4: region 'ram' (0xe0000000..0xe00fffff) overlaps the CPU's"},
      {"regions: [{kind: alias, start: 0, size: 1K, of: 1M}]",
       "line 4: region 'alias' is an alias of"},
      {"regions: [{kind: ram, start: 0, size: 1K}]",
       "regions: the image has bytes at 0x08000000, in no flash or RAM"},
      {"function: check", "line 4: expected NAME(ARGUMENT, ...)"},
      {"function: check(length)", "line 4: exactly one argument must be"},
      {"inject: check(buffer)", "line 4: one argument must be 'length'"},
      {"ring: {at: 0x40000000, size: 64}", "line 4: a ring needs 'next'"},
      {"dma: [{at: 0x40000000, size: 4K}]", "line 4: a transfer has 1 to"},
      {"skip: [main\nexit: 1", "line 5: not valid YAML"},
      {"skip: &a [*a]", "line 4: this alias is inside what it names"},
      {"---\nskip: main", "line 5: a second YAML document"},
  };
  for (const auto& [keys, message] : cases) {
    EXPECT_THAT(refusal(target(keys)),
                HasSubstr(fmt::format("given: {}", message)));
  }
}

TEST_F(TargetFile, NeedsAHeadingThatItUnderstands) {
  EXPECT_THAT(
      refusal("ringside: 2\nkind: firmware\nnew_key: 1"),
      HasSubstr("line 1: format version 2; this release reads version 1"));
  EXPECT_THAT(refusal("image: app.elf"),
              HasSubstr("begins with 'ringside: 1'"));
  EXPECT_THAT(refusal("Dear reader"), HasSubstr("neither a firmware image"));
  EXPECT_THAT(refusal(""), HasSubstr("given: the file is empty"));
}

TEST_F(TargetFile, PointsOutIndentationWithTabs) {
  EXPECT_THAT(refusal(target("limits:\n\tblocks: 1")), HasSubstr("not tabs"));
}

TEST_F(TargetFile, BoundsWhatAliasesExpandTo) {
  std::string text = "a0: &a0 " + std::string(100'000, 'x') + "\n";
  for (int i = 1; i < 20; ++i) {
    text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(refusal(text), HasSubstr("too many values"));
}

TEST_F(TargetFile, WhenDamagedIsRefusedOrSurvivesSaving) {
  for (const char* keys : {kEveryKey, kMessageKeys}) {
    EXPECT_GT(refusals(from_text(target(keys)), 300,
                       [&](const Bytes& bytes) {
                         const Firmware firmware = load_file(bytes);
                         EXPECT_NO_THROW(expect_to_survive_saving(firmware));
                       }),
              0);
  }
}

using ConfigJson = TargetFile;

TEST_F(ConfigJson, LosesNothing) {
  for (const Config& config : {full().config, Config{.board = "microbit"}}) {
    const std::string text = config_to_json(config).dump();
    EXPECT_TRUE(config_from_json(nlohmann::json::parse(text)) == config);
  }
}

TEST_F(ConfigJson, NamesTheFieldThatIsWrong) {
  const nlohmann::json good = config_to_json(full().config);
  const auto refusal_of = [&](const char* field, const nlohmann::json& value) {
    nlohmann::json json = good;
    json[nlohmann::json::json_pointer(field)] = value;
    return error_of([&] { config_from_json(json); });
  };
  EXPECT_THAT(refusal_of("/entry", -2), HasSubstr("config.entry: expected a"));
  EXPECT_THAT(refusal_of("/hooks/1/action", "jump"),
              HasSubstr("config.hooks[1].action: unknown value 'jump'"));
  EXPECT_THAT(refusal_of("/regions/3/range/start", 0x08000000),
              HasSubstr("config.regions[3]: region 'peripheral'"));
  EXPECT_THAT(refusal_of("/registers/0/values", nlohmann::json::array()),
              HasSubstr("cannot have 0 values"));
  EXPECT_THAT(refusal_of("/interrupts/only/0", 600),
              HasSubstr("no exception 600"));
  EXPECT_THAT(refusal_of("/limits/seconds", 1), HasSubstr("does not know"));
}

TEST_F(ConfigJson, AnswersDamageOnlyWithUserErrors) {
  EXPECT_GT(refusals(from_text(config_to_json(full().config).dump()), 300,
                     [](const Bytes& bytes) {
                       config_from_json(nlohmann::json::parse(
                           proxy::as_text(bytes), nullptr, false));
                     }),
            0);
}

}  // namespace
}  // namespace ringside::firmware_config::test
