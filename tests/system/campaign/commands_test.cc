#include <pugixml.hpp>

#include "harness/campaign/ci_run.h"
#include "harness/campaign/runner.h"
#include "proxy/error.h"
#include "proxy/random.h"
#include "tests/system/campaign/fixture.h"
#include "tests/system/process/fixture.h"
#include "tests/system/vhost/fixture.h"

namespace ringside::system_test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Path kParser = kBuild / "firmware/serial_parser.elf";
const Path kFixedParser = kBuild / "firmware/serial_parser_fixed.elf";

class Jobs : public CampaignTest {
 protected:
  /// How many entries of a job's queue have this in their names.
  std::size_t queued(const char* job, const char* part) const {
    const auto names = names_in(out() / "afl" / job / "queue");
    return std::count_if(names.begin(), names.end(),
                         [&](const std::string& name) {
                           return name.find(part) != std::string::npos;
                         });
  }

  void expect_two_fuzz(const Words& target, const Words& command = {}) {
    const Json status = succeed(Words{"fuzz", "--json", "-o", out(), "--jobs",
                                      "2", "--executions", "1500"} +
                                target + command)
                            .json();
    EXPECT_GE(status["executions"], 3000);
    EXPECT_EQ(status["restarts"], 0);
    EXPECT_GT(queued("default", "src:"), 0);
    EXPECT_GT(queued("job2", "src:"), 0);
    EXPECT_EQ(status["corpus"], names_in(out() / "corpus").size());
    expect_sound(out());
  }
};

TEST_F(Jobs, TheyHaveTheirOwnSchedulesAndLearnFromEachOther) {
  const support::Fd quiet(open("/dev/null", O_WRONLY | O_CLOEXEC));
  support::Child front(
      {Words{kRingside, "fuzz", "-o", out(), "--jobs", "2"} + kPlainDevice,
       {},
       {{1, quiet.get()}, {2, quiet.get()}}});
  EXPECT_TRUE(eventually([&] {
    return queued("default", "sync:") + queued("job2", "sync:") > 0;
  }));
  front.send(SIGINT);
  front.wait();
  EXPECT_THAT(read(out() / "afl/job2/fuzzer_setup"),
              HasSubstr("'-p' 'explore'"));
  EXPECT_THAT(read(out() / "afl/default/fuzzer_setup"),
              HasSubstr("'-p' 'fast'"));

  // One job starts from what both found.
  const std::size_t both = names_in(out() / "corpus").size();
  fuzz(kPlainDevice, out(), 1);
  EXPECT_EQ(queued("default", "orig:"), both);
}

TEST_F(Jobs, TwoFuzzFirmware) { expect_two_fuzz({kFixedParser}); }

TEST_F(Jobs, TwoFuzzAPciDevice) {
  expect_two_fuzz({"sdhci", "--no-sanitizer-pass"});
}

TEST_F(Jobs, TwoFuzzAProgram) {
  expect_two_fuzz({"process"}, {"--", kPlanted, "stdin"});
}

TEST_F(Jobs, TwoFuzzABackendEach) {
  expect_two_fuzz({"vhost-user-blk", "--socket", "{dir}/s", "--spawn",
                   kBackend.string() + " {dir}/s"});
}

TEST_F(Jobs, TwoFuzzALiveBackendEach) {
  expect_two_fuzz({"vhost-user-blk", "--live", "--socket", "{dir}/s", "--spawn",
                   kBackend.string() + " {dir}/s"});
}

TEST_F(Jobs, OneSocketServesOneJob) {
  const Words backend = {
      "fuzz",     "vhost-user-blk",
      "--socket", path("s"),
      "--spawn",  kBackend.string() + " " + path("s").string(),
      "-o",       out(),
      "--live"};
  EXPECT_THAT(succeed(backend + Words{"--jobs", "2", "--executions", "1"}).err,
              HasSubstr("only one runs"));
  EXPECT_FALSE(exists(out() / "afl/job2"));
  expect_error(ringside(backend + Words{"--slurm", "2"}), 2,
               "cannot share one socket");
}

class Corpora : public CampaignTest {
 protected:
  static Json merge(const Words& arguments) {
    return succeed(Words{"corpus", "--json"} + arguments).json();
  }
};

TEST_F(Corpora, PlainFoldersMergeWithoutCopiesOrFailures) {
  write("a/read", script(read_sector(0)));
  write("a/another", script(read_sector(1)));
  write("b/read", "\xef\xbb\xbf" + script("# The same.\r\n" + read_sector(0)));
  write("b/write", script(write_sector(0, "ff")));
  const Path crash = write("b/crash", empty_indirect_table());
  const Words both = {"virtio-blk", "--known-bugs", path("a"), path("b")};
  const Result result =
      ringside(Words{"corpus", "--json", "-o", path("all")} + both);
  EXPECT_EQ(result.code, 1);
  const Json all = result.json();
  EXPECT_EQ(all["read"], 5);
  EXPECT_EQ(all["corpus"], 3);
  EXPECT_THAT(each(all["failures"], "input"), ElementsAre(crash));
  EXPECT_EQ(merge(both + Words{"-o", path("all")})["corpus"], 3);

  const Json fewer = merge(both + Words{"-o", path("fewer"), "--minimize"});
  EXPECT_EQ(names_in(path("fewer")).size(), 2);
  EXPECT_EQ(fewer["edges"], all["edges"]);
  expect_error(ringside(Words{"corpus", "-o", path("a"), "--minimize"} + both),
               2, "needs a new folder");
  write("b/bad", script("chian\n"));
  expect_error(ringside(Words{"corpus", "-o", path("none")} + both), 2,
               "b/bad: line 2");
  EXPECT_FALSE(exists(path("none")));
}

TEST_F(Corpora, ACampaignsEntryInAnotherFormIsNotAddedAgain) {
  const Json before = fuzz(kPlainDevice, out(), 1);
  write("out/corpus/by-hand", script(write_sector(9, "abcd")));
  EXPECT_EQ(merge({out()})["corpus"], before["corpus"].get<int>() + 1);
}

TEST_F(Corpora, FirmwareCampaignsMergeAndKeepTheirBlocks) {
  const auto blocks = [](const Path& folder) {
    return succeed({"cov", folder, "--blocks"}).out;
  };
  fuzz({kFixedParser}, out(), 2000, 1);
  fuzz({kFixedParser}, path("other"), 2000, 2);
  std::set<std::string> both = names_in(out() / "corpus");
  both.merge(names_in(path("other/corpus")));
  EXPECT_EQ(merge({out(), path("other")})["corpus"], both.size());
  const std::string reached = blocks(out());

  EXPECT_LT(merge({out(), "--minimize"})["corpus"], both.size());
  EXPECT_EQ(blocks(out()), reached);
  std::set<std::string> kept = names_in(out() / "corpus");
  kept.merge(names_in(out() / "dropped"));
  EXPECT_EQ(kept, both);

  // A plain folder carries the model, and so starts the same campaign.
  const Json plain = merge({out(), "-o", path("plain")});
  EXPECT_EQ(names_in(path("plain")).size(), plain["corpus"].get<int>() + 1);
  fuzz({kFixedParser, "-i", path("plain")}, path("again"), 1);
  EXPECT_EQ(blocks(path("again")), reached);

  fuzz({kParser}, path("older"), 100);
  EXPECT_GT(merge({out(), path("older")})["adopted"], 0);
  expect_error(ringside({"corpus", "virtio-blk", out(), "-o", path("none")}), 2,
               "inputs are for firmware");
}

class Ci : public CampaignTest {
 protected:
  Result ci(const Words& arguments, const std::string& folder) {
    Result result =
        succeed(Words{"ci", "--json", "--executions", "1", "--junit",
                      path("reports/junit.xml"), "-o", path(folder)} +
                arguments);
    expect_well_formed(path("reports/junit.xml"));
    return result;
  }

  void expect_well_formed(const Path& file) {
    const Result checked = execute({"xmllint", "--noout", "--nonet", file});
    EXPECT_EQ(checked.code, 0) << checked.err;
    report_.load_file(file.c_str());
  }

  std::string ask(const char* query) const {
    return pugi::xpath_query(query).evaluate_string(report_);
  }

  pugi::xml_document report_;
};

TEST_F(Ci, OnlyANewFindingFails) {
  const Result first = ci(kBuggyDevice + with_seeds(), "first");
  EXPECT_EQ(first.code, 1);
  EXPECT_THAT(each(first.json()["new"], "title"), Contains(kKnownBug));
  EXPECT_EQ(ask("//testcase[@classname='ringside.replay']/failure/@message"),
            kKnownBug);
  EXPECT_EQ(ask("//testsuite/@failures"), "1");

  for (const Words& known :
       {kBuggyDevice + with_seeds() + Words{"--known", path("first/findings")},
        kBuggyDevice + Words{"-i", path("first")},
        Words{path("first"), "--no-sanitizer-pass"}}) {
    remove_all(path("next"));
    const Result again = ci(known, "next");
    EXPECT_EQ(again.code, 0) << again.out;
    EXPECT_EQ(ask("//testcase[skipped]/@name"), kKnownBug);
    EXPECT_EQ(ask("//testsuite/@failures"), "0");
  }
  EXPECT_EQ(ci(kBuggyDevice, "next").code, 0);

  const Json fixed =
      ci(kPlainDevice + Words{"-i", path("first")}, "fixed").json();
  EXPECT_EQ(fixed["known"],
            Json::array({{{"title", kKnownBug}, {"still_fails", false}}}));
  EXPECT_EQ(ask("//testsuite/@skipped"), "0");
  expect_error(ringside({"ci", "virtio-blk"}), 2, "--time");
  expect_error(
      ringside({"ci", "virtio-blk", "--time", "1s", "--known", path("none")}),
      2, "none");
}

TEST_F(Ci, ANewBuildOfFirmwareGoesOnFromTheLastOnesCampaign) {
  const Json old = fuzz({kParser, "--until-finding"}, path("old"), 2'000'000);
  ASSERT_THAT(old["findings"], testing::Not(IsEmpty()));
  const Result result = ci({kFixedParser, "-i", path("old")}, "new");
  EXPECT_EQ(result.code, 0) << result.out;
  EXPECT_GE(result.json()["replayed"], old["corpus"]);
  EXPECT_EQ(result.json()["known"][0]["still_fails"], false);
}

TEST_F(Ci, TextFromATargetStaysText) {
  proxy::Random random(1);
  const Words parts = {"]]>",          "<a b=\"",
                       "&amp;",        "'",
                       "\x1b[31m",     std::string(1, '\0'),
                       "\r\n",         "\xff",
                       "\xef\xbf\xbe", "\xed\xa0\x80",
                       "\xc3\xa9",     "<!--"};
  campaign::CiRun trial{"<&>"};
  for (int count = 0; count < 200; ++count) {
    std::string text;
    for (int length = 0; length < 6; ++length) {
      text += random.pick(parts);
    }
    trial.known.push_back({text, findings::Triage::Fate::kStillFails});
    trial.from_fuzzing.push_back(
        {text, {target::Verdict::kCrash, text, 0, text}});
  }
  trial.from_replay.push_back(
      {"f", {target::Verdict::kHang, "<b>\x07&", 0, "]]>\x1b"}});
  expect_well_formed(write("junit.xml", campaign::to_junit({&trial, 1})));
  EXPECT_EQ(ask("//failure[@type='hang']/@message"), R"(<b>\x07&)");
  EXPECT_THAT(ask("//failure[@type='hang']"), HasSubstr(R"(]]>\x1b)"));
  EXPECT_EQ(ask("//testsuite/@tests"), "401");
}

using Records = CampaignTest;

TEST_F(Records, ADamagedOneIsReadOrPassedOverByName) {
  create_directories(out() / "runners/task1");
  const auto folder = campaign::Folder::mark(out());
  save(folder,
       {.name = "task1", .stability = 99.5, .runs = 2, .executions = 7});
  EXPECT_EQ(campaign::read_runners(folder).at(0).stability, 99.5);
  const std::string sound = read(out() / "runners/task1/status.json");
  proxy::Random random(1);
  int refused = 0;
  testing::internal::CaptureStderr();
  for (int round = 0; round < 300; ++round) {
    std::string text = sound;
    random.pick(text) = static_cast<char>(random.next());
    write("out/runners/task1/status.json", text);
    try {
      refused += campaign::read_runners(folder).empty() ? 1 : 0;
    } catch (const proxy::UserError& error) {
      EXPECT_THAT(error.what(), HasSubstr("task1/status.json: format version"));
    }
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("task1/status.json: "));
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace ringside::system_test
