#include "harness/process/process_blueprint.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "harness/prefix/budget.h"
#include "harness/process/process_target.h"
#include "harness/process/program_file.h"
#include "harness/support/process.h"
#include "proxy/error.h"
#include "proxy/process/format.h"
#include "proxy/text.h"

namespace ringside::process {
namespace {

using proxy::UserError;
using support::Path;
using target::Options;

constexpr std::string_view kName = "process";

[[noreturn]] void refuse(const char* flag, const char* expected,
                         std::string_view given) {
  throw UserError(fmt::format("{}: expected {}, not {}", flag, expected,
                              proxy::excerpt(given)));
}

std::chrono::milliseconds parse_timeout(std::string_view text) {
  constexpr std::uint64_t kLongest = 20'000;
  const std::size_t unit = text.ends_with("ms")  ? 2
                           : text.ends_with('s') ? 1
                                                 : 0;
  const std::uint64_t time =
      std::min(
          proxy::parse_number(text.substr(0, text.size() - unit)).value_or(0),
          kLongest + 1) *
      (unit == 1 ? 1000 : 1);
  if (time < 100 || time > kLongest) {
    refuse("--timeout", "a time from 100ms to 20s", text);
  }
  return std::chrono::milliseconds(time);
}

Channel channel_of(const Options& options) {
  const bool has_file =
      std::any_of(options.command.begin() + 1, options.command.end(),
                  [](auto& word) { return word.find(kFileMark) != word.npos; });
  const std::string given = options.setting("--input").value_or(
      options.setting("--port") ? "socket" : "");
  if (given != "stdin" && given != "socket" && !given.empty()) {
    refuse("--input", "stdin or socket", given);
  }
  if (has_file && !given.empty()) {
    throw UserError(
        "@@ makes the input a file, so leave out --input and --port");
  }
  return has_file            ? Channel::kFile
         : given == "stdin"  ? Channel::kStdin
         : given == "socket" ? Channel::kSocket
                             : Channel::kAny;
}

/// Makes the program and each path in the settings absolute.
Options anchored(Options options, const Path& base) {
  if (options.command.empty()) {
    throw UserError("name the program: process -- COMMAND ARGUMENTS...");
  }
  const auto anchor = [&](const std::string& path) {
    return weakly_canonical(base / path).string();
  };
  auto& settings = options.settings;
  settings["--cwd"] = {anchor(options.setting("--cwd").value_or("."))};
  for (std::string& path : settings["--read"]) {
    path = anchor(path);
    if (!exists(Path(path))) {
      throw UserError(path, "", "--read: no such file or folder");
    }
  }
  std::string& program = options.command.front();
  if (program.find('/') != program.npos) {
    program = (base / program).lexically_normal();
  } else if (const auto found = support::find_program(program)) {
    program = absolute(*found);
  } else {
    throw UserError(program, "", "no such program in PATH");
  }
  return options;
}

Program program_of(const Options& options) {
  const auto all = [&](const char* flag) {
    const auto found = options.settings.find(flag);
    return found != options.settings.end() ? found->second
                                           : std::vector<std::string>();
  };
  Program program{.path = options.command.front(),
                  .arguments = options.command,
                  .environment = all("--env"),
                  .folder = *options.setting("--cwd"),
                  .channel = channel_of(options)};
  check_executable(program.path);
  for (const std::string& setting : program.environment) {
    if (setting.find('=', 1) == setting.npos) {
      refuse("--env", "NAME=VALUE", setting);
    }
  }
  for (const std::string& path : all("--read")) {
    program.readable.emplace_back(path);
  }
  if (const auto text = options.setting("--port")) {
    const std::uint64_t port = proxy::parse_number(*text).value_or(0);
    if (port == 0 || port > UINT16_MAX) {
      refuse("--port", "a number from 1 to 65535", *text);
    }
    program.port = port;
  }
  if (const auto text = options.setting("--timeout")) {
    program.timeout = parse_timeout(*text);
  }
  if (const auto text = options.setting("--memory-limit")) {
    program.memory_limit = prefix::parse_memory_size(*text, "--memory-limit");
  }
  return program;
}

std::unique_ptr<target::Blueprint> open_name(const Options& options) {
  return options.target == kName
             ? std::make_unique<ProcessBlueprint>(
                   options, options, std::filesystem::current_path())
             : nullptr;
}

std::unique_ptr<target::Blueprint> open_file(const Options& options,
                                             const target::TargetFile& file) {
  return file.text && is_program_file(*file.text)
             ? std::make_unique<ProcessBlueprint>(
                   options, parse_program_file(*file.text, options),
                   absolute(file.path).parent_path())
             : nullptr;
}

/// What a worker is to be given. A target file is read again, and has the rest.
Options for_worker(Options options) {
  if (options.build.sanitize || options.build.known_bugs) {
    throw UserError(
        "--sanitize and --known-bugs choose a QEMU; build the program itself "
        "with a sanitizer");
  }
  if (options.target != kName) {
    options.command.clear();
  }
  return options;
}

}  // namespace

ProcessBlueprint::ProcessBlueprint(const Options& options,
                                   const Options& settings, const Path& base)
    : Blueprint(for_worker(options), proxy::process::kFormatName),
      settings_(anchored(settings, base)),
      program_(program_of(settings_)) {}

std::unique_ptr<target::Target> ProcessBlueprint::start(
    const std::string& /*model*/) const {
  const char* scratch = std::getenv("TMPDIR");
  if (scratch == nullptr) {
    throw proxy::HarnessError("the program has no temporary folder");
  }
  return std::make_unique<ProcessTarget>(program_, scratch, options().allow);
}

void ProcessBlueprint::save(const Path& folder) const {
  support::write_file(folder / "target.yml", format_program_file(settings_));
}

coverage::Summary ProcessBlueprint::read_coverage(const Path& file) const {
  coverage::Summary summary;
  const std::string text = support::read_text_file(file, 1 << 20);
  for (const std::string_view line : proxy::split_lines(text)) {
    if (const auto words = proxy::split_words(line); words.size() > 2) {
      summary.files.push_back(
          {.name = std::string(line.substr(words[2].data() - line.data())),
           .branches =
               coverage::Ratio{proxy::parse_number(words[0]).value_or(0),
                               proxy::parse_number(words[1]).value_or(0)}});
    }
  }
  return summary;
}

target::Kind kind() {
  return {
      .name = std::string(kName),
      .flags = {{"--input", "stdin|socket",
                 "Feed this (default: @@, or whichever it uses first)"},
                {"--port", "N", "Feed the socket with this port"},
                {"--read", "PATH", "Let the program read this path"},
                {"--env", "NAME=VALUE", "Add to the program's environment"},
                {"--cwd", "DIR", "Run the program in this folder"},
                {"--timeout", "TIME",
                 "The time for one input, such as 500ms (default: 2s)"},
                {"--memory-limit", "SIZE",
                 "More than this is a finding (default: 1G)"}},
      .takes_command = true,
      .built_ins =
          [] {
            return std::vector<target::BuiltIn>{
                {std::string(kName),
                 "Any x86-64 Linux program: process -- COMMAND ARGUMENTS..."}};
          },
      .open_name = open_name,
      .open_file = open_file};
}

}  // namespace ringside::process
