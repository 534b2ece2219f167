system_programs += {
  'firmware': {
    'sources': files('firmware_test.cc', 'obstacles_test.cc'),
    'depends': firmware_images,
  },
}
