hot_sources += files(
  'addresses.cc',
  'config_json.cc',
  'evidence.cc',
  'families.cc',
  'family_table.cc',
  'infer.cc',
  'load.cc',
  'memory_map.cc',
  'regions.cc',
  'svd.cc',
  'target_file.cc',
)

cold_sources += files('calls.cc', 'parsers.cc', 'target_text.cc')

subdir('foreign')
