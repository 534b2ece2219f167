hot_sources += files(
  'axis.cc',
  'chain_outline.cc',
  'chain_picture.cc',
  'chart.cc',
  'coverage_section.cc',
  'devices_page.cc',
  'findings_section.cc',
  'html.cc',
  'numbers.cc',
  'page.cc',
  'recording_page.cc',
)

hot_sources += custom_target(
  input: files('page.css'),
  output: 'page_style.inc',
  command: [embed_files, '@INPUT@'],
  capture: true,
)
