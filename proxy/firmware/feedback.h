#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "proxy/bytes.h"
#include "proxy/codec.h"
#include "proxy/shared_list.h"

namespace ringside::proxy::firmware {

/// What firmware does with the value that one instruction reads.
enum class Role : std::uint8_t {
  kUnknown,
  kIgnored,
  kPolled,    ///< It reads again until the value is right.
  kModified,  ///< It writes the value back, changed.
  kStatus,    ///< It branches on some bits.
  kData,
};

/// How the mutator and the target talk, in a shared area.
/// Coverage alone does not say what the firmware wants next.
///
/// An input may come with a query. afl-fuzz then sees no coverage. Whatever
/// the target finds, it hands back whole, and the mutator passes that to
/// afl-fuzz with no query. So each input that is saved runs by itself.
struct Feedback {
  enum class Query : std::uint32_t {
    kNone,
    /// Make up `budget` more reads where the input runs dry.
    kExtend,
    /// Report how the input is used.
    kAnalyse,
  };

  /// Of one stream.
  struct Use {
    std::uint32_t width = 0;  ///< Of a read. 0 if there was none.
    Role role = Role::kUnknown;
    /// The bits that matter, and values that each lead another way.
    std::uint32_t mask = ~0U;
    SharedList<std::uint32_t, 8> values;
  };

  /// Bytes that were taken from the stream with this index.
  struct Taken {
    std::uint16_t stream;
    std::uint16_t size;
  };

  /// Operands that differed. `time` is the length of the timeline then.
  struct Comparison {
    std::uint32_t time;
    std::uint32_t site;
    std::uint32_t a;
    std::uint32_t b;
    bool never_equal;
    /// Its block is followed by a jump through a table.
    bool guards_table;
    /// An operand is 0, and so is a byte of the input that was just loaded.
    bool has_read_zero;
    /// The firmware has just looked at what a frame carries behind its headers.
    bool follows_payload;
    /// The length of the timeline once the byte was read that `a` seems to come
    /// from. 0 if none is known.
    std::uint32_t origin;
    /// If it was read as part of a message: how many bytes of that follow it.
    std::uint32_t origin_back;
    /// As `origin`, for the last byte that the firmware had looked at.
    std::uint32_t latest;
  };

  /// A byte of the input, as a Comparison names it.
  struct Source {
    std::uint32_t origin;
    std::uint32_t back;
    bool operator==(const Source&) const = default;
  };

  using Text = SharedList<std::uint8_t, 32>;
  struct TextComparison {
    std::uint32_t time;
    Text found;
    Text expected;
    /// As in a Comparison, of where `found` starts.
    std::uint32_t origin;
    std::uint32_t origin_back;
  };

  struct Found {
    SharedList<std::uint8_t, kMaxInputSize> input;
    /// It has new edges, and not only new counts or a failure.
    bool promising;
  };

  // From the mutator. The target sets `query` back.
  std::uint64_t input_hash;
  Query query;
  std::uint32_t budget;
  std::uint64_t seed;
  /// Run it with checks too, even if it shows nothing new.
  bool wants_check;

  // After an analysis.
  /// The input that was analysed, if the target has put it right.
  SharedList<std::uint8_t, kMaxInputSize> amended;
  SharedList<Use, 1024> uses;
  SharedList<Taken, 65536> timeline;
  /// How much of the timeline had passed when little of the run was left.
  std::uint32_t late;
  SharedList<Comparison, 4096> comparisons;
  SharedList<TextComparison, 512> texts;
  /// The last bytes that the firmware did more with than copy them, the latest
  /// first.
  static constexpr std::size_t kMostParsed = 48;
  SharedList<Source, kMostParsed> parsed;

  // After either query.
  std::uint64_t blocks;
  /// What the children since the last analysis have cost, in blocks.
  std::uint64_t turn_effort;
  std::uint32_t found_count;
  std::array<Found, 2> found;
  /// The target's choice of a parent. The mutator clears it when it takes it.
  SharedList<std::uint8_t, kMaxInputSize> suggestion;

  static std::uint64_t hash_of(ByteView input) {
    return std::hash<std::string_view>()(as_text(input));
  }

  static constexpr const char* kVariable = "RINGSIDE_FEEDBACK_FD";
};

}  // namespace ringside::proxy::firmware
