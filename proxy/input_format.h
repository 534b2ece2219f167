#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "proxy/bytes.h"
#include "proxy/random.h"

namespace ringside::proxy {

/// The largest input in its stored form, and the largest file of any form.
inline constexpr std::size_t kMaxInputSize = std::size_t{256} * 1024;
inline constexpr std::size_t kMaxInputFileSize = std::size_t{4} * 1024 * 1024;

/// How far `InputFormat::simpler` goes.
enum class Effort {
  kTrim,      ///< Drops whole parts. Cheap enough for every corpus entry.
  kMinimize,  ///< Also simplifies each value.
};

/// All that fuzzing, minimising and showing need to know of a kind of input.
/// `input` is always in the stored form, where every byte string is valid.
class InputFormat {
 public:
  virtual ~InputFormat() = default;

  /// The stored form of a file in any accepted form. Throws UserError.
  [[nodiscard]] virtual Bytes read(ByteView file) const = 0;

  /// Text that `read` turns back into an input with the same meaning.
  [[nodiscard]] virtual std::string to_text(ByteView input) const = 0;

  /// The input that does nothing.
  [[nodiscard]] virtual Bytes empty_input() const = 0;

  /// In afl-fuzz, before it starts the target.
  virtual void prepare_to_mutate() {}

  /// `other` is a second input to take parts from, and may be empty.
  [[nodiscard]] virtual Bytes mutate(ByteView input, ByteView other,
                                     Random& random) const = 0;

  /// As `mutate`, but leaves about the share `keep` (0 to 1) of the input's
  /// steps as they are, from the front. It is called many times with one share,
  /// so that the results have a prefix in common.
  [[nodiscard]] virtual Bytes mutate_after(double /*keep*/, ByteView input,
                                           ByteView other,
                                           Random& random) const {
    return mutate(input, other, random);
  }

  /// Roughly how many times as long as the cheapest input this one runs.
  [[nodiscard]] virtual std::size_t cost(ByteView /*input*/) const { return 1; }

  /// Whether AFL++'s own byte mutations are worth their time on this form.
  [[nodiscard]] virtual bool suits_byte_mutations() const { return true; }

  /// The `index`th way to make `input` simpler, or nothing past the last one.
  /// Taking such steps again and again comes to an end.
  [[nodiscard]] virtual std::optional<Bytes> simpler(ByteView input,
                                                     std::size_t index,
                                                     Effort effort) const = 0;
};

}  // namespace ringside::proxy
