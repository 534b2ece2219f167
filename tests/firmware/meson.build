test(
  'firmware',
  executable(
    'firmware_tests',
    'firmware_test.cc',
    'obstacles_test.cc',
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
