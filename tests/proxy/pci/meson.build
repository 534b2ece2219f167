unit_sources += files(
  'guide_test.cc',
  'input_test.cc',
  'regions_test.cc',
  'search_test.cc',
)
