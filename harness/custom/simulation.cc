#include "harness/custom/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include <deque>
#include "proxy/error.h"
#include "proxy/process/format.h"
#include "proxy/text.h"

namespace ringside::custom {
namespace {

using target::Patience;
using target::Verdict;

constexpr std::size_t kMapSize = 16384;
constexpr std::int64_t kBriefWork = 20'000;
constexpr std::int64_t kEndlessWork = 1'000'000;
constexpr std::size_t kMostOutput = std::size_t{64} * 1024;
constexpr std::size_t kLargestCoverage = std::size_t{64} << 20;

class SimulatedTarget final : public target::Target, private Probe {
 public:
  explicit SimulatedTarget(std::unique_ptr<Simulation> simulation)
      : simulation_(std::move(simulation)) {}

  [[nodiscard]] std::size_t map_size() const override { return kMapSize; }
  void set_map(std::span<std::uint8_t> map) override { map_ = map; }
  void reset() override { simulation_->reset(); }
  [[nodiscard]] bool did_work() const override {
    return execution_.verdict != Verdict::kRejected;
  }

  target::Outcome run(proxy::ByteView input, Patience patience) override {
    execution_ = {};
    previous_ = 0;
    is_brief_ = patience == Patience::kBrief;
    work_left_ = is_brief_ ? kBriefWork : kEndlessWork;
    try {
      simulation_->run(input, *this);
    } catch (const target::Outcome& outcome) {
      return outcome;
    } catch (const std::exception& error) {
      execution_.verdict = Verdict::kCrash;
      execution_.title = fmt::format("uncaught exception: {}", error.what());
      return target::Crashed{};
    }
    return target::Finished{};
  }

  target::Execution explain(proxy::ByteView input, Patience patience) override {
    is_watched_ = true;
    last_place_.reset();
    run(input, patience);
    is_watched_ = false;
    if (is_finding(execution_.verdict) && last_place_) {
      execution_.place = std::to_string(*last_place_);
    }
    return execution_;
  }

  bool reaches(proxy::ByteView input,
               const target::Execution& failure) override {
    const auto place = proxy::parse_number(failure.place);
    const auto earlier = std::exchange(reached_, {});
    explain(input, Patience::kFull);
    const bool reached = place && reached_.contains(*place);
    reached_.insert(earlier.begin(), earlier.end());
    return reached;
  }

  void write_coverage(const support::Path& file) override {
    std::string lines;
    for (const std::uint32_t place : reached_) {
      lines += fmt::format("{}\n", place);
    }
    support::write_file(file, lines);
  }

 private:
  [[noreturn]] void end(Verdict verdict, const std::string& title,
                        target::Outcome outcome) {
    execution_.verdict = verdict;
    execution_.title = title;
    throw target::Outcome(outcome);
  }

  void reach(std::uint32_t place) override {
    const std::uint32_t mixed = (place + 1) * 0x9e3779b1 >> 8;
    // Counter 0 is a sink.
    std::uint8_t& hits = map_[1 + (mixed ^ previous_) % (kMapSize - 1)];
    hits += hits != UINT8_MAX ? 1 : 0;
    previous_ = mixed >> 1;
    if (is_watched_) {
      reached_.insert(place);
      last_place_ = place;
    }
    if (--work_left_ <= 0) {
      is_brief_ ? end(Verdict::kOk, "", target::Abandoned{})
                : end(Verdict::kHang, "endless loop", target::Hung{});
    }
  }

  [[noreturn]] void crash(const std::string& title) override {
    end(Verdict::kCrash, title, target::Crashed{});
  }

  [[noreturn]] void reject(const std::string& reason) override {
    end(Verdict::kRejected, reason, target::Rejected{});
  }

  void print(std::string_view text) override {
    if (is_watched_) {
      execution_.output +=
          text.substr(0, kMostOutput - execution_.output.size());
    }
  }

  std::unique_ptr<Simulation> simulation_;
  std::span<std::uint8_t> map_;
  target::Execution execution_;
  std::set<std::uint32_t> reached_;
  std::optional<std::uint32_t> last_place_;
  std::uint32_t previous_ = 0;
  std::int64_t work_left_ = 0;
  bool is_brief_ = false;
  bool is_watched_ = false;
};

constexpr const char* kKind = "custom";
constexpr target::Setting kName{"name"};
constexpr target::Setting kSettings[] = {kName, target::kAllow};

class SimulatedBlueprint final : public target::Blueprint {
 public:
  SimulatedBlueprint(const target::Options& options,
                     const target::Values& values,
                     const Description& description)
      : Blueprint(values.applied_to(options), proxy::process::kFormatName),
        values_(values),
        description_(description) {
    values_.set(kName, {description.name});
    if (options.build.is_chosen()) {
      throw proxy::UserError(
          "--qemu, --sanitize and --known-bugs choose a build of QEMU, which " +
          description.name + " does not use");
    }
  }

  [[nodiscard]] std::string name() const override { return description_.name; }

  [[nodiscard]] std::unique_ptr<target::Target> start(
      const target::Purpose& /*purpose*/) const override {
    return std::make_unique<SimulatedTarget>(description_.start());
  }

  void save(const support::Path& folder) const override {
    values_.save(folder);
  }

  [[nodiscard]] std::vector<target::Input> start_inputs() const override {
    std::vector<target::Input> inputs;
    inputs.reserve(description_.start_inputs.size());
    for (const proxy::Bytes& bytes : description_.start_inputs) {
      inputs.push_back({bytes});
    }
    return inputs;
  }

  [[nodiscard]] coverage::Summary read_coverage(
      const support::Path& file) const override {
    const std::string text = support::read_text_file(file, kLargestCoverage);
    coverage::Summary summary;
    summary.blocks.emplace();
    for (const std::string_view word : proxy::split_words(text)) {
      summary.blocks->push_back(proxy::parse_number(word).value_or(0));
    }
    return summary;
  }

 private:
  target::Values values_;
  const Description& description_;
};

std::deque<Description> descriptions;

std::vector<target::BuiltIn> built_ins() {
  std::vector<target::BuiltIn> all;
  all.reserve(descriptions.size());
  for (const Description& description : descriptions) {
    all.push_back({description.name, description.summary});
  }
  return all;
}

std::unique_ptr<target::Blueprint> open_name(const target::Options& options) {
  const auto found =
      std::ranges::find(descriptions, options.target, &Description::name);
  return found == descriptions.end()
             ? nullptr
             : std::make_unique<SimulatedBlueprint>(
                   options, target::Values(kKind, kSettings, options, nullptr),
                   *found);
}

std::unique_ptr<target::Blueprint> open_document(
    const target::Options& options, const target::TargetFile& file) {
  const auto found = std::ranges::find(
      descriptions, file.document->at("name").scalar, &Description::name);
  if (found == descriptions.end()) {
    throw proxy::UserError(
        "this is a custom target; open it with the program that made it");
  }
  return std::make_unique<SimulatedBlueprint>(
      options, target::Values(kKind, kSettings, options, &file), *found);
}

}  // namespace

target::Kind kind(const std::vector<Description>& targets) {
  descriptions.insert(descriptions.end(), targets.begin(), targets.end());
  return {.name = kKind,
          .settings = kSettings,
          .built_ins = built_ins,
          .open_name = open_name,
          .open_document = open_document};
}

}  // namespace ringside::custom
