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
subdir('vhost')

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
    'firmware/schedule.cc',
    'firmware/script.cc',
    'firmware/solver.cc',
    'firmware/solver_search.cc',
    'firmware/streams.cc',
    'firmware/values.cc',
    'formats.cc',
    'hex_dump.cc',
    vhost_input_sources,
    virtio_sources,
    dependencies: [pci_inputs, qtest, scenarios, yaml],
  ),
  dependencies: [qtest, scenarios],
)
