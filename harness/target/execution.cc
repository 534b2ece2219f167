#include "harness/target/execution.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "proxy/text.h"

namespace ringside::target {
namespace {

void add_section(std::string& text, std::string_view heading,
                 const std::vector<std::string>& lines) {
  if (!lines.empty()) {
    text += fmt::format("  {}:\n", heading);
  }
  for (const std::string& line : lines) {
    text += fmt::format("    {}\n", line);
  }
}

std::string describe(const ChainReport& chain) {
  return fmt::format(
      "step {}: queue {}, head {}, {} descriptor{}{}: {}", chain.step,
      chain.queue, chain.head, chain.descriptors.size(),
      chain.descriptors.size() == 1 ? "" : "s",
      chain.flaw.empty() ? "" : " (" + chain.flaw + ")", chain.fate);
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view kNames[] = {"ok", "rejected", "crash", "hang"};
  return kNames[static_cast<std::size_t>(verdict)];
}

std::string describe(const Frame& frame) {
  std::string text = frame.function.empty()
                         ? fmt::format("{:#x}", frame.address)
                         : frame.function;
  if (!frame.file.empty()) {
    text += fmt::format(" ({}:{})", frame.file, frame.line);
  }
  return text;
}

std::vector<std::string> describe(const Backtrace& backtrace) {
  std::vector<std::string> lines;
  for (const Frame& frame : backtrace) {
    lines.push_back(fmt::format("#{:<2} {}", lines.size(), describe(frame)));
  }
  return lines;
}

std::string explain(const Execution& execution) {
  std::string text(name_of(execution.verdict));
  text += execution.title.empty() ? "\n" : ": " + execution.title + "\n";
  if (!execution.doubt.empty()) {
    text +=
        fmt::format("  perhaps the emulator's fault: {}\n", execution.doubt);
  }
  for (const ChainReport& chain : execution.chains) {
    text += fmt::format("  {}\n", describe(chain));
  }
  for (const std::string& line : execution.details) {
    text += fmt::format("  {}\n", line);
  }
  add_section(text, "backtrace", describe(execution.backtrace));
  std::string output = execution.output;
  std::erase(output, '\r');
  const auto lines = proxy::split_lines(output);
  add_section(text, "output", {lines.begin(), lines.end()});
  return proxy::printable(text);
}

Backtrace name_recursion(const Backtrace& backtrace) {
  std::map<std::string, unsigned> counts;
  for (const Frame& frame : backtrace) {
    ++counts[frame.function];
  }
  for (const auto& [function, count] : counts) {
    if (count > 1) {
      return {{.function = function}};
    }
  }
  return backtrace;
}

std::string make_title(std::string_view what, const Backtrace& backtrace,
                       std::size_t functions) {
  std::string title(what);
  std::string_view joint = " in ";
  for (const Frame& frame : backtrace) {
    if (functions-- == 0) {
      break;
    }
    title += std::exchange(joint, " < ");
    title += frame.function.empty() ? fmt::format("{:#x}", frame.address)
                                    : frame.function;
  }
  return title;
}

}  // namespace ringside::target
