test(
  'install',
  executable(
    'install_tests',
    'install_test.cc',
    objects: system_tests.extract_objects('ringside.cc'),
    cpp_args: test_paths,
    dependencies: gtest + harness,
    override_options: test_options,
  ),
  suite: 'system',
  protocol: 'gtest',
  depends: installable,
  is_parallel: false,
  timeout: 1800,
)
