#include <thread>
#include "tests/harness/findings/fake_target.h"

namespace ringside::findings {
namespace {

class Ledgers : public FakeTargetTest {
 protected:
  bool add(Ledger& ledger, const std::string& title,
           const std::string& doubt = "") {
    return ledger.add({.execution = {.verdict = target::Verdict::kCrash,
                                     .title = title,
                                     .doubt = doubt}},
                      blueprint_, input_of("long"));
  }

  Ledger one_{findings_};
  Ledger other_{findings_};
};

TEST_F(Ledgers, OfTwoRunnersKeepOneFindingATitleAndEveryHit) {
  constexpr int kEach = 20;
  const auto work = [&](Ledger& ledger) {
    for (int i = 0; i < kEach; ++i) {
      add(ledger, "fault");
    }
  };
  std::thread beside(work, std::ref(other_));
  work(one_);
  beside.join();
  ASSERT_EQ(stored().size(), 1);
  EXPECT_EQ(stored()[0].hits, 2 * kEach);
}

TEST_F(Ledgers, KeepAnothersHitsWhenAFindingIsImproved) {
  EXPECT_TRUE(add(one_, "fault"));
  EXPECT_FALSE(add(other_, "fault"));
  one_.improve(one_.all().at(0), blueprint_, input_of("s"));
  EXPECT_EQ(stored().at(0).hits, 2);
  EXPECT_EQ(text_of(stored()[0].minimal_input()), "s");
}

TEST_F(Ledgers, ListDoubtedFindingsLastAndLearnOfOthers) {
  add(one_, "first", "no DMA");
  add(other_, "second");
  EXPECT_EQ(one_.all().size(), 1);
  one_.refresh();
  ASSERT_EQ(one_.all().size(), 2);
  EXPECT_EQ(one_.all()[0].folder.filename(), "002-second");
}

TEST_F(Ledgers, DoNotBringBackAFindingThatTheUserMovedAway) {
  add(one_, "fault");
  remove_all(stored().at(0).folder);
  EXPECT_FALSE(add(one_, "fault"));
  EXPECT_TRUE(stored().empty());
}

}  // namespace

}  // namespace ringside::findings
