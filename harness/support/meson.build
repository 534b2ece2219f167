hot_sources += files(
  'fd.cc',
  'files.cc',
  'installation.cc',
  'interrupt.cc',
  'mapping.cc',
  'note.cc',
  'process.cc',
  'qemu_builds.cc',
  'replacement.cc',
  'resource_limits.cc',
)
