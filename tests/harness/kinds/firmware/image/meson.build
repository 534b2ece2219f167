unit_sources += files('headers_test.cc', 'load_test.cc')
