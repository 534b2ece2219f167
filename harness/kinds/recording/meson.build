hot_sources += files(
  'collector.cc',
  'cycles.cc',
  'diff.cc',
  'import.cc',
  'inputs.cc',
  'link.cc',
  'playback.cc',
  'plot.cc',
  'recorded_target.cc',
  'recorder_symbols.cc',
  'recorder_tables.cc',
  'replay.cc',
  'sequencer.cc',
  'store.cc',
)

cold_sources += files(
  'kind.cc',
  'recorded_blueprint.cc',
  'recorded_debuggee.cc',
)

subdir('commands')
