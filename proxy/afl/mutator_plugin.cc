// AFL++'s custom mutator API, with only the entry points that 4.04c has. It
// trims with the Codec that RINGSIDE_FORMAT names, and leaves mutating to the
// worker: see Orders.

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

#include "proxy/afl/orders.h"
#include "proxy/formats.h"

namespace {

using namespace ringside::proxy;

/// Trimming one corpus entry tries at most this many simpler inputs.
constexpr int kMostTrials = 128;

[[noreturn]] void give_up(const std::string& message) {
  std::fprintf(stderr, "ringside: %s\n", message.c_str());
  std::exit(2);
}

struct Plugin {
  std::unique_ptr<Codec> format;
  afl::Orders& orders;
  Bytes output;

  Bytes trimmed;
  std::size_t trim_index = 0;
  int trials = 0;

  /// Leaves the next input to try in `output`, and returns AFL++'s step number.
  int next_trial() {
    for (; trials < kMostTrials; ++trim_index) {
      auto candidate = format->simpler(trimmed, trim_index, Effort::kTrim);
      if (!candidate) {
        break;
      }
      // afl-fuzz takes an empty trial for a failure of the mutator.
      if (!candidate->empty() && candidate->size() <= trimmed.size()) {
        output = std::move(*candidate);
        return trials++;
      }
    }
    return kMostTrials;
  }
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* afl_custom_init(void* /*afl*/, unsigned seed) {
  const char* name = std::getenv(kFormatVariable);
  auto format = make_format(name != nullptr ? name : "");
  if (!format) {
    give_up(std::string("set ") + kFormatVariable +
            " to a virtio device's name, 'pci' or 'firmware'");
  }
  auto* orders = afl::create_shared<afl::Orders>(afl::Link::kToTarget);
  if (orders == nullptr) {
    give_up("the mutator could not make shared memory");
  }
  orders->seed = seed;
  return new Plugin{std::move(format), *orders};
}

void afl_custom_deinit(void* data) { delete static_cast<Plugin*>(data); }

unsigned afl_custom_fuzz_count(void* data, const std::uint8_t* /*input*/,
                               std::size_t /*size*/) {
  afl::Orders& orders = static_cast<Plugin*>(data)->orders;
  if (orders.trips_a_turn == 0) {
    give_up("this mutator needs 'ringside serve' as afl-fuzz's target");
  }
  ++orders.turn;
  orders.turn_is_over = false;
  return orders.trips_a_turn;
}

std::size_t afl_custom_fuzz(void* data, std::uint8_t* input, std::size_t size,
                            std::uint8_t** output, const std::uint8_t* other,
                            std::size_t other_size, std::size_t max_size) {
  auto& plugin = *static_cast<Plugin*>(data);
  afl::Orders& orders = plugin.orders;
  *output = input;
  orders.is_placed = false;
  if (std::exchange(orders.is_found, false)) {
    plugin.output = to_bytes(orders.mutant.all());
    *output = plugin.output.empty() ? input : plugin.output.data();
    return std::min(plugin.output.size(), max_size);
  }
  if (orders.is_finished) {
    std::raise(SIGTERM);  // afl-fuzz saves its state, and ends.
  }
  if (orders.is_finished || orders.turn_is_over) {
    return 0;  // afl-fuzz runs nothing.
  }
  orders.donor.assign({other, other != nullptr ? other_size : 0});
  orders.is_placed = true;
  return size;
}

int afl_custom_init_trim(void* data, const std::uint8_t* input,
                         std::size_t size) {
  auto& plugin = *static_cast<Plugin*>(data);
  plugin.trimmed = plugin.format->read_or_empty({input, size});
  plugin.trim_index = 0;
  plugin.trials = 0;
  // afl-fuzz refuses a trial that is longer than the file.
  const bool possible =
      plugin.trimmed.size() <= size && plugin.next_trial() == 0;
  return possible ? kMostTrials : 0;
}

std::size_t afl_custom_trim(void* data, std::uint8_t** output) {
  auto& plugin = *static_cast<Plugin*>(data);
  *output = plugin.output.data();
  return plugin.output.size();
}

int afl_custom_post_trim(void* data, std::uint8_t same_coverage) {
  auto& plugin = *static_cast<Plugin*>(data);
  if (same_coverage != 0) {
    plugin.trimmed = plugin.output;
  } else {
    ++plugin.trim_index;
  }
  return plugin.next_trial();
}

}  // extern "C"
#pragma GCC visibility pop
