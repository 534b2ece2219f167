hot_sources += files(
  'afl_map.cc',
  'blocks.cc',
  'breakpoints.cc',
  'coverage_file.cc',
  'diagnosis.cc',
  'file_calls.cc',
  'hosted_server.cc',
  'hosted_target.cc',
  'image.cc',
  'input_cursor.cc',
  'launcher.cc',
  'path_calls.cc',
  'pid_calls.cc',
  'poll_calls.cc',
  'process_target.cc',
  'program.cc',
  'replica.cc',
  'replica_calls.cc',
  'scratch.cc',
  'socket_calls.cc',
  'stdio_streams.cc',
  'supervisor.cc',
  'tracee.cc',
  'verdicts.cc',
  'world.cc',
)

cold_sources += files('kind.cc')

subdir('debug')
