#include "harness/worker/batches.h"

#include <algorithm>
#include <utility>

namespace ringside::worker {
namespace {

using namespace std::chrono_literals;

/// Round trips then take about 1% of the fastest device's time.
constexpr unsigned kLongBatch = 128;
/// afl-fuzz heeds a request to stop only between batches.
constexpr auto kLongestBatch = 100ms;
/// Each find takes one more round trip, and ends a batch early. afl-fuzz counts
/// off the rest of these even after a turn is over.
constexpr unsigned kTripsForFinds = 112;

}  // namespace

Batches::Batches(proxy::afl::Orders& orders, Mutants& mutants,
                 AflExecutor& executor, const Settings& settings)
    : orders_(orders),
      mutants_(mutants),
      executor_(executor),
      settings_(settings),
      novelty_(executor.map().size()) {
  orders_.trips_a_turn =
      Mutants::kMostATurn / (settings.are_long ? kLongBatch : 1) +
      kTripsForFinds;
}

int Batches::answer(proxy::ByteView file) {
  if (std::exchange(orders_.is_placed, false)) {
    run_batch(file);
    return 0;
  }
  if (!find_ || !std::ranges::equal(file, find_->input)) {
    return executor_.execute(file, orders_.turn == 0);
  }
  std::ranges::copy(find_->map, executor_.map().begin());
  const int signal = find_->signal;
  find_.reset();
  return signal;
}

void Batches::run_batch(proxy::ByteView parent) {
  if (std::exchange(turn_, orders_.turn) != orders_.turn) {
    mutants_.begin_turn(parent);
  }
  mutants_.add_donor(orders_.donor.all());
  const auto end = std::chrono::steady_clock::now() + kLongestBatch;
  for (unsigned left = settings_.are_long ? kLongBatch : 1; left > 0; --left) {
    if (settings_.executions && executor_.count() >= *settings_.executions) {
      orders_.is_finished = true;
      break;
    }
    std::optional<proxy::Bytes> mutant = mutants_.next(executor_.cuts_pay());
    orders_.turn_is_over = !mutant;
    if (!mutant || try_mutant(std::move(*mutant)) ||
        executor_.last_end() > end) {
      break;
    }
  }
  executor_.map()[0] = 1;
}

bool Batches::try_mutant(proxy::Bytes mutant) {
  if (mutant.empty()) {
    return false;  // afl-fuzz could not take it.
  }
  orders_.mutant.assign(mutant);
  orders_.is_found = true;
  const int signal = executor_.execute_mutant(mutant);
  const std::span<std::uint8_t> map = executor_.map();
  orders_.is_found =
      signal != 0 ? novelty_.add_failure(map) : novelty_.add(map);
  if (orders_.is_found) {
    find_ = {std::move(mutant), proxy::to_bytes(map), signal};
  }
  std::ranges::fill(map, 0);
  return orders_.is_found;
}

}  // namespace ringside::worker
