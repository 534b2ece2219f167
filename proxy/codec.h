#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <memory>
#include "proxy/afl/shared_area.h"
#include "proxy/bytes.h"
#include "proxy/random.h"

namespace ringside::proxy {

/// The largest input in its stored form, and the largest file of any form.
inline constexpr std::size_t kMaxInputSize = std::size_t{256} * 1024;
inline constexpr std::size_t kMaxInputFileSize = std::size_t{4} * 1024 * 1024;

/// How far `Codec::simpler` goes.
enum class Effort {
  kTrim,      ///< Drops whole parts. Cheap enough for every corpus entry.
  kMinimize,  ///< Also simplifies each value.
};

/// Gives `input` back. Throws UserError if it is over kMaxInputSize.
Bytes within_limit(Bytes input);

struct Mutation {
  ByteView input;
  /// A second input to take parts from. It may be empty.
  ByteView other;
  Random& random;
  /// About this share of the input's steps, from the front, should stay as they
  /// are. Many mutations in a row have one share, and so a prefix in common.
  double keep = 0;
};

/// Makes new inputs. It may remember earlier ones, and what the target has
/// reported of them.
class Mutator {
 public:
  virtual ~Mutator() = default;
  virtual Bytes mutate(const Mutation& mutation) = 0;
  /// How many mutations the current input deserves, if it can tell.
  [[nodiscard]] virtual std::optional<unsigned> worth() const {
    return std::nullopt;
  }
};

/// A Mutator whose state is what a lambda has captured.
template <typename Lambda>
std::unique_ptr<Mutator> mutator_of(Lambda lambda) {
  struct Wrapped final : Mutator {
    explicit Wrapped(Lambda given) : call(std::move(given)) {}
    Bytes mutate(const Mutation& mutation) override { return call(mutation); }
    Lambda call;
  };
  return std::make_unique<Wrapped>(std::move(lambda));
}

/// What the inputs of one format mean. It has no state. `input` is always in
/// the stored form, where every byte string is valid.
class Codec {
 public:
  virtual ~Codec() = default;

  /// The stored form of a file in any accepted form. Throws UserError.
  [[nodiscard]] virtual Bytes read(ByteView file) const = 0;
  /// The same, but a file that `read` refuses is the empty input. A seed that
  /// is given straight to afl-fuzz may be anything.
  [[nodiscard]] Bytes read_or_empty(ByteView file) const;
  /// As `read`, for `--format dump`, whatever else the file may look like.
  [[nodiscard]] virtual Bytes read_dump(ByteView file) const;

  /// Text that `read` turns back into an input with the same meaning.
  [[nodiscard]] virtual std::string to_text(ByteView input) const = 0;

  /// The input that does nothing.
  [[nodiscard]] virtual Bytes empty_input() const = 0;

  /// It must not outlive this.
  [[nodiscard]] virtual std::unique_ptr<Mutator> mutator(
      afl::Link link) const = 0;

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
