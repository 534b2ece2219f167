#include "harness/kinds/firmware/search/second_guess.h"

#include <utility>

namespace ringside::firmware {
namespace {

using proxy::firmware::Streams;

/// More than the unused branches of a vendor's interrupt handler come to.
constexpr std::size_t kLeastLead = 24;
constexpr std::size_t kEdgesALead = 4;

}  // namespace

std::size_t SecondGuess::lead() const {
  const Trimmer::News news = trimmer_.news(true);
  return news.has_edges ? news.counts.size() : 0;
}

std::size_t SecondGuess::lead_of(const Streams& input) {
  replayer_.replay(input, player_.plan(target::Patience::kBrief));
  return lead();
}

void SecondGuess::note(const Streams& input) {
  if (const std::size_t edges = lead(); edges > lead_) {
    lead_ = edges;
    leader_ = input;
  }
}

std::optional<Streams> SecondGuess::reconsider() {
  const std::size_t enough =
      std::max(kLeastLead, trimmer_.faithful_edges() / kEdgesALead);
  lead_ = lead_ < enough ? lead_ : lead_of(leader_);
  if (lead_ < enough) {
    return std::nullopt;
  }
  const std::size_t whole = std::exchange(lead_, 0);
  for (const std::size_t index : registers_.freedoms(leader_)) {
    Streams stricter = leader_;
    registers_.read_back(stricter.streams[index]);
    if (2 * lead_of(stricter) < whole) {
      registers_.set_live(leader_.streams[index].address,
                          leader_.streams[index].site);
    }
  }
  registers_.make_faithful(leader_);
  return leader_;
}

}  // namespace ringside::firmware
