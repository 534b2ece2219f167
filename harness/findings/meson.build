hot_sources += files(
  'finding.cc',
  'ledger.cc',
  'minimize.cc',
  'observed_failure.cc',
  'other_builds.cc',
  'triage.cc',
)
