proxy_sources += files(
  'backend_rewrites.cc',
  'binary.cc',
  'command.cc',
  'command_text.cc',
  'devices.cc',
  'export.cc',
  'format.cc',
  'invocation.cc',
  'machine_rewrites.cc',
  'machines.cc',
  'mutator.cc',
  'options.cc',
  'paste.cc',
  'properties.cc',
  'recorder.cc',
  'report.cc',
  'scan.cc',
  'shell.cc',
  'simplifier.cc',
)

proxy_sources += custom_target(
  input: files('../../qemu-patches/devices/x86_64-wide.txt'),
  output: 'wide.inc',
  command: [embed_files, '@INPUT@'],
  capture: true,
)
