# A traced program and its checkpoints, with no knowledge of inputs.
tracing = declare_dependency(
  link_with: static_library(
    'tracing',
    'image.cc',
    'regions.cc',
    'tracee.cc',
    dependencies: sandbox,
  ),
  dependencies: sandbox,
)

process_dependencies = [
  dependency('libelf'),
  dependency('libseccomp'),
  meson.get_compiler('cpp').find_library('Zydis'),
  tracing,
]
process_sources = files(
  'afl_map.cc',
  'backtrace.cc',
  'blocks.cc',
  'breakpoints.cc',
  'diagnosis.cc',
  'feed.cc',
  'file_calls.cc',
  'launcher.cc',
  'path_calls.cc',
  'poll_calls.cc',
  'process_blueprint.cc',
  'process_target.cc',
  'program.cc',
  'program_file.cc',
  'replica.cc',
  'replica_calls.cc',
  'scratch.cc',
  'socket_calls.cc',
  'supervisor.cc',
  'world.cc',
)
