test(
  'virtio-unit',
  executable(
    'virtio_unit_tests',
    'grammar_test.cc',
    dependencies: gtest + [inputs],
    override_options: test_options,
  ),
  suite: 'unit',
  protocol: 'gtest',
  timeout: 300,
)

test(
  'virtio-system',
  executable(
    'virtio_system_tests',
    'devices_test.cc',
    'known_bugs_test.cc',
    objects: system_tests.extract_objects('ringside.cc'),
    cpp_args: test_paths,
    dependencies: gtest + harness,
    override_options: test_options,
  ),
  suite: 'system',
  protocol: 'gtest',
  depends: [ringside, ringside_sanitized, mutator],
  is_parallel: false,
  timeout: 1800,
)
