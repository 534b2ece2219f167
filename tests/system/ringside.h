#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "harness/support/process.h"

namespace ringside::system_test {

using Json = nlohmann::json;
using support::Path;
using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

inline const Path kSource = RINGSIDE_SOURCE_DIR;
inline const Path kBuild = RINGSIDE_BUILD_DIR;
inline const Path kRingside = kBuild / "ringside";
inline const Path kMicroPython =
    kBuild / "images/firmware-microbit-micropython/usr/share" /
    "firmware-microbit-micropython/firmware.hex";
/// Of the LLVM that compiles this.
inline const std::string kLlvm = std::to_string(__clang_major__);
inline const std::string kClang = "clang-" + kLlvm;

/// How a program ended.
struct Result {
  /// As a shell gives it: the exit code, or 128 and the signal.
  int code = 0;
  std::string out;
  std::string err;

  /// Both throw if stdout holds anything but JSON.
  [[nodiscard]] Json json() const;
  [[nodiscard]] std::vector<Json> json_lines() const;
};

/// Throws if the program is missing.
Result execute(const Words& command, const Environment& environment = {});
Result ringside(const Words& arguments, const Environment& environment = {});

/// For commands that should do their job: throws unless the exit code is 0, or
/// 1 for a finding.
Result succeed(const Words& arguments, const Environment& environment = {});

/// `ringside run ARGUMENTS --json`, for one execution.
Json run_one(const Words& arguments, const Environment& environment = {});

/// `ringside fuzz ARGUMENTS --json` into `folder`, bounded by a count.
Json fuzz(const Words& arguments, const Path& folder, unsigned executions,
          unsigned seed = 1);

/// Expects this exit code, nothing on stdout, and one line that has `cause`.
void expect_error(const Result& result, int code, const std::string& cause);

Words operator+(Words first, const Words& second);
std::string read(const Path& file);
/// One string field of each object in a list.
Words each(const Json& list, const std::string& key);

/// Gives each test a folder of its own.
class SystemTest : public testing::Test {
 protected:
  [[nodiscard]] Path path(const std::string& name) const {
    return folder_.path() / name;
  }
  /// Makes the folders above it too, and returns its path.
  Path write(const std::string& name, std::string_view contents);

 private:
  support::TemporaryFolder folder_;
};

}  // namespace ringside::system_test
