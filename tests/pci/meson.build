unit_programs += {'pci': files('input_test.cc', '../libvirt/domain_test.cc')}

system_programs += {
  'pci': {
    'sources': files(
      'own_qemu_test.cc',
      'targets_test.cc',
      '../libvirt/commands_test.cc',
    ),
    'depends': ringside_sanitized,
  },
}
