# Never built here: bench/parsers and clang-tidy learn how to compile them.
static_library(
  'parser_fuzzers',
  'dumps.cc',
  'fuzzer.cc',
  'images.cc',
  'memory.cc',
  'recordings.cc',
  'replies.cc',
  'reports.cc',
  'targets.cc',
  dependencies: harness,
  build_by_default: false,
)
