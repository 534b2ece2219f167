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

subdir('qtest')
subdir('recording')

device_files = custom_target(
  input: files('devices/virtio-blk.yml'),
  output: 'device_files.inc',
  command: [embed_files, '@INPUT@'],
  capture: true,
)

inputs = declare_dependency(
  link_with: static_library(
    'inputs',
    device_files,
    'afl/forkserver.cc',
    'firmware/feedback.cc',
    'firmware/format.cc',
    'firmware/mutator.cc',
    'firmware/script.cc',
    'firmware/streams.cc',
    'formats.cc',
    'hex_dump.cc',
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
    dependencies: [qtest, scenarios, yaml],
  ),
  dependencies: [qtest, scenarios],
)
