hot_sources += files(
  'fuzzware.cc',
  'fuzzware_rules.cc',
)
