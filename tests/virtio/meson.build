unit_programs += {'virtio': files('grammar_test.cc')}

system_programs += {
  'virtio': {
    'sources': files('devices_test.cc', 'known_bugs_test.cc'),
    'depends': ringside_sanitized,
  },
}
