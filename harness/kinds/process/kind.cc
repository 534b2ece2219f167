#include "harness/kinds/process/kind.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "harness/kinds/process/debug/program_debuggee.h"
#include "harness/kinds/process/hosted_target.h"
#include "harness/prefix/budget.h"
#include "harness/support/installation.h"
#include "harness/support/resource_limits.h"
#include "harness/target/capabilities.h"
#include "proxy/error.h"
#include "proxy/process/format.h"
#include "proxy/text.h"

namespace ringside::process {
namespace {

using proxy::UserError;
using support::Path;
using target::Options;

using target::Setting;
using target::Values;
using Type = Setting::Type;

constexpr const char* kKind = "process";
/// The input file is fd 511.
constexpr unsigned kLeastOpenFiles = 512;

constexpr Setting kInput{"input", Type::kText, "--input", "stdin|socket",
                         "Feed this (default: @@, or whichever it uses first)"};
constexpr Setting kPort{.key = "port",
                        .type = Type::kNumber,
                        .flag = "--port",
                        .value = "N",
                        .help = "Feed the socket with this port",
                        .least = 1,
                        .most = UINT16_MAX};
constexpr Setting kRead{"read",
                        Type::kPaths,
                        "--read",
                        "PATH",
                        "Let the program read this path",
                        "let it read"};
constexpr Setting kEnv{"env",
                       Type::kList,
                       "--env",
                       "NAME=VALUE",
                       "Add to the program's environment",
                       "give it the variable"};
constexpr Setting kCwd{
    "cwd", Type::kPath, "--cwd", "DIR", "Run the program in this folder",
    "in",  "."};
constexpr Setting kTimeout{
    "timeout", Type::kText, "--timeout", "TIME",
    "The time for one input, such as 500ms (default: 2s)"};
constexpr Setting kMemoryLimit{"memory_limit", Type::kText, "--memory-limit",
                               "SIZE",
                               "More than this is a finding (default: 1G)"};
constexpr Setting kLive{
    "live", Type::kSwitch, "--live", "",
    "Do not host the backend or server, so that it has no snapshot"};
constexpr Setting kSettings[] = {
    target::kCommand, kCwd,         kInput, kPort,         kRead, kEnv,
    kTimeout,         kMemoryLimit, kLive,  target::kAllow};

[[noreturn]] void refuse(const target::YamlNode& given, const char* expected) {
  given.fail(fmt::format("expected {}, not {}", expected,
                         proxy::excerpt(given.scalar)));
}

std::chrono::milliseconds parse_timeout(const target::YamlNode& given) {
  const std::string_view text = given.scalar;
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
    refuse(given, "a time from 100ms to 20s");
  }
  return std::chrono::milliseconds(time);
}

Channel channel_of(const Values& values) {
  const std::vector<std::string> command = values.list(target::kCommand);
  const bool has_file =
      std::any_of(command.begin() + 1, command.end(),
                  [](auto& word) { return word.find(kFileMark) != word.npos; });
  const std::string given = values.find(kInput) != nullptr ? values.text(kInput)
                            : values.number(kPort)         ? "socket"
                                                           : "";
  if (given != "stdin" && given != "socket" && !given.empty()) {
    refuse(*values.find(kInput), "stdin or socket");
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

Program program_of(const Values& values) {
  Program program{.path = values.list(target::kCommand).front(),
                  .arguments = values.list(target::kCommand),
                  .environment = values.list(kEnv),
                  .folder = values.text(kCwd),
                  .readable = values.paths(kRead),
                  .channel = channel_of(values),
                  .port = values.number(kPort)};
  check_executable(program.path);
  for (const std::string& setting : program.environment) {
    if (setting.find('=', 1) == setting.npos) {
      throw UserError("--env: expected NAME=VALUE, not " +
                      proxy::excerpt(setting));
    }
  }
  for (const Path& path : program.readable) {
    if (!exists(path)) {
      throw UserError(path, "", "--read: no such file or folder");
    }
  }
  if (const target::YamlNode* given = values.find(kTimeout)) {
    program.timeout = parse_timeout(*given);
  }
  if (const target::YamlNode* given = values.find(kMemoryLimit)) {
    program.memory_limit =
        prefix::parse_memory_size(given->scalar, "--memory-limit");
  }
  return program;
}

class ProcessBlueprint final : public target::Blueprint,
                               public target::Debugging {
 public:
  // The worker's own sandbox has to leave room for what the file allows.
  ProcessBlueprint(const Options& options, const Values& values)
      : Blueprint(values.applied_to(options), proxy::process::kFormatName,
                  {.isolation = target::Hosting::Isolation::kTraced}),
        values_(values),
        program_(program_of(values)) {}

  [[nodiscard]] std::string name() const override {
    return program_.path.filename();
  }
  void save(const Path& folder) const override { values_.save(folder); }
  [[nodiscard]] std::vector<Path> files_needed() const override {
    std::vector<Path> files = files_of(program_);
    if (exists(support::hosted_runtime())) {
      files.push_back(support::hosted_runtime());
    }
    return files;
  }
  [[nodiscard]] const Debugging* debugging() const override { return this; }

  [[nodiscard]] std::unique_ptr<target::Target> start(
      const target::Purpose& purpose) const override {
    support::require_open_files(kLeastOpenFiles, "fuzzing a program");
    auto started =
        std::make_unique<ProcessTarget>(program_, scratch(), options().allow);
    if (started->socket_to_host() && values_.is_on(kLive)) {
      started->set_why_not_hosted("--live was given");
    } else if (started->socket_to_host()) {
      try {
        return std::make_unique<HostedTarget>(started, scratch(), purpose);
      } catch (const hosted::CannotHost& error) {
        started->set_why_not_hosted(error.what());
      }
    }
    if (purpose.only_new_coverage) {
      started->report_only_news();
    }
    return started;
  }

  [[nodiscard]] std::unique_ptr<debug::Debuggee> start_debuggee(
      const target::Input& input) const override {
    std::vector<Path> writable = options().allow;
    writable.insert(writable.begin(), scratch());
    return std::make_unique<debug::ProgramDebuggee>(program_, writable,
                                                    input.bytes);
  }

  [[nodiscard]] coverage::Summary read_coverage(
      const Path& file) const override {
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

 private:
  static Path scratch() {
    const char* folder = std::getenv("TMPDIR");
    return folder != nullptr ? folder
                             : throw proxy::HarnessError(
                                   "the program has no temporary folder");
  }

  Values values_;
  Program program_;
};

std::unique_ptr<target::Blueprint> open(const Options& options,
                                        const target::TargetFile* file) {
  const Values values(kKind, kSettings, options, file);
  if (values.find(target::kCommand) == nullptr) {
    throw UserError(file != nullptr
                        ? "expected 'command: [PROGRAM, ARGUMENTS...]'"
                        : "name the program: process -- COMMAND ARGUMENTS...");
  }
  if (options.build.is_chosen()) {
    throw UserError(
        "--qemu, --sanitize and --known-bugs choose a QEMU; build the program "
        "itself "
        "with a sanitizer");
  }
  return std::make_unique<ProcessBlueprint>(options, values);
}

}  // namespace

target::Kind kind() {
  return {
      .name = kKind,
      .settings = kSettings,
      .takes_command = true,
      .built_ins =
          [] {
            return std::vector<target::BuiltIn>{
                {kKind,
                 "Any x86-64 Linux program: process -- COMMAND ARGUMENTS..."}};
          },
      .open_name =
          [](const Options& options) {
            return options.target == kKind ? open(options, nullptr) : nullptr;
          },
      .open_document =
          [](const Options& options, const target::TargetFile& file) {
            return open(options, &file);
          },
      .add_commands = [](cli::CommandLine&) { debug::add_program_commands(); }};
}

}  // namespace ringside::process
