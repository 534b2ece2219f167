// The commands that look at registers and memory, and change them.

#include <algorithm>

#include "harness/debug/commands.h"
#include "harness/debug/expression.h"
#include "harness/debug/interrupt.h"
#include "harness/target/execution_json.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

constexpr std::size_t kBytesALine = 16;
constexpr std::uint64_t kUsualSize = 64;
constexpr std::uint64_t kUsualInstructions = 8;
constexpr std::uint64_t kMostInstructions = 10'000;
constexpr std::size_t kMostMatches = 256;
constexpr std::size_t kMostCompletions = 500;

/// 0 if the letter is not one of a size.
std::size_t width_of(std::string_view letter) {
  const std::size_t at = std::string_view("bhwg").find(letter);
  return letter.size() == 1 && at != letter.npos ? 1U << at : 0;
}

/// The bytes of a VALUE, by the command's format.
proxy::Bytes bytes_for(Session& session, const Call& call,
                       const std::string& text) {
  const std::string& format = call.line.format;
  if (format == "x" || (format.empty() && text.starts_with('"'))) {
    const proxy::Bytes bytes = parse_data(text);
    return !bytes.empty() ? bytes : throw call.misuse();
  }
  proxy::Bytes bytes(format.empty() ? session.convention().word
                                    : width_of(format));
  if (bytes.empty()) {
    throw call.misuse();
  }
  const std::uint64_t value = session.evaluate(text);
  if (const std::size_t bits = 8 * bytes.size();
      bits < 64 && value >> bits != 0 && ~value >> (bits - 1) != 0) {
    throw UserError(fmt::format("{:#x} does not fit in {} bits", value, bits));
  }
  proxy::store_le(bytes, value);
  return bytes;
}

void say_dump(Session& session, Call& call, std::uint64_t address,
              proxy::ByteView bytes, std::size_t width) {
  for (std::size_t at = 0; at < bytes.size(); at += kBytesALine) {
    const auto row =
        bytes.subspan(at, std::min(kBytesALine, bytes.size() - at));
    std::string numbers;
    std::string letters;
    for (std::size_t i = 0; i < row.size(); i += width) {
      numbers += fmt::format(" {:0{}x}", proxy::load_le(row.subspan(i, width)),
                             2 * width);
      letters +=
          row[i] >= ' ' && row[i] <= '~' ? static_cast<char>(row[i]) : '.';
    }
    call.say(
        "{}:{}", session.debuggee.names().describe(address + at),
        width == 1 ? fmt::format("{:<48}  {}", numbers, letters) : numbers);
  }
}

void say_code(Session& session, Call& call, std::uint64_t address,
              std::uint64_t count) {
  session.need_processor("disas");
  address &= session.debuggee.processor() == Processor::kThumb ? ~1ULL : ~0ULL;
  session.read(address, 1);
  const Names& names = session.debuggee.names();
  const std::uint64_t pc = session.value_of("pc");
  call.data["instructions"] = json::array();
  for (const Instruction& instruction : disassemble(
           session.debuggee, address, std::min(count, kMostInstructions))) {
    const std::string to = instruction.destination
                               ? names.locate(*instruction.destination).text()
                               : "";
    call.say("{} {}: {}{}", instruction.address == pc ? "=>" : "  ",
             names.describe(instruction.address), instruction.text,
             to.empty() ? "" : " <" + to + '>');
    call.data["instructions"].push_back(
        {{"address", hex(instruction.address)},
         {"bytes", proxy::to_hex(instruction.bytes)},
         {"text", instruction.text}});
  }
}

proxy::Bytes read_string(Session& session, std::uint64_t address) {
  proxy::Bytes text = session.read(address, 1);
  for (std::uint8_t byte = 0;
       text.back() != 0 && text.size() < kPage &&
       session.debuggee.read(address + text.size(), {&byte, 1});) {
    text.push_back(byte);
  }
  text.resize(text.size() - (text.back() == 0 ? 1 : 0));
  return text;
}

void search(Debuggee& debuggee, std::uint64_t start, std::uint64_t end,
            const proxy::Bytes& wanted, std::vector<std::uint64_t>& found) {
  // The end of the last page, where a match may have begun, then this one.
  proxy::Bytes window;
  for (std::uint64_t at = start; at < end && found.size() <= kMostMatches;
       at += kPage) {
    const std::size_t kept = std::min(window.size(), wanted.size() - 1);
    window.erase(window.begin(), window.end() - kept);
    window.resize(kept + std::min(kPage, end - at));
    if (!debuggee.read(at, std::span(window).subspan(kept))) {
      window.clear();
    }
    const std::string_view text = proxy::as_text(window);
    for (std::size_t i = 0;
         (i = text.find(proxy::as_text(wanted), i)) != text.npos; ++i) {
      found.push_back(at - kept + i);
    }
    if (ctrl_c_pressed()) {
      throw UserError("interrupted");
    }
  }
}

/// The bytes as they were at the last stop, or as they are if that is not
/// known.
proxy::Bytes old_page(Session& session, std::uint64_t address,
                      const proxy::Bytes& now) {
  const auto [known, added] = session.last_stop_pages.try_emplace(address, now);
  if (added && session.last_stop && !session.debuggee.obstacle()) {
    const Timeline::Place present = session.timeline.save();
    session.timeline.load(*session.last_stop);
    session.debuggee.read(address, known->second);
    session.timeline.load(present);
  }
  return known->second;
}

}  // namespace

void show_registers(Session& session, Call& call) {
  call.data["registers"] = json::object();
  for (const auto& [name, value] : session.debuggee.registers()) {
    call.say("{:<8} {}", name,
             session.debuggee.processor() != Processor::kNone && value >= 0x100
                 ? session.debuggee.names().describe(value)
                 : hex(value));
    call.data["registers"][name] = hex(value);
  }
  if (call.text.empty()) {
    call.say("this target shows no registers");
  }
}

void show_backtrace(Session& session, Call& call) {
  const target::Execution execution{.backtrace = session.debuggee.backtrace()};
  call.data["backtrace"] = json(execution).at("backtrace");
  for (const std::string& line : target::describe(execution.backtrace)) {
    call.say("{}", line);
  }
  if (execution.backtrace.empty()) {
    call.say("no code is running");
  }
}

void show_code(Session& session, Call& call) {
  session.need_processor("disas");
  const auto words = call.words(0, 2);
  say_code(session, call, session.evaluate(words.empty() ? "$pc" : words[0]),
           words.size() > 1 ? session.evaluate(words[1]) : kUsualInstructions);
}

void show_maps(Session& session, Call& call) {
  call.data["areas"] = json::array();
  for (const Area& area : session.debuggee.areas()) {
    call.say("{}", proxy::trim(fmt::format("{:#010x}-{:#010x} {} {}",
                                           area.start, area.start + area.size,
                                           area.permissions, area.name)));
    call.data["areas"].push_back({{"start", hex(area.start)},
                                  {"size", area.size},
                                  {"permissions", area.permissions},
                                  {"name", area.name},
                                  {"memory", area.is_memory}});
  }
}

void examine(Session& session, Call& call) {
  const auto words = call.words(1, 2);
  std::string letter = call.line.format;
  const std::size_t digits =
      std::min(letter.find_first_not_of("0123456789"), letter.size());
  std::optional<std::uint64_t> count;
  if (digits != 0) {
    count = std::min<std::uint64_t>(session.evaluate(letter.substr(0, digits)),
                                    UINT32_MAX);
  }
  letter.erase(0, digits);
  std::erase(letter, 'x');
  const std::uint64_t address = session.evaluate(words[0]);
  if (letter == "i") {
    return say_code(session, call, address, count.value_or(1));
  }
  proxy::Bytes bytes;
  if (letter == "s") {
    bytes = read_string(session, address);
    call.say("{}: {}", session.debuggee.names().describe(address),
             quote(bytes));
  } else {
    const std::size_t width = width_of(letter.empty() ? "b" : letter);
    if (width == 0) {
      throw call.misuse();
    }
    std::uint64_t size =
        words.size() > 1 ? session.evaluate(words[1])
        : count          ? *count * width
        : !letter.empty()
            ? width
            : std::min(session.size_of(words[0]).value_or(kUsualSize), kPage);
    // With no size given, it shows as much of the usual as there is.
    for (bytes.resize(letter.empty() && !count && words.size() == 1 ? size : 0);
         bytes.size() > 1 && !session.debuggee.read(address, bytes); --size) {
      bytes.pop_back();
    }
    bytes = session.read(address, size / width * width);
    say_dump(session, call, address, bytes, width);
  }
  call.data = {{"address", hex(address)}, {"bytes", proxy::to_hex(bytes)}};
}

void print_value(Session& session, Call& call) {
  (void)call.words(1, kNoLimit);
  const std::uint64_t value = session.evaluate(call.line.arguments);
  call.say("{} ({})", session.debuggee.names().describe(value),
           static_cast<std::int64_t>(value));
  call.data["value"] = hex(value);
}

void set_value(Session& session, Call& call) {
  const std::string& text = call.line.arguments;
  const std::size_t sign = text.find('=');
  if (sign == text.npos) {
    throw call.misuse();
  }
  const std::string place(proxy::trim(std::string_view(text).substr(0, sign)));
  const proxy::Bytes bytes = bytes_for(
      session, call,
      std::string(proxy::trim(std::string_view(text).substr(sign + 1))));
  if (place.starts_with('$') &&
      place.find_first_of("+-*/&|^() ") == place.npos) {
    const std::string name = session.find_register(place.substr(1)).name;
    if (bytes.size() > session.convention().word) {
      throw UserError(fmt::format(
          "that does not fit in a register; for memory, write ({})", place));
    }
    session.timeline.edit(
        [&] { session.debuggee.set_register(name, proxy::load_le(bytes)); });
    return;
  }
  const std::uint64_t address = session.evaluate(place);
  session.timeline.edit([&] { session.write(address, bytes); });
}

void find_value(Session& session, Call& call) {
  const auto words = call.words(1, 3);
  if (words.size() == 2) {
    throw call.misuse();
  }
  const proxy::Bytes wanted = bytes_for(session, call, words[0]);
  const std::uint64_t start = words.size() > 1 ? session.evaluate(words[1]) : 0;
  const std::uint64_t end =
      start + std::min(~start, words.size() > 1 ? session.evaluate(words[2])
                                                : kNoLimit);
  std::vector<std::uint64_t> found;
  for (const Area& area : session.debuggee.areas()) {
    if (area.is_memory) {
      search(session.debuggee, std::max(start, area.start),
             std::min(end, area.start + area.size), wanted, found);
    }
  }
  call.data = {{"matches", json::array()},
               {"complete", found.size() <= kMostMatches}};
  for (const std::uint64_t address :
       std::span(found).first(std::min(found.size(), kMostMatches))) {
    call.say("{}", describe(address, session.locate(address)));
    call.data["matches"].push_back(hex(address));
  }
  if (found.empty()) {
    call.say("not found");
  } else if (found.size() > kMostMatches) {
    call.say("and more: only the first {} are listed", kMostMatches);
  }
}

void show_window(Session& session, Call& call) {
  const auto words = call.words(2, 2);
  const std::uint64_t address = session.evaluate(words[0]);
  const proxy::Bytes now =
      session.read(address, std::min(kPage, session.evaluate(words[1])));
  call.data = {{"now", proxy::to_hex(now)},
               {"before", proxy::to_hex(old_page(session, address, now))}};
}

void list_used_pages(Session& session, Call& call) {
  const auto words = call.words(2, 2);
  const std::uint64_t start = session.evaluate(words[0]);
  const std::uint64_t size = session.evaluate(words[1]);
  call.data["used"] = json::array();
  for (std::uint64_t at = 0; at < size && !ctrl_c_pressed(); at += kPage) {
    proxy::Bytes page(std::min(kPage, size - at));
    if (session.debuggee.read(start + at, page) &&
        page != proxy::Bytes(page.size(), page[0] == 0xff ? 0xff : 0)) {
      call.data["used"].push_back(at / kPage);
    }
  }
}

void complete_symbol(Session& session, Call& call) {
  std::vector<std::string> found;
  if (call.line.arguments.starts_with('$')) {
    for (const Register& candidate : session.debuggee.registers()) {
      found.push_back('$' + candidate.name);
    }
  } else {
    found = session.debuggee.names().starting_with(call.line.arguments);
  }
  found.resize(std::min(found.size(), kMostCompletions));
  call.data["symbols"] = found;
}

}  // namespace ringside::debug
