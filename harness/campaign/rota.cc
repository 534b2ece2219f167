#include "harness/campaign/rota.h"

#include <algorithm>

#include "harness/support/json_file.h"

namespace ringside::campaign {
namespace {

constexpr int kRotaFormat = 1;
constexpr const char* kRotaMark = "all.json";
constexpr const char* kStandings = "standings";

/// A device that has long found nothing still gets a turn now and then.
constexpr double kLeastWeight = 1.0 / 16;
constexpr double kMostWeight = 4;

}  // namespace

void Standing::take_turn(double seconds, std::uint64_t edges_now) {
  // A first turn always gains, which says little of the next.
  if (edges != 0) {
    const double percent = 100 * (static_cast<double>(edges_now) / edges - 1);
    weight = percent > 0 ? std::min(1 + percent, kMostWeight)
                         : std::max(std::min(weight, 1.0) / 2, kLeastWeight);
  }
  edges = std::max(edges, edges_now);
  spent += std::max(seconds, 1.0) / weight;
}

Standing* next_in_turn(std::span<Standing> standings) {
  const auto next =
      std::ranges::min_element(standings, {}, [](const Standing& standing) {
        return std::pair(!standing.error.empty(), standing.spent);
      });
  return next == standings.end() || !next->error.empty() ? nullptr : &*next;
}

std::chrono::seconds length_of_a_turn(std::optional<std::chrono::seconds> total,
                                      std::size_t count) {
  using namespace std::chrono_literals;
  // Taking a campaign up again costs a few seconds.
  constexpr std::chrono::seconds kWorthResuming = 20s;
  constexpr std::chrono::seconds kLongest = 5min;
  const std::chrono::seconds share =
      total ? *total / static_cast<std::int64_t>(count) : 3 * kLongest;
  return std::clamp(share / 3, std::clamp(share, kShortestTurn, kWorthResuming),
                    kLongest);
}

bool Rota::is_at(const support::Path& path) {
  std::error_code ignored;
  return exists(path / kRotaMark, ignored);
}

Rota Rota::open(const support::Path& path) {
  return support::read_versioned(
      path / kRotaMark, {1, kRotaFormat},
      [&](const nlohmann::json& /*record*/) { return Rota(path); });
}

Rota Rota::establish(const support::Path& path) {
  if (!is_at(path)) {
    if (exists(path) && (!is_directory(path) || !is_empty(path))) {
      throw proxy::UserError(
          path, "",
          "this is neither empty nor a folder of 'ringside fuzz all'");
    }
    create_directories(path);
    support::write_file(path / kRotaMark,
                        support::json_text({{"format", kRotaFormat}}));
  }
  create_directories(path / kStandings);
  return open(path);
}

support::Path Rota::file_of(const std::string& name) const {
  return path_ / kStandings / (name + ".json");
}

void Rota::enrol(const std::string& name) const {
  if (!exists(file_of(name))) {
    save({name});
  }
}

Standing Rota::standing_of(const std::string& name) const {
  const support::Path file = file_of(name);
  const auto read = [&](const nlohmann::json& record) {
    Standing standing{
        name, record.at("edges"),
        std::clamp<double>(record.at("weight"), kLeastWeight, kMostWeight),
        record.at("spent"), record.at("error")};
    if (record.contains("branches")) {
      standing.branches = {record["branches"].at(0), record["branches"].at(1)};
    }
    return standing;
  };
  return (exists(file)
              ? support::read_unless_damaged(file, {1, kRotaFormat}, read)
              : std::nullopt)
      .value_or(Standing{name});
}

std::vector<Standing> Rota::standings() const {
  std::vector<Standing> all;
  for (const support::Path& file : support::files_in(path_ / kStandings)) {
    if (file.extension() == ".json") {
      all.push_back(standing_of(file.stem()));
    }
  }
  std::ranges::sort(all, {}, &Standing::name);
  return all;
}

void Rota::save(const Standing& standing) const {
  nlohmann::json record = {{"format", kRotaFormat},
                           {"edges", standing.edges},
                           {"weight", standing.weight},
                           {"spent", standing.spent},
                           {"error", standing.error}};
  if (standing.branches) {
    record["branches"] = {standing.branches->hit, standing.branches->total};
  }
  support::write_file(file_of(standing.name), support::json_text(record));
}

}  // namespace ringside::campaign
