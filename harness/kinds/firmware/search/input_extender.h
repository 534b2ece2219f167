#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "harness/kinds/firmware/search/chip_replies.h"
#include "harness/kinds/firmware/search/message_maker.h"
#include "harness/kinds/firmware/search/receive_paths.h"
#include "harness/kinds/firmware/search/registers.h"
#include "proxy/random.h"

namespace ringside::firmware {

/// Adds to an input as the firmware asks for more, by what is known of each
/// read. So no mutation is wasted on a stream that runs dry.
class InputExtender final : public Feed::Supplier {
 public:
  /// A read that must be modelled first, and the count of blocks before its
  /// own.
  struct Unknown {
    Feed::Want want;
    std::uint64_t block;
  };

  InputExtender(Core& core, const Registers& registers);

  /// For the next run.
  void prepare(std::uint64_t seed, std::uint32_t budget);
  bool supply(Feed& feed, Feed::Stream* stream,
              const Feed::Want& want) override;

  /// How much of the run's budget it has used.
  [[nodiscard]] std::uint32_t reads_made() const { return granted_ - budget_; }

  /// For a read that has been modelled.
  Feed::Stream start_stream(const Feed::Want& want);
  /// Keeps pieces of an input that was worth keeping, to use again.
  void remember(const proxy::firmware::Streams& input);
  /// A string that the firmware compares input with.
  void add_word(proxy::ByteView word);

  MessageMaker messages;
  /// New streams of settings then answer as any other register's do.
  bool frees_settings = false;
  std::optional<Unknown> unknown;

 private:
  [[nodiscard]] std::uint64_t style_of(const Feed::Stream& stream) const;
  bool is_receive_buffer(const Feed::Want& want);
  bool wind_down(Feed::Stream& schedule);
  bool add_message(Feed::Stream& stream, unsigned room);
  void add_command(Feed::Stream& stream);
  void add_event(Feed::Stream& schedule);
  void add_read(Feed::Stream& stream, unsigned width,
                const AccessModel& access);
  void add_to_buffer(Feed::Stream& stream, std::size_t size);
  bool add_reply(Feed::Stream& stream);
  void add_status(Feed::Stream& stream, unsigned width,
                  const AccessModel& access);
  void add_data(Feed::Stream& stream, unsigned width,
                const AccessModel& access);

  Core& core_;
  const Registers& registers_;
  ReceivePaths receive_paths_;
  ChipReplies chip_replies_;
  std::unordered_map<std::uint32_t, bool> receives_;
  std::unordered_map<std::uint64_t, std::vector<proxy::Bytes>> samples_;
  std::vector<proxy::Bytes> image_words_;
  std::vector<proxy::Bytes> compared_words_;
  std::vector<std::string> command_lines_;
  std::size_t next_command_ = 0;
  /// In this run.
  bool has_typed_ = false;
  proxy::Random random_{0};
  std::uint64_t seed_ = 0;
  std::int64_t granted_ = 0;
  std::int64_t budget_ = 0;
  /// Once the budget is spent: the pauses left, and when the last was to end.
  unsigned pauses_ = 0;
  std::uint64_t pause_end_ = 0;
};

}  // namespace ringside::firmware
