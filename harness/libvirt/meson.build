libvirt_sources = files(
  'connection.cc',
  'domain.cc',
  'element.cc',
  'kind.cc',
  'pci_devices.cc',
  'virtio_devices.cc',
)
libvirt_commands = files('../cli/domain.cc')

# Only libvirt's headers: its library is loaded when a URI asks for it.
libvirt_dependencies = [
  dependency('libvirt').partial_dependency(compile_args: true, includes: true),
  dependency('pugixml'),
]
