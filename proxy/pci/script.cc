#include <fmt/format.h>

#include <algorithm>

#include "proxy/error.h"
#include "proxy/pci/steps.h"
#include "proxy/script.h"
#include "proxy/text.h"

namespace ringside::proxy::pci {
namespace {

constexpr std::string_view kSpaces[] = {"bar0", "bar1", "bar2",  "bar3",
                                        "bar4", "bar5", "config"};

/// The words of one line. Its errors have no place.
class Line {
 public:
  explicit Line(const ScriptLine& line) : words_(line.words()) {}

  [[nodiscard]] bool done() const { return next_ == words_.size(); }

  bool accept(std::string_view expected) {
    const bool found = !done() && words_[next_] == expected;
    next_ += found ? 1 : 0;
    return found;
  }

  std::string_view word(std::string_view what) {
    if (done()) {
      throw UserError(fmt::format("{} is missing", what));
    }
    return words_[next_++];
  }

  std::uint64_t number(std::string_view what, std::uint64_t most) {
    const std::string_view text = word(what);
    const auto value = parse_number(text);
    if (!value || *value > most) {
      throw UserError(fmt::format("{} must be a number up to {:#x}, not {}",
                                  what, most, excerpt(text)));
    }
    return *value;
  }

  /// The rest of the line.
  Bytes data() {
    Bytes all;
    do {
      const std::string_view text = word("the data");
      const auto part = parse_hex_bytes(text);
      if (!part) {
        throw UserError(excerpt(text) + " is not pairs of hex digits");
      }
      all.insert(all.end(), part->begin(), part->end());
    } while (!done());
    if (all.size() > kMaxDataSize) {
      throw UserError(
          fmt::format("the limit for data is {} bytes", kMaxDataSize));
    }
    return all;
  }

 private:
  std::vector<std::string_view> words_;
  std::size_t next_ = 0;
};

/// "bar0", or "1:bar0" for the second function.
Register parse_register(Line& line) {
  const std::string_view word = line.word("the BAR");
  const std::size_t colon = word.find(':');
  const auto function = colon == std::string_view::npos
                            ? std::optional<std::uint64_t>(0)
                            : parse_number(word.substr(0, colon));
  const auto* space =
      std::find(std::begin(kSpaces), std::end(kSpaces), word.substr(colon + 1));
  if (!function || *function >= kMaxFunctions || space == std::end(kSpaces)) {
    throw UserError(fmt::format(
        "expected bar0 to bar5 or config, perhaps after 0: to {}:, not {}",
        kMaxFunctions - 1, excerpt(word)));
  }
  return {static_cast<std::uint8_t>(*function),
          static_cast<std::uint8_t>(space - kSpaces),
          static_cast<std::uint32_t>(line.number("the offset", UINT32_MAX))};
}

Step parse_access(Action action, Line& line) {
  Step step{action, parse_register(line)};
  step.size = line.number("the size", 8);
  if (!std::has_single_bit(step.size)) {
    throw UserError("the size must be 1, 2, 4 or 8");
  }
  if (action == Action::kWrite) {
    step.value = line.number("the value", UINT64_MAX >> (64 - 8 * step.size));
  }
  if (line.accept("times")) {
    step.times = line.number("the count", kMaxTimes);
    if (step.times == 0) {
      throw UserError("the count must be 1 or more");
    }
  }
  return step;
}

HostEvent parse_event(Line& line) {
  const auto& names = HostEvent::kNames;
  const std::string_view name = line.word("the event");
  const auto* found = std::ranges::find(names, name);
  if (found == std::end(names)) {
    throw UserError(fmt::format("expected one of {}, not {}",
                                fmt::join(names, ", "), excerpt(name)));
  }
  return {static_cast<HostEvent::Kind>(found - names),
          static_cast<std::uint8_t>(
              line.done() ? 0 : line.number("the number", UINT8_MAX))};
}

Step parse_step(std::string_view name, Line& line) {
  if (name == "write" || name == "read") {
    return parse_access(name == "read" ? Action::kRead : Action::kWrite, line);
  }
  if (name == "wait") {
    return {
        .action = Action::kWait,
        .value = line.accept("timer") ? 0 : line.number("the time", kMaxWait)};
  }
  if (name == "memory") {
    return {.action = Action::kMemory,
            .value = line.number("the address", UINT32_MAX),
            .data = line.data()};
  }
  if (name == "receive") {
    return {.action = Action::kReceive, .data = line.data()};
  }
  if (name == "link") {
    const std::string_view state = line.word("up or down");
    if (state != "up" && state != "down") {
      throw UserError("expected up or down, not " + excerpt(state));
    }
    return {.action = Action::kLink, .value = state == "up" ? 1U : 0U};
  }
  if (name == "host") {
    return {.action = Action::kEvent, .event = parse_event(line)};
  }
  throw UserError(
      fmt::format("expected write, read, wait, memory, receive, link, host, "
                  "dma or dma-any, not {}",
                  excerpt(name)));
}

void parse_line(Line& line, Steps& steps) {
  const std::string_view name = line.word("");
  if (name != "dma" && name != "dma-any") {
    if (steps.size() == kMaxSteps) {
      throw UserError(fmt::format("the limit is {} steps", kMaxSteps));
    }
    steps.push_back(parse_step(name, line));
  } else if (steps.empty()) {
    throw UserError("an answer comes after the step that causes the read");
  } else if (steps.back().answers.size() == kMaxAnswers) {
    throw UserError(fmt::format("the limit is {} answers a step", kMaxAnswers));
  } else {
    const bool around = line.accept("around");
    steps.back().answers.push_back({name != "dma", line.data(), around});
  }
}

/// In groups of four bytes, as most descriptors are laid out.
std::string format_data(ByteView data) {
  std::string text;
  for (std::size_t at = 0; at < data.size(); at += 4) {
    text += ' ' + to_hex(data.subspan(
                      at, std::min<std::size_t>(4, data.size() - at)));
  }
  return text;
}

}  // namespace

Steps parse_script(std::string_view text) {
  const Script script(text);
  Steps steps;
  for (const ScriptLine& whole : script.body("pci", {1, kVersion})) {
    parsing_line(whole.number, [&] {
      Line line(whole);
      parse_line(line, steps);
      if (!line.done()) {
        throw UserError(excerpt(line.word("")) + " is one word too many");
      }
    });
  }
  return steps;
}

std::string format_step(const Step& step) {
  if (step.action == Action::kWait) {
    return step.value == 0 ? "wait timer" : fmt::format("wait {}", step.value);
  }
  if (step.action == Action::kMemory) {
    return fmt::format("memory {:#x}{}", step.value, format_data(step.data));
  }
  if (step.action == Action::kReceive) {
    return "receive" + format_data(step.data);
  }
  if (step.action == Action::kLink) {
    return step.value != 0 ? "link up" : "link down";
  }
  if (step.action == Action::kEvent) {
    const auto& [kind, number] = step.event;
    return fmt::format("host {}{}",
                       HostEvent::kNames[static_cast<std::size_t>(kind)],
                       number == 0 ? "" : fmt::format(" {}", number));
  }
  const std::string times =
      step.times == 1 ? "" : fmt::format(" times {}", step.times);
  const std::string place = fmt::format(
      "{}{} {:#x} {}",
      step.at.function == 0 ? "" : fmt::format("{}:", step.at.function),
      kSpaces[step.at.space], step.at.offset, step.size);
  return step.action == Action::kRead
             ? "read " + place + times
             : fmt::format("write {} {:#x}{}", place, step.value, times);
}

std::string format_script(const Steps& steps) {
  std::string text = fmt::format("ringside pci {}\n", kVersion);
  for (const Step& step : steps) {
    text += format_step(step) + '\n';
    for (const Answer& answer : step.answers) {
      text +=
          fmt::format("  {}{}{}\n", answer.any ? "dma-any" : "dma",
                      answer.around ? " around" : "", format_data(answer.data));
    }
  }
  return text;
}

}  // namespace ringside::proxy::pci
