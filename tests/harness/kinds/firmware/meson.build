unit_sources += files('capture_test.cc', 'dumps_test.cc')

subdir('checks')
subdir('chip')
subdir('config')
subdir('image')
subdir('search')
