test(
  'pci-unit',
  executable(
    'pci_unit_tests',
    'input_test.cc',
    '../libvirt/domain_test.cc',
    cpp_args: test_paths,
    dependencies: gtest + harness,
    override_options: test_options,
  ),
  suite: 'unit',
  protocol: 'gtest',
  timeout: 300,
)

test(
  'pci-system',
  executable(
    'pci_system_tests',
    'own_qemu_test.cc',
    'targets_test.cc',
    '../libvirt/commands_test.cc',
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
