system_programs += {
  'versions': {
    'sources': files(
      'container_test.cc',
      'other_builds_test.cc',
      'plain_export_test.cc',
    ),
    'depends': vhost_backends + firmware_images,
  },
  # For scripts/test --all.
  'newest': {
    'sources': files('bisect_test.cc', 'newest_test.cc'),
    'suite': 'all',
    'timeout': 7200,
  },
}
