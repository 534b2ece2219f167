#pragma once

#include <bit>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "harness/kinds/firmware/engine/engine.h"
#include "proxy/firmware/feedback.h"

namespace ringside::firmware {

/// What one load instruction does with one register. It only guides the making
/// of inputs, so a wrong guess costs time and changes no input's meaning.
struct AccessModel {
  proxy::firmware::Role role = proxy::firmware::Role::kUnknown;
  /// The bits that have any effect.
  std::uint32_t mask = 0;
  /// Values that each lead another way. The first `exits` end a wait.
  std::vector<std::uint32_t> values;
  std::size_t exits = 0;
  /// It goes its own way on what was last written to the register.
  bool reads_back = false;

  // Signs of whether software or hardware changes what is read.

  /// It writes the value back: these bits as they were, and these set.
  std::uint32_t kept = 0;
  std::uint32_t sets = 0;
  /// Some values soon bring it back to read again, and others do not.
  bool waits = false;
  /// What was last written does so at once.
  bool waits_for_change = false;
  /// It answers a bit by a write to the register: any, one of that bit, or one
  /// that clears it at once.
  bool answers = false;
  bool answers_in_kind = false;
  bool clears = false;
  bool in_handler = false;
  /// In a handler, beside another register of the same peripheral, as a flag
  /// and its enable bit are read.
  bool paired = false;
  /// The register holds one of a few constants, or an address in RAM.
  bool holds_constant = false;
  bool holds_pointer = false;

  [[nodiscard]] bool writes_back() const { return std::popcount(kept) > 1; }
  /// Whether it reads bytes, such as a message's.
  [[nodiscard]] bool reads_bytes() const {
    return role == proxy::firmware::Role::kData && mask <= 0x1ff &&
           (mask & 0x7f) == 0x7f;
  }
};

/// By the key of the stream.
using AccessModels = std::unordered_map<std::uint64_t, AccessModel>;

/// Tries values for the read `want`, which the next block makes, and watches
/// what follows. It leaves the engine in any state, with no input.
AccessModel infer_access(Core& core, Engine& engine, const Feed::Want& want,
                         const AccessModels& known);

}  // namespace ringside::firmware
