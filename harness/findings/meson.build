hot_sources += files('finding.cc', 'ledger.cc', 'minimize.cc', 'triage.cc')

cold_sources += files('observed_failure.cc', 'other_builds.cc', 'payload.cc')
