hot_sources += files(
  'common.cc',
  'companion_elf.cc',
  'fuzzware.cc',
  'fuzzware_rules.cc',
  'hoedur.cc',
  'hoedur_models.cc',
  'hoedur_script.cc',
)
