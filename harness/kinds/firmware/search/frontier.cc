#include "harness/kinds/firmware/search/frontier.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "harness/kinds/firmware/checks/functions.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

namespace thumb = image::thumb;

/// Less is a way out on an error.
constexpr double kFewestBytesBehind = 48;

class Frontier {
 public:
  explicit Frontier(const Core& core)
      : core_(core),
        functions_(core.image(),
                   called_functions(core.image(), core.config().vector_table)) {
    for (const auto& [start, size] : core.blocks) {
      for (std::uint32_t at = 0; at < size; at += 2) {
        ran_.insert(start + at);
      }
    }
  }

  std::optional<Gate> widest() {
    std::vector<Gate> gates = all_gates();
    std::unordered_map<std::uint32_t, unsigned> sharers;
    for (Gate& gate : gates) {
      look_behind(gate);
      for (const std::uint32_t function : gate.functions) {
        ++sharers[function];
      }
    }
    std::optional<Gate> best;
    double most = kFewestBytesBehind;
    for (Gate& gate : gates) {
      auto share = static_cast<double>(gate.bytes);
      for (const std::uint32_t start : gate.functions) {
        const std::uint32_t size = functions_.at(start).end - start;
        gate.bytes += size;
        share += static_cast<double>(size) / sharers[start];
      }
      if (share > most) {
        most = share;
        best = std::move(gate);
      }
    }
    return best;
  }

 private:
  /// Neither a failure point nor a stub, whose code is never to run.
  [[nodiscard]] bool is_open(std::uint32_t function) const {
    return std::ranges::count(core_.config().hooks, function,
                              &firmware_config::Hook::address) == 0;
  }

  /// The function that the instruction calls, or takes the address of.
  [[nodiscard]] std::optional<std::uint32_t> named_by(
      std::uint32_t at, std::uint32_t first, std::uint32_t second) const {
    const auto literal = thumb::literal_at(at, first, second);
    const std::uint32_t target =
        literal ? core_.image().word_at(*literal).value_or(0) - 1
        : thumb::is_bl(first, second)
            ? thumb::branch_target(at, first, second)
            : thumb::jump_target(at, first, second).value_or(1);
    const Functions::Function function = functions_.at(target);
    return function.start == target && function.end != target &&
                   !function.shared && is_open(target)
               ? std::optional(target)
               : std::nullopt;
  }

  const std::vector<std::uint32_t>& callees(std::uint32_t start) {
    const auto [known, is_new] = callees_.try_emplace(start);
    std::vector<std::uint32_t>& list = known->second;
    if (is_new) {
      thumb::for_each_instruction(
          functions_.code_of(functions_.at(start)), start,
          [&](auto at, auto first, auto second) {
            if (auto callee = named_by(at, first, second)) {
              list.push_back(*callee);
            }
          });
    }
    return list;
  }

  /// Adds all that they call, as far as `is_wanted` allows.
  void close_over(std::vector<std::uint32_t>& starts, const auto& is_wanted) {
    std::unordered_set<std::uint32_t> seen;
    std::vector<std::uint32_t> pending = std::exchange(starts, {});
    while (!pending.empty()) {
      const std::uint32_t start = pending.back();
      pending.pop_back();
      if (is_wanted(start) && seen.insert(start).second) {
        starts.push_back(start);
        std::ranges::copy(callees(start), std::back_inserter(pending));
      }
    }
  }

  std::vector<Gate> all_gates() {
    // With a function to call, what start-up has left aside does not matter.
    std::vector<std::uint32_t> aim;
    if (const auto& function = core_.config().function) {
      aim = {function->address};
      close_over(aim, [](std::uint32_t) { return true; });
    }
    std::vector<Gate> gates;
    std::unordered_set<std::uint32_t> closed;
    for (const auto& known : core_.blocks) {
      const std::uint32_t block = known.first;
      const Functions::Function function = functions_.at(block);
      if (!aim.empty() && std::ranges::count(aim, function.start) == 0) {
        continue;
      }
      thumb::for_each_instruction(
          core_.code_of(block), block, [&](auto at, auto first, auto second) {
            const auto offer = [&](std::uint32_t way) {
              if (!ran_.contains(way) && closed.insert(way).second) {
                gates.push_back({block, at, way});
              }
            };
            const std::uint32_t next = at + (thumb::is_wide(first) ? 4 : 2);
            if (const auto way = thumb::conditional_target(at, first, second)) {
              offer(*way);
              offer(next);
            } else if (thumb::is_bl(first, second) && function.named &&
                       next < function.end && named_by(at, first, second)) {
              offer(next);
            }
          });
    }
    return gates;
  }

  /// Gives it the bytes of its own function, and the other functions.
  void look_behind(Gate& gate) {
    const Functions::Function own = functions_.at(gate.instruction);
    std::unordered_set<std::uint32_t> seen;
    for (std::vector pending = {gate.closed}; !pending.empty();) {
      const std::uint32_t at = pending.back();
      pending.pop_back();
      if (at < own.start || at >= own.end || ran_.contains(at) ||
          !seen.insert(at).second) {
        continue;
      }
      const proxy::ByteView code = core_.image().bytes_from(at);
      const std::uint32_t first = thumb::halfword(code, 0);
      const std::uint32_t second = thumb::halfword(code, 2);
      const std::uint32_t size = thumb::is_wide(first) ? 4 : 2;
      gate.bytes += size;
      if (const auto callee = named_by(at, first, second)) {
        gate.functions.push_back(*callee);
      }
      if (const auto way = thumb::conditional_target(at, first, second)) {
        pending.push_back(*way);
      }
      if (first == 0xe8df) {
        // TBB or TBH, whose cases are taken to be the rest of the function.
        for (std::uint32_t later = at + 4; later < own.end; later += 2) {
          pending.push_back(later);
        }
      } else if (const auto way = thumb::jump_target(at, first, second)) {
        pending.push_back(*way);
      } else if (!thumb::leaves_function(first, second) &&
                 (!thumb::is_bl(first, second) ||
                  is_open(thumb::branch_target(at, first, second)))) {
        pending.push_back(at + size);
      }
    }
    close_over(gate.functions,
               [&](std::uint32_t start) { return !ran_.contains(start); });
  }

  const Core& core_;
  Functions functions_;
  /// The address of each halfword of code that has run.
  std::unordered_set<std::uint32_t> ran_;
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> callees_;
};

}  // namespace

std::optional<Gate> widest_gate(const Core& core) {
  return Frontier(core).widest();
}

}  // namespace ringside::firmware
