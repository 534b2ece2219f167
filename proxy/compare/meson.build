proxy_sources += files('input_to_state.cc', 'log.cc', 'slopes.cc')
