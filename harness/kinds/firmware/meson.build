hot_sources += files(
  'block_coverage.cc',
  'firmware_blueprint.cc',
  'firmware_target.cc',
  'reach.cc',
)

cold_sources += files('capture.cc', 'kind.cc')

subdir('boot')
subdir('chip')
subdir('checks')
subdir('config')
subdir('debug')
subdir('dumps')
subdir('engine')
subdir('image')
subdir('search')
