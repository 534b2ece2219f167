unit_sources += files('novelty_test.cc', 'turn_clock_test.cc')
