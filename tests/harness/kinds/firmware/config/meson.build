unit_sources += files(
  'families_test.cc',
  'foreign_files_test.cc',
  'hoedur_test.cc',
  'infer_test.cc',
  'target_file_test.cc',
)
