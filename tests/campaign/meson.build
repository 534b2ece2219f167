test(
  'campaign',
  executable(
    'campaign_tests',
    '../cluster/slurm_test.cc',
    'commands_test.cc',
    'survival_test.cc',
    objects: system_tests.extract_objects('ringside.cc'),
    cpp_args: test_paths,
    dependencies: gtest + harness,
    override_options: test_options,
  ),
  suite: 'system',
  protocol: 'gtest',
  depends: [ringside, mutator, firmware_images, process_subjects, vhost_backends],
  is_parallel: false,
  timeout: 1800,
)
