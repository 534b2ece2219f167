#include "proxy/compare/input_to_state.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ringside::proxy::compare {
namespace {

constexpr unsigned kOdds = 5;
constexpr unsigned kAttempts = 8;
/// Every stored form starts with its magic and version.
constexpr std::size_t kHeaderSize = 4;
/// A site that has been equal competes as if it had been tried this often.
constexpr std::uint32_t kHandicap = 256;
/// An operand that matches more places than this may stand in none of them.
constexpr std::size_t kMostSurePlaces = 2;
constexpr std::size_t kMutantsASureLead = 2;
constexpr std::size_t kMostOwed = 24;
/// After these, Slopes comes back to a site only now and then.
constexpr std::uint32_t kEagerRounds = 4;
/// So many mutations halve what a site promises.
constexpr double kPatience = 512;

/// How an operand may stand in the input.
struct Encoding {
  unsigned width;
  bool big_endian;

  [[nodiscard]] std::array<std::uint8_t, 8> of(std::uint64_t value) const {
    std::array<std::uint8_t, 8> bytes{};
    store_le(bytes, value);
    if (big_endian) {
      std::reverse(bytes.begin(), bytes.begin() + width);
    }
    return bytes;
  }
};

unsigned width_of(std::uint64_t value) {
  return std::max<unsigned>((std::bit_width(value) + 7) / 8, 1);
}

std::vector<std::size_t> places_of(ByteView input, std::uint64_t value,
                                   Encoding encoding) {
  const auto bytes = encoding.of(value);
  std::vector<std::size_t> places;
  const std::string_view text = as_text(input);
  const std::string_view wanted =
      as_text(ByteView(bytes).first(encoding.width));
  for (std::size_t at = text.find(wanted, kHeaderSize); at != text.npos;
       at = text.find(wanted, at + 1)) {
    places.push_back(at);
  }
  return places;
}

/// The widest match is the least likely to be chance, so it is tried first.
bool replace_bytes(Bytes& input, unsigned size, std::uint64_t seen,
                   std::uint64_t wanted, Random& random) {
  const bool big_first = random.one_in(4);
  const unsigned narrowest = width_of(seen | wanted);
  for (unsigned width = std::max(size >> random.below(2), narrowest);
       width >= narrowest; width = std::bit_floor(width - 1)) {
    for (const bool big_endian : {big_first, !big_first}) {
      const Encoding encoding{width, big_endian};
      if (const auto places = places_of(input, seen, encoding);
          !places.empty()) {
        std::memcpy(&input[random.pick(places)], encoding.of(wanted).data(),
                    width);
        return true;
      }
    }
  }
  return false;
}

/// For a field that the device shifted and masked out of a word.
bool replace_bits(Bytes& input, std::uint64_t seen, std::uint64_t wanted,
                  Random& random) {
  constexpr unsigned kWord = 4;
  const auto bits = std::bit_width(seen | wanted) + random.below(3);
  if (bits > 24) {
    return false;
  }
  std::vector<std::size_t> places;
  for (std::size_t at = kHeaderSize; at + kWord <= input.size(); ++at) {
    const std::uint64_t word = load_le(ByteView(input).subspan(at, kWord));
    for (unsigned shift = 0; shift < 8; ++shift) {
      if (((word >> shift ^ seen) & ((1U << bits) - 1)) == 0) {
        places.push_back(at * 8 + shift);
      }
    }
  }
  if (places.empty()) {
    return false;
  }
  const std::size_t place = random.pick(places);
  const auto word = std::span(input).subspan(place / 8, kWord);
  store_le(word, load_le(word) ^ (seen ^ wanted) << place % 8);
  return true;
}

}  // namespace

void InputToState::clear_log() {
  for (Log::Site& site : log_->sites) {
    if (site.key != 0) {
      site = {};
    }
  }
}

void InputToState::read_log(Random& random) {
  candidates_.clear();
  constants_.clear();
  for (History* history : std::exchange(reached_, {})) {
    history->spent += calls_;
  }
  calls_ = 0;
  promise_ = 0;
  std::vector<Log::Site> unsolved;
  std::vector<Log::Site> modes;
  const bool is_new = std::exchange(next_is_new_, false);
  bool is_due = is_new || random.one_in(8);
  bool has_new_flag = false;
  for (const Log::Site& site : log_->sites) {
    if (site.key == 0) {
      continue;
    }
    History& history = history_[site.key];
    history.was_equal |= site.was_equal;
    history.was_unequal |= site.count != 0;
    reached_.push_back(&history);
    if (!history.was_equal || !history.was_unequal) {
      promise_ += kPatience / (kPatience + static_cast<double>(history.spent));
    }
    if (!history.was_equal) {
      unsolved.push_back(site);
      is_due |= history.rounds++ < kEagerRounds;
    } else if (!history.was_unequal) {
      has_new_flag |= history.rounds++ == 0;
    } else if (site.constant && !site.was_equal) {
      modes.push_back(site);
    }
    const unsigned size = std::clamp<unsigned>(site.size, 1, 8);
    for (const auto& [left, right] : site.unequal) {
      if (left != right) {
        candidates_.push_back({site.key, size, left, right});
        if (!site.constant) {
          candidates_.push_back({site.key, size, right, left});
        }
      }
    }
    if (site.constant && site.count != 0) {
      constants_.push_back(site.unequal[0].right);
    }
  }
  if (find_extents_ != nullptr) {
    slopes_.begin(
        input_,
        is_due || has_new_flag ? find_extents_(input_) : std::vector<Extent>(),
        is_due ? std::move(unsolved) : std::vector<Log::Site>(), random);
    if (is_new) {
      slopes_.add_modes(std::move(modes));
    }
    if (has_new_flag) {
      slopes_.sweep_flags();
    }
  }
  std::sort(constants_.begin(), constants_.end());
  constants_.erase(std::unique(constants_.begin(), constants_.end()),
                   constants_.end());
  find_sure_leads();
}

void InputToState::find_sure_leads() {
  sure_leads_.clear();
  for (const Candidate& lead : candidates_) {
    if (const History& history = history_[lead.key];
        history.was_equal || history.tries >= kHandicap || lead.seen <= 1) {
      continue;
    }
    const Encoding encoding{width_of(lead.seen | lead.wanted), false};
    if (const std::size_t count = places_of(input_, lead.seen, encoding).size();
        count != 0 && count <= kMostSurePlaces) {
      sure_leads_.push_back(lead);
    }
  }
  owed_ = std::min(sure_leads_.size() * kMutantsASureLead, kMostOwed);
}

/// The least worn of a few, so that the effort goes to the frontier.
const InputToState::Candidate& InputToState::choose_lead(
    const std::vector<Candidate>& leads, Random& random) {
  constexpr unsigned kRivals = 6;
  const auto wear = [](const History& history) {
    return history.tries + (history.was_equal ? kHandicap : 0);
  };
  const Candidate* best = &random.pick(leads);
  History* of_best = &history_[best->key];
  for (unsigned i = 1; i < kRivals; ++i) {
    const Candidate& rival = random.pick(leads);
    if (History& of_rival = history_[rival.key];
        wear(of_rival) < wear(*of_best)) {
      best = &rival;
      of_best = &of_rival;
    }
  }
  ++of_best->tries;
  return *best;
}

Bytes InputToState::follow_sure_lead(Random& random) {
  const Candidate& lead = choose_lead(sure_leads_, random);
  Bytes mutant = input_;
  replace_bytes(mutant, lead.size, lead.seen, lead.wanted, random);
  return mutant;
}

std::optional<Bytes> InputToState::mutate(ByteView input, Random& random) {
  if (log_ == nullptr) {
    return std::nullopt;
  }
  ++calls_;
  if (std::exchange(log_->wanted, 0) != 0) {
    std::exchange(probes_slope_, false) ? slopes_.learn(*log_)
                                        : read_log(random);
    clear_log();
  }
  if (!std::equal(input.begin(), input.end(), input_.begin(), input_.end())) {
    log_->wanted = 1;
    return input_ = to_bytes(input);
  }
  if (owed_ != 0) {
    --owed_;
    return follow_sure_lead(random);
  }
  if (auto solution = slopes_.take_solution()) {
    return solution;
  }
  if (auto probe = slopes_.take_probe()) {
    log_->wanted = 1;
    probes_slope_ = true;
    return probe;
  }
  return !candidates_.empty() && random.one_in(kOdds) ? follow_any_leads(random)
                                                      : std::nullopt;
}

std::optional<Bytes> InputToState::follow_any_leads(Random& random) {
  Bytes mutant = input_;
  bool changed = false;
  for (unsigned attempt = 0; attempt < kAttempts; ++attempt) {
    const Candidate& lead = choose_lead(candidates_, random);
    // A neighbour passes a test for less or greater.
    const std::uint64_t nudge = random.one_in(4) ? random.below(2) * 2 - 1 : 0;
    const std::uint64_t wanted =
        (lead.wanted + nudge) & ~std::uint64_t{0} >> (64 - 8 * lead.size);
    if (wanted != lead.seen &&
        (random.one_in(6)
             ? replace_bits(mutant, lead.seen, wanted, random)
             : replace_bytes(mutant, lead.size, lead.seen, wanted, random))) {
      changed = true;
      // Where the code joins two tests, one alone runs no new edge.
      if (random.one_in(2)) {
        break;
      }
    }
  }
  return changed ? std::optional(std::move(mutant)) : std::nullopt;
}

std::optional<std::uint64_t> InputToState::constant(Random& random) const {
  return constants_.empty() ? std::nullopt
                            : std::optional(random.pick(constants_));
}

}  // namespace ringside::proxy::compare
