recording_libraries = [
  proxy,
  dependency('zlib'),
  meson.get_compiler('cpp').find_library('csv'),
]

scenarios = declare_dependency(
  link_with: static_library(
    'scenarios',
    'event.cc',
    'format.cc',
    'frame.cc',
    'mutator.cc',
    'numbers.cc',
    'scenario.cc',
    'table.cc',
    'times.cc',
    dependencies: recording_libraries,
  ),
  dependencies: recording_libraries,
)
