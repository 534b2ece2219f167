#include "tests/system/ringside.h"

#include <sys/wait.h>

#include <algorithm>

#include "proxy/text.h"

namespace ringside::system_test {

/// Meson sets these, and AFL++'s tools refuse any but their own.
[[gnu::constructor]] static void drop_sanitizers_options() {
  for (const char* name : {"ASAN_OPTIONS", "MSAN_OPTIONS", "UBSAN_OPTIONS"}) {
    unsetenv(name);
  }
}

Json Result::json() const { return Json::parse(out); }

std::vector<Json> Result::json_lines() const {
  std::vector<Json> lines;
  for (const std::string_view line : proxy::split_lines(out)) {
    lines.push_back(Json::parse(line));
  }
  return lines;
}

Result execute(const Words& command, const Environment& environment) {
  auto [status, out, err] = support::capture({command, environment});
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          std::move(out), std::move(err)};
}

Result ringside(const Words& arguments, const Environment& environment) {
  return execute(Words{kRingside} + arguments, environment);
}

Result succeed(const Words& arguments, const Environment& environment) {
  Result result = ringside(arguments, environment);
  if (result.code > 1) {
    throw std::runtime_error("ringside " + arguments.front() + " exited with " +
                             std::to_string(result.code) + ": " + result.err);
  }
  return result;
}

Json run_one(const Words& arguments, const Environment& environment) {
  return succeed(Words{"run", "--json"} + arguments, environment).json();
}

Json fuzz(const Words& arguments, const Path& folder, unsigned executions,
          unsigned seed) {
  return succeed(Words{"fuzz", "--json", "-o", folder, "--executions",
                       std::to_string(executions), "--seed",
                       std::to_string(seed)} +
                 arguments)
      .json();
}

void expect_error(const Result& result, int code, const std::string& cause) {
  EXPECT_EQ(result.code, code) << result.err;
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, testing::StartsWith("ringside: "));
  EXPECT_THAT(result.err, testing::HasSubstr(cause));
  EXPECT_EQ(std::count(result.err.begin(), result.err.end(), '\n'), 1)
      << result.err;
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string read(const Path& file) {
  return std::string(
      proxy::as_text(support::read_file(file, std::size_t{1} << 30)));
}

Words each(const Json& list, const std::string& key) {
  Words values;
  for (const Json& object : list) {
    values.push_back(object.at(key));
  }
  return values;
}

Path SystemTest::write(const std::string& name, std::string_view contents) {
  create_directories(path(name).parent_path());
  support::write_file(path(name), contents);
  return path(name);
}

}  // namespace ringside::system_test
