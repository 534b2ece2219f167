hot_sources += files('linux_queues.cc', 'ring_shapes.cc')

cold_sources += files(
  'device_kinds.cc',
  'diagnosis.cc',
  'inspect.cc',
  'pending.cc',
  'placement.cc',
  'replay.cc',
  'rings_file.cc',
  'survey.cc',
)
