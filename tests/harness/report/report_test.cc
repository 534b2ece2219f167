#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "harness/report/axis.h"
#include "harness/report/chain_outline.h"
#include "harness/report/chain_picture.h"
#include "harness/report/chart.h"
#include "harness/report/html.h"
#include "harness/report/numbers.h"
#include "harness/report/page.h"
#include "proxy/text.h"
#include "proxy/virtio/wire.h"

namespace ringside::report {
namespace {

using proxy::virtio::kIndirect;
using proxy::virtio::kNext;
using proxy::virtio::kWrite;
using target::ChainReport;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos;
       at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

/// Well formed: readable descriptors 0 to `length` - 1.
ChainReport chain_of(std::uint16_t length) {
  ChainReport chain{.step = 1, .fate = "completed"};
  for (std::uint16_t i = 0; i < length; ++i) {
    chain.descriptors.push_back(
        {i, false, 0x1000U + i, 16, kNext, std::uint16_t(i + 1)});
  }
  chain.descriptors.back().flags = 0;
  return chain;
}

ChainReport ending_at(ChainReport chain, std::uint16_t next) {
  chain.descriptors.back().flags |= kNext;
  chain.descriptors.back().next = next;
  return chain;
}

/// Descriptor 7 points to a table that holds `chain`.
ChainReport behind_a_table(ChainReport chain) {
  for (auto& descriptor : chain.descriptors) {
    descriptor.in_indirect_table = true;
  }
  chain.descriptors.insert(chain.descriptors.begin(),
                           {7, false, 0x9000, 64, kIndirect});
  return chain;
}

constexpr std::string_view kFields[] = {
    "target", "fact",   "value", "folder", "title",        "output",
    "frame",  "source", "flaw",  "fate",   "undrawn fate", "detail",
    "steps",  "replay", "unit",  "file",   "gap",          "gap file"};

/// Each string is its name from kFields, then `text`.
Page page_with(const std::string& text) {
  const auto field = [&](const char* name) { return "[" + (name + text); };
  ChainReport undrawn = chain_of(1);
  undrawn.fate = "completed " + field("undrawn fate");
  std::vector<ChainReport> chains(10, chain_of(1));
  chains.front() = undrawn;
  chains.back().flaw = field("flaw");
  chains.back().fate = field("fate");
  const Finding finding{
      .folder = field("folder"),
      .execution = {.verdict = target::Verdict::kCrash,
                    .title = field("title"),
                    .output = field("output"),
                    .backtrace = {{0, field("frame"), field("source"), 1}},
                    .chains = chains,
                    .details = {field("detail")}},
      .steps = field("steps"),
      .replay_command = field("replay")};
  return {.target = field("target"),
          .facts = {{field("fact"), field("value")}},
          .history = {{1, 2, 3, 4}},
          .findings = {finding, finding},
          .coverage_unit = field("unit"),
          .files = {{field("file"), {1, 2}}},
          .gaps = {{field("gap"), field("gap file"), 1, 2}}};
}

TEST(ReportText, EveryFieldStaysText) {
  using namespace std::string_literals;
  const std::string page =
      render(page_with("</pre><script>'\"&{}\0\x1b\r\xff\xc0\xbc é]"s));
  const std::string escaped =
      R"(&lt;/pre&gt;&lt;script&gt;&#39;&quot;&amp;{}\x00\x1b\x0d\xff\xc0\xbc é])";
  std::string disarmed = page;
  for (std::size_t at = 0;
       (at = disarmed.find(escaped, at)) != std::string::npos;) {
    disarmed.replace(at, escaped.size(), "]");
  }
  // So the text changed nothing around it, in any of the places that show it.
  EXPECT_EQ(disarmed, render(page_with("]")));
  for (const std::string_view field : kFields) {
    EXPECT_THAT(page, HasSubstr("[" + std::string(field) + escaped));
  }
  EXPECT_EQ(page, proxy::printable(page));
}

TEST(ReportText, MarkupIsEscapedOnce) {
  EXPECT_EQ(Html("<p>{}{}</p>", Html("<b>{}</b>", "a&b"), 7).markup(),
            "<p><b>a&amp;b</b>7</p>");
}

TEST(ReportText, ConsoleLineEndsAreNotShown) {
  EXPECT_EQ(preformatted("a\r\nb\rc").markup(), "<pre>\na\nb\\x0dc</pre>\n");
}

TEST(ReportText, AFloodOfOutputKeepsItsEnds) {
  for (const char filler : {'x', '\n'}) {
    const std::string shown =
        preformatted("first" + std::string(1 << 20, filler) + "last\n")
            .markup();
    EXPECT_LT(shown.size(), 40'000);
    EXPECT_THAT(shown, AllOf(HasSubstr("first"), HasSubstr("bytes left out"),
                             HasSubstr("last")));
  }
}

TEST(ReportText, Numbers) {
  EXPECT_EQ(grouped(1'002'030), "1,002,030");
  EXPECT_EQ(counted(1, "byte"), "1 byte");
  EXPECT_EQ(counted(0, "byte"), "0 bytes");
  EXPECT_EQ(abbreviated(12'500), "12.5k");
  EXPECT_EQ(abbreviated(999'999), "1M");
}

std::string labels(const Axis& axis) {
  std::string text;
  for (const Tick& tick : axis.ticks) {
    text += (text.empty() ? "" : "|") + tick.label;
  }
  return text;
}

TEST(ReportChart, ValueTicksAreRound) {
  EXPECT_EQ(labels(value_axis(0)), "0|1");
  EXPECT_EQ(labels(value_axis(0.35)), "0|0.1|0.2|0.3|0.4");
  EXPECT_EQ(labels(value_axis(2)), "0|1|2");
  EXPECT_EQ(labels(value_axis(1830)), "0|500|1k|1.5k|2k");
  EXPECT_EQ(labels(value_axis(57'000)), "0|20k|40k|60k");
}

TEST(ReportChart, TimeTicksFollowTheClock) {
  EXPECT_EQ(labels(time_axis(0)), "0|1 s");
  EXPECT_EQ(labels(time_axis(60)), "0|15 s|30 s|45 s|60 s");
  EXPECT_EQ(labels(time_axis(400)), "0|2 min|4 min|6 min");
  EXPECT_EQ(labels(time_axis(24 * 3600)), "0|6 h|12 h|18 h|24 h");
  EXPECT_EQ(labels(time_axis(7 * 24 * 3600)), "0|2 d|4 d|6 d");
}

TEST(ReportChart, AnAxisOfAnySizeHoldsItsDataWithFewTicks) {
  for (int power = -60; power < 160; ++power) {
    const double largest = std::pow(1.3, power);
    for (const Axis& axis : {value_axis(largest), time_axis(largest)}) {
      EXPECT_GE(axis.end, largest);
      EXPECT_GE(axis.ticks.size(), 2) << largest;
      EXPECT_LE(axis.ticks.size(), 6) << largest;
    }
  }
}

TEST(ReportChart, DownsamplingKeepsEndsSpikesAndStalls) {
  std::vector<Point> points(100'000);
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[i] = {static_cast<double>(i), 50};
  }
  points[31'337].value = 900;
  points[31'338].value = 0;
  const std::vector<Point> kept = downsample(points, 100);
  EXPECT_LE(kept.size(), 202);
  for (const std::size_t at : {0, 31'337, 31'338, 99'999}) {
    EXPECT_THAT(kept, Contains(points[at]));
  }
  EXPECT_TRUE(std::is_sorted(kept.begin(), kept.end(), [](Point a, Point b) {
    return a.seconds < b.seconds;
  }));
  EXPECT_LT(chart("Rate", points).markup().size(), 12'000);
  EXPECT_EQ(downsample(std::vector<Point>(1000, {5, 5}), 100).size(), 4);
}

TEST(ReportChart, DrawsNoPointOrOne) {
  EXPECT_THAT(chart("Rate", {}).markup(),
              AllOf(HasSubstr("No samples"), Not(HasSubstr("<svg"))));
  EXPECT_THAT(chart("Rate", {{0, 0}}).markup(),
              HasSubstr("cx='40.0' cy='166.0'"));
  EXPECT_THAT(
      chart("Rate", {{60, 2000}}).markup(),
      AllOf(HasSubstr("cx='318.0' cy='10.0'"), HasSubstr("<b>2,000</b>")));
}

TEST(ReportChart, SortsPointsAndIgnoresThoseThatMakeNoSense) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(chart("Rate",
                  {{9, 4}, {2, std::nan("")}, {kInfinity, 1}, {3, -1}, {1, 2}})
                .markup(),
            chart("Rate", {{1, 2}, {9, 4}}).markup());
}

TEST(ReportChain, AShortChainIsDrawnWhole) {
  ChainReport chain = chain_of(6);
  chain.descriptors.back() = {5, false, 0xabc000, 4096, kWrite};
  const std::string picture = chain_picture(chain).markup();
  EXPECT_EQ(occurrences(picture, "device reads"), 5);
  EXPECT_EQ(occurrences(picture, "class='link'"), 5);
  EXPECT_THAT(picture,
              AllOf(HasSubstr(">#5<"), HasSubstr(">0xabc000<"),
                    HasSubstr(">4,096 bytes<"), HasSubstr("device writes")));
  EXPECT_THAT(picture, AllOf(Not(HasSubstr("bad")), Not(HasSubstr("Flaw"))));
}

TEST(ReportChain, ALongChainKeepsItsLoopAndItsOddities) {
  ChainReport chain = ending_at(chain_of(1000), 500);
  chain.descriptors[700].length = 0;
  const Outline plan = outline(chain);
  EXPECT_THAT(plan.rows, ElementsAre(Row{0, 1}, Row{1, 1}, Row{2, 498},
                                     Row{500, 1}, Row{501, 199}, Row{700, 1},
                                     Row{701, 298}, Row{999, 1}));
  EXPECT_EQ(plan.ending, Ending::kLoop);
  EXPECT_EQ(plan.loop_row, 3);
  EXPECT_THAT(chain_picture(chain).markup(),
              AllOf(HasSubstr("498 more"), HasSubstr("bad loop")));
}

TEST(ReportChain, AlternatingDirectionsDoNotDefeatElision) {
  ChainReport chain = chain_of(1000);
  for (std::size_t i = 1; i < 1000; i += 2) {
    chain.descriptors[i].flags |= kWrite;
  }
  EXPECT_THAT(outline(chain).rows, ElementsAre(Row{0, 1}, Row{1, 1}, Row{2, 1},
                                               Row{3, 996}, Row{999, 1}));
}

TEST(ReportChain, ADescriptorCanLoopToItself) {
  const Outline plan = outline(ending_at(chain_of(1), 0));
  EXPECT_EQ(plan.ending, Ending::kLoop);
  EXPECT_EQ(plan.loop_row, 0);
}

TEST(ReportChain, IndexesInATableAreItsOwn) {
  EXPECT_EQ(outline(behind_a_table(ending_at(chain_of(2), 7))).ending,
            Ending::kDangling);
  const ChainReport loop = behind_a_table(ending_at(chain_of(9), 7));
  const Outline plan = outline(loop);
  EXPECT_EQ(plan.rows.at(plan.loop_row), (Row{8, 1}));
  EXPECT_EQ(occurrences(chain_picture(loop).markup(), "class='table'"), 1);
}

TEST(ReportChain, DeadEndsAreNamed) {
  EXPECT_THAT(chain_picture(ending_at(chain_of(2), 300)).markup(),
              HasSubstr("no descriptor #300"));
  EXPECT_THAT(chain_picture({.head = 999}).markup(),
              HasSubstr("no descriptor #999"));
  EXPECT_THAT(chain_picture(behind_a_table({})).markup(),
              AllOf(HasSubstr("indirect table"), HasSubstr("no entries")));
}

TEST(ReportChain, AmongManyTheUnusualAreDrawn) {
  std::vector<ChainReport> chains(100, chain_of(2));
  chains[3].fate = "being handled at the crash";
  chains[10].flaw = chains[20].flaw = "a buffer of length 0";
  EXPECT_THAT(choose_chains(chains, 5), ElementsAre(3, 10, 20, 98, 99));
  const std::string gallery = chain_gallery(chains).markup();
  EXPECT_EQ(occurrences(gallery, "<svg"), 6);
  EXPECT_THAT(gallery, HasSubstr("94 more chains"));
}

TEST(ReportPage, RunsAndLoadsNothing) {
  const std::string page = render(page_with(""));
  EXPECT_THAT(page, HasSubstr("default-src 'none'"));
  for (const char* reference :
       {"<script", "<link", "src=", "url(", "@import", "://"}) {
    EXPECT_THAT(page, Not(HasSubstr(reference)));
  }
  EXPECT_EQ(occurrences(page, "href="), occurrences(page, "href='#finding-"));
}

TEST(ReportPage, AnEmptyCampaignSaysSo) {
  EXPECT_THAT(render(Page{}),
              AllOf(HasSubstr("No samples"), HasSubstr("No crash or hang"),
                    HasSubstr("No coverage"), Not(HasSubstr("<table"))));
}

TEST(ReportPage, MarksWhatDidNotReproduce) {
  EXPECT_THAT(render({.findings = {{.reproduced = false, .hits = 1200}}}),
              AllOf(HasSubstr("did not reproduce"), HasSubstr("1,200 times")));
  EXPECT_THAT(render({.findings = {Finding{}}}),
              Not(HasSubstr("did not reproduce")));
}

TEST(ReportPage, TotalsCoverageAndNeverRoundsUpToAll) {
  const std::string page =
      render({.files = {{"a.c", {9'999, 10'000}, Ratio{1, 4}},
                        {"b.c", {1, 10'000}},
                        {"empty.c"}}});
  EXPECT_THAT(page, AllOf(HasSubstr(">99.9%<"), HasSubstr("10,000 of 20,000"),
                          HasSubstr("Branches"), HasSubstr(">25.0%<"),
                          Not(HasSubstr("nan"))));
  EXPECT_THAT(render({.files = {{"a.c", {1, 2}}}}), Not(HasSubstr("Branches")));
}

TEST(ReportPage, ListsTheLargestGapsFirst) {
  Page page;
  for (std::uint64_t missed = 0; missed <= 600; ++missed) {
    page.gaps.push_back({"f" + std::to_string(missed), "a.c", missed, 600});
  }
  const std::string html = render(page);
  EXPECT_LT(html.find(">f600<"), html.find(">f599<"));
  EXPECT_THAT(html, AllOf(HasSubstr(">f101<"), Not(HasSubstr(">f100<")),
                          HasSubstr("100 smaller gaps")));
}

}  // namespace
}  // namespace ringside::report
