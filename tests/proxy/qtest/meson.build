unit_sources += files(
  'commands_test.cc',
  'machines_test.cc',
  'options_test.cc',
  'report_test.cc',
)
