unit_programs += {'recording': files('formats_test.cc', 'tools_test.cc')}

system_programs += {
  'recording': {
    'sources': files('board_test.cc'),
    'depends': firmware_images,
  },
}
