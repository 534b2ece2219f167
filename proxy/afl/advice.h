#pragma once

namespace ringside::proxy::afl {

/// What the target tells the mutator, in memory that it inherits from afl-fuzz.
struct Advice {
  /// Time would be saved if many inputs in a row had a long prefix in common.
  bool cuts_pay;

  /// In afl-fuzz, before it starts the target. Null if that fails.
  static Advice* create();
  /// In the target. Null unless a mutator has made one.
  static Advice* inherit();
};

}  // namespace ringside::proxy::afl
