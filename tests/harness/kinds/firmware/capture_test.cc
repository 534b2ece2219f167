#include "harness/kinds/firmware/capture.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "proxy/firmware/message_mutation.h"
#include "tests/harness/kinds/firmware/image/builders.h"

namespace ringside::firmware {
namespace {

using image::test::put;
using proxy::Bytes;
using testing::ElementsAre;
using testing::HasSubstr;

class Capture : public testing::Test {
 protected:
  std::vector<Bytes> read(proxy::ByteView contents,
                          std::optional<Layer> layer) {
    const support::Path file = folder_.path() / "given";
    support::write_file(file, contents);
    return read_capture(file, layer, 100);
  }

  /// UDP in IPv4 in a VLAN, padded as on the wire.
  static Bytes frame_with(std::string_view payload) {
    Bytes frame(12, 2);
    const auto size = static_cast<std::uint8_t>(8 + payload.size());
    put(frame, Bytes{0x81, 0, 0, 5, 8, 0, 0x45, 0, 0,
                     static_cast<std::uint8_t>(20 + size), 0, 0, 0, 0, 64, 17});
    frame.resize(frame.size() + 14);
    put(frame, Bytes{0, size, 0, 0});
    put(frame, proxy::as_bytes(payload));
    frame.resize(std::max<std::size_t>(frame.size(), 64));
    return frame;
  }

  static Bytes pcapng_of(const Bytes& frame) {
    Bytes file;
    const auto block = [&](std::uint32_t type,
                           std::initializer_list<std::uint64_t> words,
                           const Bytes& data) {
      const std::size_t size = 12 + 4 * words.size() + data.size();
      put(file, type | size << 32, 8);
      for (const std::uint64_t word : words) {
        put(file, word, 4);
      }
      put(file, data);
      put(file, size, 4);
    };
    block(0x0a0d0d0a, {0x1a2b3c4d, 1, ~0U, ~0U}, {});
    block(1, {1, 0xffff}, {});
    block(6, {0, 0, 0, frame.size(), frame.size()}, frame);
    return file;
  }

 private:
  support::TemporaryFolder folder_;
};

TEST_F(Capture, GivesEachLayerOfPcapAndPcapng) {
  const Bytes frame = frame_with("hello");
  for (const Bytes& file :
       {image::test::from_text(write_capture({frame}, Layer::kLink)),
        pcapng_of(frame)}) {
    EXPECT_THAT(read(file, Layer::kLink), ElementsAre(frame));
    EXPECT_THAT(read(file, Layer::kIp),
                ElementsAre(Bytes(frame.begin() + 18, frame.begin() + 51)));
    EXPECT_THAT(read(file, Layer::kPayload),
                ElementsAre(image::test::from_text("hello")));
  }
}

TEST_F(Capture, OfPayloadsIsReadBackWithNoLayerNamed) {
  const std::vector<Bytes> messages = {{1, 2}, {}, {3}};
  EXPECT_EQ(read(proxy::as_bytes(write_capture(messages, Layer::kPayload)), {}),
            messages);
}

TEST_F(Capture, NamesThePlaceAndCauseOfAMistake) {
  const std::string file =
      write_capture({frame_with("a"), frame_with("")}, Layer::kLink);
  const auto refusal = [&](std::string_view text, std::optional<Layer> layer) {
    return image::test::error_of([&] { read(proxy::as_bytes(text), layer); });
  };
  EXPECT_THAT(refusal(file, {}), HasSubstr("given: say which part"));
  EXPECT_THAT(refusal(file.substr(0, file.size() - 1), Layer::kLink),
              HasSubstr("given: packet 2: truncated"));
  EXPECT_THAT(
      refusal(write_capture({Bytes(60)}, Layer::kLink), Layer::kPayload),
      HasSubstr("no packet has anything at that layer"));
}

TEST_F(Capture, WhenDamagedGivesMessagesOrAUserError) {
  proxy::Random random(1);
  std::vector<Bytes> frames(8);
  std::ranges::generate(
      frames, [&] { return proxy::firmware::frame_around(Bytes(9), random); });
  EXPECT_GT(image::test::refusals(
                image::test::from_text(write_capture(frames, Layer::kLink)),
                300, [&](const Bytes& bytes) { read(bytes, Layer::kPayload); }),
            0);
}

}  // namespace
}  // namespace ringside::firmware
