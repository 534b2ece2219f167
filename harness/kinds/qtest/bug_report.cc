#include "harness/kinds/qtest/bug_report.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <fstream>

#include "harness/qemu/diagnosis.h"
#include "proxy/text.h"

namespace ringside::qtest {
namespace {

std::string operating_system() {
  constexpr std::string_view kKey = "PRETTY_NAME=";
  std::ifstream file("/etc/os-release");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kKey)) {
      std::erase(line, '"');
      return line.substr(kKey.size());
    }
  }
  return "Linux";
}

/// A file of QEMU's by its place in the tree, and any other by its name alone.
std::string without_folders(const std::string& path) {
  const std::string in_tree = qemu::path_in_source(path);
  return !in_tree.empty() ? in_tree : path.substr(path.rfind('/') + 1);
}

std::string without_paths(std::string_view text) {
  constexpr std::string_view kSeparators = " \t\n('\"`";
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end =
        std::min(text.find_first_of(kSeparators, at), text.size());
    const std::string word(text.substr(at, end - at));
    const bool is_path = word.starts_with('/') || word.starts_with("../") ||
                         !qemu::path_in_source(word).empty();
    result += is_path && !word.starts_with("/machine/") ? without_folders(word)
                                                        : word;
    result += text.substr(end, 1);
    at = end + 1;
  }
  return result;
}

/// With a fence that nothing in the text can close.
std::string fenced(std::string_view text, std::string_view language = "") {
  std::string fence = "```";
  while (text.find(fence) != text.npos) {
    fence += '`';
  }
  return fmt::format("{0}{1}\n{2}\n{0}\n", fence, language,
                     proxy::printable(proxy::trim(text)));
}

std::string section(std::string_view heading, std::string_view text) {
  return proxy::trim(text).empty()
             ? ""
             : fmt::format("\n{}\n\n{}", heading, fenced(without_paths(text)));
}

std::string how_it_was_checked(const BugReport& report) {
  return !report.on_plain_qemu ? "The script has not been run on a plain QEMU."
         : is_finding(report.on_plain_qemu->verdict)
             ? "The script has been run on a plain build of that "
               "version, and fails there."
             : "The script does not fail on a plain build of that "
               "version.";
}

}  // namespace

std::string to_markdown(const BugReport& report) {
  const target::Execution& failure = report.failure;
  utsname system{};
  uname(&system);
  return fmt::format(
      "## Host environment\n\n"
      " - Operating system: {}\n"
      " - OS/kernel version: {} {}\n"
      " - Architecture: {}\n"
      " - QEMU flavor: {} system emulator{}\n"
      " - QEMU version: {}\n"
      " - QEMU command line:\n\n{}"
      "\n## Emulated/Virtualized environment\n\n"
      " - Operating system: none; qtest stands in for the guest\n"
      " - Architecture: {}\n"
      "\n## Description of problem\n\n"
      "The Ringside fuzzer found that QEMU {}:\n\n{}"
      "\n## Steps to reproduce\n\n"
      "Run this with the QEMU to be tested in PATH. {}\n\n{}"
      "\n## Additional information\n{}{}{}",
      operating_system(), system.sysname, system.release, system.machine,
      report.architecture,
      failure.from_sanitizer ? ", built with --enable-asan --enable-ubsan" : "",
      report.qemu_version, fenced(report.command_line), report.architecture,
      failure.verdict == target::Verdict::kHang ? "hangs" : "fails",
      fenced(without_paths(failure.title)), how_it_was_checked(report),
      fenced(report.script, "sh"),
      section("Backtrace:",
              fmt::to_string(fmt::join(describe(failure.backtrace), "\n"))),
      section("Under the fuzzer:",
              fmt::format("{}\n{}", fmt::join(failure.details, "\n"),
                          failure.output)),
      section("The output of a plain QEMU:",
              report.on_plain_qemu ? report.on_plain_qemu->output : ""));
}

}  // namespace ringside::qtest
