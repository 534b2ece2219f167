recording_sources = files(
  'collector.cc',
  'cycles.cc',
  'diff.cc',
  'import.cc',
  'inputs.cc',
  'landmark.cc',
  'link.cc',
  'playback.cc',
  'plot.cc',
  'recorded_blueprint.cc',
  'recorded_target.cc',
  'replay.cc',
  'sequencer.cc',
  'store.cc',
  'witness.cc',
)

recording_commands = files(
  '../cli/collect.cc',
  '../cli/diff.cc',
  '../cli/recording.cc',
  '../cli/replay.cc',
  '../cli/scenario.cc',
)
