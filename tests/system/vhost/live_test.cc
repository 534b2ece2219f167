// Backends that serve once, exit on purpose or have limits.

#include "tests/system/vhost/fixture.h"

namespace ringside::system_test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// As terse_backend.c has them.
enum : unsigned {
  kDie = 100,
  kExitSilently,
  kPanic,
  kAbort,
  kIgnore,
  kTellRingSize
};

constexpr const char* kNeedsBothFiles =
    "message set-backend-req-fd fds=1\n"
    "message get-inflight-fd\n"
    "message set-inflight-fd fds=1\n";

class TerseBackend : public RoutedTest {
 protected:
  [[nodiscard]] Words terse(const std::string& manners) const {
    return spawn(kTerseBackend.string() + " " + socket() + " " + manners);
  }

  Json run(const Words& target, const std::string& steps) {
    return run_one(target + Words{script(steps)});
  }

  void start_terse(const std::string& manner) {
    by_hand_.reset();
    remove(path("s"));
    by_hand_.emplace(support::Command{{kTerseBackend, socket(), manner}});
    while (!exists(path("s")) &&
           !by_hand_->wait_for(std::chrono::milliseconds(10))) {
    }
  }

  /// The exit code of the exported front end.
  int replay(const std::string& manner, const std::string& steps) {
    succeed(Words{"export"} + terse(manner) +
            Words{script(steps), "--format", "c", "-o", path("replay.c")});
    const Result built = execute({kClang, "-Wall", "-Wextra", "-Werror",
                                  path("replay.c"), "-o", path("replay")});
    EXPECT_EQ(built.code, 0) << built.err;
    start_terse(manner);
    const int code = execute({path("replay"), socket()}).code;
    by_hand_.reset();
    remove(path("s"));
    return code;
  }
};
INSTANTIATE_TEST_SUITE_P(Vhost, TerseBackend, kHostedAndLive, name_of_route);

TEST_P(TerseBackend, ABackendThatServesOnceIsStartedAgain) {
  // Ringside hangs up after each of these.
  const Path ignored = write("a.txt", "ringside virtio 1\n" + request(kIgnore));
  const Path message = script("message set-owner\nreset\n" + request(8));
  const Result result = ringside(Words{"run"} + terse("once") +
                                 Words{ignored, message, ignored, "--json"});
  EXPECT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(each(result.json_lines(), "outcome"),
              testing::ElementsAre("ok", "ok", "ok"));
}

TEST_P(TerseBackend, ARunningBackendsOneConnectionIsNotSpent) {
  start_terse("once");
  EXPECT_THAT(run(attached(), request(8))["chains"][0]["fate"],
              StartsWith("completed"));
  start_terse("once");
  EXPECT_EQ(run(attached(), request(kIgnore))["outcome"], "rejected");
}

TEST_P(TerseBackend, RingsAreAsLargeAsTheBackendAllows) {
  const auto size_after = [&](const char* manners, const std::string& steps) {
    return run(terse(manners),
               steps + request(kTellRingSize))["chains"][0]["fate"]
        .get<std::string>();
  };
  const std::string large = "negotiate queue-size=1024\n";
  EXPECT_THAT(size_after("small once", ""), HasSubstr("length 64,"));
  EXPECT_THAT(size_after("small", large), HasSubstr("length 64,"));
  EXPECT_THAT(size_after("", ""), HasSubstr("length 256,"));
  EXPECT_THAT(size_after("", large), HasSubstr("length 1024,"));
}

TEST_P(TerseBackend, AnExitWithAReasonIsARejection) {
  const Json result = run(terse(""), request(kDie));
  EXPECT_EQ(result["outcome"], "rejected");
  EXPECT_EQ(result["title"], "the backend exited: Bad chain at head");
}

TEST_P(TerseBackend, OtherEndsAreCrashesEvenOfABackendThatServesOnce) {
  const std::pair<unsigned, const char*> ends[] = {
      {kExitSilently, "the backend exited with 1"},
      {kPanic, "the backend panicked: no such head"},
      {kAbort, "SIGABRT in "}};
  for (const auto& [type, title] : ends) {
    const Json result = run(terse("once"), request(type));
    EXPECT_EQ(result["outcome"], "crash");
    EXPECT_THAT(result["title"], StartsWith(title));
  }
}

TEST_P(TerseBackend, AnExportedInputNeedsOneConnectionIfTheBackendServesOne) {
  const std::string history = "message set-owner\nreset\n";
  EXPECT_EQ(replay("once", history + request(kIgnore)), 0);
  EXPECT_EQ(replay("once", history + request(kAbort)), 1);
}

TEST_P(TerseBackend, MessagesCarryAChannelAndTheBackendsOwnFile) {
  EXPECT_THAT(run(terse(""), kNeedsBothFiles)["title"], StartsWith("SIGABRT"));
  EXPECT_EQ(replay("often", kNeedsBothFiles), 1);
  // With no file from the backend, guest RAM is sent.
  const std::string unasked =
      "message set-backend-req-fd fds=1\nmessage set-inflight-fd fds=1\n";
  EXPECT_EQ(run(terse(""), unasked)["outcome"], "ok");
  EXPECT_EQ(replay("often", unasked), 0);
}

}  // namespace
}  // namespace ringside::system_test
