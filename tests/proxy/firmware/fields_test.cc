#include "proxy/firmware/fields.h"

#include <gtest/gtest.h>

namespace ringside::proxy::firmware {
namespace {

TEST(ParsedFields, AloneAreChangedInAMessageOrInItsRepeat) {
  const Bytes event = {16, 0, 0};
  const Bytes frame = {40, 41, 42, 43, 44, 45};
  Parent parent;
  parent.input.streams = {{.address = Stream::kSchedule, .bytes = event},
                          {.address = 0x4000'0000, .bytes = frame}};
  parent.timeline = {{0, 3}};
  parent.timeline.insert(parent.timeline.end(), frame.size(), {1, 1});
  parent.parsed = {{2, 0}, {6, 0}};
  const Fields fields(parent);
  Random random(1);
  int short_repeats = 0;
  int changed_flags = 0;
  for (int round = 0; round < 500; ++round) {
    const Streams child = fields.child(parent, random);
    const Bytes& bytes = child.streams[1].bytes;
    const std::size_t count = bytes.size() / frame.size();
    ASSERT_EQ(child.streams[0].bytes.size(), count * event.size());
    Bytes last(bytes.end() - std::ssize(frame), bytes.end());
    if (count == 2) {
      ASSERT_TRUE(std::equal(frame.begin(), frame.end(), bytes.begin()));
      short_repeats += last[0] < frame[0] ? 1 : 0;
    }
    changed_flags += last[4] != frame[4] ? 1 : 0;
    last[0] = frame[0];
    last[4] = frame[4];
    ASSERT_EQ(last, frame);
  }
  EXPECT_GT(short_repeats, 10);
  EXPECT_GT(changed_flags, 100);
}

}  // namespace
}  // namespace ringside::proxy::firmware
