#include "tests/harness/findings/fake_target.h"

namespace ringside::findings {
namespace {

using target::Execution;
using target::Verdict;

class Triaging : public FakeTargetTest {
 protected:
  std::unique_ptr<Triage> triage_ = make_triage();
};

TEST_F(Triaging, StoresNothingForAHarmlessInput) {
  EXPECT_EQ(triage_->check(input_of("fine"), 0), std::nullopt);
  EXPECT_TRUE(stored().empty());
}

TEST_F(Triaging, ConfirmsInAFreshProcessAndGroupsByTitle) {
  for (const char* text : {"xA", "B", "Ay"}) {
    triage_->confirm(input_of(text), Verdict::kCrash, 1);
  }
  const auto found = stored();
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].execution.title, "fault A");
  EXPECT_EQ(found[0].hits, 2);
  EXPECT_TRUE(found[0].reproduced);
  EXPECT_EQ(text_of(found[0].original_input()), "xA");
  EXPECT_EQ(fast_.restarts, 2);
}

TEST_F(Triaging, AnotherInputClearsADoubtUnlessThatIsFinal) {
  fast_.run = [](std::string_view input) {
    Execution execution = Behaviour::usual(input);
    execution.doubt = input.substr(1);
    execution.doubt_is_final = execution.doubt == "final";
    return execution;
  };
  const auto doubt_after = [&](const char* text) {
    triage_->check(input_of(text), 0);
    return stored().at(0).execution.doubt;
  };
  EXPECT_EQ(doubt_after("Aslight"), "slight");
  EXPECT_EQ(doubt_after("A"), "");
  EXPECT_EQ(doubt_after("Aslight"), "");
  EXPECT_EQ(doubt_after("Afinal"), "final");
  EXPECT_EQ(doubt_after("A"), "final");
}

TEST_F(Triaging, OneCopyIntoTwoGlobalsIsOneFindingWithTheLeastDoubt) {
  fast_.run = [](std::string_view input) {
    Execution execution = Behaviour::usual("A");
    execution.title = "memory corrupted by a write outside " +
                      std::string(input.substr(0, 1)) + " in memcpy < parse";
    execution.backtrace = {{.function = "parse"}};
    execution.doubt = input.substr(1);
    return execution;
  };
  const auto doubted = triage_->check(input_of("aslight"), 0);
  EXPECT_EQ(triage_->check(input_of("bslight"), 0), doubted);
  const auto sure = triage_->check(input_of("c"), 0);
  EXPECT_EQ(triage_->check(input_of("d"), 0), sure);
  const auto found = stored();
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].execution.title, sure);
  EXPECT_EQ(found[0].execution.doubt, "");
  EXPECT_EQ(found[0].hits, 4);
}

TEST_F(Triaging, MarksAFaultThatNeedsAUsedProcess) {
  fast_.run = [&](std::string_view input) {
    return fast_.restarts == 0 ? Behaviour::usual(input) : Execution();
  };
  triage_->confirm(input_of("A"), Verdict::kCrash, 0);
  EXPECT_FALSE(stored().at(0).reproduced);
  EXPECT_FALSE(triage_->minimize_next([] { return true; }));
}

TEST_F(Triaging, KeepsEachInputThatAFuzzerAloneSawFail) {
  triage_->confirm(input_of("one"), Verdict::kHang, 0);
  triage_->confirm(input_of("two"), Verdict::kHang, 0);
  const Finding finding = stored().at(0);
  EXPECT_EQ(finding.execution.title, "hang that did not reproduce");
  EXPECT_EQ(text_of(finding.original_input()), "one");
  EXPECT_EQ(text_of(finding.folder / "another-2.input"), "two");
}

TEST_F(Triaging, NeitherListsSlowWorkNorMinimisesAHangToIt) {
  fast_.ends_later = [](std::string_view input) { return input.size() < 3; };
  triage_->confirm(input_of("H"), Verdict::kHang, 0);
  EXPECT_TRUE(stored().empty());
  triage_->confirm(input_of("xxH"), Verdict::kHang, 0);
  EXPECT_TRUE(triage_->minimize_next([] { return true; }));
  EXPECT_EQ(text_of(stored().at(0).minimal_input()), "xxH");
}

TEST_F(Triaging, MinimisesWithoutSlippingToAnotherFault) {
  triage_->check(input_of("xxAyyBzz"), 0);
  EXPECT_TRUE(triage_->minimize_next([] { return true; }));
  const Finding finding = stored().at(0);
  EXPECT_TRUE(finding.minimized);
  EXPECT_EQ(text_of(finding.minimal_input()), "A");
  EXPECT_EQ(text_of(finding.original_input()), "xxAyyBzz");
}

TEST_F(Triaging, LeavesMinimisingThatIsCutShortToTheNextRun) {
  triage_->check(input_of("xxxxAyyyy"), 0);
  triage_->minimize_next([trials = 2]() mutable { return trials-- > 0; });
  EXPECT_FALSE(stored().at(0).minimized);
  EXPECT_TRUE(make_triage()->minimize_next([] { return true; }));
  EXPECT_EQ(text_of(stored().at(0).minimal_input()), "A");
}

TEST_F(Triaging, PrefersTheSanitizersNameForACrash) {
  sanitized_.run = [](std::string_view) {
    return Execution{.verdict = Verdict::kCrash,
                     .title = "overflow",
                     .from_sanitizer = true};
  };
  const auto both = make_triage(true);
  EXPECT_EQ(both->check(input_of("A"), 0), "overflow");
  EXPECT_EQ(both->check(input_of("B"), 0), "overflow");
  EXPECT_EQ(both->check(input_of("H"), 0), "fault H");
  EXPECT_TRUE(stored().at(0).sanitized);
}

TEST_F(Triaging, CallsAFindingFixedOnlyIfItsPlaceIsStillReached) {
  triage_->check(input_of("A"), 0);
  const auto state = [&] { return triage_->revisit(stored().at(0), "").state; };
  EXPECT_EQ(state(), Triage::Fate::kStillFails);
  fast_.run = [](std::string_view) { return Execution(); };
  EXPECT_EQ(state(), Triage::Fate::kFixed);
  fast_.reaches = false;
  EXPECT_EQ(state(), Triage::Fate::kInconclusive);

  // A backend's exit, which an earlier release called a crash.
  Finding old = stored().at(0);
  old.titling = 1;
  fast_.run = [&](std::string_view) {
    return Execution{.verdict = target::Verdict::kRejected,
                     .details = {old.execution.title}};
  };
  EXPECT_EQ(triage_->revisit(old, "").state, Triage::Fate::kStillFails);
}

}  // namespace

}  // namespace ringside::findings
