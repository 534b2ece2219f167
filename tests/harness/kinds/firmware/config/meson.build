unit_sources += files(
  'foreign_files_test.cc',
  'hoedur_test.cc',
  'infer_test.cc',
  'target_file_test.cc',
)
