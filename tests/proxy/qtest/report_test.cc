#include "proxy/qtest/report.h"

#include "proxy/qtest/export.h"
#include "proxy/qtest/options.h"
#include "tests/proxy/qtest/samples.h"

namespace ringside::proxy::qtest {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct Paste {
  std::string name;
  std::string message;
  std::string text;
};

void PrintTo(const Paste& paste, std::ostream* out) { *out << paste.name; }

/// The sections of a data file, each under `=== NAME [MESSAGE]`.
std::vector<Paste> pastes(const std::string& file) {
  const std::string text = data_file(file);
  std::vector<Paste> all;
  for (const std::string_view line : split_lines(text)) {
    if (line.starts_with("=== ")) {
      const std::string name(split_words(line)[1]);
      all.push_back({name, std::string(trim(line.substr(4 + name.size())))});
    } else if (!all.empty()) {
      all.back().text += std::string(line) + '\n';
    }
  }
  return all;
}

using QtestForm = testing::TestWithParam<Paste>;

TEST_P(QtestForm, ReadsAsTheCleanFormDoes) {
  EXPECT_TRUE(looks_like_report(GetParam().text));
  const Report report = parse_report(GetParam().text);
  EXPECT_EQ(report.arguments,
            words_of("-display none -machine accel=qtest -machine q35 -m 64M "
                     "-nodefaults -device virtio-rng-pci,addr=3"));
  EXPECT_EQ(format_commands(report.commands),
            "outl 0xcf8 0x80001810\nwrite 0x2000 0x10 0xa1b2\nclock_step\n");
  EXPECT_EQ(parse_commands(GetParam().text), report.commands);
}

INSTANTIATE_TEST_SUITE_P(, QtestForm, testing::ValuesIn(pastes("forms.txt")),
                         testing::PrintToStringParamName());

using QtestRefusal = testing::TestWithParam<Paste>;

TEST_P(QtestRefusal, NamesTheCause) {
  EXPECT_TRUE(looks_like_report(GetParam().text));
  EXPECT_THAT([] { parse_report(GetParam().text); },
              refuses_with(GetParam().message));
}

INSTANTIATE_TEST_SUITE_P(, QtestRefusal,
                         testing::ValuesIn(pastes("refusals.txt")),
                         testing::PrintToStringParamName());

TEST(QtestReport, HasEachScriptWithItsOwnMachine) {
  const std::string first =
      "cat << EOF | qemu-system-x86_64 -M q35 -qtest stdio\ninb 1\nEOF\n";
  const std::string text = first + "Or:\necho 'inb 2' > in\n" +
                           "qemu-system-arm -M virt -qtest stdio < in\n" +
                           first;
  EXPECT_EQ(count_scripts(text), 2U);
  EXPECT_THAT(parse_report(text, "", 1).arguments, testing::Contains("q35"));
  const Report second = parse_report(text, "", 2);
  EXPECT_THAT(second.arguments, testing::Contains("virt"));
  EXPECT_EQ(format_commands(second.commands), "inb 0x2\n");
  EXPECT_THAT([&] { parse_report(text, "", 3); }, refuses_with("no script 3"));
}

TEST(QtestReport, SaysWhatItChangedOrLeftOut) {
  const std::string start =
      "cat << EOF | qemu-system-i386 -nodefaults -qtest stdio";
  EXPECT_THAT(parse_report(start + "\ninb 1\nEOF\n[R +0.1] inb 1\n").notes,
              ElementsAre());
  EXPECT_THAT(parse_report(start + " -s\ninb 1\n").notes,
              ElementsAre(HasSubstr("dropped '-s'"), HasSubstr("no EOF line")));
  EXPECT_THAT(parse_report(start + "\ninb 1\nEOF\ninb 2\n").notes,
              ElementsAre(HasSubstr("line 4: left out commands")));
}

TEST(QtestReport, OurOtherFilesAreNotReports) {
  for (const char* text : {
           "",
           "00000000  00 10 00 00 00 00 00 00  10 00 00 00 01 00 01 00  "
           "|................|\n",
           "00000000: 0010 0000 0000 0000 1000 0000 0100 0100  "
           "................\n",
           "# from a report\nringside virtio 1\nread 0x14\nwrite common 0x14\n",
           "kind: pci\nqemu: >-\n  qemu-system-x86_64 -M q35 -qtest stdio\n"
           "setup: |\n  outl 0xcf8 0x80001810\n",
       }) {
    EXPECT_FALSE(looks_like_report(text)) << text;
  }
}

TEST(QtestReport, ADamagedOneIsRefusedOrExportsAndReadsBack) {
  Random random(5);
  const std::vector<Paste> forms = pastes("forms.txt");
  int accepted = 0;
  for (int round = 0; round < 500; ++round) {
    const std::string text = mangled(random.pick(forms).text, random);
    SCOPED_TRACE(text);
    Report report;
    try {
      report = parse_report(text);
    } catch (const UserError& error) {
      ASSERT_EQ(printable(error.what()), error.what());
      continue;
    }
    ++accepted;
    const Report again =
        parse_report(to_shell_script(report.arguments, report.commands, text));
    ASSERT_EQ(again.arguments, report.arguments);
    ASSERT_EQ(again.commands, report.commands);
  }
  EXPECT_GT(accepted, 50);
}

TEST(QtestExport, AScriptReadsBackTheSame) {
  const auto arguments =
      make_inert({"-device", "virtio-blk,serial=it's $HOME `id` \"a\" \\ | <<b",
                  "-m", "1G"})
          .arguments;
  auto with_firmware = arguments;
  with_firmware.insert(with_firmware.end(), {"-L", "some folder"});
  for (const Commands& commands : {every_command(), Commands{}}) {
    for (const Pacing pacing :
         {Pacing::kSettled, Pacing::kOneTurn, Pacing::kAtOnce}) {
      const Report report = parse_report(to_shell_script(
          with_firmware, commands, "qemu -qtest stdio <<< isn't run", pacing));
      EXPECT_EQ(report.arguments, arguments);
      EXPECT_EQ(report.commands, commands);
      EXPECT_THAT(report.notes, ElementsAre());
    }
  }
}

TEST(QtestExport, APlainScriptIsWhatTheTrackerExpects) {
  EXPECT_THAT(
      to_shell_script({"-M", "q35,accel=qtest", "-name", "a b"},
                      parse_commands("inb 1\ninb 2"), "two\nlines \\",
                      Pacing::kAtOnce),
      testing::AllOf(
          testing::StartsWith("#!/bin/sh\n# two lines\n"),
          testing::EndsWith(
              "\ncat << EOF | qemu-system-x86_64 -display none -machine "
              "accel=qtest -M q35 \\\n  -name 'a b' -qtest stdio\n"
              "inb 0x1\ninb 0x2\nEOF\n")));
}

TEST(QtestExport, OnlyLinesAfterADeviceAccessWait) {
  const Commands commands = parse_commands(
      "writeb 0x10 1\noutl 0xcf8 1\nwritew 0xe0000000 0\nwriteb 0x10 2\ninb "
      "1\nclock_step");
  EXPECT_THAT(to_shell_script({}, commands, ""),
              testing::EndsWith(
                  "stdio\nwriteb 0x10 0x1\noutl 0xcf8 0x1\n"
                  "writew 0xe0000000 0x0\nwriteb 0x10 0x2 $SETTLE\ninb 0x1\n"
                  "endianness $SETTLE\nclock_step\nEOF\n"));
}

TEST(QtestExport, ACTestCallsLibqtestAndEscapesText) {
  const std::string test =
      to_c_test({"-machine", "accel=qtest", "-name", "\"a\" b"},
                every_command(), "x */ y /* z");
  for (const char* part :
       {" * x * / y / * z\n", R"("-name '\"a\" b' ");)",
        "qtest_outl(s, 0xcf8, 0x80001810);",
        "qtest_writew(s, 0xe0003000, 0x1);\n    settle(s);",
        R"("\x01\x02\x03", 3);)", "qtest_memwrite(s, 0x1010, data, 0x400);",
        "qtest_memset(s, 0x2000, 0x5a, 0x20);", "qtest_clock_step_next(s);",
        "qtest_clock_set(s, 9000);"}) {
    EXPECT_THAT(test, HasSubstr(part));
  }
  EXPECT_THAT(test, Not(HasSubstr("accel")));
}

}  // namespace
}  // namespace ringside::proxy::qtest
