system_programs += {
  'dumps': {
    'sources': files('firmware_dump_test.cc', 'guest_dump_test.cc'),
    'depends': vhost_backends + firmware_images,
  },
}

test(
  'linux_guest',
  find_program('/usr/bin/python3'),
  args: ['-B', files('linux_guest_test.py'), meson.project_build_root()],
  env: {'PYTHONPATH': meson.project_source_root() / 'scripts'},
  depends: [product, vhost_backends],
  suite: 'all',
  is_parallel: false,
  timeout: 3600,
)
