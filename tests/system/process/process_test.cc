#include <netinet/in.h>
#include <sys/socket.h>

#include "proxy/random.h"
#include "proxy/text.h"
#include "tests/system/process/fixture.h"

namespace ringside::system_test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class ProcessTest : public SystemTest {
 protected:
  Result run(const Words& inputs, const Words& command, Words flags = {}) {
    for (const std::string& input : inputs) {
      flags.push_back(write(fmt::format("input{}", files_++), input));
    }
    return ringside(Words{"run", "process", "--json"} + flags + Words{"--"} +
                    command);
  }

  Json run_one(const std::string& input, const Words& command,
               const Words& flags = {}) {
    return run({input}, command, flags).json();
  }

  /// What `run` says for people of the last input.
  std::string account(const std::string& input, const Words& command,
                      const std::string& times = "1") {
    return ringside(Words{"run", "process", write("told", input), "--repeat",
                          times, "--"} +
                    command)
        .out;
  }

  unsigned files_ = 0;
};

class ChannelTest : public ProcessTest,
                    public testing::WithParamInterface<Words> {};

TEST_P(ChannelTest, InputArrivesAndRunsAreIndependent) {
  const auto runs =
      run({"BUx", "BUG", "BUx", "x"}, Words{kPlanted} + GetParam())
          .json_lines();
  ASSERT_EQ(runs.size(), 4);
  EXPECT_EQ(runs[0]["outcome"], "ok");
  EXPECT_THAT(runs[0]["output"], StartsWith("started\ngot 3\n"));
  EXPECT_EQ(runs[1]["outcome"], "crash");
  EXPECT_THAT(runs[1]["title"], StartsWith("SIGSEGV in planted@"));
  EXPECT_EQ(runs[2]["outcome"], "ok");
  EXPECT_THAT(runs[3]["output"], StartsWith("started\ngot 1\n"));
  EXPECT_NE(runs[3]["coverage_hash"], runs[0]["coverage_hash"]);
}

INSTANTIATE_TEST_SUITE_P(Each, ChannelTest,
                         testing::Values(Words{"stdin"}, Words{"lines"},
                                         Words{"file", "@@"},
                                         Words{"map", "@@"}, Words{"socket"},
                                         Words{"epoll"}, Words{"udp"},
                                         Words{"forking"}, Words{"threaded"}),
                         [](const auto& row) { return row.param.front(); });

class SearchTest : public ChannelTest {};

TEST_P(SearchTest, FindsAndMinimisesTheBugInAStrippedProgram) {
  const Result result =
      fuzz_program(path("out"), 2'000'000, {"--until-finding"},
                   Words{kPlanted} + GetParam());
  ASSERT_EQ(result.code, 1) << result.err;
  EXPECT_THAT(result.err, HasSubstr("the snapshot is where it first"));
  const Json finding = result.json()["findings"].at(0);
  const std::string input = finding["input"];
  EXPECT_EQ(read(input), "BUG");
  EXPECT_EQ(system_test::run_one({Path(input).parent_path()})["title"],
            finding["title"]);
  succeed({"report", path("out"), "-o", path("report.html")});
  EXPECT_THAT(read(path("report.html")), HasSubstr("SIGSEGV in planted@"));
}

INSTANTIATE_TEST_SUITE_P(Each, SearchTest,
                         testing::Values(Words{"stdin"}, Words{"file", "@@"},
                                         Words{"socket"}),
                         [](const auto& row) { return row.param.front(); });

TEST_F(ProcessTest, EachMessageIsOneRead) {
  for (const char* how : {"socket", "epoll", "udp"}) {
    EXPECT_THAT(
        run_one("ab--next--\nc\n\n--next--\r\nd", {kPlanted, how})["output"],
        testing::MatchesRegex(
            "started\ngot 2\n(ok\n)?got 3\n(ok\n)?got 1\n(ok\n)?"))
        << how;
  }
}

TEST_F(ProcessTest, APlainReadGetsEveryLineAtOnce) {
  EXPECT_EQ(run_one("a\nb\nc\n", {kPlanted, "stdin"})["output"],
            "started\ngot 6\n");
}

struct Restoring {
  const char* name;
  const char* start_up;
  const char* more_letters;
  const char* note;
};

class RestoreTest : public ProcessTest,
                    public testing::WithParamInterface<Restoring> {};

TEST_P(RestoreTest, EqualsAFreshProcess) {
  const Words command = {kUnrulyAfl, GetParam().start_up};
  const std::string letters =
      std::string("smudorciIk\n\n") + GetParam().more_letters;
  proxy::Random random(1);
  Words inputs(60);
  for (std::string& input : inputs) {
    while (input.size() < 24) {
      input += random.pick(letters);
    }
  }
  const auto runs = run(inputs, command).json_lines();
  ASSERT_EQ(runs.size(), inputs.size());
  for (std::size_t i = 4; i < inputs.size(); i += 5) {
    const Json fresh = run_one(inputs[i], command);
    EXPECT_EQ(runs[i]["outcome"], "ok");
    EXPECT_EQ(runs[i]["output"], fresh["output"]) << inputs[i];
    EXPECT_EQ(runs[i]["coverage_hash"], fresh["coverage_hash"]) << inputs[i];
  }
  const std::string text = account(letters, command, "12");
  EXPECT_THAT(text, HasSubstr(GetParam().note));
  if (std::string_view(GetParam().note).starts_with("the snapshot")) {
    EXPECT_THAT(text, Not(HasSubstr("for each input")));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Each, RestoreTest,
    testing::Values(Restoring{"Bare", "", "bBn",
                              "the snapshot is where it first reads stdin"},
                    Restoring{"Furnished", "smmbboriw", "bBnwWpP",
                              "the snapshot is where"},
                    Restoring{"Threads", "smb", "t",
                              "forked for each input, since it starts"},
                    Restoring{"Children", "smb", "f",
                              "forked for each input, since it starts"},
                    Restoring{"OldPipe", "pp", "bBnpP",
                              "no snapshot, since it uses a pipe"},
                    Restoring{"OldThread", "T", "w",
                              "no snapshot, since it has several threads"}),
    [](const auto& row) { return row.param.name; });

TEST_F(ProcessTest, BreakpointsAreArmedAgainForEachRun) {
  const auto runs = run({"sm\n", "ob\n", "sm\n"}, {kUnruly, ""}).json_lines();
  EXPECT_NE(runs.at(0)["coverage_hash"], runs.at(1)["coverage_hash"]);
  EXPECT_EQ(runs.at(0)["coverage_hash"], runs.at(2)["coverage_hash"]);
  EXPECT_EQ(runs.at(2)["coverage_hash"],
            run_one("sm\n", {kUnruly, ""})["coverage_hash"]);
}

TEST_F(ProcessTest, MemoryFromBeforeTheSnapshotIsGoneOnceUnmapped) {
  EXPECT_THAT(each(run({"u", "m", "U", "m"}, {kUnrulyAfl, "m"}).json_lines(),
                   "outcome"),
              testing::ElementsAre("ok", "ok", "crash", "ok"));
}

TEST_F(ProcessTest, MisbehaviourIsAFindingAndTheNextInputIsUnharmed) {
  auto runs = run({"A", "R", "M"}, {kUnruly, ""},
                  {"--memory-limit", "64M", "--timeout", "20s"})
                  .json_lines();
  // So many children may take more memory than that.
  runs.push_back(run({"F"}, {kUnruly, ""}, {"--timeout", "20s"}).json());
  for (const Json& more :
       run({"L", "Z", "E"}, {kUnrulyAfl, ""}, {"--timeout", "500ms"})
           .json_lines()) {
    runs.push_back(more);
  }
  EXPECT_THAT(each(runs, "outcome"),
              testing::ElementsAre("crash", "crash", "crash", "crash", "hang",
                                   "hang", "ok"));
  EXPECT_THAT(each(runs, "title"),
              testing::ElementsAre(
                  StartsWith("SIGABRT in misbehave < obey"),
                  testing::MatchesRegex("stack overflow in .*descend.*"),
                  "used more than 64 MiB of memory",
                  "had more than 128 threads and processes",
                  StartsWith("still running in misbehave"),
                  StartsWith("blocked in misbehave"), ""));
}

TEST_F(ProcessTest, AProgramThatNeverUsesItsInputIsRefused) {
  const std::pair<Words, const char*> cases[] = {
      {{"true"}, "never used its input: it exited with 0"},
      {{kUnruly, "E"}, "it exited with 3; if it takes a file, put @@"},
      {{kUnruly, "L"}, "it is still running"},
      {{kUnruly, "Z"}, "it is blocked in misbehave"},
      {{kUnruly, "M"}, "it used more than 64 MiB of memory"},
      {{kUnruly, "A"}, "it crashed with SIGABRT"},
      {{kUnruly, "", "@@"}, "it is to read the file that stands for @@"},
      {{"no-such-program"}, "no-such-program: no such program in PATH"},
      {{path("gone")}, "gone: no such program"},
      {{write("text", "hello")}, "text: cannot be executed"},
      {{}, "name the program"}};
  for (const auto& [command, cause] : cases) {
    const Result result =
        fuzz_program(path("out"), 1,
                     {"--memory-limit", "64M", "--timeout", "400ms"}, command);
    EXPECT_EQ(result.code, 2);
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_FALSE(exists(path("out")));
  }
}

TEST_F(ProcessTest, ReachesOnlyWhatItWasGiven) {
  const support::Fd server(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  auto* const plain = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(server.get(), plain, size), 0);
  ASSERT_EQ(listen(server.get(), 1) + getsockname(server.get(), plain, &size),
            0);
  const std::string given = write("given/file", "");
  const std::string input =
      fmt::format("@{0}\n<{1}\n<{2}\n>{2}\n>{3}\n>/tmp/made-by-unruly\n",
                  ntohs(address.sin_port), write("secret", "").string(), given,
                  (path("open") / "new").string());
  create_directory(path("open"));
  EXPECT_THAT(run_one(input, {kUnruly, ""},
                      {"--read", given, "--allow", path("open")})["output"],
              testing::EndsWith(
                  "@ denied\n< denied\n< done\n> denied\n> done\n> done\n"));
  EXPECT_LT(accept(server.get(), nullptr, nullptr), 0);
  EXPECT_TRUE(exists(path("open") / "new"));
  EXPECT_FALSE(exists(Path("/tmp/made-by-unruly")));
}

TEST_F(ProcessTest, AWrapperMayStartTheProgram) {
  for (const char* script : {"exec \"$0\" stdin", "\"$0\" stdin; true"}) {
    EXPECT_THAT(
        each(run({"x", "BUG"}, {"sh", "-c", script, kPlanted}).json_lines(),
             "outcome"),
        testing::ElementsAre("ok", "crash"));
  }
}

TEST_F(ProcessTest, RunsDebiansPrograms) {
  const std::tuple<Words, const char*, const char*> cases[] = {
      {{"xmllint", "--xpath", "string(/a)", "@@"}, "<a>42</a>", "42\n"},
      {{"sqlite3"}, "create table t(a);\nselect 6*7;\n", "42\n"},
      {{"/usr/bin/python3"}, "import json\nprint(json.dumps(6*7))\n", "42\n"}};
  for (const auto& [command, input, output] : cases) {
    const auto runs = run({input, "(", input}, command).json_lines();
    ASSERT_EQ(runs.size(), 3) << command.front();
    EXPECT_EQ(runs[2]["output"], output);
    EXPECT_EQ(runs[2]["coverage_hash"], runs[0]["coverage_hash"]);
    EXPECT_NE(runs[1]["coverage_hash"], runs[0]["coverage_hash"]);
  }
}

TEST_F(ProcessTest, ACampaignKeepsItsTargetAndResumes) {
  const Words command = {kUnruly, "", "a b: [c]"};
  const Words flags = {"--env", "A=1 2", "--timeout", "1s"};
  const Json first = fuzz_program(path("out"), 2000, flags, command).json();
  EXPECT_GT(first["corpus"], 5);
  EXPECT_GE(fuzz_program(path("out"), 500, flags, command).json()["corpus"],
            first["corpus"]);
  EXPECT_EQ(fuzz_program(path("out"), 500, {}, command).code, 2);
  const Json covered = succeed({"cov", path("out"), "--json"}).json();
  EXPECT_GT(covered["files"][canonical(kUnruly)]["branches"][0], 10);
}

TEST_F(ProcessTest, ReadsATargetFileAsPeopleSaveIt) {
  const std::string good = fmt::format(
      "\xef\xbb\xbfringside: 1\r\nkind: process\r\ncommand: ['{}', socket]\r\n",
      kPlanted.string());
  const Path input = write("input", "BUG");
  EXPECT_EQ(
      ringside({"run", write("a.yml", good + "port: 4242"), input, "--trust"})
          .code,
      1);
  const std::pair<const char*, const char*> cases[] = {
      {"port: 1", "it waits on a socket that is not fed"},
      {"port: 65536", "line 4: '65536' is out of range"},
      {"prot: 1", "line 4: unknown key"},
      {"env: A=1", "line 4: env must be a list"},
      {"timeout: soon", "line 4: expected a time"},
      {"command: [x]", "line 4: duplicate key 'command'"}};
  for (const auto& [line, cause] : cases) {
    const Result result =
        ringside({"run", write("b.yml", good + line), input, "--trust"});
    EXPECT_EQ(result.code, 2);
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace ringside::system_test
