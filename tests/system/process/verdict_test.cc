#include <csignal>
#include <future>
#include <set>

#include "harness/catalog/open.h"
#include "harness/native/regions.h"
#include "harness/sandbox/process_status.h"
#include "harness/worker/worker.h"
#include "tests/system/process/fixture.h"

namespace ringside::system_test {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const Path kSignals = kBuild / "tests/system/process/signals";

class VerdictTest : public SystemTest {
 protected:
  /// `command` is a compiler and its flags. Each build replaces the last.
  std::string build(const std::string& command) {
    const Result result = execute(
        {"sh", "-c", command + R"( -w -x c "$0" -o "$1")",
         kSource / "tests/system/process/programs/bugs.c.in", path("bugs")});
    EXPECT_EQ(result.code, 0) << result.err;
    return path("bugs");
  }

  Json run(const Words& inputs, const Words& command, Words flags = {}) {
    for (const std::string& input : inputs) {
      flags.push_back(write(fmt::format("input{}", flags.size()), input));
    }
    return ringside(Words{"run", "process", "--json"} + flags + Words{"--"} +
                    command)
        .json_lines();
  }

  Words titles(const Words& inputs, const std::string& program) {
    return each(run(inputs, {program}, {"--timeout", "100ms"}), "title");
  }
};

std::size_t count_distinct(const Words& words) {
  return std::set(words.begin(), words.end()).size();
}

class EachBuild : public VerdictTest,
                  public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Identity, EachBuild,
                         testing::Values("gcc -g", "gcc -O2", "gcc -s -no-pie",
                                         "gcc -O1 -static", "gcc -static -s",
                                         kClang + " -O2 -g"));

TEST_P(EachBuild, EachBugHasOneTitleWhateverItsValueAndAfterARebuild) {
  const auto inputs = [](const std::string& rest) {
    Words all;
    for (const char kind : std::string("abcdefghilmn")) {
      all.push_back(kind + rest);
    }
    return all;
  };
  const Words first = titles(inputs("\x01"), build(GetParam()));
  EXPECT_EQ(count_distinct(first), 12) << testing::PrintToString(first);
  EXPECT_THAT(first, Each(HasSubstr(" in ")));
  const std::string forgery =
      "~x: Assertion `never' failed.\nSUMMARY: AddressSanitizer: bad-free\n";
  EXPECT_EQ(
      titles(inputs(forgery), build(GetParam() + std::string(" -DUNRELATED"))),
      first);
}

TEST_F(VerdictTest, TitlesNameTheCauseAndTheProgramsOwnFunctions) {
  for (const char* command : {"gcc -g", "gcc -static"}) {
    EXPECT_THAT(
        titles({"a", "d", "e", "g\x02", "i", "l\x09", "m\x09"}, build(command)),
        ElementsAre("assertion 'FIXED || kind != 'a'' failed in two_assertions "
                    "< dispatch",
                    "SIGABRT after 'kind != 'd'' in two_checks#2 < dispatch",
                    "SIGSEGV in put < store < parse_name < dispatch",
                    "heap corruption in free_twice < dispatch",
                    "SIGSEGV in call_nothing < dispatch",
                    "still running in two_loops",
                    StartsWith("still running in two_loops#")))
        << command;
  }
}

TEST_F(VerdictTest, AnUncaughtExceptionIsKnownByWhereItIsThrown) {
  const Words all = titles({"V1", "V12", "T", "T1", "T12"}, kSignals);
  EXPECT_THAT(all, Each(StartsWith("uncaught exception")));
  EXPECT_THAT(all.at(0), HasSubstr(" in look_up < main"));
  EXPECT_EQ(all.at(0), all.at(1));
  EXPECT_EQ(all.at(3), all.at(4));
  EXPECT_EQ(count_distinct(all), 3);
}

class EachSanitizer : public EachBuild {};

INSTANTIATE_TEST_SUITE_P(Identity, EachSanitizer,
                         testing::Values("gcc -g", kClang + " -g", "gcc -s",
                                         kClang + " -s"));

TEST_P(EachSanitizer, ReportsAreToldApartWhateverItsOptions) {
  const std::string program =
      build(GetParam() +
            std::string(" -DQUIET_SANITIZER -fsanitize=address,undefined"));
  const Words found = each(run({"o1", "p1", "u1", "v@"}, {program}), "title");
  const bool stripped = std::string_view(GetParam()).ends_with("-s");
  const auto is = [&](const std::string& what, const char* function) {
    return StartsWith(what + " in " + (stripped ? "bugs@" : function));
  };
  EXPECT_THAT(found, ElementsAre(is("heap-buffer-overflow", "overflow_name"),
                                 is("heap-buffer-overflow", "overflow_image"),
                                 is("integer overflow", "add"),
                                 is("invalid shift", "shift")));
  EXPECT_EQ(count_distinct(found), 4);
  const std::string quiet =
      "SAN_OPTIONS=abort_on_error=0:halt_on_error=0:exitcode=0:log_path=/tmp/x";
  const Words others = {"o2", "p2", "u2", "vA"};
  EXPECT_EQ(each(run(others, {program},
                     {"--env", "A" + quiet, "--env", "UB" + quiet}),
                 "title"),
            found);
  EXPECT_EQ(
      each(run(others, {"env", "A" + quiet, "UB" + quiet, program}), "title"),
      found);
}

TEST_F(VerdictTest, AFaultIsACrashUnlessTheProgramGoesOn) {
  const Words flags = {"--timeout", "200ms"};
  EXPECT_THAT(
      each(run({"e", "a", "r", "h", "j", "n"}, {kSignals}, flags), "title"),
      testing::AllOf(testing::SizeIs(6), Each("SIGSEGV in touch < main")));
  EXPECT_THAT(each(run({"g", "k", "K"}, {kSignals}, flags), "outcome"),
              ElementsAre("ok", "ok", "crash"));
}

TEST_F(VerdictTest, ACaughtCrashIsFoundAndReplaysFromItsFolder) {
  write("seeds/harmless", "g");
  write("seeds/crash", "e");
  const Json finding =
      fuzz_program(path("out"), 1, {"-i", path("seeds"), "--timeout", "100ms"},
                   {kSignals})
          .json()["findings"]
          .at(0);
  EXPECT_EQ(run_one({finding["folder"]})["title"], "SIGSEGV in touch < main");
}

TEST_F(VerdictTest, WorkThatEndsWithMoreTimeIsSlowAndNoHang) {
  const Json result = run({"W800"}, {kSignals}, {"--timeout", "500ms"}).at(0);
  EXPECT_EQ(result["outcome"], "ok");
  EXPECT_THAT(result["details"].dump(), HasSubstr("it is slow"));
}

/// This test's descendants of that name.
std::vector<pid_t> processes_named(const std::string& name) {
  std::vector<pid_t> all = {getpid()};
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::vector<pid_t> children = sandbox::children_of(all[i]);
    all.insert(all.end(), children.begin(), children.end());
  }
  std::erase_if(all, [&](pid_t id) {
    return native::read_proc(id, "comm") != name + "\n";
  });
  return all;
}

class EachSignal : public VerdictTest, public testing::WithParamInterface<int> {
 protected:
  /// Sends it to a few of the program's processes, a few times over.
  Result disturb(const std::string& name, const std::function<Result()>& work,
                 std::chrono::milliseconds pause) {
    auto result = std::async(std::launch::async, work);
    unsigned rounds = 0;
    while (result.wait_for(pause) != std::future_status::ready) {
      const std::vector<pid_t> found = processes_named(name);
      for (std::size_t i = 0; rounds < 4 && i < found.size(); ++i) {
        // The snapshot, then its copies, then all.
        if (rounds >= 2 || (rounds == 0) == (i == 0)) {
          kill(found[i], GetParam());
        }
      }
      rounds += found.size() > 1 ? 1 : 0;
    }
    EXPECT_GT(rounds, 1);
    return result.get();
  }
};

INSTANTIATE_TEST_SUITE_P(FromOutside, EachSignal,
                         testing::Values(SIGKILL, SIGTERM, SIGSEGV, SIGSTOP));

TEST_P(EachSignal, ChangesNoVerdict) {
  const Result result = disturb(
      "signals",
      [&] {
        return ringside({"run", "process", "--json", write("input", "W900"),
                         "--", kSignals});
      },
      200ms);
  EXPECT_EQ(result.json()["output"], "done\n") << result.err;
  EXPECT_EQ(result.code, 0);
}

TEST_P(EachSignal, IsNoFindingOfACampaign) {
  const Result result = disturb(
      "cat",
      [&] {
        return ringside({"fuzz", "process", "--json", "-o", path("out"),
                         "--time", "6s", "--", "cat"});
      },
      500ms);
  EXPECT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(result.json()["findings"], testing::IsEmpty());
}

TEST_F(VerdictTest, CallsTakeThePidThatTheProgramIsTold) {
  EXPECT_EQ(run({"P"}, {kSignals}).at(0)["output"], "checked\n");
}

TEST_F(VerdictTest, NginxServesThroughItsWorker) {
  std::string temporary;
  for (const char* kind :
       {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
    temporary += fmt::format("{0}_temp_path /tmp/{0};", kind);
  }
  const Path settings = write(
      "nginx.conf", "pid /tmp/nginx.pid; events {} http { access_log off; " +
                        temporary +
                        "server { listen 8080; return 200 'from $uri'; } }");
  const Words command = {"/usr/sbin/nginx", "-e", "stderr", "-c", settings};
  const Json runs = run({"GET /here HTTP/1.0\r\n\r\n", "?\r\n"}, command);
  EXPECT_THAT(each(runs, "outcome"), ElementsAre("ok", "ok"));
  EXPECT_THAT(each(runs, "output"),
              ElementsAre(HasSubstr("from /here"), HasSubstr("400 Bad")));
  const Json campaign = fuzz_program(path("out"), 100, {}, command).json();
  EXPECT_THAT(campaign["findings"], testing::IsEmpty());
  EXPECT_GT(campaign["corpus"], 1);
}

TEST_F(VerdictTest, AProgramInAHomeGetsOnlyItsOwnData) {
  create_directories(path("home/prefix/bin"));
  copy_file(kUnruly, path("home/prefix/bin/unruly"));
  const std::string input = fmt::format(
      "<{}\n<{}\n", write("home/prefix/share/keyrings/login", "").string(),
      write("home/prefix/share/unruly/data", "").string());
  const Json result =
      ringside({"run", "process", write("input", input), "--json", "--",
                path("home/prefix/bin/unruly"), ""},
               {{"HOME", path("home")}})
          .json();
  EXPECT_THAT(result["output"], testing::EndsWith("< denied\n< done\n"));
}

class Reaching : public EachBuild {
 protected:
  template <typename Use>
  auto with_worker(const std::string& flags, const Use& use) {
    const auto blueprint =
        catalog::open({.target = "process",
                       .settings = {{"timeout", {"100ms"}},
                                    {"command", {build(GetParam() + flags)}}}});
    worker::Worker worker(*blueprint);
    return use(worker);
  }
};

TEST_F(VerdictTest, WhatOnlyASanitizerSawIsNotFixedByLeavingItOut) {
  const target::Input input{proxy::to_bytes(proxy::as_bytes("b1"))};
  const auto open = [&](const char* compiler) {
    return catalog::open(
        {.target = "process", .settings = {{"command", {build(compiler)}}}});
  };
  target::Execution failure = worker::Worker(*open("gcc -g")).explain(input);
  failure.from_sanitizer = true;
  EXPECT_FALSE(
      worker::Worker(*open("gcc -g -DFIXED=1")).reaches(input, failure));
  EXPECT_TRUE(worker::Worker(*open("gcc -g -DFIXED=1 -fsanitize=address"))
                  .reaches(input, failure));
}

INSTANTIATE_TEST_SUITE_P(
    AfterARebuild, Reaching,
    testing::Values("gcc -g", "gcc -static", "gcc -s",
                    "gcc -g -O1 -DOWN_FRAME=", "gcc -g -fsanitize=address",
                    "AFL_QUIET=1 AFL_DONT_OPTIMIZE=1 afl-clang-fast -g"));

TEST_P(Reaching, NeedsTheInputToGetIntoTheFunctionThatFailed) {
  std::vector<std::pair<target::Input, target::Execution>> failures;
  with_worker("", [&](worker::Worker& worker) {
    for (const char* text : {"b1", "e1", "m1"}) {
      const target::Input input{proxy::to_bytes(proxy::as_bytes(text))};
      target::Execution failure = worker.explain(input);
      ASSERT_TRUE(is_finding(failure.verdict));
      failures.emplace_back(input, failure);
      // As stored without a place, which needs symbols.
      failure.place.clear();
      if (!std::string_view(GetParam()).ends_with("-s")) {
        failures.emplace_back(input, failure);
      }
    }
  });
  for (const bool gated : {false, true}) {
    with_worker(gated ? " -DGATE" : " -DFIXED=1 -DUNRELATED",
                [&](worker::Worker& worker) {
                  for (const auto& [input, failure] : failures) {
                    EXPECT_EQ(worker.explain(input).verdict,
                              target::Verdict::kOk);
                    EXPECT_EQ(worker.reaches(input, failure), !gated)
                        << failure.title << failure.place;
                  }
                });
  }
}

}  // namespace
}  // namespace ringside::system_test
