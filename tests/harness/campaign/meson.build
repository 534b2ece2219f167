unit_sources += files(
  'afl_files_test.cc',
  'inspector_test.cc',
  'rota_test.cc',
  'sanitizer_turns_test.cc',
)
