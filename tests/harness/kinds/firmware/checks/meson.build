unit_sources += files('effects_test.cc', 'globals_test.cc')
