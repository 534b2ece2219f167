system_programs += {
  'pci': {
    'sources': files(
      'all_test.cc',
      'built_in_test.cc',
      'own_qemu_test.cc',
      'targets_test.cc',
    ),
  },
}
