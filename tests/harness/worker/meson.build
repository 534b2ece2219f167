unit_sources += files('turn_clock_test.cc')
