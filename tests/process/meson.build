process_subjects = [
  executable('planted', 'programs/planted.cc', link_args: '-s'),
  executable('unruly', 'programs/unruly.cc'),
  custom_target(
    input: 'programs/unruly.cc',
    output: 'unruly_afl',
    command: afl_compile,
  ),
]

test(
  'process',
  executable(
    'process_tests',
    '../prefix/campaign_test.cc',
    '../prefix/tree_test.cc',
    'format_test.cc',
    'process_test.cc',
    objects: system_tests.extract_objects('ringside.cc'),
    cpp_args: test_paths,
    dependencies: gtest + harness,
    override_options: test_options,
  ),
  suite: 'system',
  protocol: 'gtest',
  depends: [ringside, mutator, replay, firmware_images, process_subjects],
  is_parallel: false,
  timeout: 1800,
)
