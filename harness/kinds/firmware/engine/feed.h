#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "harness/target/prefixes.h"
#include "proxy/firmware/feedback.h"
#include "proxy/firmware/streams.h"

namespace ringside::firmware {

/// An input as it is being read: its streams, with a cursor in each.
class Feed {
 public:
  using Stream = proxy::firmware::Stream;

  /// A read of `size` bytes.
  struct Want {
    std::uint32_t address = 0;
    std::uint32_t site = 0;
    unsigned size = 0;
  };

  /// Adds to the input where it runs dry.
  class Supplier {
   public:
    virtual ~Supplier() = default;
    /// `stream` is null if there is none for `want`. False if it added nothing.
    virtual bool supply(Feed& feed, Stream* stream, const Want& want) = 0;
  };

  struct Cursor {
    std::uint32_t position = 0;
    /// Of the last read. 0 until there is one.
    std::uint16_t width = 0;
    bool saw_end = false;
  };

  struct Counts {
    /// Reads of registers that took bytes, and those with the schedule's too.
    std::uint64_t data_reads = 0;
    std::uint64_t reads = 0;
    /// Whether one was of a stream that many instructions share: a message.
    bool has_message = false;
    /// Answered at no cost since the last that took bytes.
    std::uint32_t free_reads = 0;
    Want last_free;
    /// What the input could not answer.
    std::optional<Want> dry;
    /// Whether the cursors tell all that the run so far depends on.
    bool exact = true;
  };

  struct Position {
    std::vector<std::pair<std::uint64_t, Cursor>> cursors;
    Counts counts;
  };

  using Taken = proxy::firmware::Feedback::Taken;

  Feed() { load({}); }

  void load(proxy::firmware::Streams input);
  [[nodiscard]] const proxy::firmware::Streams& input() const { return input_; }
  /// The streams that were read, each up to its cursor.
  [[nodiscard]] proxy::firmware::Streams consumed() const;
  /// By the index of the stream.
  [[nodiscard]] const std::vector<Cursor>& cursors() const { return cursors_; }
  [[nodiscard]] const Counts& counts() const { return counts_; }

  /// `seek` also takes a position in another input that starts alike.
  [[nodiscard]] Position position() const;
  void seek(const Position& position);

  /// Running fewer blocks again is cheaper than looking for a checkpoint.
  static constexpr std::uint64_t kBlocksAStep = 3000;

  /// The input and the position as a prefix tree compares them. Runs of
  /// different `kind`s share nothing.
  std::span<const target::Stream> prefix_streams(std::uint8_t kind = 0);
  /// Whether the cursors after so many `blocks` of the run can be given.
  [[nodiscard]] bool has_position(std::uint64_t blocks) const;
  void prefix_cursors(std::uint64_t blocks,
                      std::vector<target::Cursor>& cursors) const;

  /// Of a stream that is there.
  [[nodiscard]] std::uint16_t index_of(std::uint64_t key) const {
    return slots_[slot_of(key)];
  }

  [[nodiscard]] const Stream* find(std::uint32_t address,
                                   std::uint32_t site) const;
  /// Whether a stream that is not the load's own can answer it.
  [[nodiscard]] bool is_shared(const Want& want) const {
    return index_of(want.address, Stream::kOthers) != kNone ||
           memory_for(want) != kNone;
  }
  /// For a supplier. Null if there are too many streams.
  Stream* add(Stream stream);

  /// The register's value, from the first of these with bytes left: its own
  /// stream, `any`, and the site's. After that, a stream's `then` answers, by
  /// way of `written`.
  template <typename Written>
  std::optional<std::uint32_t> read(const Want& want, const Written& written) {
    const Stream* ended = nullptr;
    const auto value = read_bytes(want, ended);
    if (ended == nullptr) {
      return value;
    }
    return ended->then == Stream::Then::kValue ? ended->value
                                               : written(ended->value);
  }
  /// Exactly `want.size` bytes of one stream, or none.
  proxy::ByteView take(const Want& want, bool is_data);
  /// The next message. With none, the input has run dry. A supplier keeps to
  /// `room`.
  std::optional<proxy::ByteView> take_message(unsigned room);
  [[nodiscard]] bool may_have_messages() const {
    return supplier != nullptr || find(Stream::kMessages, 0) != nullptr;
  }
  /// Whether it has a stream of messages, once a supplier could add that.
  bool open_messages();
  /// For a caller that has no other answer.
  void run_dry(const Want& want) { counts_.dry = want; }
  /// For one that has made one up.
  void count_read();

  Supplier* supplier = nullptr;
  /// For an image that was rebuilt, and so has its instructions elsewhere: a
  /// site with no stream takes the register's first that has not been read.
  bool sites_moved = false;
  /// Where to list what is taken, in order.
  std::vector<Taken>* timeline = nullptr;

 private:
  static constexpr std::uint16_t kNone = 0xffff;

  [[nodiscard]] std::size_t slot_of(std::uint64_t key) const;
  [[nodiscard]] std::uint16_t index_of(std::uint32_t address,
                                       std::uint32_t site) const {
    return slots_[slot_of(Stream::key_of(address, site))];
  }
  [[nodiscard]] std::uint16_t memory_for(const Want& want) const;
  [[nodiscard]] std::size_t steps_allowed() const;
  void index_streams();
  proxy::ByteView take_from(std::uint16_t index, unsigned size);
  std::optional<std::uint32_t> read_from(std::uint16_t index, unsigned size,
                                         const Stream*& ended);
  std::optional<std::uint32_t> read_bytes(const Want& want,
                                          const Stream*& ended);
  bool move_site(const Want& want);
  bool ask_supplier(std::uint16_t index, const Want& want);

  proxy::firmware::Streams input_;
  std::vector<Cursor> cursors_;
  /// A hash table of indices, with open addressing.
  std::vector<std::uint16_t> slots_;
  /// Of the streams that stand for a peripheral's RAM.
  std::vector<std::uint16_t> memories_;
  bool has_register_streams_ = false;
  Counts counts_;
  proxy::Bytes prefix_bytes_;
  std::vector<target::Stream> prefix_streams_;
};

}  // namespace ringside::firmware
