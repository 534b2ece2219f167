unit_sources += files('input_test.cc', 'regions_test.cc')
