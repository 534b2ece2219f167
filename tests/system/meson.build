checkpoint_tests = files('checkpoints_test.cc')
system_programs += {
  'system': {
    'sources': checkpoint_tests + files(
      'campaign_test.cc',
      'findings_test.cc',
      'fresh_process_test.cc',
      'guard_test.cc',
      'run_test.cc',
    ),
  },
}

subdir('firmware')
subdir('pci')
subdir('libvirt')
subdir('recording')
subdir('process')
subdir('prefix')
subdir('virtio')
subdir('vhost')
subdir('dumps')
subdir('debug')
subdir('campaign')
subdir('versions')
subdir('toy')
subdir('install')
