pci_sources = [
  files('kind.cc', 'pci_blueprint.cc', 'pci_target.cc', 'survey.cc'),
  custom_target(
    input: files(
      'devices/ahci.yml',
      'devices/e1000e.yml',
      'devices/nvme.yml',
      'devices/sdhci.yml',
      'devices/xhci.yml',
    ),
    output: 'devices.inc',
    command: [embed_files, '@INPUT@'],
    capture: true,
  ),
]
