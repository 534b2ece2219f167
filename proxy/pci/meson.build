pci_inputs = declare_dependency(
  link_with: static_library(
    'pci_inputs',
    'binary.cc',
    'dma.cc',
    'driver.cc',
    'format.cc',
    'mutator.cc',
    'script.cc',
    'values.cc',
    dependencies: qtest,
  ),
  dependencies: qtest,
)
