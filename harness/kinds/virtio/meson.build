hot_sources += files('chain_log.cc', 'dump_export.cc', 'virtio_target.cc')

cold_sources += files(
  'kind.cc',
  'queue_commands.cc',
  'stock_machine.cc',
  'virtio_debuggee.cc',
)

subdir('dumps')
