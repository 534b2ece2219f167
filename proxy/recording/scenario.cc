#include "proxy/recording/scenario.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "proxy/error.h"
#include "proxy/recording/times.h"
#include "proxy/text.h"
#include "proxy/version.h"

namespace ringside::proxy::recording {
namespace {

enum Field {
  kTime,
  kEvent,
  kName,
  kValue,
  kAddress,
  kProgress,
  kBlocks,
  kCheck,
  kLeast,
  kMost,
  kFieldCount
};
constexpr const char* kHeadings[] = {"time",    "event",    "name",   "value",
                                     "address", "progress", "blocks", "check",
                                     "least",   "most"};
constexpr int kScenarioVersion = 1;
constexpr Role kRoles[] = {Role::kSensor, Role::kResult, Role::kInterrupt};
constexpr const char* kGapNames[] = {"buffer full", "lost", "joined late"};
constexpr std::string_view kDumped = "dumped";

using Cells = std::array<std::string, kFieldCount>;

std::string hex(std::uint32_t value) {
  return value != 0 ? fmt::format("{:#010x}", value) : "";
}

struct Speller {
  const Channels& channels;

  [[nodiscard]] Cells named(Role role, std::uint8_t number,
                            std::string value) const {
    return {"", name_of(role), text_cell(channels.name(role, number)),
            std::move(value)};
  }
  Cells operator()(const Start& /*start*/) const {
    return {"", "start", "format", std::to_string(kScenarioVersion)};
  }
  Cells operator()(const Build& build) const {
    Cells cells{"", "build", "", std::to_string(build.size),
                fmt::format("{:#010x}", build.start)};
    cells[kCheck] = hex(build.hash);
    return cells;
  }
  Cells operator()(const Channel& channel) const {
    Cells cells =
        named(channel.role, channel.number, std::to_string(channel.number));
    cells[kEvent] += " channel";
    if (channel.least != channel.most) {
      cells[kLeast] = std::to_string(channel.least);
      cells[kMost] = std::to_string(channel.most);
    }
    return cells;
  }
  Cells operator()(const Reading& reading) const {
    return named(Role::kSensor, reading.channel, std::to_string(reading.value));
  }
  Cells operator()(const Result& result) const {
    return named(Role::kResult, result.channel, std::to_string(result.value));
  }
  Cells operator()(const Interrupt& interrupt) const {
    const Place& place = interrupt.place;
    Cells cells = named(Role::kInterrupt, interrupt.exception, "");
    cells[kAddress] = hex(place.pc);
    cells[kProgress] = place.progress ? std::to_string(*place.progress) : "";
    cells[kBlocks] = place.blocks != 0 ? std::to_string(place.blocks) : "";
    cells[kCheck] = hex(place.registers);
    return cells;
  }
  Cells operator()(const Memory& memory) const {
    // Without a letter in front, a spreadsheet would take it for a number.
    return {"", "memory", "", "x" + to_hex(memory.bytes),
            fmt::format("{:#010x}", memory.address)};
  }
  Cells operator()(const Cycle& cycle) const {
    return {"", "cycle", std::string(cycle.dumped ? kDumped : ""),
            std::to_string(cycle.number)};
  }
  Cells operator()(const Gap& gap) const {
    return {"", "gap", kGapNames[static_cast<int>(gap.cause)],
            std::to_string(gap.frames)};
  }
};

class Parser {
 public:
  explicit Parser(std::string_view text)
      : table_(parse_table(text, {"event", "name", "value"})),
        columns_(find_columns()),
        numbers_(table_, columns_) {}

  Scenario parse() && {
    std::vector<TimeCell> cells;
    cells.reserve(table_.rows.size());
    for (const Row& row : table_.rows) {
      cells.push_back({row.line, std::string(row.at(columns_[kTime]))});
    }
    const std::vector<std::uint64_t> times = parse_times(cells, numbers_, {});
    Timeline timeline;
    for (std::size_t i = 0; i < times.size(); ++i) {
      row_ = &table_.rows[i];
      time_ = timeline.place(times[i]);
      if (time_ != times[i] && scenario_.notes.empty()) {
        scenario_.notes.push_back(fmt::format(
            "line {}: the time goes back; rows run in the order written, so "
            "move a row to move its event",
            row_->line));
      }
      add(parse_row());
    }
    return std::move(scenario_);
  }

 private:
  using Columns = std::array<std::optional<std::size_t>, kFieldCount>;

  [[nodiscard]] Columns find_columns() const {
    Columns columns;
    for (std::size_t field = 0; field < kFieldCount; ++field) {
      columns[field] = table_.column(kHeadings[field]);
    }
    return columns;
  }

  [[nodiscard]] std::string_view cell(Field field) const {
    return row_->at(columns_[field]);
  }
  [[noreturn]] void fail(const std::string& cause) const {
    throw UserError::at_line(row_->line, cause);
  }

  /// An empty cell is 0, unless it is `needed`.
  template <typename Integer>
  Integer integer(Field field, bool needed = false) const {
    using Limits = std::numeric_limits<Integer>;
    if (cell(field).empty() && needed) {
      fail(fmt::format("its {} is missing", kHeadings[field]));
    }
    return cell(field).empty() ? 0
                               : numbers_.whole(cell(field), row_->line,
                                                Limits::min(), Limits::max());
  }

  [[nodiscard]] std::string name() const {
    const std::string_view text = cell_text(cell(kName));
    if (text.empty() || text.size() > kLongestName) {
      fail(fmt::format("it needs a name of 1 to {} bytes", kLongestName));
    }
    return std::string(text);
  }

  void add(Body body) {
    channels_.note(
        scenario_.events.emplace_back(Event{time_, std::move(body)}));
  }

  /// Declares a new name. A replay looks up the firmware's number for it.
  std::uint8_t channel(Role role) {
    if (const auto known = channels_.number(role, name())) {
      return *known;
    }
    for (std::uint8_t number = UINT8_MAX; number > 0; --number) {
      if (channels_.find(role, number) == nullptr) {
        add(Channel{.role = role, .number = number, .name = name()});
        return number;
      }
    }
    fail("there are too many names");
  }

  [[nodiscard]] Place place() const {
    Place place{.pc = integer<std::uint32_t>(kAddress) & ~1U,
                .registers = integer<std::uint32_t>(kCheck),
                .blocks = integer<std::uint32_t>(kBlocks)};
    if (!cell(kProgress).empty()) {
      place.progress = integer<std::int32_t>(kProgress);
    }
    if (place.pc != 0 && place.blocks != 0) {
      fail("an interrupt has an address or a count of blocks, not both");
    }
    place.registers = place.pc != 0 ? place.registers : 0;
    return place;
  }

  [[nodiscard]] Memory memory() const {
    const auto bytes = to_lower(cell(kValue)).starts_with('x')
                           ? parse_hex_bytes(cell(kValue).substr(1))
                           : std::nullopt;
    if (!bytes || bytes->size() > kLongestMemory) {
      fail(fmt::format("expected x and up to {} pairs of hex digits, not {}",
                       kLongestMemory, excerpt(cell(kValue))));
    }
    return {integer<std::uint32_t>(kAddress, true), *bytes};
  }

  [[nodiscard]] Channel declaration(Role role) const {
    const bool limited = !cell(kLeast).empty() || !cell(kMost).empty();
    Channel channel{role, integer<std::uint8_t>(kValue, true),
                    integer<std::int32_t>(kLeast, limited),
                    integer<std::int32_t>(kMost, limited), name()};
    if (channel.least > channel.most) {
      fail("its least is above its most");
    }
    return channel;
  }

  Body parse_row() {
    const std::string event = to_lower(cell(kEvent));
    if (event == "sensor") {
      return Reading{channel(Role::kSensor),
                     integer<std::int32_t>(kValue, true)};
    }
    if (event == "result") {
      return Result{channel(Role::kResult),
                    integer<std::int32_t>(kValue, true)};
    }
    if (event == "interrupt") {
      return Interrupt{channel(Role::kInterrupt), place()};
    }
    if (event == "memory") {
      return memory();
    }
    if (event == "cycle") {
      // Rows may have been cut or repeated, so only a gap makes a number count.
      cycle_ = std::exchange(after_gap_, false)
                   ? integer<std::uint32_t>(kValue, true)
                   : cycle_ + 1;
      return Cycle{cycle_, to_lower(cell(kName)) == kDumped};
    }
    if (event == "start") {
      if (const int version = integer<int>(kValue);
          version > kScenarioVersion) {
        parsing_line(row_->line,
                     [&] { Versions().check(std::to_string(version)); });
      }
      cycle_ = 0;
      return Start{};
    }
    if (event == "build") {
      return Build{integer<std::uint32_t>(kAddress, true),
                   integer<std::uint32_t>(kValue, true),
                   integer<std::uint32_t>(kCheck)};
    }
    for (std::size_t cause = 0; cause < std::size(kGapNames); ++cause) {
      if (event == "gap" && to_lower(cell(kName)) == kGapNames[cause]) {
        after_gap_ = true;
        return Gap{static_cast<Gap::Cause>(cause),
                   integer<std::uint32_t>(kValue)};
      }
    }
    for (const Role role : kRoles) {
      if (event == name_of(role) + std::string(" channel")) {
        return declaration(role);
      }
    }
    fail(fmt::format(
        "unknown event {}; the usual ones are sensor, interrupt and result",
        excerpt(cell(kEvent))));
  }

  Table table_;
  Columns columns_;
  Numbers numbers_;
  const Row* row_ = nullptr;
  std::uint64_t time_ = 0;
  std::uint32_t cycle_ = 0;
  bool after_gap_ = false;
  Channels channels_;
  Scenario scenario_;
};

}  // namespace

std::string ScenarioWriter::heading() {
  return fmt::format("{}\n", fmt::join(kHeadings, ","));
}

std::string ScenarioWriter::row(const Event& event) {
  channels_.note(event);
  Cells cells = std::visit(Speller{channels_}, event.body);
  cells[kTime] = seconds_text(timeline_.place(event.microseconds));
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::string format_scenario(const Events& events) {
  ScenarioWriter writer;
  std::string text = ScenarioWriter::heading();
  for (const Event& event : events) {
    text += writer.row(event);
  }
  return text;
}

Scenario parse_scenario(std::string_view text) { return Parser(text).parse(); }

bool looks_like_scenario(std::string_view text) {
  constexpr std::size_t kEnough = 4096;
  for (const std::string_view line : split_lines(text.substr(0, kEnough))) {
    try {
      parse_table(line, {"event", "name", "value"});
      return true;
    } catch (const UserError&) {
      continue;
    }
  }
  return false;
}

}  // namespace ringside::proxy::recording
