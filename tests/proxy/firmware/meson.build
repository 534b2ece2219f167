unit_sources += files('fields_test.cc', 'input_test.cc')
