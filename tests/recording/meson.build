test(
  'recording unit',
  executable(
    'recording_unit_tests',
    'formats_test.cc',
    'tools_test.cc',
    dependencies: gtest + harness,
    override_options: test_options,
  ),
  suite: 'unit',
  protocol: 'gtest',
  timeout: 300,
)

test(
  'recording',
  executable(
    'recording_tests',
    'board_test.cc',
    objects: system_tests.extract_objects('ringside.cc'),
    cpp_args: test_paths,
    dependencies: gtest + harness,
    override_options: test_options,
  ),
  suite: 'system',
  protocol: 'gtest',
  depends: [ringside, mutator, firmware_images],
  is_parallel: false,
  timeout: 1800,
)
