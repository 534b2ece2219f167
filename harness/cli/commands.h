#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/target/blueprint.h"

// Each subcommand takes the parsed command line and returns the exit code.

namespace ringside::cli {

enum ExitCode {
  kNothingFound = 0,
  kFound = 1,
  kBadUsage = 2,
  kHarnessFailed = 3,
  /// git bisect's, for a commit that cannot be tested.
  kCannotTell = 125
};

struct Arguments {
  target::Options target;
  std::vector<std::string> inputs;
  /// A campaign's, for the commands that read one.
  std::string folder;
  std::string output;
  std::string format;
  bool json = false;
  /// Where the virtqueues of a memory dump are.
  std::string rings;
  /// The command starts no target.
  bool only_looks = false;

  // fuzz
  std::optional<std::string> seeds;
  /// Globs of the devices that the target `all` stands for.
  std::vector<std::string> only;
  std::optional<std::string> time;
  std::optional<std::uint64_t> executions;
  std::optional<std::uint64_t> seed;
  unsigned jobs = 1;
  /// --slurm
  std::optional<unsigned> tasks;
  bool until_finding = false;
  bool with_doubted = false;
  bool skip_sanitizer = false;

  // fuzz and serve
  std::optional<std::string> snapshot_memory;
  bool no_prefix_cache = false;

  // run
  unsigned repeat = 1;

  // cov
  bool blocks = false;
  bool corpus_only = false;
  std::string lcov;
  std::string drcov;
  std::optional<std::uint32_t> image_base;

  // serve and worker
  std::string model;
  std::string scratch;
  std::string counters;
};

int targets(const Arguments& arguments);
int run(const Arguments& arguments);
int show(const Arguments& arguments);
int list_findings(const Arguments& arguments);
int minimize(const Arguments& arguments);
int export_input(const Arguments& arguments);
int cov(const Arguments& arguments);
int write_report(const Arguments& arguments);

int doctor(const Arguments& arguments);
int self_test(const Arguments& arguments);
int serve(const Arguments& arguments);
int host_worker(const Arguments& arguments);

}  // namespace ringside::cli
