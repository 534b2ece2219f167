unit_sources += files('chain_log_test.cc', 'dumps_test.cc')
