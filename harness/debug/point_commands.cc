// Breakpoints, watchpoints and the trace.

#include <seccomp.h>

#include "harness/debug/commands.h"
#include "harness/debug/expression.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

using Kind = Condition::Kind;
using Words = std::vector<std::string>;

constexpr std::size_t kMostPoints = 256;

/// None if `word` names none.
EventKinds events_named(std::string_view word) {
  EventKinds kinds;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    kinds[i] = word == kEventNames[i];
  }
  return word == "mmio" ? events_named("read") | events_named("write") : kinds;
}

std::uint64_t syscall_named(const std::string& name) {
  const int number = seccomp_syscall_resolve_name(name.c_str());
  const auto given = proxy::parse_number(name);
  if (number < 0 && !given) {
    throw UserError("there is no system call " + proxy::excerpt(name));
  }
  return given.value_or(number);
}

/// Takes "if EXPRESSION" off the end.
std::string take_guard(Session& session, const Call& call, Words& words) {
  const auto start = std::find(words.begin(), words.end(), "if");
  if (start == words.end()) {
    return "";
  }
  std::string guard;
  for (auto word = start + 1; word != words.end(); ++word) {
    guard += (guard.empty() ? "" : " ") + *word;
  }
  words.erase(start, words.end());
  if (guard.empty()) {
    throw call.misuse();
  }
  // Only its form can be checked now: what it reads may not exist yet.
  evaluate(guard,
           {[&](std::string_view name) { return session.evaluate(name) | 1; },
            [](std::uint64_t /*address*/) { return 1; }});
  return guard;
}

/// ADDRESS [SIZE]
void set_range(Session& session, const Call& call, Condition& condition,
               std::span<const std::string> words, std::uint64_t usual_size) {
  if (words.empty() || words.size() > 2) {
    throw call.misuse();
  }
  condition.first = session.evaluate(words[0]);
  condition.last = condition.first - 1 +
                   (words.size() > 1 ? session.evaluate(words[1]) : usual_size);
  if (condition.last < condition.first || condition.last == kNoLimit) {
    throw UserError("the size is 0, or reaches past the last address");
  }
}

Point watchpoint(Session& session, const Call& call, Kind kind,
                 std::span<const std::string> words) {
  Point point{{.kind = kind}};
  set_range(session, call, point.condition, words,
            words.empty() ? 0
                          : session.size_of(words[0]).value_or(
                                session.convention().word));
  const std::uint64_t size = point.condition.last - point.condition.first + 1;
  session.read(point.condition.first, size);
  point.text = fmt::format(
      "{}, {} byte{}", session.debuggee.names().describe(point.condition.first),
      size, size == 1 ? "" : "s");
  return point;
}

Point breakpoint(Session& session, const Call& call, const Words& words) {
  session.need_processor("break");
  if (words.size() != 1) {
    throw call.misuse();
  }
  std::uint64_t address = session.evaluate(words[0]);
  address &= session.debuggee.processor() == Processor::kThumb ? ~1ULL : ~0ULL;
  session.read(address, 1);
  return {{0, Kind::kAddress, address, address},
          session.debuggee.names().describe(address)};
}

Point event_point(Session& session, const Call& call, const Words& words) {
  Point point{{.kind = Kind::kEvent, .events = events_named(words[0])},
              words[0]};
  if (words[0] == "syscall" && words.size() == 2) {
    point.condition.first = point.condition.last = syscall_named(words[1]);
  } else if (words.size() > 1) {
    set_range(session, call, point.condition, std::span(words).subspan(1), 1);
  }
  for (const std::string& word : std::span(words).subspan(1)) {
    point.text += ' ' + word;
  }
  return point;
}

void add(Session& session, Call& call, Point point, std::string_view verb,
         const std::string& guard) {
  if (session.points.size() == kMostPoints) {
    throw UserError(fmt::format("the limit is {} points", kMostPoints));
  }
  point.guard = guard;
  point.condition.program = session.debuggee.program();
  point.text = fmt::format("{} {}{}{}", verb, point.text,
                           guard.empty() ? "" : " if ", guard);
  std::vector<Condition> all = {point.condition};
  for (const auto& [id, other] : session.points) {
    all.push_back(other.condition);
  }
  session.debuggee.check(all);
  const int id = point.condition.id = ++session.last_point;
  call.say("{}: {}", id, point.text);
  call.data["point"] = id;
  session.points[id] = std::move(point);
}

}  // namespace

void add_point(Session& session, Call& call, std::string_view text,
               bool forks) {
  Words words = split_outside(text);
  const std::string guard = take_guard(session, call, words);
  if (words.empty()) {
    throw call.misuse();
  }
  const bool on_change = words[0] == "changed";
  Point point =
      on_change
          ? watchpoint(session, call, Kind::kStore, std::span(words).subspan(1))
      : events_named(words[0]).any() ? event_point(session, call, words)
                                     : breakpoint(session, call, words);
  point.text.insert(0, on_change ? "changed " : "");
  point.forks = forks;
  point.on_change = on_change;
  add(session, call, point, forks ? "fork when" : "trace stop", guard);
}

void set_breakpoint(Session& session, Call& call) {
  Words words = call.words(1, kNoLimit);
  const std::string guard = take_guard(session, call, words);
  add(session, call, breakpoint(session, call, words), "break", guard);
}

void set_watchpoint(Session& session, Call& call) {
  const std::string_view verb = call.line.command.name;
  Words words = call.words(1, kNoLimit);
  const std::string guard = take_guard(session, call, words);
  add(session, call,
      watchpoint(session, call, verb == "watch" ? Kind::kStore : Kind::kLoad,
                 words),
      verb, guard);
}

void list_points(Session& session, Call& call) {
  call.data["points"] = json::array();
  for (const auto& [id, point] : session.points) {
    call.say("{}: {}", id, point.text);
    call.data["points"].push_back({{"point", id}, {"text", point.text}});
  }
  if (session.points.empty()) {
    call.say("there are no points");
  }
}

void delete_point(Session& session, Call& call) {
  const Words words = call.words(0, 1);
  if (words.empty()) {
    session.points.clear();
  } else if (const auto id = proxy::parse_number(words[0]);
             !id || *id > INT32_MAX ||
             session.points.erase(static_cast<int>(*id)) == 0) {
    throw UserError(fmt::format("there is no point {}; 'points' lists them",
                                proxy::excerpt(words[0])));
  }
}

void trace(Session& session, Call& call) {
  const Words words = call.words(0, kNoLimit);
  if (!words.empty() && words[0] == "stop") {
    return add_point(session, call, call.line.arguments.substr(4), false);
  }
  EventKinds kinds = words.empty() ? ~EventKinds() : EventKinds();
  for (const std::string& word : words) {
    if (events_named(word).none() && words != Words{"off"}) {
      throw call.misuse();
    }
    kinds |= events_named(word);
  }
  session.traced = kinds;
  std::string names;
  call.data["traced"] = json::array();
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i]) {
      names += fmt::format(" {}", kEventNames[i]);
      call.data["traced"].push_back(kEventNames[i]);
    }
  }
  call.say("tracing{}", names.empty() ? " nothing" : names);
}

}  // namespace ringside::debug
