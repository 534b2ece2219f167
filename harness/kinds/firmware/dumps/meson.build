hot_sources += files('probe.cc')

cold_sources += files(
  'build_match.cc',
  'chip_dump.cc',
  'commands.cc',
  'core_file.cc',
  'dwarf_types.cc',
  'examine.cc',
  'freertos.cc',
  'inspect.cc',
  'register_text.cc',
  'resume.cc',
  'scene.cc',
  'tasks.cc',
  'zephyr_coredump.cc',
  'zephyr_threads.cc',
)
