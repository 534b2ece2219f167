hot_sources += files('pci_target.cc', 'survey.cc')

cold_sources += files(
  'host_events.cc',
  'kind.cc',
  'pci_blueprint.cc',
  'pci_debuggee.cc',
  'stock_machine.cc',
)

subdir('devices')
