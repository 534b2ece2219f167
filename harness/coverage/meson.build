hot_sources += files('drcov.cc', 'lines.cc')
