#include "proxy/qtest/options.h"

#include "tests/proxy/qtest/samples.h"

namespace ringside::proxy::qtest {
namespace {

struct Case {
  std::string prefix;
  std::string options;
  std::string mark;
  std::string expected;
};

std::vector<Case> cases() {
  const std::string text = data_file("options.txt");
  std::vector<Case> all;
  for (std::string_view line : split_lines(text)) {
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    const bool with_defaults = line.starts_with('+');
    line.remove_prefix(with_defaults ? 1 : 0);
    const std::size_t at =
        std::min({line.find(" =="), line.find(" =>"), line.find(" !>")});
    all.push_back({with_defaults ? "" : "-nodefaults ",
                   std::string(line.substr(0, at)),
                   std::string(line.substr(at + 1, 2)),
                   std::string(trim(line.substr(at + 3)))});
  }
  return all;
}

void expect_stable(const InertOptions& inert) {
  const InertOptions again = make_inert(inert.arguments);
  EXPECT_EQ(again.arguments, inert.arguments);
  EXPECT_THAT(again.notes, testing::IsEmpty());
}

TEST(QtestOptions, AreKeptReplacedOrRefusedAsTheTableSays) {
  ASSERT_GT(cases().size(), 50U);
  for (const Case& one : cases()) {
    SCOPED_TRACE(one.options);
    const auto arguments = words_of(one.prefix + one.options);
    if (one.mark == "!>") {
      EXPECT_THAT([&] { make_inert(arguments); }, refuses_with(one.expected));
      continue;
    }
    const bool kept = one.mark == "==";
    const InertOptions inert = make_inert(arguments);
    EXPECT_EQ(inert.arguments,
              words_of("-display none -machine accel=qtest " + one.prefix +
                       (kept ? one.options : one.expected)));
    EXPECT_EQ(inert.notes.empty(), kept);
    expect_stable(inert);
  }
}

TEST(QtestOptions, NotesNameTheOptionAndAreSafeToPrint) {
  EXPECT_THAT(
      make_inert(
          {"-nodefaults", "-L", "x", "-D", "\x1b[2J", "-serial", "stdio"})
          .notes,
      testing::ElementsAre(
          "dropped '-D \\x1b[2J': logs, traces and plugins use host files",
          "replaced '-serial stdio' with '-serial null': it would reach a "
          "host file, socket or terminal"));
}

TEST(QtestOptions, DamagedOnesAreRefusedOrMadeInert) {
  Random random(4);
  const std::vector<Case> all = cases();
  int accepted = 0;
  for (int round = 0; round < 1000; ++round) {
    const std::string options = mangled(random.pick(all).options, random);
    SCOPED_TRACE(options);
    InertOptions inert;
    try {
      inert = make_inert(words_of(options));
    } catch (const UserError&) {
      continue;
    }
    ++accepted;
    expect_stable(inert);
    EXPECT_THAT(inert.arguments,
                testing::Each(testing::Not(testing::HasSubstr("file=/"))));
  }
  EXPECT_GT(accepted, 100);
}

TEST(QtestOptions, RamSizeFollowsQemusUnits) {
  EXPECT_EQ(ram_size({}), 128U << 20);
  EXPECT_EQ(ram_size({"-m", "64"}), 64U << 20);
  EXPECT_EQ(ram_size({"-m", "1G", "-m", "size=1.5g,slots=1"}), 1536U << 20);
}

}  // namespace
}  // namespace ringside::proxy::qtest
