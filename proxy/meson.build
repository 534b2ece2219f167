proxy = declare_dependency(
  link_with: static_library(
    'proxy',
    'error.cc',
    'reader.cc',
    'text.cc',
    include_directories: root,
    dependencies: fmt,
  ),
  include_directories: root,
  dependencies: fmt,
)

subdir('compare')
subdir('process')
subdir('qtest')
subdir('pci')
subdir('recording')

subdir('devices')
subdir('virtio')

inputs = declare_dependency(
  link_with: static_library(
    'inputs',
    device_files,
    process_input_sources,
    'afl/forkserver.cc',
    'firmware/breeder.cc',
    'firmware/feedback.cc',
    'firmware/format.cc',
    'firmware/mutator.cc',
    'firmware/script.cc',
    'firmware/solver.cc',
    'firmware/streams.cc',
    'firmware/values.cc',
    'formats.cc',
    'hex_dump.cc',
    virtio_sources,
    dependencies: [qtest, yaml],
    'virtio/binary.cc',
    'virtio/device.cc',
    'virtio/driver.cc',
    'virtio/format.cc',
    'virtio/mutator.cc',
    'virtio/pci_transport.cc',
    'virtio/ring.cc',
    'virtio/script_parser.cc',
    'virtio/script_writer.cc',
    'virtio/simplifier.cc',
    dependencies: [pci_inputs, qtest, yaml],
    dependencies: [qtest, scenarios, yaml],
  ),
  dependencies: [qtest, scenarios],
)
