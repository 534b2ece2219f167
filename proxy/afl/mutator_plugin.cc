// AFL++'s custom mutator API, over a Codec and its Mutator. It uses only the
// entry points that AFL++ 4.04c has. RINGSIDE_FORMAT names the format.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "proxy/afl/advice.h"
#include "proxy/afl/turn_clock.h"
#include "proxy/error.h"
#include "proxy/formats.h"

namespace {

using namespace ringside::proxy;

/// Trimming one corpus entry tries at most this many simpler inputs.
constexpr int kMostTrials = 128;

/// Each time that afl-fuzz picks a corpus entry. Its own byte mutations, a few
/// hundred to a few thousand, come after these and break far more requests.
constexpr unsigned kMutationsAnEntry = 2048;
constexpr unsigned kFewestMutations = 32;

/// Enough for a checkpoint at the cut to be placed and to pay for itself.
constexpr unsigned kMutationsACut = 128;

struct Plugin {
  std::unique_ptr<Codec> format;
  Random random;
  std::unique_ptr<Mutator> mutator = format->mutator(afl::Link::kToTarget);
  Bytes output;

  Bytes trimmed;
  std::size_t trim_index = 0;
  int trials = 0;

  afl::Advice* advice = afl::create_shared<afl::Advice>(afl::Link::kToTarget);
  double keep = 0;
  unsigned mutations = 0;
  afl::TurnClock clock;
  bool time_is_up = false;

  bool turn_is_over() {
    if (!time_is_up && mutations % kFewestMutations == 0 && mutations != 0) {
      const auto worth = mutator->worth();
      time_is_up =
          clock.is_up(std::chrono::steady_clock::now(), worth.value_or(1)) ||
          (worth && mutations >= *worth);
    }
    return time_is_up;
  }

  /// Chooses where the next mutations leave off sharing a prefix. Mostly late,
  /// where one costs least: one cut in nine is in the first half.
  void cut() {
    const double share = (1 + random.below(1024)) / 1024.0;
    keep = advice != nullptr && advice->cuts_pay ? 1 - std::pow(share, 6) : 0;
  }

  /// Seeds given straight to afl-fuzz may be in any accepted form.
  [[nodiscard]] Bytes stored(ByteView file) const {
    try {
      return format->read(file);
    } catch (const UserError&) {
      return format->empty_input();
    }
  }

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
    std::fprintf(
        stderr,
        "ringside: set %s to a virtio device's name, 'pci' or 'firmware'\n",
        kFormatVariable);
    std::exit(2);
  }

  return new Plugin{std::move(format), Random(seed)};
}

void afl_custom_deinit(void* data) { delete static_cast<Plugin*>(data); }

unsigned afl_custom_fuzz_count(void* data, const std::uint8_t* input,
                               std::size_t size) {
  // Each entry gets about the same time, so a few slow ones cannot take it all.
  auto& plugin = *static_cast<Plugin*>(data);
  if (plugin.advice != nullptr) {
    plugin.advice->mutating = true;
  }
  plugin.mutations = 0;
  plugin.clock.begin(std::chrono::steady_clock::now());
  plugin.time_is_up = false;
  return std::max<std::size_t>(
      kMutationsAnEntry / plugin.format->cost(plugin.stored({input, size})),
      kFewestMutations);
}

std::size_t afl_custom_fuzz(void* data, const std::uint8_t* input,
                            std::size_t size, std::uint8_t** output,
                            const std::uint8_t* other, std::size_t other_size,
                            std::size_t max_size) {
  auto& plugin = *static_cast<Plugin*>(data);
  if (plugin.turn_is_over()) {
    *output = const_cast<std::uint8_t*>(input);
    return 0;  // afl-fuzz runs nothing.
  }
  if (plugin.mutations++ % kMutationsACut == 0) {
    plugin.cut();
  }
  const Bytes parent = plugin.stored({input, size});
  const ByteView donor =
      other != nullptr ? ByteView(other, other_size) : ByteView();
  plugin.output =
      plugin.mutator->mutate({parent, donor, plugin.random, plugin.keep});
  *output = plugin.output.data();
  return std::min({plugin.output.size(), max_size, kMaxInputSize});
}

int afl_custom_init_trim(void* data, const std::uint8_t* input,
                         std::size_t size) {
  auto& plugin = *static_cast<Plugin*>(data);
  plugin.trimmed = plugin.stored({input, size});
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
