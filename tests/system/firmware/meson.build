system_programs += {
  'firmware': {
    'sources': files(
      'boot_test.cc',
      'checks_test.cc',
      'coverage_test.cc',
      'firmware_test.cc',
      'hardware_test.cc',
      'loops_test.cc',
      'memory_test.cc',
      'messages_test.cc',
      'obstacles_test.cc',
      'reach_test.cc',
    ),
    'depends': firmware_images,
  },
}
