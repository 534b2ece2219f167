// fork, switch, tree, drop and diff, and a branch's input.

#include <algorithm>
#include <set>

#include "harness/debug/commands.h"
#include "harness/support/hash.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

constexpr std::size_t kDeepestIndent = 20;
constexpr std::size_t kMostChanges = 1000;
constexpr std::size_t kBytesShown = 16;
/// Changes this close, in one symbol, are listed as one.
constexpr std::size_t kGap = 8;

using Pages = std::map<std::uint64_t, proxy::Bytes>;

/// A branch, in little enough memory to keep while another is looked at.
struct Outline {
  std::vector<Register> registers;
  std::set<std::string> areas;
  /// Of each page's bytes, by address. Pages of zeros are left out.
  std::map<std::uint64_t, std::uint64_t> hashes;
  proxy::Bytes input;
};

Outline outline(Debuggee& debuggee) {
  Outline found{.registers = debuggee.registers(),
                .input = debuggee.input().bytes};
  proxy::Bytes page;
  for (const Area& area : debuggee.areas()) {
    found.areas.insert(fmt::format("{:#x}-{:#x} {} {}", area.start,
                                   area.start + area.size, area.permissions,
                                   area.name));
    for (std::uint64_t at = 0; area.is_memory && at < area.size; at += kPage) {
      page.resize(std::min(kPage, area.size - at));
      if (debuggee.read(area.start + at, page) &&
          page != proxy::Bytes(page.size())) {
        found.hashes[area.start + at] = support::hash(page);
      }
    }
  }
  return found;
}

/// What is not there reads as zeros.
void fill(Debuggee& debuggee, Pages& pages) {
  const std::vector<Area> areas = debuggee.areas();
  for (auto& [address, bytes] : pages) {
    bytes.resize(kPage);
    for (const Area& area : areas) {
      if (address - area.start < area.size && area.is_memory) {
        debuggee.read(address, std::span(bytes).first(std::min(
                                   kPage, area.start + area.size - address)));
      }
    }
  }
}

struct Change {
  std::uint64_t address = 0;
  image::Location place;
  proxy::Bytes before;
  proxy::Bytes after;
};

std::vector<Change> changes_between(Session& session, const Pages& a,
                                    const Pages& b) {
  std::vector<Change> changes;
  for (const auto& [start, before] : a) {
    const proxy::Bytes& after = b.at(start);
    for (std::size_t i = 0, done = 0;
         i < kPage && changes.size() <= kMostChanges; ++i) {
      if (before[i] == after[i]) {
        continue;
      }
      const image::Location symbol = session.debuggee.names().locate(start + i);
      if (done == 0 || i - done >= kGap ||
          symbol.name !=
              session.debuggee.names().locate(start + done - 1).name) {
        changes.push_back({start + i, session.locate(start + i)});
        done = i;
      }
      for (; done <= i; ++done) {
        changes.back().before.push_back(before[done]);
        changes.back().after.push_back(after[done]);
      }
    }
  }
  return changes;
}

std::string brief(proxy::ByteView bytes) {
  return proxy::to_hex(bytes.first(std::min(bytes.size(), kBytesShown))) +
         (bytes.size() > kBytesShown ? "..." : "");
}

void say_changes(Call& call, const std::vector<Change>& changes) {
  call.data["memory"] = json::array();
  call.data["complete"] = changes.size() <= kMostChanges;
  for (const Change& change :
       std::span(changes).first(std::min(changes.size(), kMostChanges))) {
    call.say("{} {} byte{}: {} -> {}", describe(change.address, change.place),
             change.before.size(), change.before.size() == 1 ? "" : "s",
             brief(change.before), brief(change.after));
    call.data["memory"].push_back({{"address", hex(change.address)},
                                   {"symbol", change.place.text()},
                                   {"before", proxy::to_hex(change.before)},
                                   {"after", proxy::to_hex(change.after)}});
  }
  if (changes.size() > kMostChanges) {
    call.say("and more: only the first {} changes are listed", kMostChanges);
  }
}

void say_areas_only_in(Call& call, const std::string& name, const Outline& one,
                       const Outline& other) {
  for (const std::string& area : one.areas) {
    if (!other.areas.contains(area)) {
      call.say("only in {}: {}", name, area);
      call.data["areas"].push_back({{"branch", name}, {"area", area}});
    }
  }
}

void feed_bytes(Session& session, Call& call, proxy::ByteView input) {
  session.timeline.edit([&] { session.debuggee.feed(input); });
  show_input(session, call);
}

}  // namespace

void fork_branch(Session& session, Call& call) {
  const auto words = call.words(0, kNoLimit);
  if (!words.empty() && words[0] == "when") {
    return add_point(session, call, call.line.arguments.substr(4), true);
  }
  if (words.size() > 1) {
    throw call.misuse();
  }
  const std::string name =
      words.empty() ? session.tree.fresh_name("fork") : words[0];
  session.tree.fork(name);
  session.tree.switch_to(name);
  call.action = "fork " + name;
  say_where(session, call);
}

void switch_branch(Session& session, Call& call) {
  const std::string name = call.words(1, 1)[0];
  const std::string left = session.tree.current();
  (void)session.tree.at(name);
  if (const auto obstacle = session.debuggee.obstacle();
      obstacle && name != left) {
    call.say("{} goes back to its last checkpoint: {}", left, *obstacle);
  }
  session.leave_stop();
  session.tree.switch_to(name);
  say_where(session, call);
}

void show_tree(Session& session, Call& call) {
  call.data["branches"] = json::array();
  std::vector<std::pair<std::string, std::size_t>> due = {{Tree::kRoot, 0}};
  while (!due.empty()) {
    const auto [name, depth] = due.back();
    due.pop_back();
    const Tree::Branch& branch = session.tree.at(name);
    const bool current = name == session.tree.current();
    const Moment moment =
        current ? session.debuggee.now() : branch.place.past->moment;
    const bool ended =
        current ? session.timeline.ended() : branch.place.past->ended;
    call.say("{} {:{}}{} @{}{}", current ? '*' : ' ', "",
             2 * std::min(depth, kDeepestIndent), name, moment.ticks,
             ended ? " (ended)" : "");
    call.data["branches"].push_back({{"name", name},
                                     {"parent", branch.parent},
                                     {"position", moment.ticks},
                                     {"ended", ended},
                                     {"current", current}});
    for (auto child = branch.children.rbegin(); child != branch.children.rend();
         ++child) {
      due.emplace_back(*child, depth + 1);
    }
  }
}

void drop_branch(Session& session, Call& call) {
  session.tree.drop(call.words(1, 1)[0]);
  say_where(session, call);
}

void diff_branches(Session& session, Call& call) {
  std::vector<std::string> names = call.words(1, 2);
  names.resize(2, session.tree.current());
  Outline a;
  Outline b;
  session.tree.visit(names[0], [&] { a = outline(session.debuggee); });
  session.tree.visit(names[1], [&] { b = outline(session.debuggee); });

  call.data = {{"registers", json::array()},
               {"areas", json::array()},
               {"same_input", a.input == b.input}};
  for (std::size_t i = 0; i < std::min(a.registers.size(), b.registers.size());
       ++i) {
    if (a.registers[i].value != b.registers[i].value) {
      call.say("${}: {:#x} -> {:#x}", a.registers[i].name, a.registers[i].value,
               b.registers[i].value);
      call.data["registers"].push_back({{"name", a.registers[i].name},
                                        {"before", hex(a.registers[i].value)},
                                        {"after", hex(b.registers[i].value)}});
    }
  }
  say_areas_only_in(call, names[0], a, b);
  say_areas_only_in(call, names[1], b, a);

  std::vector<std::pair<std::uint64_t, std::uint64_t>> differing;
  std::set_symmetric_difference(a.hashes.begin(), a.hashes.end(),
                                b.hashes.begin(), b.hashes.end(),
                                std::back_inserter(differing));
  Pages before;
  for (std::size_t i = 0; i < differing.size() && before.size() <= kMostChanges;
       ++i) {
    before[differing[i].first];
  }
  Pages after = before;
  session.tree.visit(names[0], [&] { fill(session.debuggee, before); });
  session.tree.visit(names[1], [&] {
    fill(session.debuggee, after);
    say_changes(call, changes_between(session, before, after));
  });
  if (a.input != b.input) {
    call.say("their inputs differ");
  } else if (call.text.empty()) {
    call.say("no difference");
  }
}

void show_input(Session& session, Call& call) {
  const std::vector<std::string> lines = session.debuggee.pending_input();
  call.data["pending"] = lines;
  for (const std::string& line : lines) {
    call.say("{}", line);
  }
  if (lines.empty()) {
    call.say("no input is pending");
  }
}

void feed(Session& session, Call& call) {
  (void)call.words(1, kNoLimit);
  feed_bytes(session, call, session.debuggee.parse_input(call.line.arguments));
}

void feed_stored(Session& session, Call& call) {
  const auto bytes = proxy::parse_hex_bytes(call.line.arguments);
  if (!bytes && !call.line.arguments.empty()) {
    throw call.misuse();
  }
  feed_bytes(session, call, bytes.value_or(proxy::Bytes()));
}

void drop_input(Session& session, Call& call) {
  session.timeline.edit([&] { session.debuggee.drop_input(); });
  show_input(session, call);
}

void give_input(Session& session, Call& call) {
  const target::Input input = session.debuggee.input();
  call.data = {{"bytes", proxy::to_hex(input.bytes)}, {"model", input.model}};
}

}  // namespace ringside::debug
