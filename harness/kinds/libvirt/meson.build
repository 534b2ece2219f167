hot_sources += files('domain.cc', 'element.cc')

cold_sources += files(
  'commands.cc',
  'connection.cc',
  'kind.cc',
  'pci_devices.cc',
  'virtio_devices.cc',
)
