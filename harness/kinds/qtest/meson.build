hot_sources += files('qtest_blueprint.cc', 'qtest_target.cc')

cold_sources += files(
  'bug_report.cc',
  'export.cc',
  'hosted_script.cc',
  'plain_qemu.cc',
)

cold_sources += custom_target(
  input: files('host.py'),
  output: 'host.inc',
  command: [embed_files, '@INPUT@'],
  capture: true,
)
