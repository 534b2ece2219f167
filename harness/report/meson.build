report_style = custom_target(
  input: files('page.css'),
  output: 'page_style.inc',
  command: [embed_files, '@INPUT@'],
  capture: true,
)

report = declare_dependency(
  link_with: static_library(
    'report',
    report_style,
    'axis.cc',
    'chain_outline.cc',
    'chain_picture.cc',
    'chart.cc',
    'coverage_section.cc',
    'findings_section.cc',
    'html.cc',
    'numbers.cc',
    'page.cc',
    'recording_page.cc',
    dependencies: [support, execution],
  ),
  dependencies: execution,
)
