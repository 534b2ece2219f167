debug_subject = executable(
  'debug_subject',
  'subject.cc',
  dependencies: dependency('threads'),
  override_options: test_options,
)

debug_test_sources = files(
  'cases_test.cc',
  'debugger.cc',
  'device_test.cc',
  'firmware_test.cc',
  'program_test.cc',
  'session_test.cc',
  'terminal_test.cc',
  'words_test.cc',
)

system_programs += {
  'debug': {
    'sources': debug_test_sources,
    'depends': [debug_subject, firmware_images, vhost_backends],
    'links': debugger,
    'options': as_one_file,
  },
}

# Never built, as in harness/debug.
static_library(
  'debug_tests_by_file',
  debug_test_sources,
  cpp_args: test_paths,
  dependencies: gtest + debugger,
  build_by_default: false,
)
